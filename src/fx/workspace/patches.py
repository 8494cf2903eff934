"""Reads the patch format that OpenAI's models are trained to write."""

import re
from typing import Literal

from msgspec import Struct

from fx.workspace.edits import EditError

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*)")
_SEAM = re.compile(r"(?m)^\*\*\* End Patch\s+^\*\*\* Begin Patch *$(?=\n\*\*\* \w+ File:)")
_FORMAT = (
    'Between "*** Begin Patch" and "*** End Patch", give each file a line "*** Add File: PATH", '
    '"*** Update File: PATH" or "*** Delete File: PATH". Start each line under it with "+", "-" or a space.'
)


class Hunk(Struct):
    anchors: list[str] = []
    """Lines that come before it in the file, from its `@@` lines."""
    old: list[str] = []
    new: list[str] = []
    at_end: bool = False


class FilePatch(Struct):
    action: Literal["Add", "Update", "Delete"]
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = []


def parse_patch(text: str) -> list[FilePatch]:
    """Raises EditError. What stands outside the two markers, such as a code fence, is ignored."""
    # Patches that follow one another are read as one. Their lines keep their numbers.
    lines = _SEAM.sub(lambda seam: "\n" * seam[0].count("\n"), text.replace("\r\n", "\n")).split("\n")
    marks = [line.rstrip() for line in lines]
    if "*** Begin Patch" not in marks or "*** End Patch" not in marks:
        raise _invalid('It needs a first line "*** Begin Patch" and a last line "*** End Patch".')
    begin = marks.index("*** Begin Patch")
    end = len(marks) - 1 - marks[::-1].index("*** End Patch")
    headers = [number for number in range(begin + 1, end) if _HEADER.match(marks[number])]
    if not headers or any(marks[begin + 1 : headers[0]]):
        raise _invalid("It must name a file before anything else.")
    return [_file(lines, first, last) for first, last in zip(headers, [*headers[1:], end], strict=True)]


def paths_in(text: str) -> list[str]:
    """Every path that a patch would change. One that cannot be read changes none."""
    try:
        return list(dict.fromkeys(path for file in parse_patch(text) for path in (file.path, file.move_to) if path))
    except EditError:
        return []


def _file(lines: list[str], first: int, last: int) -> FilePatch:
    header = _HEADER.match(lines[first].rstrip())
    assert header
    file = FilePatch(header[1], header[2])  # type: ignore[arg-type]
    while not lines[last - 1]:  # Blank lines between files are not context.
        last -= 1
    for number in range(first + 1, last):
        if not _take(file, lines[number]):
            raise _invalid(f"Its line {number + 1} cannot stand under {lines[first]!r:.120}: {lines[number]!r:.120}.")
    file.hunks = [hunk for hunk in file.hunks if hunk.old or hunk.new]
    if file.action == "Update" and not (file.hunks or file.move_to):
        raise _invalid(f"It has no lines for {file.path:.120}.")
    return file


def _take(file: FilePatch, line: str) -> bool:
    """Add a line to a file's patch. False if it cannot come here."""
    sign = line[:1]
    hunks = file.hunks
    if file.action == "Delete" or (file.action == "Add" and sign not in ("+", "")):
        return False
    if line.startswith("*** Move to:") and not (hunks or file.move_to):
        file.move_to = line.removeprefix("*** Move to:").strip()
        return bool(file.move_to)
    if not hunks or (line.startswith("@@") and (hunks[-1].old or hunks[-1].new)):
        hunks.append(Hunk())
    hunk = hunks[-1]
    if line.startswith("@@"):
        hunk.anchors += filter(None, [line[2:].strip()])
    elif line.rstrip() == "*** End of File":
        hunk.at_end = True
    elif sign in ("+", "-", " ", ""):  # Models leave the space off a blank line.
        if sign != "+":
            hunk.old.append(line[1:])
        if sign != "-":
            hunk.new.append(line[1:])
    else:
        return False
    return True


def _invalid(problem: str) -> EditError:
    return EditError("invalid_patch", f"The patch cannot be read. {problem} Nothing changed.", _FORMAT)
