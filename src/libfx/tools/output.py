"""Typed output: a turn that wants one ends when the model gives it to a tool."""

import functools
from typing import Any

from libfx.core.state import OUTPUT_TOOL
from libfx.tools.function import tool
from libfx.tools.tool import Tool

_DESCRIPTION = "Give your final answer. This ends the turn, so call it once, when everything else is done."


async def _accept(*_: object) -> str:
    return "Accepted."


@functools.lru_cache(256)
def output_tool(kind: Any) -> Tool:
    """Raises TypeError if the type has no JSON Schema."""

    async def final_output(answer: Any) -> str:
        return await _accept()

    final_output.__annotations__["answer"] = kind
    return tool(name=OUTPUT_TOOL, description=_DESCRIPTION, effect="read")(final_output)


def output_tool_for(schema: dict[str, Any]) -> Tool:
    """For a worker that has the stored schema, and not the type that it came from."""
    return Tool(OUTPUT_TOOL, _DESCRIPTION, schema, _accept, effect="read")
