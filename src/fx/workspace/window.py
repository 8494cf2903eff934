"""Reads a run of lines from a file of any size, in bounded memory."""

from typing import BinaryIO

from msgspec import Struct

MAX_LINE_BYTES = 2000
_NUMBER_BYTES, _CUT_MARK_BYTES = 8, 24
"""About what is added to a line when it is shown."""
_BLOCK = 1 << 20
_MAX_SKIPPED_BLOCKS = 64


class Line(Struct, frozen=True):
    data: bytes
    """Without its ending."""
    cut: bool


def skip_lines(file: BinaryIO, count: int) -> int:
    """Move past `count` lines, and return how many there were."""
    skipped = 0
    ends_open = False
    while skipped < count and (block := file.read(_BLOCK)):
        if skipped + (ends := block.count(b"\n")) >= count:
            file.seek(-len(block.split(b"\n", count - skipped)[-1]), 1)
            return count
        skipped = skipped + ends
        ends_open = not block.endswith(b"\n")
    return skipped + 1 if ends_open else skipped


def read_lines(file: BinaryIO, count: int, budget: int) -> list[Line]:
    """Up to `count` lines, within about `budget` bytes. The file is left just after the last, or far into it."""
    lines: list[Line] = []
    longest = min(MAX_LINE_BYTES, budget)
    while len(lines) < count and (raw := file.readline(longest + 2)):
        data = raw.removesuffix(b"\n").removesuffix(b"\r")
        is_cut = len(data) > longest
        budget -= (longest + _CUT_MARK_BYTES if is_cut else len(data)) + _NUMBER_BYTES
        if budget < 0 and lines:
            file.seek(-len(raw), 1)
            break
        lines.append(Line(_cut(data, longest), is_cut))
        if not raw.endswith(b"\n") and not _finish_line(file):
            break
    return lines


def is_within_line(file: BinaryIO) -> bool:
    """Whether `read_lines` left the file short of a line's end."""
    file.seek(-1, 1)
    return file.read(1) != b"\n"


def _cut(data: bytes, size: int) -> bytes:
    """At most `size` bytes, not ending inside a UTF-8 character."""
    end = size
    while size - 3 < end < len(data) and data[end] & 0xC0 == 0x80:
        end -= 1
    return data[:end]


def _finish_line(file: BinaryIO) -> bool:
    """False if the line goes on for too long to be worth finding its end."""
    return any(not (rest := file.readline(_BLOCK)) or rest.endswith(b"\n") for _ in range(_MAX_SKIPPED_BLOCKS))
