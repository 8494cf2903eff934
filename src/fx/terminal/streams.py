"""Writes text that came from users, models and tools, and keeps it text."""

import errno
import os
import select

TYPE_CHECKING = False  # Even `typing` would delay the first frame.
if TYPE_CHECKING:
    from typing import TextIO

BOLD = "1"
DIM = "2"
RED = "31"
GREEN = "32"
YELLOW = "33"
_INERT = {code: chr(0x2400 + code) for code in range(32) if chr(code) not in "\n\t"} | {0x7F: "\u2421"}
# C1 controls, and the marks that reorder or break text.
_UNSEEN = (*range(0x80, 0xA0), 0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_INERT |= {code: f"\\u{code:04x}" for code in _UNSEEN}


def inert(text: str) -> str:
    """Show control characters as symbols, so that they cannot move the cursor or reach the clipboard."""
    return text.replace("\r\n", "\n").translate(_INERT)


class Stream:
    """Once a write has failed, writing does nothing: the work goes on, and is saved."""

    def __init__(self, file: "TextIO | None", *, color: bool = True) -> None:
        self.file = file
        self.is_terminal = bool(file and file.isatty())
        self.color = color and self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.failure: OSError | None = None
        """Why output was lost, unless its reader had simply gone."""

    @property
    def columns(self) -> int:
        try:
            return (self.file and os.get_terminal_size(self.file.fileno()).columns) or 80
        except OSError:
            return 80

    def raw(self, text: str) -> None:
        if self.file is None:
            return
        try:
            _write_all(self.file.fileno(), text.encode(self.file.encoding if self.is_terminal else "utf-8", "replace"))
        except OSError as error:
            self.file = None
            self.failure = None if self.is_terminal or error.errno in (errno.EPIPE, errno.ECONNRESET) else error

    def line(self, text: str, style: str = "") -> None:
        """`style` is an SGR code, such as BOLD."""
        text = inert(text)
        self.raw(f"\x1b[{style}m{text}\x1b[0m\n" if style and self.color else f"{text}\n")


def _write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:  # Any program that shares a pipe or a terminal can make it non-blocking.
            select.select([], [fd], [])
