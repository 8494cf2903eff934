"""A change to a file, as numbered lines."""

import re

from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_ROLES = {"+": "success", "-": "error", " ": "dim"}


def diff_lines(diff: str, theme: Theme, columns: int) -> list[str]:
    """`diff` is unified hunks. A removed line has its old number, and any other its new one."""
    ends = (int(hunk[at]) + int(hunk[at + 1] or 1) - 1 for hunk in _HUNK.finditer(diff) for at in (1, 3))
    digits = len(str(max(ends, default="")))
    lines: list[str] = []
    old = new = 0
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            lines += [theme.paint("dim", "⋮".rjust(digits))] * bool(lines)
        elif role := _ROLES.get(sign := line[:1]):
            number = str((old if sign == "-" else new) or "").rjust(digits)
            old, new = old + (sign != "+" and old > 0), new + (sign != "-" and new > 0)
            for row in wrapped(line[1:], theme, columns - digits - 3, role, words=False):
                lines.append(f"{theme.paint('dim', number)} {theme.paint(role, sign)} {row}".rstrip(" "))
                number = " " * digits
        else:  # A note that lines were left out. The numbers are unknown until the next hunk.
            old = new = 0
            lines += wrapped(line, theme, columns, "dim")
    return lines
