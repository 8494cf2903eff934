"""The terminal that this process was started on."""

import asyncio
import codecs
import contextlib
import os
import signal
from collections.abc import Iterator, Sequence

from fx.terminal.shell.opening import KEYBOARD, Opening, size, write
from fx.terminal.shell.terminal import Listener

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Tty:
    environment = os.environ

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def size(self) -> tuple[int, int]:
        return size()

    def write(self, text: str) -> None:
        write(text)

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        loop, self._listener = asyncio.get_running_loop(), listener
        for number in _ENDINGS:
            loop.add_signal_handler(number, listener.on_close, 128 + number)
        loop.add_signal_handler(signal.SIGWINCH, listener.on_resize)
        loop.add_reader(KEYBOARD, self._read)
        try:
            yield
        finally:
            loop.remove_reader(KEYBOARD)

    def suspend(self) -> None:
        self._opening.restore()
        os.kill(0, signal.SIGTSTP)
        self._opening.take()

    async def lend(self, command: Sequence[str]) -> int:
        raise OSError

    def _read(self) -> None:
        try:
            data = os.read(KEYBOARD, 65_536)
        except OSError:
            data = b""
        if data:
            self._listener.on_input(self._decoder.decode(data))
        else:
            asyncio.get_running_loop().remove_reader(KEYBOARD)
            self._listener.on_close(128 + signal.SIGHUP)
