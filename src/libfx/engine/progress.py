"""Records what a running call prints: promptly at first, and ever more sparingly if it goes on."""

import asyncio
import contextlib
from typing import Self

from libfx.core.masks import Masks
from libfx.core.records import CallPrinted
from libfx.core.text import well_formed
from libfx.engine.journal import Journal

UNTHROTTLED_CHARS = 32 * 1024
LATEST_CHARS = 4 * 1024


class Progress:
    """Past `UNTHROTTLED_CHARS`, only the latest output is kept, at intervals that grow by half a second each."""

    def __init__(self, journal: Journal, call: str, masks: Masks) -> None:
        self._journal = journal
        self._call = call
        self._masks = masks
        self._loop = asyncio.get_running_loop()
        self._open = True
        self._recorded = 0
        self._held = ""
        self._unsettled = ""
        """The end of the last report, if that could be the start of a secret."""
        self._skipped = False
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._recorded or self._unsettled:
            self._take(self._unsettled)
            self._flush()
        self._open = False

    def report(self, text: object) -> None:
        text = str(text)
        if asyncio._get_running_loop() is not self._loop:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self.report, text)
        elif self._open:
            settled, self._unsettled = self._masks.settled(self._unsettled + text)
            self._take(settled)

    def _take(self, text: str) -> None:
        if (room := UNTHROTTLED_CHARS - self._recorded) > 0:
            self._record(text[:room])
            text = text[room:]
        if text:
            self._hold(text)

    def _hold(self, text: str) -> None:
        self._skipped = self._skipped or len(self._held) + len(text) > LATEST_CHARS
        self._held = (self._held + text[-LATEST_CHARS:])[-LATEST_CHARS:]
        if self._timer is None:
            delay = 0.1 + (self._recorded - UNTHROTTLED_CHARS) / LATEST_CHARS / 2
            self._timer = self._loop.call_later(delay, self._flush)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._record(("\n[...]\n" if self._skipped else "") + self._held)
        self._held = ""
        self._skipped = False
        self._timer = None

    def _record(self, text: str) -> None:
        if text:
            self._recorded += len(text)
            self._journal.add(CallPrinted(self._call, well_formed(text)))
