"""The panels that ask one thing: for a line of text, for one of many options, or for one of a few."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from fx.terminal.cells import clip, fold
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.menu import POINTER, SHOWN, Item, Menu, narrowed
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

T = TypeVar("T")
FIELD = "> "
_INDENT = " " * 5
_LEAST_SUBJECT = 6
_AIMING = ("up", "down", "tab")


def key_hints(hints: Sequence[str], theme: Theme, columns: int) -> list[str]:
    lines = [""]
    for hint in hints:
        joined = f"{lines[-1]} · {hint}" if lines[-1] else hint
        lines[-1:] = [joined] if len(joined) <= columns or not lines[-1] else [lines[-1], hint]
    return [row for line in lines for row in fold(theme.paint("dim", line), columns)]


class Ask(Panel[str]):
    def __init__(self, question: str, *, secret: bool = False) -> None:
        super().__init__()
        self._question = question
        self._secret = secret
        self._editor = Editor()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        editor = Editor("•" * len(self._editor.text)) if self._secret else self._editor
        field = editor.draw(theme.paint("accent", FIELD), columns, 3)
        return field.under(wrapped(self._question, theme, columns, "bold"))

    def press(self, key: Key) -> None:
        if key.name == "enter":
            self.close(self._editor.text.strip())
        else:
            self._editor.press(key)


class Search(Panel[str]):
    """Typing narrows the list."""

    def __init__(self, items: Sequence[Item], index: int = 0) -> None:
        super().__init__()
        self._items = items
        self._editor = Editor()
        self._menu = Menu(items, index)

    def press(self, key: Key) -> None:
        if key.name == "enter" and self._menu.chosen:
            self.close(self._menu.chosen.value)
        elif not self._menu.press(key) and self._editor.press(key):
            self._menu = Menu(narrowed(self._items, self._editor.text, lambda item: (item.label, item.note)))

    def _field_and_list(self, label: str, theme: Theme, columns: int, rows: int) -> Frame:
        items = self._menu.draw(theme, columns, rows) or [theme.paint("dim", "  Nothing matches.")]
        return self._editor.draw(theme.paint("accent", label), columns).over(items)


class Choose(Search):
    def __init__(self, question: str, options: Mapping[str, str], default: str | None = None) -> None:
        index = next((index for index, key in enumerate(options) if key == default), 0)
        super().__init__([Item(key, key, note) for key, note in options.items()], index)
        self._question = question

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        heading = wrapped(self._question, theme, columns, "bold")
        hints = key_hints(
            (["Type to search"] if len(self._items) > SHOWN else []) + ["↑↓", "Enter", "Esc"], theme, columns
        )
        return self._field_and_list(FIELD, theme, columns, rows - len(heading) - 3).under(heading).over(hints)


class HistorySearch(Search):
    def __init__(self, entries: Sequence[str]) -> None:
        super().__init__([Item(entry, entry) for entry in entries])

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        return self._field_and_list("Search history: ", theme, columns, rows - 2)

    def press(self, key: Key) -> None:
        super().press({"tab": Key("enter"), "ctrl+r": Key("down")}.get(key.name, key))


class Unasked(Panel[T]):
    """It comes up by itself. Over a draft, no key that writes or sends one is an answer until the user turns to it."""

    def __init__(self, *, leaving: str) -> None:
        super().__init__()
        self._leaving = leaving
        self._is_aimed = True

    def arrive(self, *, over_draft: bool) -> None:
        self._is_aimed = not over_draft

    def takes(self, key: Key) -> bool:
        return key.name in (*_AIMING, "escape") or (self._is_aimed and self.answers(key))

    def answers(self, key: Key) -> bool:
        return True

    def _hints(self, hints: Sequence[str], theme: Theme, columns: int) -> list[str]:
        hints = hints if self._is_aimed else ["↓ to answer", "Typing goes on with your draft"]
        return key_hints([*hints, self._leaving], theme, columns)


class Decide(Unasked[tuple[str, str]]):
    """A digit answers at once. It gives the option's value and the note, which Tab begins."""

    takes_note = True

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str) -> None:
        super().__init__(leaving=leaving)
        self._question = question
        self._menu = Menu(options)
        self._note: Editor | None = None
        self._is_hidden = False
        """Whether the screen is too low to show what is asked. Then nothing answers it."""

    def subject(self, theme: Theme, columns: int, rows: int) -> list[str]:
        """What stands above the question, in at most `rows` rows, or else in two."""
        return []

    def arrive(self, *, over_draft: bool) -> None:
        super().arrive(over_draft=over_draft and not self._note)

    def answers(self, key: Key) -> bool:
        return bool(self._note or key.name == "enter" or self._numbered(key))

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        """On a low screen, what is asked keeps its place, and the rule, the hints and the options' later rows go."""
        question = wrapped(self._question, theme, columns, "bold")
        options = [self._option(index, theme, columns) for index in range(len(self._menu.items))]
        frame = self._note.draw(theme.paint("accent", FIELD), columns, 3) if self._note else Frame([])
        if self._note:
            hints = key_hints(["↑↓", "Enter sends it", "Esc drops it"], theme, columns)
        else:
            hints = self._hints(
                [f"1-{len(options)} or ↑↓ Enter", *["Tab adds a note"] * self.takes_note], theme, columns
            )
        whole = frame.under([*question, *(row for option in options for row in option)]).over(hints)
        room = rows - len(whole.lines) - 1
        self._is_hidden = False
        subject = self.subject(theme, columns, max(room, _LEAST_SUBJECT))
        if len(subject) <= room:
            return whole.under([theme.paint("dim", "─" * columns), *subject])
        frame = frame.under([clip(first + ("…" if rest else ""), columns) for first, *rest in options])
        room = rows - len(frame.lines)
        asked = self.subject(theme, columns, room) or question[: max(room, 1)]
        if len(asked) <= room:
            return frame.under(asked)
        self._is_hidden = True
        return Frame(key_hints(["Make the window taller to answer", self._leaving], theme, columns))

    def press(self, key: Key) -> None:
        if self._is_hidden or (key.name == "tab" and not self.takes_note):
            return
        if key.name == "enter" and self._menu.chosen:
            self.close((self._menu.chosen.value, self._note.text.strip() if self._note else ""))
        elif key.name in _AIMING:
            if self._is_aimed:
                self._menu.press(key)
            self._is_aimed, self._note = True, self._note or (Editor() if key.name == "tab" else None)
        elif self._note:
            self._note.press(key)
        elif item := self._numbered(key):
            self.close((item.value, ""))

    def leave(self) -> None:
        if self._note:
            self._note = None
        else:
            super().leave()

    def _option(self, index: int, theme: Theme, columns: int) -> list[str]:
        item = self._menu.items[index]
        role = "accent" if self._is_aimed and index == self._menu.index else ""
        marker = theme.paint(role, f"{POINTER if role else ' '} {index + 1}.") + " "
        note = wrapped(item.note, theme, columns, "dim", _INDENT) if item.note else []
        return wrapped(item.label, theme, columns, role, _INDENT, lead=marker) + note

    def _numbered(self, key: Key) -> Item | None:
        return {Key("text", str(number)): item for number, item in enumerate(self._menu.items, 1)}.get(key)


