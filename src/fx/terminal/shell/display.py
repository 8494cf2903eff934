"""Decides when to draw. Nothing is drawn, and no timer runs, unless something has changed."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fx.terminal.shell.reflow import rewraps
from fx.terminal.shell.resizing import Resizing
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
    """`compose` makes the scene for so many columns and rows."""

    def __init__(self, terminal: Terminal, compose: Callable[[int, int], Scene]) -> None:
        self.is_dumb = terminal.environment.get("TERM") == "dumb"
        kind = DumbScreen if self.is_dumb else Screen
        self.screen = kind(terminal.write, rewraps=rewraps(terminal.environment))
        self._terminal = terminal
        self._compose = compose
        self._loop = asyncio.get_running_loop()
        self._unprinted: list[str] = []
        self._resizing = Resizing(terminal, self.screen, self._unprinted, self._draw_now)
        self._due: asyncio.TimerHandle | None = None
        self._due_at = 0.0
        """When `_due` fires. uvloop's handle may not say."""
        self._drawn_at = 0.0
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
        self._unprinted.extend(lines)
        self.refresh()

    def ring(self) -> None:
        self._terminal.write("\a")

    def refresh(self, *, at_once: bool = False) -> None:
        """Changes that come faster than a screen can show them are drawn together."""
        self._draw_at(0 if at_once else self._drawn_at + FRAME_SECONDS)

    def redraw(self) -> None:
        """Forget what is on the screen, since another program may have written there."""
        self._resizing.stop()
        self.screen.forget()
        self.screen.printed.clear()

    def hear_place(self, answer: str) -> None:
        """Take the terminal's report of its cursor's place."""
        self._resizing.hear(answer)

    def _draw_at(self, time: float) -> None:
        if self._is_shown and not (self._due and self._due_at <= time):
            self._unschedule()
            self._due = self._loop.call_at(time, self._draw_now)
            self._due_at = time

    def _unschedule(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = None

    def _draw_now(self) -> None:
        self._unschedule()
        self._drawn_at = self._loop.time()
        columns, rows = size = self._terminal.size
        if self.is_dumb:
            columns -= 1  # It may wrap a line that fills its last column.
        else:
            self._resizing.before_drawing(size)
        if self._resizing.holds_drawing:
            return
        scene = self._compose(max(columns, 1), rows)
        if scene.fullscreen:
            self._resizing.postpone()
        elif not self.is_dumb:
            self._resizing.before_printing(size)
        final = [] if scene.fullscreen else self._take_unprinted()
        self.screen.draw(final, scene.frame, size, fullscreen=scene.fullscreen)
        self.screen.set_title(scene.title)
        if scene.stale_in is not None:
            self._draw_at(self._drawn_at + scene.stale_in)

    def _take_unprinted(self) -> list[str]:
        lines = self._unprinted.copy()
        self._unprinted.clear()
        return lines

    def _enter(self) -> None:
        self._is_shown = True
        self._resizing.forget_late_answers()
        self.screen.enter()
        self._draw_now()

    def _leave(self) -> None:
        self._is_shown = False
        self._unschedule()
        self._resizing.stop()
        self.screen.draw(self._take_unprinted(), Frame([]), self._terminal.size)
        self.screen.leave()
