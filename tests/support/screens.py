"""A pyte screen with what the shell relies on and pyte lacks: a scrollback, and an alternate screen."""

import copy

import pyte

ALTERNATE = 1049
UPDATING = 2026 << 5  # pyte shifts the number of a private mode.


class Screen(pyte.Screen):
    def __init__(self, columns, rows):
        self._scrolled = []
        self._main = None
        self.bells = 0
        super().__init__(columns, rows)

    @property
    def is_alternate(self):
        return self._main is not None

    @property
    def is_updating(self):
        return UPDATING in self.mode

    @property
    def scrollback(self):
        return [] if self.is_alternate else self._scrolled

    @property
    def shown(self):
        return [self._row(row) for row in range(self.lines)]

    def bell(self, *_):
        self.bells += 1

    def index(self):
        if self.cursor.y == self.lines - 1 and not self.is_alternate:
            self._scrolled.append(self._row(0))
        super().index()

    def set_mode(self, *modes, **options):
        if ALTERNATE in modes and not self.is_alternate:
            self._main = dict(self.buffer), copy.copy(self.cursor)
            self.buffer.clear()
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes, **options):
        if ALTERNATE in modes and self.is_alternate:
            (rows, cursor), self._main = self._main, None
            self.buffer.clear()
            self.buffer.update(rows)
            self.cursor.x, self.cursor.y = cursor.x, cursor.y
        super().reset_mode(*modes, **options)

    def _row(self, row):
        return "".join(self.buffer[row][column].data for column in range(self.columns)).rstrip()
