"""After a resize, finds which printed lines are still on the screen, so that they can be printed again."""

from collections import deque
from collections.abc import Iterable, Mapping

from fx.terminal.cells import fold

KEPT_LINES = 1000
WHERE = "\x1b[6n\x1b7\x1b[9999;9999H\x1b[6n\x1b8"
"""The terminal answers with the cursor's place, and then with its last cell's, which tells its size."""
_REWRAPPING = "TERM_PROGRAM", "LC_TERMINAL", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION", "TERMINAL_EMULATOR"


def rewraps(environment: Mapping[str, str]) -> bool | None:
    """Whether the terminal wraps its lines again when it is resized, or cuts them. No query tells. None if unknown."""
    name = environment.get("TERM", "").removeprefix("xterm-").partition("-")[0]
    if name in ("tmux", "screen", "kitty", "ghostty", "alacritty", "foot", "wezterm"):
        return True
    if name in ("linux", "st", "putty") or environment.get("XTERM_VERSION"):
        return False
    return any(map(environment.get, _REWRAPPING)) or None


class Printed:
    """The latest lines above the frame, each with the width that the terminal had then."""

    def __init__(self, rewraps: bool | None) -> None:
        self._rewraps = rewraps
        self._lines: deque[tuple[str, int]] = deque(maxlen=KEPT_LINES)

    def add(self, lines: Iterable[str], columns: int) -> None:
        self._lines.extend((line, columns) for line in lines)

    def clear(self) -> None:
        self._lines.clear()

    def take(self, room: int, columns: int) -> tuple[list[str], int]:
        """The last lines that lie whole in `room` rows, and the rows that they fill.

        A wrong count would erase a line or repeat one, so it stops at a line whose height is in doubt.
        """
        lines, used = list[str](), 0
        while self._lines:
            line, before = self._lines[-1]
            if_rewrapped, if_cut = len(fold(line, columns)), len(fold(line, before))
            height = if_rewrapped if self._rewraps else if_cut
            if used + height > room or (self._rewraps is None and if_rewrapped != if_cut):
                break
            lines.append(self._lines.pop()[0])
            used += height
        return lines[::-1], used
