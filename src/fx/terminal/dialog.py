"""A command's questions, asked a line at a time."""

import asyncio
import contextlib
import os
from collections.abc import Iterator, Mapping

from fx.commands.dialog import NoAnswer
from fx.terminal.streams import Stream, inert

_SHOWN = 20


class TerminalDialog:
    def __init__(self, keyboard: int, screen: Stream, *, may_ask: bool = True) -> None:
        self._keyboard = keyboard
        self._screen = screen
        self.interactive = may_ask and os.isatty(keyboard) and screen.is_terminal

    def notify(self, text: str) -> None:
        self._screen.line(text)

    async def ask(self, question: str, *, secret: bool = False) -> str:
        if not self.interactive:
            raise NoAnswer(f"There is no terminal on which to ask: {question}")
        line = b""
        try:
            with _unechoed(self._keyboard) if secret else contextlib.nullcontext():
                self._screen.raw(f"{inert(question)} ")
                line = await read_line(self._keyboard)
        finally:
            if secret or not line.endswith(b"\n"):
                self._screen.raw("\n")
        if not line:
            raise NoAnswer("No answer was given.")
        return line.decode(errors="replace").strip()

    async def choose(self, question: str, options: Mapping[str, str], default: str | None = None) -> str:
        """The answer is a number or a name. Part of a name narrows the list."""
        keys = sorted(options, key=lambda key: key != default) if len(options) > _SHOWN else list(options)
        matches = keys
        while True:
            shown = matches[:_SHOWN]
            width = max(map(len, shown), default=0)
            for number, key in enumerate(shown, 1):
                self.notify(f"{number:3}  {key:{width}}  {options[key]}".rstrip())
            if more := len(matches) - len(shown):
                self.notify(f"     ... and {more} more. Type part of a name to search.")
            answer = await self.ask(f"{question} [{default}]" if default else question) or default or ""
            if answer in options:
                return answer
            if numbered := {str(number): key for number, key in enumerate(shown, 1)}.get(answer):
                return numbered
            if not (matches := [key for key in keys if answer.lower() in key.lower()]):
                self.notify(f"Nothing matches {answer!r}.")
                matches = keys


async def read_line(keyboard: int) -> bytes:
    """The line is empty at the end of input, and once the terminal has closed."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(keyboard, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(keyboard)
    with contextlib.suppress(OSError):
        return os.read(keyboard, 65_536)
    return b""


@contextlib.contextmanager
def _unechoed(keyboard: int) -> Iterator[None]:
    import termios

    before, hidden = termios.tcgetattr(keyboard), termios.tcgetattr(keyboard)
    hidden[3] &= ~termios.ECHO
    termios.tcsetattr(keyboard, termios.TCSANOW, hidden)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(keyboard, termios.TCSANOW, before)
