"""What a change did to a file's text."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from fx.workspace.encoding import split_lines

CONTEXT_LINES = 2
MAX_COMPARED_LINES = 4000


class Diff(Struct, frozen=True):
    text: str
    """Unified hunks, without the file header."""
    added: int
    removed: int


def diff(before: str, after: str) -> Diff:
    old, new = split_lines(before), split_lines(after)
    # Comparing is quadratic at worst, so the lines that both start and end with are left out of it.
    skip = max(shared_start(old, new) - CONTEXT_LINES, 0)
    old, new = old[skip:], new[skip:]
    shared_end = min(shared_start(old[::-1], new[::-1]), min(len(old), len(new)) - CONTEXT_LINES)
    if (tail := shared_end - CONTEXT_LINES) > 0:
        old, new = old[:-tail], new[:-tail]
    if len(old) + len(new) > MAX_COMPARED_LINES:
        return Diff("(too large to show)", *_count_changes(old, new))
    lines = []
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES):
        (_, old_start, _, new_start, _) = hunk[0]
        (_, _, old_end, _, new_end) = hunk[-1]
        lines.append(f"@@ -{_range(skip + old_start, skip + old_end)} +{_range(skip + new_start, skip + new_end)} @@")
        for change, old_from, old_to, new_from, new_to in hunk:
            if change == "equal":
                lines += [f" {line}" for line in old[old_from:old_to]]
            else:
                lines += [f"-{line}" for line in old[old_from:old_to]]
                lines += [f"+{line}" for line in new[new_from:new_to]]
    text = "\n".join(line.rstrip("\r\n") for line in lines)
    return Diff(text, sum(line[0] == "+" for line in lines), sum(line[0] == "-" for line in lines))


def _range(start: int, end: int) -> str:
    """Lines count from 1, but an empty range names the line before it."""
    return f"{start + 1 if end > start else start},{end - start}"


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items the two begin with in common."""
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _count_changes(old: list[str], new: list[str]) -> tuple[int, int]:
    return (Counter(new) - Counter(old)).total(), (Counter(old) - Counter(new)).total()
