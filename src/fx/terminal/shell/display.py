"""Decides when to draw. Nothing is drawn, and no timer runs, unless something has changed."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fx.terminal.shell.reflow import WHERE, Place, rewraps
from fx.terminal.shell.screen import DumbScreen, Frame, Screen
from fx.terminal.shell.terminal import Terminal
from fx.terminal.views.wrap import Row, continues, rewrapped

FRAME_SECONDS = 1 / 60
SETTLE_SECONDS = 0.3
"""No reflow is begun during a drag. tmux leaves a quarter of a second between the sizes that it reports."""
ANSWER_SECONDS = 2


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
        self.screen = (DumbScreen if self.is_dumb else Screen)(terminal.write, rewraps(terminal.environment))
        self._terminal = terminal
        self._compose = compose
        self._loop = asyncio.get_running_loop()
        self._final: list[str] = []
        self._due: asyncio.TimerHandle | None = None
        self._due_at = self._drawn_at = 0.0
        self._is_shown = False
        self._size = terminal.size
        """That at which the frame under the printed lines was last drawn."""
        self._reflowing: asyncio.TimerHandle | None = None
        self._answers: list[str] | None = None
        """To `WHERE`, while they are awaited."""
        self._late = 0
        """How many answers are still to come that are awaited no longer."""
        self._erased_at: Place | None = None
        """The last answer, while rows are erased and the answer that says which is awaited."""
        self._is_held = False
        """Nothing is drawn until they come, or they would be out of date."""
        self._is_mending = self._is_ragged = False
        """A paragraph that is reflowed while it is written has a short row there. A second reflow mends that."""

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

    def redraw(self) -> None:
        """Another program may have written to the terminal."""
        self._stop_reflowing()
        self.screen.forget()
        self.screen.printed.clear()

    def hear_place(self, answer: str) -> None:
        if self._late or self._answers is None:
            self._late = max(self._late - 1, 0)
            return
        self._answers.append(answer)
        if self._answers[1:]:
            self._reflow(Place.read(*self._answers))

    def _reflow(self, place: Place) -> None:
        """Each answer tells what the last erasure took, and how much the next may. At the end it is all printed."""
        if self._erased_at:
            self._erased_at = None
            place = self._take_back(place)
        self._stop_reflowing()
        # tmux resizes a pane some time before it says so.
        is_settled = (place.columns, place.rows) == self._size == self._terminal.size
        if self.screen.erase_back(place, only_frame=not is_settled):
            self._await_place()
            self._erased_at = place
            return
        self._final = rewrapped(self._final, min(place.columns, self._size[0]))
        is_open = bool(self._final) and isinstance(self._final[-1], Row)
        self._stop_waiting()
        self._is_ragged = is_open and not self._is_mending

    def _take_back(self, place: Place) -> Place:
        lines, place = self.screen.take_back(place)
        self._final[:0] = lines
        return place

    def _reflow_soon(self, *, mending: bool) -> None:
        self._stop_reflowing()
        self._reflowing = self._loop.call_later(SETTLE_SECONDS, self._ask_place)
        self._is_mending = mending
        self._is_ragged = False

    def _ask_place(self) -> None:
        self._stop_reflowing()
        self._await_place()
        self.screen.control(WHERE)

    def _await_place(self) -> None:
        self._answers = []
        self._is_held = True
        # A terminal that never answers holds the shell up only once.
        self._reflowing = self._loop.call_later(0 if self._late else ANSWER_SECONDS, self._stop_waiting)

    def _stop_waiting(self) -> None:
        self._stop_reflowing()
        self._unschedule()
        self._draw()

    def _stop_reflowing(self) -> None:
        if self._reflowing:
            self._reflowing.cancel()
        if self._answers is not None:
            self._late += 2 - len(self._answers)
        if self._erased_at:  # No answer has come, so the last one must do.
            self._take_back(self._erased_at)
            self._final = rewrapped(self._final, self._size[0])
        self._answers = None
        self._reflowing = None
        self._erased_at = None
        self._is_held = False

    def _hold_for(self, size: tuple[int, int]) -> None:
        """Where a frame would do harm, the reflow comes first."""
        if self.screen.is_fragile and not (self.is_dumb or self.screen.is_alternate):
            self._reflow_soon(mending=False)
            self._size = size
            self._is_held = True

    def _follow_size(self, final: list[str], size: tuple[int, int]) -> list[str]:
        if size != self._size and not self.is_dumb:
            self._size, final = size, rewrapped(final, size[0])
            self._reflow_soon(mending=False)
        elif self._is_ragged and not all(map(continues, final)):
            self._reflow_soon(mending=True)
        return final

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
        if size != self._size and self._answers is None:
            self._hold_for(size)
        if self._is_held:
            return
        scene = self._compose(max(size[0] - self.is_dumb, 1), size[1])
        final: list[str] = []
        if not scene.fullscreen:
            final = self._follow_size(self._final, size)
            self._final = []
        elif self._reflowing:
            self._stop_reflowing()
            self._size = 0, 0  # It is owed when the page closes.
        self.screen.draw(final, scene.frame, size, fullscreen=scene.fullscreen)
        self.screen.entitle(scene.title)
        if scene.stale_in is not None:
            self._draw_at(self._drawn_at + scene.stale_in)

    def _enter(self) -> None:
        self._is_shown = True
        self._late = 0
        self.screen.enter()
        self._draw()

    def _leave(self) -> None:
        self._is_shown = False
        self._unschedule()
        self._stop_reflowing()
        final, self._final = self._final, []
        self.screen.draw(final, Frame([]), self._terminal.size)
        self.screen.leave()
