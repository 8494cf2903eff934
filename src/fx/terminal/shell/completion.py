"""The menus that open under the composer as a word is typed."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from fx.terminal.shell.editor import Editor
from fx.terminal.shell.menu import Item, Menu

PATIENCE_SECONDS = 3


class Source(NamedTuple):
    word: re.Pattern[str]
    """It matches up to the cursor. Its group is the word that an item's value replaces."""
    find: Callable[[str], Awaitable[Sequence[Item]]]
    sends: Callable[[Item], bool] = lambda _: False
    """Whether Enter on this item sends the draft too."""


class Completion:
    def __init__(self, editor: Editor, sources: Sequence[Source], on_change: Callable[[], None]) -> None:
        self.menu = Menu()
        self._editor = editor
        self._sources = sources
        self._on_change = on_change
        self._open: tuple[Source, str] | None = None
        self._finding: asyncio.Task[None] | None = None

    def update(self) -> None:
        """The last answer stays up until the next has come, so that the menu does not blink."""
        before = self._editor.text[: self._editor.cursor][-1000:]
        found = next(((source, word[1]) for source in self._sources if (word := source.word.search(before))), None)
        if found is None or (self._open and self._open[0] is not found[0]):
            self.close()
        has_changed = found != self._open
        self._open = found
        is_searching = self._finding and not self._finding.done()
        if found and has_changed and not is_searching:
            self._finding = asyncio.create_task(self._find())

    def close(self) -> None:
        if self._finding:
            self._finding.cancel()
        self.menu = Menu()
        self._open = None
        self._finding = None

    async def settle(self) -> None:
        """Wait until the menu is that of the word as it now stands."""
        if self._finding and (await asyncio.wait([self._finding], timeout=PATIENCE_SECONDS))[1]:
            self.menu = Menu()

    def accept(self) -> bool:
        """Put the chosen item in the word's place, and say whether Enter should send the draft too."""
        item = self.menu.chosen
        assert self._open and item
        source, word = self._open
        editor = self._editor
        rest = re.match(r"\S*", editor.text[editor.cursor :])
        editor.replace(editor.cursor - len(word), editor.cursor + (rest.end() if rest else 0), item.value)
        self.close()
        return source.sends(item)

    async def _find(self) -> None:
        """One search runs at a time, and the words typed meanwhile are skipped."""
        searched = None
        while self._open and self._open != searched:
            source, word = searched = self._open
            items: list[Item] = []
            with contextlib.suppress(OSError, ValueError):
                items = list(await source.find(word))
            self.menu = Menu(items)
            self._on_change()
