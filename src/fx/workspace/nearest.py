"""Shows a model the lines that it probably meant, when its edit matched nothing."""

from difflib import SequenceMatcher

MAX_LINES = 12


def nearest_lines(text: str, old: str) -> str:
    """Numbered lines with their whitespace made visible, or nothing if no place is close."""
    lines = text.replace("\r\n", "\n").split("\n")
    wanted = old.replace("\r\n", "\n").strip("\n").split("\n")
    if (first := _nearest(lines, wanted)) is None:
        return ""
    same = next((n for n, pair in enumerate(zip(lines[first:], wanted, strict=False)) if pair[0] != pair[1]), 0)
    start = first + max(same - 2, 0)  # A little before the first line that differs.
    shown = lines[start : min(first + len(wanted) + 1, start + MAX_LINES)]
    return "\n".join(f"{number}: {_visible(line[:300])}" for number, line in enumerate(shown, start + 1))


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Where `wanted` most nearly stands: by the lines that agree, or else by one that is alike."""
    offsets: dict[str, list[int]] = {}
    for offset, line in enumerate(wanted[:200]):
        offsets.setdefault(line.strip(), []).append(offset)
    votes: dict[int, int] = {}
    for number, line in enumerate(lines):
        for offset in offsets.get(line.strip(), ()) if len(line.strip()) > 3 else ():
            votes[max(number - offset, 0)] = votes.get(max(number - offset, 0), 0) + len(line.strip())
    if votes:
        return max(votes, key=votes.__getitem__)
    longest = max(offsets, key=len)
    matcher = SequenceMatcher(None, "", longest[:200])
    best = 0.5
    found = None
    for number, line in enumerate(lines[:20_000]):
        matcher.set_seq1(line.strip()[:200])
        if matcher.real_quick_ratio() > best and matcher.quick_ratio() > best and matcher.ratio() > best:
            best = matcher.ratio()
            found = max(number - offsets[longest][0], 0)
    return found


def _visible(line: str) -> str:
    body = line.strip(" \t")
    before, _, after = line.partition(body) if body else (line, "", "")
    return (before.replace(" ", "·") + body + after.replace(" ", "·")).replace("\t", "→")
