"""The panels that ask one thing: for a line of text, for one of many options, or for one of a few."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from fx.terminal.cells import fold
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.menu import POINTER, SHOWN, Item, Menu
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

T = TypeVar("T")
FIELD = "> "
_INDENT = " " * 5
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


class Choose(Panel[str]):
    """Typing narrows the list."""

    def __init__(self, question: str, options: Mapping[str, str], default: str | None = None) -> None:
        super().__init__()
        self._question = question
        self._items = [Item(key, key, note) for key, note in options.items()]
        self._editor = Editor()
        self._menu = Menu(self._items, next((index for index, key in enumerate(options) if key == default), 0))

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        heading = wrapped(self._question, theme, columns, "bold")
        items = self._menu.draw(theme, columns, rows - len(heading) - 3) or [theme.paint("dim", "  Nothing matches.")]
        hints = key_hints(["Type to search"] * (len(self._items) > SHOWN) + ["↑↓", "Enter", "Esc"], theme, columns)
        return self._editor.draw(theme.paint("accent", FIELD), columns).under(heading).over([*items, *hints])

    def press(self, key: Key) -> None:
        if key.name == "enter" and self._menu.chosen:
            self.close(self._menu.chosen.value)
        elif not self._menu.press(key) and self._editor.press(key):
            wanted = self._editor.text.strip().casefold()
            found = [item for item in self._items if wanted in f"{item.label} {item.note}".casefold()]
            found.sort(key=lambda item: (item.label.casefold() != wanted, wanted not in item.label.casefold()))
            self._menu = Menu(found)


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

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str) -> None:
        super().__init__(leaving=leaving)
        self._question = question
        self._menu = Menu(options)
        self._note: Editor | None = None

    def subject(self, theme: Theme, columns: int, rows: int) -> list[str]:
        """What stands above the question, in at most `rows` rows."""
        return []

    def arrive(self, *, over_draft: bool) -> None:
        super().arrive(over_draft=over_draft and not self._note)

    def answers(self, key: Key) -> bool:
        return bool(self._note or key.name == "enter" or self._numbered(key))

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        lines = wrapped(self._question, theme, columns, "bold")
        for index, item in enumerate(self._menu.items):
            is_chosen = self._is_aimed and index == self._menu.index
            first, *rest = wrapped(item.label, theme, columns, "accent" * is_chosen, _INDENT)
            marker = theme.paint("accent", f"{POINTER} {index + 1}.") if is_chosen else f"  {index + 1}."
            lines += [marker + first[len(_INDENT) - 1 :], *rest]
            lines += wrapped(item.note, theme, columns, "dim", _INDENT) if item.note else []
        if self._note:
            frame = self._note.draw(theme.paint("accent", FIELD), columns, 3).under(lines)
            frame = frame.over(key_hints(["↑↓", "Enter sends it", "Esc drops it"], theme, columns))
        else:
            hints = [f"1-{len(self._menu.items)} or ↑↓ Enter", "Tab adds a note"]
            frame = Frame(lines + self._hints(hints, theme, columns))
        subject = self.subject(theme, columns, max(rows - len(frame.lines) - 1, 1))
        return frame.under([theme.paint("dim", "─" * columns), *subject])

    def press(self, key: Key) -> None:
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

    def _numbered(self, key: Key) -> Item | None:
        return {Key("text", str(number)): item for number, item in enumerate(self._menu.items, 1)}.get(key)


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
