"""What a front end such as fx needs beyond the public interface.

These names are outside the compatibility promise: they may change in any release.
"""

from libfx.api.archive import Archive
from libfx.api.heads import reset_context
from libfx.api.ledger import carry_charges, read_ledger
from libfx.api.memos import read_memo, write_memo
from libfx.api.options import HostOptions
from libfx.api.timeline import Mark, Timeline, open_timeline
from libfx.builtins.budgets import dollars
from libfx.builtins.plans import write_todos
from libfx.builtins.subagents.child import Child
from libfx.builtins.subagents.children import Children
from libfx.builtins.subagents.profiles import REPORT_MARK, Profile
from libfx.builtins.subagents.reports import unasked_report
from libfx.core.ids import new_id
from libfx.core.images import is_image
from libfx.core.ledger import Tally
from libfx.core.masks import MASK
from libfx.core.summary import TITLE_MEMO
from libfx.core.text import abridge, one_line, to_json, well_formed
from libfx.engine.gate import Approval, Deferral, Denial
from libfx.models.images import fit_image
from libfx.models.presets import OIDC_VARIABLE, PRESETS, Preset, gateway_at, maker_of
from libfx.models.provider import PROTOCOLS
from libfx.models.vetting import check_support, served_id
from libfx.stores.base import Query, Receipt

__all__ = [
    "MASK",
    "OIDC_VARIABLE",
    "PRESETS",
    "PROTOCOLS",
    "REPORT_MARK",
    "TITLE_MEMO",
    "Approval",
    "Archive",
    "Child",
    "Children",
    "Deferral",
    "Denial",
    "HostOptions",
    "Mark",
    "Preset",
    "Profile",
    "Query",
    "Receipt",
    "Tally",
    "Timeline",
    "abridge",
    "carry_charges",
    "check_support",
    "dollars",
    "fit_image",
    "gateway_at",
    "is_image",
    "maker_of",
    "new_id",
    "one_line",
    "open_timeline",
    "read_ledger",
    "read_memo",
    "reset_context",
    "served_id",
    "to_json",
    "unasked_report",
    "well_formed",
    "write_memo",
    "write_todos",
]
