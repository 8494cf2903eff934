"""A change to a file, as numbered lines."""

import operator
import re
from itertools import groupby, pairwise, takewhile

from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import Span, painted, shown, wrap, wrapped

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_ROLES = {"+": "success", "-": "error", " ": "dim"}


def diff_lines(diff: str, theme: Theme, columns: int) -> list[str]:
    """`diff` is unified hunks. A removed line has its old number, and any other its new one."""
    ends = (int(hunk[at]) + int(hunk[at + 1] or 1) - 1 for hunk in _HUNK.finditer(diff) for at in (1, 3))
    digits = len(str(max(ends, default="")))
    lines: list[str] = []
    old = new = 0
    source = diff.removesuffix("\n").split("\n") if diff else []
    partners = _partners(source)
    for index, line in enumerate(source):
        sign = line[:1]
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            if lines:
                lines.append(theme.paint("dim", "⋮".rjust(digits)))
        elif role := _ROLES.get(sign):
            number = str((old if sign == "-" else new) or "").rjust(digits)
            if old and sign != "+":
                old += 1
            if new and sign != "-":
                new += 1
            for row in wrap(_spans(line, partners.get(index), role), columns - digits - 3, words=False):
                lines.append(
                    f"{theme.paint('dim', number)} {theme.paint(role, sign)} {painted(theme, row)}".rstrip(" ")
                )
                number = " " * digits
        else:  # A note that lines were left out. The numbers are unknown until the next hunk.
            old = new = 0
            lines += wrapped(line, theme, columns, "dim")
    return lines


def _partners(lines: list[str]) -> dict[int, str]:
    """Where as many lines are added as removed, each is taken to replace the one in its place."""
    partners: dict[int, str] = {}
    runs = [(sign, list(run)) for sign, run in groupby(range(len(lines)), lambda index: lines[index][:1])]
    for (first, removed), (second, added) in pairwise(runs):
        if (first, second) == ("-", "+") and len(removed) == len(added):
            partners |= {one: lines[other] for one, other in zip(removed + added, added + removed, strict=True)}
    return partners


def _spans(line: str, partner: str | None, role: str) -> list[Span]:
    """If most of a line is as in its partner, the words between the shared start and end stand out."""
    text = shown(line[1:])
    if partner is None:
        return [(text, role)]
    ours, theirs = (re.findall(r"\w+|.", each) for each in (text, shown(partner[1:])))
    start = _shared_start(ours, theirs)
    end = len(ours) - _shared_start(ours[start:][::-1], theirs[start:][::-1])
    before = "".join(ours[:start])
    changed = "".join(ours[start:end])
    after = "".join(ours[end:])
    is_small = len(changed) * 2 <= len(text.strip())
    return [(before, role), (changed, f"{role} bold underline" if is_small else role), (after, role)]


def _shared_start(ours: list[str], theirs: list[str]) -> int:
    """How many words the two begin with in common."""
    return len(list(takewhile(bool, map(operator.eq, ours, theirs))))
