"""A list to pick from with the arrow keys."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from fx.terminal.cells import clip, width
from fx.terminal.shell.keys import Key
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import clipped

T = TypeVar("T")
SHOWN = 8
POINTER = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
_WIDEST = 80
_STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "pageup": -SHOWN, "pagedown": SHOWN}


class Item(NamedTuple):
    value: str
    label: str
    note: str = ""
    tag: str = ""
    """Shown at the right, if there is room."""


def narrowed(items: Iterable[T], query: str, texts: Callable[[T], Sequence[str]]) -> list[T]:
    """The items whose `texts` hold every word typed: first an exact label, then labels that start so, then the rest.

    The label is the first of the texts. Among equals, the order is kept.
    """
    query = query.strip().casefold()
    ranked = []
    for item in items:
        label, *others = (text.casefold() for text in texts(item))
        if all(any(word in text for text in (label, *others)) for word in query.split()):
            name = label if query.startswith("/") else label.lstrip("/")
            ranked.append(((name != query, not name.startswith(query), query not in name), item))
    return [item for _, item in sorted(ranked, key=lambda each: each[0])]


class Menu:
    def __init__(self, items: Sequence[Item] = (), index: int = 0) -> None:
        self.items = items
        self.index = index

    @property
    def chosen(self) -> Item | None:
        return self.items[self.index] if self.items else None

    def press(self, key: Key) -> bool:
        if not (self.items and (step := _STEPS.get(key.name))):
            return False
        index = self.index + step
        self.index = index % len(self.items) if abs(step) == 1 else max(0, min(index, len(self.items) - 1))
        return True

    def draw(self, theme: Theme, columns: int, rows: int) -> list[str]:
        count = max(min(SHOWN, rows - 1), 1)
        first = max(0, min(self.index - count // 2, len(self.items) - count))
        shown = self.items[first : first + count]
        tab = min(max((width(clipped(item.label, columns)) for item in shown if item.note), default=0), columns // 2)
        lines = []
        for index, item in enumerate(shown, first):
            label, note = clipped(item.label, columns), clipped(item.note, columns)
            rest = note and " " * (tab - width(label)) + f"  {note}"
            if item.tag and (gap := min(columns, _WIDEST) - width(f"  {label}{rest}{item.tag}")) > 1:
                rest += " " * gap + item.tag
            line = theme.paint("accent", f"{POINTER} {label}") if index == self.index else f"  {label}"
            lines.append(clip(line + theme.paint("dim", rest), columns))
        if len(self.items) > count:
            lines.append(theme.paint("dim", f"  {self.index + 1} of {len(self.items)}"))
        return lines
