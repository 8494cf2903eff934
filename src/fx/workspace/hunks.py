"""Places a patch's hunks in a file, with the matching and the care for bytes that a single edit has."""

from collections.abc import Sequence

from msgspec.structs import replace

from fx.workspace.edits import EditError, replacement
from fx.workspace.encoding import LEGACY_ADVICE, TextFile, usual_ending
from fx.workspace.matching import Match, find_matches
from fx.workspace.patches import Hunk


class MissingHunkError(EditError):
    def __init__(self, number: int, hunk: Hunk) -> None:
        advice = "Read the file again, and copy its context and removed lines whole, without line numbers."
        super().__init__("no_match", f"the lines of hunk {number} are not in the file.", advice)
        self.wanted = _joined(hunk.old)


def apply_hunks(file: TextFile, hunks: Sequence[Hunk]) -> str:
    """The file's new text. Raises EditError, whose message follows the file's name."""
    if file.is_legacy and not all(line.isascii() for hunk in hunks for line in (*hunk.old, *hunk.new)):
        raise EditError("encoding", "it is not UTF-8, so the patch must be ASCII, context included.", LEGACY_ADVICE)
    # With a newline at the end of every line, the last needs no rules of its own.
    ending = usual_ending(file.text)
    lent = ending if file.text and not file.text.endswith("\n") else ""
    text = file.text + lent
    pieces: list[str] = []
    done = 0
    for hunk, match in zip(hunks, _places(text, hunks), strict=True):
        pieces += text[done : match.start], replacement(text, match, _joined(hunk.old), _joined(hunk.new), ending)
        done = match.end
    patched = "".join(pieces) + text[done:]
    return patched.removesuffix(lent if patched.endswith(lent) else "\n")


def _places(text: str, hunks: Sequence[Hunk]) -> list[Match]:
    """Hunks come in the file's order. One with no anchor must have only one place that this order allows."""
    choices: list[list[Match]] = []
    start = 0
    for number, hunk in enumerate(hunks, 1):
        anchor = _anchor(text, hunk.anchors, start)
        if not (found := _matches(text, hunk, anchor)):
            raise MissingHunkError(number, hunk)
        earliest = start if anchor is None else anchor
        found = [match for match in found if match.start >= earliest]
        if not found:
            advice = "Give the hunks in the file's order, each after its @@ line, and let none overlap another."
            raise EditError("no_match", f"hunk {number} matches only before the place where it must come.", advice)
        choices.append(found if anchor is None else found[:1])
        start = found[0].end
    end = len(text)
    for number, found in reversed(list(enumerate(choices, 1))):
        found = [match for match in found if match.end <= end]
        if len(found) > 1:
            lines = ", ".join(str(text.count("\n", 0, match.start) + 1) for match in found[:10])
            advice = "Give it more context lines, or put its function's or class's first line after @@."
            raise EditError("ambiguous_match", f"hunk {number} matches {len(found)} places, at lines {lines}.", advice)
        end = found[0].start
    return [found[0] for found in choices]


def _anchor(text: str, anchors: Sequence[str], start: int) -> int | None:
    """The start of the line that the last anchor names. An anchor that names no line is passed over."""
    line = None
    for anchor in anchors:
        if (found := _line_named(text, anchor, start)) is not None:
            line = start = found
    return line


def _line_named(text: str, anchor: str, start: int) -> int | None:
    """Where the first line that is the anchor starts, or else the first that holds it."""
    offset = start
    holding = None
    for line in text[start:].split("\n"):
        if line.strip() == anchor:
            return offset
        if holding is None and anchor in line:
            holding = offset
        offset += len(line) + 1
    return holding


def _matches(text: str, hunk: Hunk, anchor: int | None) -> list[Match]:
    if not hunk.old:
        offset = len(text) if anchor is None or hunk.at_end else text.find("\n", anchor) + 1
        return [Match(offset, offset)]
    # A newline before both keeps a match to whole lines. The match then starts after it.
    padded = "\n" + text
    found = find_matches(padded, "\n" + _joined(hunk.old))
    found = [replace(match, start=padded.index("\n", match.start), end=match.end - 1) for match in found]
    found = [match for match in found if text.count("\n", match.start, match.end) == len(hunk.old)]
    return found[-1:] if hunk.at_end else found


def _joined(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
