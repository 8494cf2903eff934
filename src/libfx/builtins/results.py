"""Lets a model search and page through a result that was too large to show."""

import re
from typing import Annotated

from msgspec import Meta

from libfx.core.errors import ToolExecutionError
from libfx.tools.function import tool
from libfx.tools.tool import ToolContext

MAX_BYTES = 64 * 1024
FOOTER_BYTES = 600
MATCH_CONTEXT_BYTES = 200


@tool(effect="read")
async def read_tool_result(
    ctx: ToolContext,
    handle: str,
    query: Annotated[str | None, "List the lines that hold this text, ignoring case"] = None,
    start_byte: Annotated[int, Meta(ge=1)] = 1,
    byte_count: Annotated[int, Meta(ge=1)] = 8192,
) -> str:
    """Search or read a large result that was stored under a handle."""
    data = await ctx.blobs.get(handle.strip())
    if data is None:
        raise ToolExecutionError(
            f"This session has no stored result {handle!r}.",
            suggestion="Copy the handle from the end of the shortened result.",
            kind="not_found",
        )
    if start_byte > len(data):
        raise ToolExecutionError(f"The result has only {len(data)} bytes.", suggestion="Use a lower start_byte.")
    start, count = start_byte - 1, min(byte_count, MAX_BYTES, ctx.max_result_bytes - FOOTER_BYTES)
    return _search(data, query, start, count) if query else _page(data, start, count)


def _page(data: bytes, start: int, count: int) -> str:
    start, end = _whole_character(data, start), _whole_character(data, min(start + count, len(data)))
    more = f" Go on with start_byte={end + 1}." if end < len(data) else ""
    return f"{data[start:end].decode(errors='replace')}\n[Bytes {start + 1}-{end} of {len(data)}.{more}]"


def _search(data: bytes, query: str, start: int, budget: int) -> str:
    pattern, lines = _in_any_case(query), list[str]()
    while found := pattern.search(data, start):
        if budget <= 0:
            return "\n".join([*lines, f"[There are more. Go on with start_byte={found.start() + 1}.]"])
        earliest, latest = max(found.start() - MATCH_CONTEXT_BYTES, 0), found.end() + MATCH_CONTEXT_BYTES
        first = max(data.rfind(b"\n", earliest, found.start()) + 1, earliest)
        start = end if (end := data.find(b"\n", found.end(), latest)) >= 0 else latest
        lines.append(f"byte {first + 1}: {data[first:start].decode(errors='ignore')}")
        budget -= len(lines[-1].encode()) + 1
    return "\n".join(lines) or f"No line holds {query!r}."


def _in_any_case(query: str) -> re.Pattern[bytes]:
    """On bytes, `re.IGNORECASE` knows only ASCII."""
    cases = ("|".join(map(re.escape, {letter, letter.lower(), letter.upper()})) for letter in query)
    return re.compile("".join(f"(?:{choices})" for choices in cases).encode())


def _whole_character(data: bytes, index: int) -> int:
    """The next place that is not inside a UTF-8 character."""
    limit = min(index + 3, len(data))
    while index < limit and data[index] & 0xC0 == 0x80:
        index += 1
    return index
