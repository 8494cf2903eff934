"""An agent's tools: its own, and those that its sources offer just now."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from libfx.tools.tool import Tool, ToolSource

SOURCE_SECONDS = 10


class Toolbox:
    def __init__(self, tools: Iterable[Tool], sources: Iterable[ToolSource]) -> None:
        self._own = _add({}, tools)
        self._sources = list(sources)
        if not all(hasattr(source, "list_tools") for source in self._sources):
            raise TypeError("Each tool source needs a list_tools(context) method.")

    async def offer(self, context: Any, warn: Callable[[str], None]) -> dict[str, Tool]:
        """The tools by name. A source that fails offers none. Raises ValueError if two names clash."""
        tools = self._own
        for source in self._sources:
            try:
                listed = await _list(source, context)
            except Exception as error:
                warn(f"The tools of {type(source).__name__} are unavailable: {error!r}")
            else:
                tools = _add(dict(tools), listed)
        return tools


async def _list(source: ToolSource, context: Any) -> Sequence[Tool]:
    listed = source.list_tools(context)
    if not inspect.isawaitable(listed):
        return listed
    async with asyncio.timeout(SOURCE_SECONDS):
        return await listed


def _add(by_name: dict[str, Tool], tools: Iterable[Tool]) -> dict[str, Tool]:
    for tool in tools:
        if not isinstance(tool, Tool):
            raise TypeError(f"{tool!r:.80} is not a tool. Decorate it with @libfx.tool(idempotent=...).")
        if by_name.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name}. Rename one of them.")
    return by_name
