"""Takes the process's terminal, and shows a composer that echoes while the rest of fx is imported.

All that this module imports delays the first frame.
"""

import _thread
import os
import select
import termios

from fx import __version__
from fx.terminal.shell.sequences import ASK_BACKGROUND, ERASE_DOWN, MODES_OFF, MODES_ON

KEYBOARD, SCREEN = 0, 1
RAIL = "┃ "
NAME = "fx"
GREETING = f" v{__version__} · /help for commands"


def size() -> tuple[int, int]:
    try:
        columns, rows = os.get_terminal_size(SCREEN)
    except OSError:
        columns = rows = 0
    return columns or 80, rows or 24


def write(text: str) -> None:
    """Once the terminal has gone, this does nothing."""
    rest = memoryview(text.encode(errors="replace"))
    while rest:
        try:
            rest = rest[os.write(SCREEN, rest) :]
        except BlockingIOError:
            select.select([], [SCREEN], [])
        except OSError:
            return


def read() -> bytes:
    try:
        return os.read(KEYBOARD, 65_536)
    except OSError:
        return b""


class Opening:
    """Use it in `with`, which restores the terminal on every way out."""

    def __init__(self) -> None:
        self._found = termios.tcgetattr(KEYBOARD)
        self._typed = b""
        self._eraser = ""
        self._echoing = _thread.allocate_lock()
        self._stop: int | None = None

    def __enter__(self) -> "Opening":
        try:
            self._open()
        except BaseException:  # A signal can come as soon as the first frame shows.
            write(self.eraser())
            self.restore()
            raise
        return self

    def _open(self) -> None:
        self.take()
        if select.select([KEYBOARD], [], [], 0)[0]:
            self._typed = read().replace(b"\n", b"\r")  # Until now, the terminal turned Enter into a line feed.
        if os.environ.get("TERM") != "dumb":
            self._paint()
            stopped, self._stop = os.pipe()
            self._echoing.acquire()
            _thread.start_new_thread(self._echo, (stopped,))

    def __exit__(self, *_: object) -> None:
        self.hand_over()
        write(self.eraser())
        self.restore()

    def take(self) -> None:
        """Put the terminal in raw mode."""
        raw = [*self._found[:6], self._found[6].copy()]
        raw[0] &= ~(termios.ICRNL | termios.INLCR | termios.IXON)
        raw[1] &= ~termios.OPOST  # Or a frame is passed on line by line, and a resize can land inside it.
        raw[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        _set(raw)

    def restore(self) -> None:
        _set(self._found)

    def hand_over(self) -> bytes:
        """Stop echoing, and give what has been typed."""
        if self._stop is not None:
            os.close(self._stop)
            self._stop = None
        with self._echoing:
            typed, self._typed = self._typed, b""
        return typed

    def eraser(self) -> str:
        """The sequence that erases the first frame, to be sent with the frame that replaces it. Later calls give ""."""
        eraser, self._eraser = self._eraser, ""
        return eraser

    def _paint(self) -> None:
        header = NAME + GREETING if os.environ.get("NO_COLOR") else f"\x1b[1m{NAME}\x1b[0m\x1b[2m{GREETING}\x1b[0m"
        try:
            write(f"{MODES_ON}{ASK_BACKGROUND}\r\x1b[2K\x1b[?7l{header}\x1b[?7h\r\n\r\n{RAIL}")
        finally:
            self._eraser = f"{MODES_OFF}\r\x1b[2A{ERASE_DOWN}"

    def _echo(self, stopped: int) -> None:
        try:
            self._show()
            while stopped not in select.select([KEYBOARD, stopped], [], [])[0] and (data := read()):
                self._typed += data
                self._show()
        finally:
            os.close(stopped)
            self._echoing.release()

    def _show(self) -> None:
        if self._typed:
            text = plain_start(self._typed[:4096].decode(errors="ignore"))
            write(f"\r\x1b[2K\x1b[?7l{RAIL}{text[: size()[0]]}\x1b[?7h")


def plain_start(typed: str) -> str:
    """The text up to the first key that does more than type or delete. The shell acts on them all later."""
    before, found, report = typed.partition("\x1b]11;")
    if found:
        typed = before + report.replace("\x1b\\", "\x07", 1).partition("\x07")[2]
    text = ""
    for char in typed:
        if char != "\x7f" and not char.isprintable():
            break
        text = text[:-1] if char == "\x7f" else text + char
    return text


def _set(modes: list) -> None:  # type: ignore[type-arg]
    try:
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, modes)  # Any other moment would drop keys typed ahead.
    except termios.error:  # The terminal has gone.
        return
