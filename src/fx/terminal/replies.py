"""Prints a model's replies as they stream: raw to a pipe, and as Markdown to a terminal."""

import re

from fx.terminal.streams import Stream


class RawReplies:
    """Text that was printed can't be taken back. So a retried reply is printed only from where it adds to it."""

    def __init__(self, out: Stream) -> None:
        self._out = out
        self._gap = ""
        """What parts the next output from the reply, or the block, before it."""
        self._shown: list[str] = []
        self._abandoned = ""
        self._repeated = 0

    def add(self, delta: str) -> None:
        if self._repeated < len(self._abandoned):
            expected = self._abandoned[self._repeated :]
            if delta.startswith(expected[: len(delta)]):
                self._repeated += min(len(delta), len(expected))
                delta = delta[len(expected) :]
            else:
                delta = self._abandoned[: self._repeated] + delta
                self.end()
        if delta:
            self._shown.append(delta)
            self._write(delta)

    def retry(self) -> None:
        self._abandoned, self._repeated = "".join(self._shown), 0

    def end(self) -> None:
        if self._shown:
            self._finish(self._shown[-1])
        self._shown, self._abandoned, self._repeated = [], "", 0

    def _write(self, text: str) -> None:
        self._out.raw(self._gap + text)
        self._gap = ""

    def _finish(self, last: str) -> None:
        self._gap = "\n"
        if not last.endswith("\n"):
            self._out.raw("\n")


class MarkdownReplies(RawReplies):
    """Each block is drawn once, when it is whole, so nothing flickers or repeats."""

    def __init__(self, out: Stream) -> None:
        super().__init__(out)
        self._line = ""
        self._block: list[str] = []
        self._fence = ""

    def retry(self) -> None:
        """What has not been drawn yet can be taken back."""
        text, undrawn = "".join(self._shown), "\n".join([*self._block, self._line])
        self._shown, self._block, self._line, self._fence = [text.removesuffix(undrawn)], [], "", ""
        super().retry()

    def _write(self, text: str) -> None:
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            self._take(line)
        if self._block and not self._fence and self._begins_block(self._line):
            self._draw()

    def _finish(self, last: str) -> None:
        self._block.append(self._line)
        self._draw()
        self._line, self._fence = "", ""

    def _take(self, line: str) -> None:
        if self._block and not self._fence and self._begins_block(line):
            self._draw()
        self._block.append(line)
        if marks := re.match(r"\s*(`{3,}|~{3,})([^`]*)$", line):
            closes = self._fence and marks[1].startswith(self._fence) and not marks[2].strip()
            self._fence = "" if closes else self._fence or marks[1]

    def _begins_block(self, line: str) -> bool:
        """After a blank line, an indented one still belongs to the list item above."""
        return not self._block[-1].strip() and bool(line[:1].strip())

    def _draw(self) -> None:
        from fx.terminal.markdown import render

        source, self._block = "\n".join(self._block), []
        if source.strip():
            self._out.raw(self._gap + render(source, self._out))
            self._gap = "\n"
