"""Takes the process's terminal, and shows a composer that echoes while the rest of fx is imported.

All that this module imports delays the first frame.
"""

import _thread
import os
import select
import signal
import termios

from fx import __version__
from fx.terminal.shell.sequences import ASK_BACKGROUND, ERASE_DOWN, MODES_OFF, MODES_ON, SHOW_CURSOR

KEYBOARD, SCREEN = 0, 1
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
RAIL = "┃ "
NAME = "fx"
GREETING = f" v{__version__} · /help for commands"
_CTRL_C, _KITTY_CTRL_C, _CTRL_Z = b"\x03", b"\x1b[99;5u", b"\x1a"
_HAND_OVER = b"\0"  # No signal has this number.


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


def catch(*numbers: int) -> None:
    """Have these signals do nothing but write their number to `Opening.signals`."""
    for number in numbers:
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)


def wait_for_foreground() -> None:
    """A job in the background is stopped here, and again whenever it goes on there."""
    try:
        termios.tcdrain(KEYBOARD)
    except termios.error:  # The terminal has gone.
        return


class Opening:
    """Use it in `with`, which restores the terminal on every way out.

    Until `hand_over`, a thread echoes keys, and ends fx at a signal or a second Ctrl+C. A signal handler could not be
    trusted to: it waits while start-up is stuck in a system call, and an import may swallow what it raises.
    From then on, the shell reads the number of each signal from the pipe `signals`.
    """

    def __init__(self) -> None:
        wait_for_foreground()  # Before any signal is caught, so that `kill %1` works.
        self._found = termios.tcgetattr(KEYBOARD)
        self._is_dumb = os.environ.get("TERM") == "dumb"
        self._typed = b""
        self._eraser = ""
        self._watching = _thread.allocate_lock()

    def __enter__(self) -> "Opening":
        self.signals, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker)
        catch(*ENDINGS, signal.SIGTSTP, signal.SIGCONT)
        self.take()
        if select.select([KEYBOARD], [], [], 0)[0]:
            self._typed = read().replace(b"\n", b"\r")  # Until now, the terminal turned Enter into a line feed.
        if not self._is_dumb:
            self._paint()
        self._watching.acquire()
        try:
            _thread.start_new_thread(self._watch, ())
        except RuntimeError:  # The process may have no more threads.
            self._watching.release()
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.hand_over()
        self._give_back()
        for number in ENDINGS:
            signal.signal(number, signal.SIG_DFL)  # A KeyboardInterrupt while Python exits would print a traceback.
        signal.set_wakeup_fd(-1)
        os.close(self.signals)
        os.close(self._waker)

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

    def abandon(self, exit_code: int) -> None:
        """End fx now. It is as safe as a crash: the journal has every step, and commands die with us."""
        self.restore()
        if not self._is_dumb and select.select([], [SCREEN], [], 0)[1]:
            write(MODES_OFF + SHOW_CURSOR)
        os._exit(exit_code)

    def hand_over(self) -> bytes:
        """Stop the thread, and give what has been typed."""
        os.write(self._waker, _HAND_OVER)
        with self._watching:
            typed, self._typed = self._typed, b""
        return typed

    def eraser(self) -> str:
        """The sequence that erases the first frame, to be sent with the frame that replaces it. Later calls give ""."""
        eraser, self._eraser = self._eraser, ""
        return eraser

    def _paint(self) -> None:
        header = NAME + GREETING if os.environ.get("NO_COLOR") else f"\x1b[1m{NAME}\x1b[0m\x1b[2m{GREETING}\x1b[0m"
        write(f"{MODES_ON}{ASK_BACKGROUND}\r\x1b[2K\x1b[?7l{header}\x1b[?7h\r\n\r\n{RAIL}")
        self._eraser = f"{MODES_OFF}\r\x1b[2A{ERASE_DOWN}"

    def _give_back(self) -> None:
        write(self.eraser())
        self.restore()

    def _watch(self) -> None:
        try:
            if (exit_code := self._echo()) is not None:
                self._give_back()
                os._exit(exit_code)  # As safe as a crash, and no turn has begun.
        finally:
            self._watching.release()

    def _echo(self) -> int | None:
        """Echo keys until the hand-over, or until fx should end: then give the exit code."""
        while not self._typed.replace(_KITTY_CTRL_C, _CTRL_C).endswith(_CTRL_C * 2):
            self._show()
            if self.signals in select.select([KEYBOARD, self.signals], [], [])[0]:
                if (heard := os.read(self.signals, 1)) == _HAND_OVER:
                    return None
                if heard[0] in ENDINGS:
                    return 128 + heard[0]
                if heard[0] == signal.SIGTSTP:
                    self._typed += _CTRL_Z
                elif heard[0] == signal.SIGCONT:
                    self.take()
            elif data := read():
                self._typed += data
            else:
                return 128 + signal.SIGHUP
        return 0

    def _show(self) -> None:
        if self._typed and not self._is_dumb:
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
