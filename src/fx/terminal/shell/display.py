"""Decides when to draw. Nothing is drawn, and no timer runs, unless something has changed."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fx.terminal.shell.screen import DumbScreen, Frame, Screen
from fx.terminal.shell.terminal import Terminal

FRAME_SECONDS = 1 / 60


class Scene(NamedTuple):
    frame: Frame
    title: str = ""
    fullscreen: bool = False
    stale_in: float | None = None
    """The seconds until it will look different by itself."""


class Display:
    """`compose` is given the columns and rows. A dumb terminal's last column is left out, since it may wrap."""

    def __init__(self, terminal: Terminal, compose: Callable[[int, int], Scene]) -> None:
        self.is_dumb = terminal.environment.get("TERM") == "dumb"
        self.screen = (DumbScreen if self.is_dumb else Screen)(terminal.write)
        self._terminal = terminal
        self._compose = compose
        self._loop = asyncio.get_running_loop()
        self._final: list[str] = []
        self._due: asyncio.TimerHandle | None = None
        self._due_at = self._drawn_at = 0.0
        self._is_shown = False

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        self._enter()
        try:
            yield
        finally:
            self._leave()

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Meanwhile the terminal is as it was found, and what is printed waits."""
        self._leave()
        try:
            yield
        finally:
            self._enter()

    def print(self, lines: Sequence[str]) -> None:
        self._final += lines
        self.refresh()

    def ring(self) -> None:
        self._terminal.write("\a")

    def refresh(self, *, at_once: bool = False) -> None:
        """Changes that come faster than a screen can show them are drawn together."""
        self._draw_at(0 if at_once else self._drawn_at + FRAME_SECONDS)

    def _draw_at(self, time: float) -> None:
        if self._is_shown and not (self._due and self._due_at <= time):
            self._unschedule()
            self._due, self._due_at = self._loop.call_at(time, self._draw), time  # uvloop's handle may not say when.

    def _unschedule(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = None

    def _draw(self) -> None:
        self._due, self._drawn_at, size = None, self._loop.time(), self._terminal.size
        scene, final = self._compose(max(size[0] - self.is_dumb, 1), size[1]), list[str]()
        if not scene.fullscreen:
            final, self._final = self._final, []
        self.screen.draw(final, scene.frame, size, fullscreen=scene.fullscreen)
        self.screen.entitle(scene.title)
        if scene.stale_in is not None:
            self._draw_at(self._drawn_at + scene.stale_in)

    def _enter(self) -> None:
        self._is_shown = True
        self.screen.enter()
        self._draw()

    def _leave(self) -> None:
        self._is_shown = False
        self._unschedule()
        final, self._final = self._final, []
        self.screen.draw(final, Frame([]), self._terminal.size)
        self.screen.leave()
