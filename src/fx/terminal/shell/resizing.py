"""After a resize, takes the printed lines that are still on the screen back, to be printed again at the new width.

Once the size has settled, the terminal is asked where its cursor is. Each answer tells what the last erasure took, and
how much the next may take. When nothing is left to erase, all that was taken is printed again.
"""

import asyncio
from collections.abc import Callable

from fx.terminal.shell.reflow import WHERE, Place
from fx.terminal.shell.screen import Screen, Size
from fx.terminal.shell.terminal import Terminal
from fx.terminal.views.wrap import Row, continues, rewrapped

SETTLE_SECONDS = 0.3
"""No reflow is begun during a drag. tmux leaves a quarter of a second between the sizes that it reports."""
ANSWER_SECONDS = 2


class Resizing:
    """`unprinted` is the display's list of lines that wait to be printed, which this adds to and wraps again."""

    def __init__(self, terminal: Terminal, screen: Screen, unprinted: list[str], draw_now: Callable[[], None]) -> None:
        self.holds_drawing = False
        """While this is set nothing may be drawn, since that would put the terminal's answers out of date."""
        self._terminal = terminal
        self._screen = screen
        self._unprinted = unprinted
        self._draw_now = draw_now
        self._loop = asyncio.get_running_loop()
        self._size = terminal.size
        """The size at which the frame under the printed lines was last drawn."""
        self._timer: asyncio.TimerHandle | None = None
        """Waits for the size to settle, or for answers."""
        self._answers: list[str] | None = None
        """The terminal's answers to `WHERE`, which come in pairs. None unless they are awaited."""
        self._late_answers = 0
        """How many answers are still to come that are no longer awaited."""
        self._erased_at: Place | None = None
        """After an erasure, and until it is answered: the place from before it."""
        self._is_ragged = False
        """A paragraph that was reflowed while it was being written has a short row. A second reflow mends that."""
        self._is_mending = False

    def before_drawing(self, size: Size) -> None:
        """If a frame at this size could leave a mark on the screen, hold drawing until the reflow is done."""
        if size != self._size and self._answers is None and self._screen.is_fragile and not self._screen.is_alternate:
            self._start_soon(mending=False)
            self._size = size
            self.holds_drawing = True

    def before_printing(self, size: Size) -> None:
        """Fit the unprinted lines to this size, and start any reflow that is due."""
        if size != self._size:
            self._size = size
            self._rewrap(size[0])
            self._start_soon(mending=False)
        elif self._is_ragged and not all(map(continues, self._unprinted)):
            self._start_soon(mending=True)

    def postpone(self) -> None:
        """A page covers the screen. Any reflow is done when that closes."""
        if self._timer:
            self.stop()
            self._size = 0, 0

    def forget_late_answers(self) -> None:
        """Another program has had the terminal, and may have read them."""
        self._late_answers = 0

    def hear(self, answer: str) -> None:
        if self._late_answers or self._answers is None:
            self._late_answers = max(self._late_answers - 1, 0)
            return
        self._answers.append(answer)
        if len(self._answers) == 2:
            self._go_on(Place.read(*self._answers))

    def stop(self) -> None:
        """Whatever has been erased goes back among the unprinted lines."""
        if self._timer:
            self._timer.cancel()
        if self._answers is not None:
            self._late_answers += 2 - len(self._answers)
        if self._erased_at:  # No answer has come, so the last one must do.
            self._take_back(self._erased_at)
            self._rewrap(self._size[0])
        self._answers = self._timer = self._erased_at = None
        self.holds_drawing = False

    def _start_soon(self, *, mending: bool) -> None:
        self.stop()
        self._timer = self._loop.call_later(SETTLE_SECONDS, self._start)
        self._is_mending = mending
        self._is_ragged = False

    def _start(self) -> None:
        self.stop()
        self._await_answers()
        self._screen.control(WHERE)

    def _await_answers(self) -> None:
        self._answers = []
        self.holds_drawing = True
        # A terminal that never answers holds the shell up only once.
        self._timer = self._loop.call_later(0 if self._late_answers else ANSWER_SECONDS, self._finish)

    def _go_on(self, place: Place) -> None:
        """Erase some more, or else finish."""
        if self._erased_at:
            self._erased_at = None
            place = self._take_back(place)
        self.stop()
        # tmux resizes a pane some time before it says so.
        is_settled = (place.columns, place.rows) == self._size == self._terminal.size
        if self._screen.erase_back(place, only_frame=not is_settled):
            self._await_answers()
            self._erased_at = place
            return
        self._rewrap(min(place.columns, self._size[0]))
        may_continue = bool(self._unprinted) and isinstance(self._unprinted[-1], Row)
        self._finish()
        self._is_ragged = may_continue and not self._is_mending

    def _finish(self) -> None:
        self.stop()
        self._draw_now()

    def _take_back(self, place: Place) -> Place:
        lines, place = self._screen.take_back(place)
        self._unprinted[:0] = lines
        return place

    def _rewrap(self, columns: int) -> None:
        self._unprinted[:] = rewrapped(self._unprinted, columns)
