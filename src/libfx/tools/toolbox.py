"""An agent's tools: its own, and those that its sources offer just now."""

import asyncio
import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from libfx.tools.callbacks import call_off_loop, describe_error
from libfx.tools.policies import ToolPolicy, objection_to, with_policy
from libfx.tools.tool import Tool, ToolSource, checked_tool

SOURCE_SECONDS = 10


class Offer(dict[str, Tool]):
    """Tools by name."""

    def __init__(self, tools: Mapping[str, Tool], *, is_complete: bool) -> None:
        super().__init__(tools)
        self.is_complete = is_complete
        """Whether every source answered. If so, a tool that is missing here no longer exists."""


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Tool],
        sources: Iterable[ToolSource],
        policies: Mapping[str, ToolPolicy],
        promised: Collection[str] | None = (),
    ) -> None:
        """`promised` names the tools that an adapter will add, or is None if it cannot say."""
        self._promised = promised
        self._sources = list(sources)
        self._policies = dict(policies)
        if not all(hasattr(source, "list_tools") for source in self._sources):
            raise TypeError("Each tool source needs a list_tools(context) method.")
        if not all(isinstance(policy, ToolPolicy) for policy in self._policies.values()):
            raise TypeError("tool_policies must map each tool's name to a libfx.ToolPolicy.")
        self.own = self._add({}, map(checked_tool, tools), _refuse)
        if clashes := self.own.keys() & set(promised or ()):
            _refuse(f"Two tools are named {min(clashes)}. Rename one of them.")
        self.require(self._policies, "tool_policies")

    def require(self, names: Iterable[str], option: str) -> None:
        """Refuse an option that names a tool which cannot exist."""
        if self._sources or self._promised is None:
            return
        if unknown := set(names) - {*self.own, *self._promised}:
            raise ValueError(f"{option} names {min(unknown)}, and there is no such tool.")

    async def offer(self, context: Any, warn: Callable[[str], None], more: Iterable[Tool] = ()) -> Offer:
        """A source that fails offers none. Raises ValueError if two names clash."""
        tools = Offer(self.own, is_complete=True)
        self._add(tools, more, warn)
        if not self._sources:
            return tools
        listings = [_list(source, context, warn) for source in self._sources]
        # Several are asked at once, so that their delays don't add up. One alone needs no task.
        answers = await asyncio.gather(*listings) if len(listings) > 1 else [await listings[0]]
        for listed in answers:
            self._add(tools, listed or (), warn)
            tools.is_complete &= listed is not None
        return tools

    def _add(self, by_name: dict[str, Tool], tools: Iterable[Tool], warn: Callable[[str], None]) -> dict[str, Tool]:
        for tool in tools:
            if tool.name in by_name:
                raise ValueError(f"Two tools are named {tool.name}. Rename one of them.")
            if (policy := self._policies.get(tool.name)) and (objection := objection_to(policy, tool)):
                warn(objection)
            by_name[tool.name] = with_policy(tool, policy) if policy else tool
        return by_name


async def _list(source: ToolSource, context: Any, warn: Callable[[str], None]) -> list[Tool] | None:
    try:
        async with asyncio.timeout(SOURCE_SECONDS) as limit:
            return [_ordered_by_default(checked_tool(tool)) for tool in await call_off_loop(source.list_tools, context)]
    except Exception as error:
        problem = f"it took more than {SOURCE_SECONDS} s to list them" if limit.expired() else describe_error(error)
        warn(f"The tools of {type(source).__name__} are unavailable: {problem}.")
        return None


def _ordered_by_default(tool: Tool) -> Tool:
    if tool.ordered is None and tool.writes and tool.effect != "unclassified":
        tool = copy.copy(tool)
        tool.ordered = True
    return tool


def _refuse(problem: str) -> None:
    raise ValueError(problem)
