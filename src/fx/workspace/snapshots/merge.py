"""Takes one change out of a text that has been edited since."""

from difflib import SequenceMatcher

from fx.workspace.diffs import shared_start

MAX_COMPARED_LINES = 20_000
_Edit = tuple[int, int, list[bytes]]


def without_change(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """None if the later edits touch the change's lines or those next to them, or if it is not text."""
    if any(b"\0" in text for text in (before, after, now)):
        return None
    lines = after.splitlines(keepends=True)
    undoing, later = (_edits(lines, text.splitlines(keepends=True)) for text in (before, now))
    if undoing is None or later is None:
        return None
    merged: list[bytes] = []
    done = -1
    for start, end, new in sorted(undoing + [edit for edit in later if edit not in undoing]):
        if start <= done:
            return None
        merged += lines[max(done, 0) : start] + new
        done = end
    return b"".join(merged + lines[max(done, 0) :])


def _edits(old: list[bytes], new: list[bytes]) -> list[_Edit] | None:
    """Comparing is quadratic at worst, so the lines that both start and end with are left out of it."""
    skip = shared_start(old, new)
    tail = shared_start(old[skip:][::-1], new[skip:][::-1])
    old, new = old[skip : len(old) - tail], new[skip : len(new) - tail]
    if len(old) + len(new) > MAX_COMPARED_LINES:
        return None
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(skip + a, skip + b, new[c:d]) for change, a, b, c, d in opcodes if change != "equal"]
