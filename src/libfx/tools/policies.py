"""How an application overrides the effect and the approval rule of tools that it did not write."""

import copy
from typing import get_args

from msgspec import Struct

from libfx.core.messages import Effect
from libfx.tools.tool import ApprovalRule, Tool

_BY_RISK: tuple[Effect, ...] = get_args(Effect)


class ToolPolicy(Struct, frozen=True):
    """It may classify an unclassified tool, or raise a declared effect, but never lower one."""

    effect: Effect | None = None
    requires_approval: ApprovalRule | None = None

    def __post_init__(self) -> None:
        if self.effect not in (None, *_BY_RISK):
            raise ValueError(f"{self.effect!r} is not an effect. Use one of: {', '.join(_BY_RISK)}.")
        if not (isinstance(self.requires_approval, bool | None) or callable(self.requires_approval)):
            raise TypeError("requires_approval is a bool, or a function of the arguments.")


def objection_to(policy: ToolPolicy, tool: Tool) -> str | None:
    """Why the policy's effect is not taken, if it is not."""
    if tool.effect != "unclassified" and _BY_RISK.index(policy.effect or tool.effect) < _BY_RISK.index(tool.effect):
        return f"A policy cannot lower the effect of {tool.name} from {tool.effect} to {policy.effect}."
    return None


def with_policy(tool: Tool, policy: ToolPolicy) -> Tool:
    tool = copy.copy(tool)
    if policy.effect and policy.effect != tool.effect and not objection_to(policy, tool):
        tool.effect, tool.writes = policy.effect, policy.effect != "read"
    if policy.requires_approval is not None:
        tool.requires_approval = policy.requires_approval
    return tool
