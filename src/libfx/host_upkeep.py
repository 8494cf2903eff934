"""What a front end needs to look after a local store. It is apart from `libfx.host` so that few runs import it.

These names are outside the compatibility promise: they may change in any release.
"""

from libfx.api.upkeep import delete_session, import_session, recover_session
from libfx.core.scribe import Scribe

__all__ = ["Scribe", "delete_session", "import_session", "recover_session"]
