"""Typed output: a turn that wants one ends when the model gives it to a tool."""

import functools
from typing import Any

from libfx.core.state import OUTPUT_TOOL
from libfx.tools.function import tool
from libfx.tools.tool import Tool

_DESCRIPTION = "Give your final answer. This ends the turn, so call it once, when everything else is done."


async def accept_answer(*_: object) -> str:
    return "Accepted."


def output_tool(kind: Any) -> Tool:
    """For a type, or for a JSON Schema. Raises TypeError if it is neither."""
    if not isinstance(kind, dict):
        if isinstance(kind, str | int | float | list | set):
            raise TypeError(f"output must be a type or a JSON Schema, not {kind!r:.80}.")
        return _typed(kind, repr(kind))
    answer = {key: value for key, value in kind.items() if key != "$defs"}
    shared = {"$defs": kind["$defs"]} if "$defs" in kind else {}
    return output_tool_for({"type": "object", "properties": {"answer": answer}, "required": ["answer"]} | shared)


@functools.lru_cache(256)
def _typed(kind: Any, _spelling: str) -> Tool:
    """`_spelling` keeps `A | B` and `B | A` apart in the cache: they are equal, but convert a value differently."""

    async def final_output(answer: Any) -> str:
        return await accept_answer()

    final_output.__annotations__["answer"] = kind
    return tool(name=OUTPUT_TOOL, description=_DESCRIPTION, effect="read")(final_output)


def output_tool_for(schema: dict[str, Any]) -> Tool:
    """For a worker that has the stored schema, and not the type that it came from."""
    return Tool(OUTPUT_TOOL, _DESCRIPTION, schema, accept_answer, effect="read")