class Judge(Decide):
    """It shows all of something that would run, a page at a time."""

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str) -> None:
        super().__init__(question, options, leaving=leaving)
        self._described: tuple[Theme, int, list[str], list[str]] | None = None
        self._top = self._page = 0
        self._wanted: int | None = None
        """The line that the user has paged to."""

    def describe(self, theme: Theme, columns: int) -> tuple[list[str], list[str]]:
        """A heading, and the thing itself."""
        raise NotImplementedError

    def takes(self, key: Key) -> bool:
        return key.name in ("pageup", "pagedown") or super().takes(key)

    def press(self, key: Key) -> None:
        if key.name in ("pageup", "pagedown"):
            self._wanted = self._top = self._top + (self._page if key.name == "pagedown" else -self._page)
        else:
            super().press(key)

    def subject(self, theme: Theme, columns: int, rows: int) -> list[str]:
        if not self._described or self._described[:2] != (theme, columns):
            self._described = theme, columns, *self.describe(theme, columns)
        _, _, head, body = self._described
        lines = head + body
        if len(lines) <= rows:
            return [*lines, ""][:rows]
        self._page = page = max(rows - 1, 1)
        # The first page gives up as much of the heading as it must, to show the start of the thing.
        top = min(len(head), len(head) + min(len(body), 3) - page) if self._wanted is None else self._wanted
        self._top = top = max(0, min(top, len(lines) - page))
        place = f"Lines {top + 1}-{top + page} of {len(lines)} · PgUp PgDn"
        return [*lines[top : top + page], theme.paint("warning", place)]


class Inquire(Decide):
    """A model's question. Typing begins an answer of the user's own."""

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str = "Esc declines") -> None:
        super().__init__(question, [*options, Item("", "Something else: type it")], leaving=leaving)

    def answers(self, key: Key) -> bool:
        return super().answers(key) or key.name in ("text", "paste")

    def press(self, key: Key) -> None:
        own = len(self._menu.items) - 1
        picked = self._menu.chosen if key.name == "enter" else self._numbered(key)
        if not self._note and (picked == self._menu.items[own] or (key.text and not picked)):
            self._menu.index, self._note = own, Editor("" if picked else key.text)
        elif key.name != "enter" or self._menu.index != own or (self._note and self._note.text.strip()):
            super().press(key)


class InquireOpenly(Unasked[tuple[str, str]]):
    """A model's question that offers no options. It gives what `Inquire` would for an answer of the user's own."""

    def __init__(self, question: str, *, leaving: str = "Esc declines") -> None:
        super().__init__(leaving=leaving)
        self._question = question
        self._editor = Editor()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        field = self._editor.draw(theme.paint("accent", FIELD), columns, 3) if self._is_aimed else Frame([])
        heading = [theme.paint("dim", "─" * columns), *wrapped(self._question, theme, columns, "bold")]
        return field.under(heading).over(self._hints(["Enter sends it"], theme, columns))

    def press(self, key: Key) -> None:
        self._is_aimed = True
        if key.name == "enter" and (answer := self._editor.text.strip()):
            self.close(("", answer))
        else:
            self._editor.press(key)
