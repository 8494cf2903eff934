"""Writes text that came from users, models and tools, and keeps it text."""

import os
from typing import TextIO

_INERT = {code: chr(0x2400 + code) for code in range(32) if chr(code) not in "\n\t"} | {0x7F: "\u2421"}
# C1 controls, and the marks that reorder text.
_INERT |= {code: f"\\u{code:04x}" for code in (*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def inert(text: str) -> str:
    """Show control characters as symbols, so that they cannot move the cursor or reach the clipboard."""
    return text.replace("\r\n", "\n").translate(_INERT)


class Stream:
    """Once its reader has gone, writing does nothing: the work goes on, and is saved."""

    def __init__(self, file: TextIO | None, *, color: bool = True) -> None:
        self.file = file
        self.is_terminal = bool(file and file.isatty())
        self.color = color and self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def raw(self, text: str) -> None:
        if self.file is None:
            return
        try:
            self.file.write(text)
            self.file.flush()
        except OSError:
            # What is left in its buffer must go somewhere, or Python would complain of it at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
            self.file = None

    def line(self, text: str, style: str = "") -> None:
        """`style` is an SGR code."""
        text = inert(text)
        self.raw(f"\x1b[{style}m{text}\x1b[0m\n" if style and self.color else f"{text}\n")
