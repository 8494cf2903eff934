"""Enough of a terminal to play a recording: the text on the screen, without its colours or its scrollback."""

import re

from fx.terminal.cells import cells, graphemes

_TOKEN = re.compile(
    r"\x1b\[(?P<private>[<-?]?)(?P<numbers>[0-;]*)[ -/]*(?P<final>[@-~])"
    r"|\x1b[\]P_^][^\x07\x1b]*(?:\x07|\x1b\\)"
    r"|\x1b[ -/]*(?P<escape>[0-OQ-Z\\`-~])"
    r"|(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|(?P<control>.)",
    re.DOTALL,
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^][^\x07\x1b]*\x1b?|[ -/]*)\Z")
_ALTERNATE = (47, 1047, 1049)


class Grid:
    def __init__(self, columns: int, rows: int) -> None:
        self.columns = columns
        self.rows = rows
        self.row = self.column = 0
        """After a character in the last column, `column` is one past it."""
        self._lines: list[list[str]] = [[] for _ in range(rows)]
        """Each cell's text. The second cell of a wide character is empty."""
        self._saved = 0, 0
        self._main: tuple[list[list[str]], int, int] | None = None
        self._wraps = True
        self._rest = ""

    @property
    def text(self) -> str:
        return "\n".join("".join(line).rstrip() for line in self._lines).rstrip("\n")

    def feed(self, text: str) -> None:
        text = self._rest + text
        unfinished = _UNFINISHED.search(text, max(len(text) - 4200, 0))
        end = unfinished.start() if unfinished else len(text)
        self._rest = text[end:]
        for token in _TOKEN.finditer(text, 0, end):
            if token["text"]:
                self._print(token["text"])
            elif token["final"]:
                numbers = [int(each.partition(":")[0][:6] or 0) for each in token["numbers"].split(";")]
                if not token["private"]:
                    self._command(token["final"], numbers)
                elif token["private"] == "?" and token["final"] in "hl":
                    self._switch(numbers, is_on=token["final"] == "h")
            else:
                self._control(token["control"] or f"\x1b{token['escape']}")

    def resize(self, columns: int, rows: int) -> None:
        """Lines are cut, not reflowed. The cursor's row stays on the screen."""
        gone = max(self.row + 1 - rows, 0)
        for line in self._lines:
            _part(line, columns)
        self._lines = [line[:columns] for line in [*self._lines[gone:], *([] for _ in range(rows))][:rows]]
        self.columns, self.rows = columns, rows
        self._go(self.row - gone, self.column)

    def _print(self, text: str) -> None:
        for grapheme in text if text.isascii() else graphemes(text):
            size = min(cells(grapheme), self.columns)
            if self.column + size > self.columns:
                self._control("\n" if self._wraps else "")
                self.column = 0 if self._wraps else self.columns - size
            line = self._lines[self.row]
            line += [" "] * (self.column - len(line))
            if size:
                _part(line, self.column)
                _part(line, self.column + size)
                line[self.column : self.column + size] = [grapheme, ""][:size]
            elif self.column:
                line[self.column - (1 if line[self.column - 1] else 2)] += grapheme
            self.column += size

    def _control(self, code: str) -> None:
        match code:
            case "\n" | "\x1bD" if self.row == self.rows - 1:
                self._lines = [*self._lines[1:], []]
            case "\n" | "\x1bD":
                self.row += 1
            case "\r":
                self.column = 0
            case "\b":
                self._command("D", [1])
            case "\t":
                self._go(self.row, self.column // 8 * 8 + 8)
            case "\x1b7":
                self._saved = self.row, self.column
            case "\x1b8":
                self._go(*self._saved)

    def _command(self, final: str, numbers: list[int]) -> None:
        row = self.row
        column = min(self.column, self.columns - 1)
        count = numbers[0] or 1
        places = {
            "A": (row - count, column),
            "B": (row + count, column),
            "C": (row, column + count),
            "D": (row, column - count),
            "E": (row + count, 0),
            "F": (row - count, 0),
            "G": (row, count - 1),
            "d": (count - 1, column),
            **dict.fromkeys("Hf", (count - 1, [*numbers, 0][1] - 1)),
        }
        if final in places:
            self._go(*places[final])
        elif final in "JK" and numbers[0] < 3:
            line = self._lines[row]
            before = numbers[0] != 0
            after = numbers[0] != 1
            if before:
                _part(line, column + 1)
                line[: column + 1] = " " * (column + 1)
            if after:
                _part(line, column)
                del line[column:]
            if final == "J":
                for other in range(self.rows):
                    if (before and other < row) or (after and other > row):
                        self._lines[other] = []

    def _switch(self, modes: list[int], *, is_on: bool) -> None:
        self._wraps = is_on if 7 in modes else self._wraps
        if not any(mode in _ALTERNATE for mode in modes):
            return
        if is_on and not self._main:
            self._main = self._lines, self.row, self.column
            self._lines = [[] for _ in range(self.rows)]
        elif self._main and not is_on:
            (self._lines, self.row, self.column), self._main = self._main, None
            self.resize(self.columns, self.rows)

    def _go(self, row: int, column: int) -> None:
        self.row, self.column = max(0, min(row, self.rows - 1)), max(0, min(column, self.columns - 1))


def _part(line: list[str], column: int) -> None:
    """Blank a wide character that lies across the start of this column, since half of one cannot stay."""
    if column < len(line) and not line[column]:
        line[column - 1 : column + 1] = "  "
