"""The frame that pickers and pages share: a title, a body, and the keys that work."""

from collections.abc import Sequence

from fx.terminal.cells import clip, width
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme

MARGIN_ROWS = 4
"""The rows of a page that are not its body's."""


def page(
    title: str, place: str, body: Sequence[str], keys: Sequence[str], theme: Theme, size: tuple[int, int]
) -> list[str]:
    """The lines of a whole screen. `place` says where in the body the user is. The body starts on row 2."""
    columns, rows = size
    title = fit(one_row(title), columns - width(place) - 1)
    rule = theme.paint("dim", "─" * columns)
    room = max(rows - MARGIN_ROWS, 1)
    head = theme.paint("bold", title) + " " + theme.paint("dim", place)
    return [head, rule, *[*body, *[""] * room][:room], rule, hints_line(keys, theme, columns)]


def hints_line(keys: Sequence[str], theme: Theme, columns: int) -> str:
    """Hints that do not fit are left out, but never the last."""
    hints = list(keys)
    while len(hints) > 1 and width(" · ".join(hints)) > columns:
        del hints[-2]
    return theme.paint("dim", " · ".join(hints))


def fit(text: str, columns: int) -> str:
    """Cut or padded to exactly that width."""
    text = clip(text, columns) if columns > 1 else ""
    return text + " " * (columns - width(text))


def one_row(text: str) -> str:
    return inert(text).replace("\n", " ").replace("\t", " ")
