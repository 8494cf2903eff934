"""The panels that come up by themselves, to ask for a decision: an approval, or an answer for the model."""

from collections.abc import Sequence
from typing import TypeVar

from fx.terminal.cells import clip
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.menu import POINTER, Item, Menu
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.questions import FIELD, key_hints
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

T = TypeVar("T")
_INDENT = " " * 5
_LEAST_SUBJECT = 6
_FOCUS_KEYS = ("up", "down", "tab")


class Popup(Panel[T]):
    """A panel that comes up by itself.

    If the user is writing a draft, their keys go on to the draft until they give it the focus with Up, Down or Tab.
    """

    def __init__(self, *, leaving: str) -> None:
        super().__init__()
        self._leaving = leaving
        """The hint that says what Esc does."""
        self._has_focus = True

    def arrive(self, *, over_draft: bool) -> None:
        self._has_focus = not over_draft

    def takes(self, key: Key) -> bool:
        return key.name in (*_FOCUS_KEYS, "escape") or (self._has_focus and self.answers(key))

    def answers(self, key: Key) -> bool:
        """Whether the key is meant for this panel, once it has the focus."""
        return True

    def _hints(self, hints: Sequence[str], theme: Theme, columns: int) -> list[str]:
        hints = hints if self._has_focus else ["↓ to answer", "Typing goes on with your draft"]
        return key_hints([*hints, self._leaving], theme, columns)


class OptionsPopup(Popup[tuple[str, str]]):
    """Numbered options, of which a digit picks one at once.

    Its result is the option's value, and a note that Tab begins.
    """

    takes_note = True

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str) -> None:
        super().__init__(leaving=leaving)
        self._question = question
        self._menu = Menu(options)
        self._note: Editor | None = None
        self._is_hidden = False
        """Whether the screen is too short to show what is asked. Then no key answers it."""

    def subject(self, theme: Theme, columns: int, rows: int) -> list[str]:
        """What stands above the question, in at most `rows` rows, or else in two."""
        return []

    def arrive(self, *, over_draft: bool) -> None:
        super().arrive(over_draft=over_draft and not self._note)

    def answers(self, key: Key) -> bool:
        return bool(self._note or key.name == "enter" or self._numbered(key))

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        """On a short screen, the rule, the hints and the options' later rows are dropped before what is asked."""
        question = wrapped(self._question, theme, columns, "bold")
        options = [self._option(index, theme, columns) for index in range(len(self._menu.items))]
        frame = self._note.draw(theme.paint("accent", FIELD), columns, 3) if self._note else Frame([])
        if self._note:
            hints = key_hints(["↑↓", "Enter sends it", "Esc drops it"], theme, columns)
        else:
            keys = [f"1-{len(options)} or ↑↓ Enter"]
            hints = self._hints([*keys, "Tab adds a note"] if self.takes_note else keys, theme, columns)
        whole = frame.with_above([*question, *(row for option in options for row in option)]).with_below(hints)
        room = rows - len(whole.lines) - 1
        self._is_hidden = False
        subject = self.subject(theme, columns, max(room, _LEAST_SUBJECT))
        if len(subject) <= room:
            return whole.with_above([theme.paint("dim", "─" * columns), *subject])
        frame = frame.with_above([clip(first + ("…" if rest else ""), columns) for first, *rest in options])
        room = rows - len(frame.lines)
        asked = self.subject(theme, columns, room) or question[: max(room, 1)]
        if len(asked) <= room:
            return frame.with_above(asked)
        self._is_hidden = True
        return Frame(key_hints(["Make the window taller to answer", self._leaving], theme, columns))

    def press(self, key: Key) -> None:
        if self._is_hidden or (key.name == "tab" and not self.takes_note):
            return
        if key.name == "enter" and self._menu.chosen:
            self.close((self._menu.chosen.value, self._note.text.strip() if self._note else ""))
        elif key.name in _FOCUS_KEYS:
            if self._has_focus:
                self._menu.press(key)
            self._has_focus = True
            if key.name == "tab" and not self._note:
                self._note = Editor()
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
        role = "accent" if self._has_focus and index == self._menu.index else ""
        marker = theme.paint(role, f"{POINTER if role else ' '} {index + 1}.") + " "
        note = wrapped(item.note, theme, columns, "dim", _INDENT) if item.note else []
        return wrapped(item.label, theme, columns, role, _INDENT, lead=marker) + note

    def _numbered(self, key: Key) -> Item | None:
        return {Key("text", str(number)): item for number, item in enumerate(self._menu.items, 1)}.get(key)


class ReviewPopup(OptionsPopup):
    """Asks about something that would run, and shows all of it, a page at a time."""

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str) -> None:
        super().__init__(question, options, leaving=leaving)
        self._described: tuple[Theme, int, list[str], list[str]] | None = None
        self._top = self._page = 0
        self._wanted: int | None = None
        """The line that the user has paged to."""

    def describe(self, theme: Theme, columns: int) -> tuple[list[str], list[str]]:
        """The lines of a heading, and those of the thing itself."""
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


class QuestionPopup(OptionsPopup):
    """A model's question. Typing begins an answer of the user's own."""

    def __init__(self, question: str, options: Sequence[Item], *, leaving: str = "Esc declines") -> None:
        super().__init__(question, [*options, Item("", "Something else: type it")], leaving=leaving)

    def answers(self, key: Key) -> bool:
        return super().answers(key) or key.name in ("text", "paste")

    def press(self, key: Key) -> None:
        own = len(self._menu.items) - 1
        picked = self._menu.chosen if key.name == "enter" else self._numbered(key)
        if not self._note and (picked == self._menu.items[own] or (key.text and not picked)):
            self._menu.index = own
            self._note = Editor("" if picked else key.text)
        elif key.name != "enter" or self._menu.index != own or (self._note and self._note.text.strip()):
            super().press(key)


class OpenQuestionPopup(Popup[tuple[str, str]]):
    """A model's question that offers no options.

    It gives what `QuestionPopup` would for an answer of the user's own.
    """

    def __init__(self, question: str, *, leaving: str = "Esc declines") -> None:
        super().__init__(leaving=leaving)
        self._question = question
        self._editor = Editor()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        field = self._editor.draw(theme.paint("accent", FIELD), columns, 3) if self._has_focus else Frame([])
        heading = [theme.paint("dim", "─" * columns), *wrapped(self._question, theme, columns, "bold")]
        return field.with_above(heading).with_below(self._hints(["Enter sends it"], theme, columns))

    def press(self, key: Key) -> None:
        self._has_focus = True
        if key.name == "enter" and (answer := self._editor.text.strip()):
            self.close(("", answer))
        else:
            self._editor.press(key)
