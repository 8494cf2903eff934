"""Takes the process's terminal."""

import os
import termios

KEYBOARD, SCREEN = 0, 1


def size() -> tuple[int, int]:
    try:
        columns, rows = os.get_terminal_size(SCREEN)
    except OSError:
        columns = rows = 0
    return columns or 80, rows or 24


def write(text: str) -> None:
    try:
        os.write(SCREEN, text.encode(errors="replace"))
    except OSError:
        return


class Opening:
    def __init__(self) -> None:
        self.take()

    def take(self) -> None:
        self._found, raw = termios.tcgetattr(KEYBOARD), termios.tcgetattr(KEYBOARD)
        raw[0] &= ~(termios.ICRNL | termios.INLCR | termios.IXON)
        raw[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, raw)

    def restore(self) -> None:
        try:
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, self._found)
        except termios.error:
            return
