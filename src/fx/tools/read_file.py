import asyncio
import io
import sys
from typing import Annotated, BinaryIO

from msgspec import Meta

import libfx
from fx.tools.bench import Bench
from fx.tools.versions import read_contents, seen
from fx.workspace.encoding import LEGACY_ADVICE, SNIFF_BYTES, is_binary, is_utf16
from fx.workspace.window import MAX_LINE_BYTES, Line, is_within_line, read_lines, skip_lines
from libfx.host import is_image

MAX_LINES = 2000
_NOTES_BYTES = 600


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read")
    async def read_file(
        path: str,
        start_line: Annotated[int, Meta(ge=1)] = 1,
        line_count: Annotated[int, Meta(ge=1), f"At most {MAX_LINES}"] = 400,
    ) -> libfx.ToolResult:
        """Read a text file, or view an image. Each line comes after its number and a tab, which are not in the file."""
        with bench.at(path, "read") as real, await bench.files.open(real) as file:
            held = read_contents(file)
            if is_image(held.data or _start_of(file)):
                return await _view(bench, file, path)
            window = start_line, min(line_count, MAX_LINES), bench.settings.max_tool_result_bytes - _NOTES_BYTES
            if held.data is None:
                text = await asyncio.to_thread(_show, file, path, held.size, *window)
            else:
                data = held.data.decode("utf-16", "replace").encode() if is_utf16(held.data) else held.data
                text = _show(io.BytesIO(data), path, len(data), *window)
        return libfx.ToolResult(text, seen(real, held.version))

    return read_file


def _start_of(file: BinaryIO) -> bytes:
    start = file.read(16)
    file.seek(0)
    return start


async def _view(bench: Bench, file: BinaryIO, path: str) -> libfx.ToolResult:
    from fx.workspace.images import read_image

    if not bench.traits.sees:
        advice = "Call vision with its path." if bench.traits.viewer else 'Tell the user, who can set "vision_model".'
        raise libfx.ToolExecutionError(
            f"{path} is an image, and you cannot see images.", suggestion=advice, kind="image"
        )
    try:
        file.seek(0)
        return libfx.ToolResult(f"[The image {path} is attached.]", images=[await read_image(file)])
    except ValueError as error:
        raise libfx.ToolExecutionError(f"{path}: {error}", suggestion="Tell the user.", kind="bad_image") from None


def _show(file: BinaryIO, path: str, size: int, start: int, count: int, budget: int) -> str:
    first = file.read(SNIFF_BYTES)
    if is_binary(first) or is_utf16(first):
        raise libfx.ToolExecutionError(
            f"{path} is a binary file of {size} bytes, so it is not shown.",
            suggestion="Look at it through shell, with file, xxd or a program that reads its format.",
            kind="binary_file",
        )
    file.seek(3 if first.startswith(b"\xef\xbb\xbf") else 0)
    skipped = skip_lines(file, start - 1)
    if not (lines := read_lines(file, count, budget)):
        if not skipped:
            return "[The file is empty.]"
        raise libfx.ToolExecutionError(f"{path} has only {skipped} lines.", suggestion="Use a lower start_line.")
    numbered = [
        f"{number}\t{line.data.decode(errors='replace')}{' [line cut]' if line.cut else ''}"
        for number, line in enumerate(lines, start)
    ]
    return "\n".join(numbered + _notes(file, size, start, lines))


def _notes(file: BinaryIO, size: int, start: int, lines: list[Line]) -> list[str]:
    notes = []
    last = start + len(lines) - 1
    if cut := next((number for number, line in enumerate(lines, start) if line.cut), None):
        more = f"sed -n {cut}p FILE | cut -c {MAX_LINE_BYTES + 1}-{MAX_LINE_BYTES * 5}"
        notes.append(f"[Lines are cut at {MAX_LINE_BYTES} bytes. For more of one, use shell: {more}]")
    if not all(_is_utf8(line.data) for line in lines):
        notes.append(f"[The file is not UTF-8. Each \ufffd stands for bytes that cannot be shown. {LEGACY_ADVICE}]")
    if (left := size - file.tell()) > 0 and is_within_line(file):
        advice = "If the file has more lines, `wc -l` in shell counts them."
        notes.append(f"[Shown: lines {start}-{last}. Line {last} is too long to find its end. {advice}]")
    elif left > 0:
        # To count the lines of a very large file would mean reading all of it.
        rest = f"{skip_lines(file, sys.maxsize)} more lines" if isinstance(file, io.BytesIO) else f"{left} more bytes"
        notes.append(f"[Shown: lines {start}-{last}. There are {rest}; go on with start_line={last + 1}.]")
    return notes


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
