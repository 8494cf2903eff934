"""The terminal that this process was started on, with the signals that belong to it."""

import asyncio
import codecs
import contextlib
import os
import signal
from collections.abc import Iterator, Sequence

from fx.terminal.shell.opening import ENDINGS, KEYBOARD, Opening, catch, read, size, wait_for_foreground, write
from fx.terminal.shell.terminal import Listener

_GRACE_SECONDS = 15  # Longer than the shell waits for a turn to stop.
_WHOLE_JOB = 0


class Tty:
    environment = os.environ

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._loop = asyncio.get_running_loop()
        self._is_lent = False
        self._has_deadline = False

    @property
    def size(self) -> tuple[int, int]:
        return size()

    def write(self, text: str) -> None:
        write(self._opening.eraser() + text)

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listener = listener
        listener.on_input(self._decoder.decode(self._opening.hand_over()))
        # Not the loop's own handlers: as it closes, it lets signals kill fx with the terminal still raw.
        self._loop.add_reader(self._opening.signals, self._hear)
        catch(signal.SIGWINCH)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._set_deadline)
        self._loop.add_reader(KEYBOARD, self._read)
        try:
            yield
        finally:
            self._loop.remove_reader(self._opening.signals)
            self._loop.remove_reader(KEYBOARD)

    def suspend(self) -> None:
        with self._given_up():
            _stop(_WHOLE_JOB)

    async def lend(self, command: Sequence[str]) -> int:
        with self._given_up():
            program = await asyncio.create_subprocess_exec(*command)
            try:
                return await program.wait()
            except asyncio.CancelledError:
                program.terminate()
                await program.wait()
                raise

    @contextlib.contextmanager
    def _given_up(self) -> Iterator[None]:
        self._loop.remove_reader(KEYBOARD)
        self._opening.restore()
        self._is_lent = True
        try:
            yield
        finally:
            self._opening.take()
            self._is_lent = False
            self._loop.add_reader(KEYBOARD, self._read)

    def _hear(self) -> None:
        for number in os.read(self._opening.signals, 4096):
            if number in ENDINGS:
                self._end(number)
            elif number == signal.SIGWINCH:
                self._listener.on_resize()
            elif number == signal.SIGCONT:
                self._continue()
            elif number == signal.SIGTSTP and self._is_lent:
                _stop(os.getpid())  # The borrower has had the signal too.
            elif number == signal.SIGTSTP:
                self._listener.on_input("\x1a")  # As Ctrl+Z.

    def _end(self, number: int) -> None:
        if not (self._is_lent and number in (signal.SIGINT, signal.SIGQUIT)):  # Those keys were the borrower's.
            self._listener.on_close(128 + number)

    def _set_deadline(self, number: int, _: object) -> None:
        """Unlike `_hear`, this runs while the loop is stuck, writing to a terminal that nobody reads."""
        if not self._has_deadline:
            self._has_deadline = True
            signal.signal(signal.SIGALRM, lambda *_: self._opening.abandon(128 + number))
            signal.alarm(_GRACE_SECONDS)

    def _continue(self) -> None:
        """After SIGSTOP, the user's own shell has set the terminal up for itself."""
        if not self._is_lent:
            self._opening.take()
            self._listener.on_input("\x0c")  # As Ctrl+L.

    def _read(self) -> None:
        if data := read():
            self._listener.on_input(self._decoder.decode(data))
        else:
            self._loop.remove_reader(KEYBOARD)
            self._listener.on_close(128 + signal.SIGHUP)


def _stop(pid: int) -> None:
    """Stop until `fg`. SIGTERM kills meanwhile: leaving in good order needs the terminal, and would stop fx again."""
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(pid, signal.SIGTSTP)
    wait_for_foreground()
    catch(signal.SIGTSTP)
    signal.signal(signal.SIGTERM, handler)
