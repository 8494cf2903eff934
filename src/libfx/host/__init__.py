"""What a front end such as fx needs beyond the public interface.

These names are outside the compatibility promise: they may change in any release. The modules beside this one
hold more of them, which few runs import.
"""

from typing import TYPE_CHECKING

from libfx.api.options import HostOptions
from libfx.api.options import check as check_options
from libfx.builtins.plans import write_todos
from libfx.builtins.results import read_tool_result
from libfx.builtins.skills.catalog import skill_catalog
from libfx.builtins.skills.loading import skill_text, skill_tool
from libfx.builtins.skills.skill import (
    SKILL_FILE,
    SkillLimits,
    find_skill,
    read_skill,
    skill_body,
    skill_path,
    skill_problem,
)
from libfx.core.clock import Clock
from libfx.core.ids import new_id
from libfx.core.images import is_image
from libfx.core.json_data import from_json, to_json
from libfx.core.ledger import Tally
from libfx.core.masks import MASK
from libfx.core.messages import parse_arguments
from libfx.core.on_demand import on_demand
from libfx.core.session_info import TITLE_MEMO
from libfx.core.text import abridge, counted, decode_text, one_line, well_formed
from libfx.core.urls import parse_url, quote
from libfx.engine.gate import Approval, Deferral, Denial, GateRequest, OnPermission
from libfx.engine.observer import Observer
from libfx.engine.offers import LOADED_TOOLS
from libfx.models.images import fit_image
from libfx.models.presets import OIDC_VARIABLE, PRESETS, Preset, gateway_at, maker_of
from libfx.models.provider import PROTOCOLS, access_of
from libfx.models.vetting import check_support, served_id
from libfx.stores.base import Query, Receipt
from libfx.tools.callbacks import call_off_loop
from libfx.tools.tool import deferred_among, needs_approval, set_deferred, spec_of

if TYPE_CHECKING:
    from libfx.adapters.loading import load_adapter
    from libfx.api.archive import Archive
    from libfx.api.heads import reset_context
    from libfx.api.ledger import carry_charges, read_ledger
    from libfx.api.memos import read_memo, write_memo
    from libfx.api.timeline import Mark, Timeline, open_timeline
    from libfx.builtins.budgets import dollars
    from libfx.builtins.subagents.child import Child
    from libfx.builtins.subagents.children import Children
    from libfx.builtins.subagents.profiles import REPORT_MARK, Profile
    from libfx.builtins.subagents.reports import unasked_report
    from libfx.tools.connectors.connector import manifest_of

# Most runs need none of these, and so do not wait for them.
_ON_DEMAND = {
    "load_adapter": "libfx.adapters.loading",
    "Archive": "libfx.api.archive",
    "reset_context": "libfx.api.heads",
    "carry_charges": "libfx.api.ledger",
    "read_ledger": "libfx.api.ledger",
    "read_memo": "libfx.api.memos",
    "write_memo": "libfx.api.memos",
    "Mark": "libfx.api.timeline",
    "Timeline": "libfx.api.timeline",
    "open_timeline": "libfx.api.timeline",
    "dollars": "libfx.builtins.budgets",
    "Child": "libfx.builtins.subagents.child",
    "Children": "libfx.builtins.subagents.children",
    "REPORT_MARK": "libfx.builtins.subagents.profiles",
    "Profile": "libfx.builtins.subagents.profiles",
    "unasked_report": "libfx.builtins.subagents.reports",
    "manifest_of": "libfx.tools.connectors.connector",
}
if not TYPE_CHECKING:  # Else a type checker would take any name to be here.
    __getattr__ = on_demand(__name__, _ON_DEMAND)

__all__ = [
    "LOADED_TOOLS",
    "MASK",
    "OIDC_VARIABLE",
    "PRESETS",
    "PROTOCOLS",
    "REPORT_MARK",
    "SKILL_FILE",
    "TITLE_MEMO",
    "Approval",
    "Archive",
    "Child",
    "Children",
    "Clock",
    "Deferral",
    "Denial",
    "GateRequest",
    "HostOptions",
    "Mark",
    "Observer",
    "OnPermission",
    "Preset",
    "Profile",
    "Query",
    "Receipt",
    "SkillLimits",
    "Tally",
    "Timeline",
    "abridge",
    "access_of",
    "call_off_loop",
    "carry_charges",
    "check_options",
    "check_support",
    "counted",
    "decode_text",
    "deferred_among",
    "dollars",
    "find_skill",
    "fit_image",
    "from_json",
    "gateway_at",
    "is_image",
    "load_adapter",
    "maker_of",
    "manifest_of",
    "needs_approval",
    "new_id",
    "one_line",
    "open_timeline",
    "parse_arguments",
    "parse_url",
    "quote",
    "read_ledger",
    "read_memo",
    "read_skill",
    "read_tool_result",
    "reset_context",
    "served_id",
    "set_deferred",
    "skill_body",
    "skill_catalog",
    "skill_path",
    "skill_problem",
    "skill_text",
    "skill_tool",
    "spec_of",
    "to_json",
    "unasked_report",
    "well_formed",
    "write_memo",
    "write_todos",
]
