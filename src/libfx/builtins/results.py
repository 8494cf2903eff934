"""Lets a model search and page through a result that was too large to show, or what was summarised."""

import re
from typing import Annotated

from msgspec import Meta

from libfx.core.errors import ToolExecutionError
from libfx.core.originals import HANDLE
from libfx.tools.function import tool
from libfx.tools.tool import ToolContext

MAX_BYTES = 64 * 1024
FOOTER_BYTES = 600
MATCH_CONTEXT_BYTES = 200
MATCH_BYTES = 600


@tool(effect="read")
async def read_tool_result(
    ctx: ToolContext,
    handle: str = "",
    query: Annotated[str | None, "List the lines with this plain text, in any case"] = None,
    start_byte: Annotated[int, Meta(ge=1)] = 1,
    byte_count: Annotated[int, Meta(ge=1)] = 8192,
    search: Annotated[list[str] | None, Meta(max_length=3), "With no handle: find these in compacted history"] = None,
) -> str:
    """Search or read a large result that was stored under a handle."""
    count = min(byte_count, MAX_BYTES, ctx.max_result_bytes - FOOTER_BYTES)
    phrases = [phrase for phrase in (query, *(search or ())) if phrase]
    if not (handle := handle.strip()):
        if not phrases:
            raise ToolExecutionError("Give a handle to read, or phrases to search for.", kind="invalid_arguments")
        return await _search_originals(ctx, phrases, count)
    data = await (_original(ctx, handle.upper()) if re.fullmatch(HANDLE, handle.upper()) else ctx.blobs.get(handle))
    if data is None:
        raise ToolExecutionError(
            f"This session has no stored result {handle!r}.",
            suggestion="Copy the handle from the end of the shortened result, or from the notes on earlier messages.",
            kind="not_found",
        )
    if start_byte > len(data):
        raise ToolExecutionError(f"The result has only {len(data)} bytes.", suggestion="Use a lower start_byte.")
    if not phrases:
        return _page(data, start_byte - 1, count)
    if found := _search(data, _in_any_case(phrases), start_byte - 1, count):
        return found
    looks_like_a_pattern = re.search(r"[|*\\^$\[]", "".join(phrases))
    hint = " It is taken as plain text, not as a pattern." if looks_like_a_pattern else ""
    return f"No line holds {_either(phrases)}.{hint}"


async def _original(ctx: ToolContext, handle: str) -> bytes | None:
    async for name, text in ctx.originals():
        if name == handle:
            return text.encode()
    return None


async def _search_originals(ctx: ToolContext, phrases: list[str], budget: int) -> str:
    pattern = _in_any_case(phrases)
    found: list[str] = []
    has_any = False
    async for handle, text in ctx.originals():
        has_any = True
        if lines := _search(text.encode(), pattern, 0, MATCH_BYTES):
            budget -= len(f"{handle}:\n{lines}\n".encode())
            if budget < 0 and found:
                return "\n".join([*found, "[Older ones match too. Use a longer phrase, or a higher byte_count.]"])
            found.append(f"{handle}:\n{lines}")
    if not has_any:
        return "Nothing has been compacted: the whole conversation is in your context."
    return "\n".join(found) or f"Nothing that was compacted holds {_either(phrases)}."


def _either(phrases: list[str]) -> str:
    return " or ".join(map(repr, phrases))


def _page(data: bytes, start: int, count: int) -> str:
    end = _whole_character(data, min(start + count, len(data)))
    start = _whole_character(data, start)
    more = f" Go on with start_byte={end + 1}." if end < len(data) else ""
    return f"{data[start:end].decode(errors='replace')}\n[Bytes {start + 1}-{end} of {len(data)}.{more}]"


def _search(data: bytes, pattern: re.Pattern[bytes], start: int, budget: int) -> str:
    lines = list[str]()
    while found := pattern.search(data, start):
        if budget <= 0:
            return "\n".join([*lines, f"[There are more. Go on with start_byte={found.start() + 1}.]"])
        # Show the match's line, or as much of a long line as is near the match.
        earliest = max(found.start() - MATCH_CONTEXT_BYTES, 0)
        latest = found.end() + MATCH_CONTEXT_BYTES
        first = max(data.rfind(b"\n", earliest, found.start()) + 1, earliest)
        newline = data.find(b"\n", found.end(), latest)
        end = newline if newline >= 0 else latest
        lines.append(f"byte {first + 1}: {data[first:end].decode(errors='ignore')}")
        start = end
        budget -= len(lines[-1].encode()) + 1
    return "\n".join(lines)


def _in_any_case(phrases: list[str]) -> re.Pattern[bytes]:
    """On bytes, `re.IGNORECASE` knows only ASCII."""

    def cases(letter: str) -> str:
        return f"(?:{'|'.join(map(re.escape, {letter, letter.lower(), letter.upper()}))})"

    return re.compile("|".join("".join(map(cases, phrase)) for phrase in phrases).encode())


def _whole_character(data: bytes, index: int) -> int:
    """The next place that is not inside a UTF-8 character."""
    limit = min(index + 3, len(data))
    while index < limit and data[index] & 0xC0 == 0x80:
        index += 1
    return index
