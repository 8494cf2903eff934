"""What a front end needs to look after a local store."""

from libfx.api.upkeep import delete_session, import_session, recover_session
from libfx.core.scribe import Scribe

__all__ = ["Scribe", "delete_session", "import_session", "recover_session"]
