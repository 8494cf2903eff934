"""What a front end such as fx needs beyond the public interface.

These names are outside the compatibility promise: they may change in any release.
"""

from libfx.api.archive import Archive
from libfx.api.memos import read_memo, write_memo
from libfx.api.options import HostOptions
from libfx.core.ids import new_id
from libfx.core.text import abridge, one_line, to_json, well_formed
from libfx.engine.gate import Approval, Denial
from libfx.stores.base import Query

__all__ = [
    "Approval",
    "Archive",
    "Denial",
    "HostOptions",
    "Query",
    "abridge",
    "new_id",
    "one_line",
    "read_memo",
    "to_json",
    "well_formed",
    "write_memo",
]
