"""Something that takes the keys for a while, in place of the composer: a question, a picker, a page."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from fx.commands.dialog import NoAnswer
from fx.terminal.shell.keys import Key
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme

T = TypeVar("T")
PAUSE_SECONDS = 1


class Panel(Generic[T]):
    """`await shell.show(panel)` gives what it was closed with. It is drawn after every key and `shell.refresh()`."""

    fullscreen = False
    """It takes the alternate screen, where the wheel arrives as Up and Down."""

    def __init__(self) -> None:
        self.result: asyncio.Future[T] = asyncio.get_running_loop().create_future()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        raise NotImplementedError

    def takes(self, key: Key) -> bool:
        """A key that it does not take goes to the composer, and the panel stands aside while the typing lasts."""
        return True

    def arrive(self, *, over_draft: bool) -> None:
        """Called when a popup is about to be drawn."""

    def press(self, key: Key) -> None:
        """Handle a key. Esc calls `leave` instead, and the shell keeps Ctrl+C, Ctrl+L and Ctrl+Z."""

    def leave(self) -> None:
        self.abandon()

    def abandon(self) -> None:
        self.result.set_exception(NoAnswer("No answer was given."))

    def close(self, result: T) -> None:
        self.result.set_result(result)


class Panels:
    """The open panels. A popup, which the user did not ask for, waits for a pause in their typing.

    It takes no key until it has been drawn.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.quiet_at = 0.0
        """When the user will have stopped typing for long enough, by the loop's clock."""
        self._on_change = on_change
        self._now = asyncio.get_running_loop().time
        self._asked: list[Panel[Any]] = []
        self._popups: list[Panel[Any]] = []
        self._drawn: Panel[Any] | None = None

    @property
    def is_asking(self) -> bool:
        return any(not panel.result.done() for panel in self._popups)

    @property
    def is_closing(self) -> bool:
        """Whether a panel has its result, and whoever showed it has yet to hear."""
        return any(panel.result.done() for panel in (*self._asked, *self._popups))

    @property
    def opened(self) -> Panel[Any] | None:
        """The latest panel that the user has asked for."""
        return next((panel for panel in reversed(self._asked) if not panel.result.done()), None)

    async def show(self, panel: Panel[T], *, is_popup: bool = False) -> T:
        panels = self._popups if is_popup else self._asked
        panels.append(panel)
        try:
            self._on_change()
            return await panel.result
        finally:
            panels.remove(panel)
            if not is_popup and self.is_asking:
                self.typed()
            self._on_change()

    def typed(self) -> None:
        self.quiet_at = self._now() + PAUSE_SECONDS
        self._drawn = None

    def to_draw(self, *, has_draft: bool) -> Panel[Any] | None:
        if opened := self.opened:
            self._drawn = None
            return opened
        waiting = (panel for panel in self._popups if not panel.result.done())
        panel = next(waiting, None) if self._now() >= self.quiet_at else None
        if panel and panel is not self._drawn:
            panel.arrive(over_draft=has_draft)
        self._drawn = panel
        return panel

    def taker(self, key: Key) -> Panel[Any] | None:
        """The panel that is to get this key, if any."""
        drawn = self._drawn
        return self.opened or (drawn if drawn and not drawn.result.done() and drawn.takes(key) else None)
