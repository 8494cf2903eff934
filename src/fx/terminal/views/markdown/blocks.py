"""The structure of Markdown, read a line at a time. What it remembers is small and bounded."""

import re
from copy import copy
from typing import NamedTuple

from fx.terminal import cells
from fx.terminal.views.look import Look
from fx.terminal.views.markdown.code import Fence
from fx.terminal.views.markdown.inline import spans
from fx.terminal.views.markdown.tables import Table
from fx.terminal.views.wrap import Flow, Row, Span, broken, shown, wrap

_LONGEST_RULE = 72
_QUOTE = re.compile(r" {0,3}>(?![=>]) ?")
_ITEM = re.compile(r"( *)([-*+]|\d{1,9}[.)]) (?: {0,2}(?=\S))?")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(?=\S)")


class _Container(NamedTuple):
    """A quote, or an item of a list."""

    margin: str
    indents: tuple[int, int] | None = None
    """Where an item's marker, and its text, start in the source."""
    marker: str = ""
    """What its next row has in place of the margin."""


class Blocks:
    def __init__(self, look: Look, role: str) -> None:
        self._look = look
        self._role = role
        self._lines: list[str] = []
        self._containers: tuple[_Container, ...] = ()
        self._fence: Fence | None = None
        self._table: Table | None = None
        self._header = ""
        """A line that the next one may show to be the head of a table."""
        self._row: list[Span] | None = None
        """The unfinished row of a line that goes on."""
        self._is_cut = False
        """Whether rows of that line have been drawn."""
        self._line_role: str | None = role
        """None for a line of code."""
        self._begun = self._gap = self._in_paragraph = self._is_preview = False

    def take(self, piece: str, *, ends_line: bool) -> None:
        """Read a line, or a piece of a long one. `drain` gives the rows that it finishes."""
        text = shown(piece)
        if self._row is not None:
            self._flow(text, ends_line=ends_line)
            return
        kept, text = self._continued(text)
        if kept < len(self._containers):
            self._close_leaf()
            self._containers = self._containers[:kept]
            self._in_paragraph = False
        if not self._fence:
            if not (ends_line and self._take_table_row(text)):
                self._close_leaf()
                self._begin(self._opened(text), ends_line=ends_line)
        elif ends_line and self._fence.is_closed_by(text):
            self._close_leaf()
        else:
            self._flow(self._fence.unindented(text), ends_line=ends_line)

    def drain(self) -> list[str]:
        lines, self._lines = self._lines, []
        return lines

    def end(self, rest: str) -> list[str]:
        if rest or self._row is not None:
            self.take(rest, ends_line=True)
        self._close_leaf()
        return self.drain()

    def preview(self, rest: str) -> list[str]:
        """What `end` would return now. Nothing changes."""
        twin = copy(self)
        twin._lines = []
        twin._fence = copy(self._fence)
        twin._table = copy(self._table)
        twin._is_preview = True
        return twin.end(rest)

    @property
    def _width(self) -> int:
        return self._look.columns - sum(len(container.margin) for container in self._containers)

    def _continued(self, text: str) -> tuple[int, str]:
        """How many of the open containers a line is in, and its text inside them."""
        for kept, container in enumerate(self._containers):
            if container.indents is None:
                if not (quote := _QUOTE.match(text)):
                    return kept, text
                text = text[quote.end() :]
            else:
                indent = len(text) - len(text.lstrip(" "))
                (at_marker, at_text) = container.indents
                # Models nest by two spaces under any marker, and may not indent an item's code at all.
                if text.strip() and indent < at_marker + 2 and not self._fence:
                    return kept, text
                text = text[min(indent, at_text) :]
        return len(self._containers), text

    def _opened(self, text: str) -> str:
        """Enter the containers that a line starts. Once half the width is gone, their marks are left as text."""
        while self._width > self._look.columns // 2 and not _RULE.fullmatch(text) and not self._is_indented_code(text):
            if mark := _QUOTE.match(text):
                container = _Container("│ ")
            elif mark := _ITEM.match(text):
                bullet = "◦ " if any(container.indents for container in self._containers) else "• "
                marker = bullet if mark[2] in "-*" else f"{mark[2]} "  # A plus may be a sign, or a line of a diff.
                container = _Container(" " * len(marker), (mark.start(2), mark.end()), marker)
            else:
                break
            self._leave_gap()
            self._containers += (container,)
            self._in_paragraph = False
            text = text[mark.end() :]
        return text

    def _is_indented_code(self, text: str) -> bool:
        return text.startswith("    ") and not self._in_paragraph and not self._containers

    def _begin(self, text: str, *, ends_line: bool) -> None:
        theme = self._look.theme
        is_code = self._is_indented_code(text)
        self._in_paragraph = False
        self._line_role = self._role
        if ends_line and not text.strip():
            if any(container.marker for container in self._containers):
                self._emit([])
            else:
                self._gap = True
        elif ends_line and (fence := Fence.opened_by(text)):
            self._fence = fence
            self._line_role = None
            self._rule(fence.info)
        elif is_code:
            self._line_role = None
            self._flow(text, ends_line=ends_line)
        elif ends_line and _RULE.fullmatch(text):
            self._rule()
        elif heading := _HEADING.match(text):
            self._gap = self._gap or not self._containers
            self._line_role = f"bold {self._role or ('accent' if len(heading[1]) < 3 else '')}"
            self._flow(text[heading.end() :] if theme.color else text, ends_line=ends_line)
        elif ends_line and "|" in text:
            self._in_paragraph = True
            self._header = text
        else:
            self._in_paragraph = True
            self._flow(text, ends_line=ends_line)

    def _flow(self, text: str, *, ends_line: bool) -> None:
        theme = self._look.theme
        role = self._line_role
        if role is not None:
            new = spans(text, theme, role)
        else:
            new = self._fence.highlight(text, theme, self._role) if self._fence else [(text, self._role)]
        is_whole = ends_line and self._row is None
        if role is None and is_whole and not (self._containers or self._is_preview or self._look.expanded):
            self._emit(new)  # The terminal wraps it, so that copying it adds no line break.
            return
        *rows, (last, dropped) = broken([*(self._row or ()), *new], self._width, words=role is not None)
        if ends_line:
            rows.append((last, 0))
            self._row = None
        else:
            self._row = [*last, (" ", "")] if dropped else last
        for row, gap in rows:
            self._emit(row, flow=Flow("", gap, self._is_cut, words=role is not None))
            self._is_cut = True
        if ends_line:
            self._is_cut = False

    def _take_table_row(self, text: str) -> bool:
        if self._header and (table := Table.headed_by(self._header, text, self._look, self._width, self._role)):
            self._header = ""
            self._table = table
        elif self._table and "|" in text:
            self._emit(*self._table.add(text))
        else:
            return False
        return True

    def _close_leaf(self) -> None:
        header = self._header
        table = self._table
        fence = self._fence
        self._header = ""
        self._table = None
        self._fence = None
        if header:
            self._flow(header, ends_line=True)
        elif table:
            self._emit(*table.flush())
        elif fence and not self._is_preview:
            self._rule()

    def _rule(self, label: str = "") -> None:
        text = f"── {label} " if label else ""
        rule = text + "─" * (min(self._width, _LONGEST_RULE) - cells.width(text))
        self._emit(*wrap([(rule, "dim")], self._width))

    def _leave_gap(self) -> None:
        if self._gap and self._begun:
            margin = "".join(container.margin for container in self._containers).rstrip()
            self._lines.append(self._look.theme.paint("dim", margin))
        self._gap = False

    def _emit(self, *rows: list[Span], flow: Flow | None = None) -> None:
        paint = self._look.theme.paint
        for row in rows:
            self._leave_gap()
            margin = "".join(container.marker or container.margin for container in self._containers)
            hang = "".join(container.margin for container in self._containers)
            margin, hang = (paint("dim" if each.strip() else "", each) for each in (margin, hang))
            body = "".join(paint(role, text) for text, role in row)
            self._lines.append(Row.of(margin, body, flow._replace(hang=hang)) if flow else (margin + body).rstrip(" "))
            self._containers = tuple(_Container(margin, indents) for margin, indents, _ in self._containers)
            self._begun = True
