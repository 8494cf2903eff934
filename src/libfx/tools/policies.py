"""An application's own word on tools that it did not write."""

import copy
from typing import get_args

from msgspec import Struct

from libfx.core.messages import Effect
from libfx.tools.tool import Approval, Tool

_RISING: tuple[Effect, ...] = get_args(Effect)


class ToolPolicy(Struct, frozen=True):
    """It may classify an unclassified tool, or raise a declared effect, but never lower one."""

    effect: Effect | None = None
    requires_approval: Approval | None = None

    def __post_init__(self) -> None:
        if self.effect not in (None, *_RISING):
            raise ValueError(f"{self.effect!r} is not an effect. Use one of: {', '.join(_RISING)}.")
        if not (isinstance(self.requires_approval, bool | None) or callable(self.requires_approval)):
            raise TypeError("requires_approval is a bool, or a function of the arguments.")

    def lowers(self, tool: Tool) -> bool:
        declared = tool.effect != "unclassified"
        return declared and _RISING.index(self.effect or tool.effect) < _RISING.index(tool.effect)

    def apply(self, tool: Tool) -> Tool:
        tool = copy.copy(tool)
        if self.effect and self.effect != tool.effect and not self.lowers(tool):
            tool.effect, tool.writes = self.effect, self.effect != "read"
        if self.requires_approval is not None:
            tool.requires_approval = self.requires_approval
        return tool
