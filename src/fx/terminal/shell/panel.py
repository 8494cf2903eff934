"""Something that takes the keys for a while, in place of the composer: a question, a picker, a page."""

import asyncio
from typing import Generic, TypeVar

from fx.commands.dialog import NoAnswer
from fx.terminal.shell.keys import Key
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme

T = TypeVar("T")


class Panel(Generic[T]):
    """`await shell.show(panel)` gives what it was closed with. It is drawn after every key and `shell.refresh()`."""

    fullscreen = False
    """It takes the alternate screen, where the wheel arrives as Up and Down."""

    def __init__(self) -> None:
        self.result: asyncio.Future[T] = asyncio.get_running_loop().create_future()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        raise NotImplementedError

    def press(self, key: Key) -> None:
        """Any key but Esc and Ctrl+C, which `leave`."""

    def leave(self) -> None:
        self.result.set_exception(NoAnswer("No answer was given."))

    def close(self, result: T) -> None:
        self.result.set_result(result)
