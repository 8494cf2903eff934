"""Prints a model's replies as they stream: raw to a pipe, and as Markdown to a terminal."""

import os

from fx.terminal.streams import Stream


class RawReplies:
    """Text that was printed can't be taken back. So a retried reply is printed only from where it adds to it."""

    def __init__(self, out: Stream) -> None:
        self._out = out
        self._gap = ""
        """What parts the next output from the reply before it."""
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
            self._out.raw(self._gap + delta)
            self._gap = ""

    def retry(self) -> None:
        self._abandoned = "".join(self._shown)
        self._repeated = 0

    def end(self) -> None:
        if self._shown:
            self._out.raw("" if self._shown[-1].endswith("\n") else "\n")
            self._gap = "\n"
        self._shown = []
        self._abandoned = ""
        self._repeated = 0


class MarkdownReplies:
    """The shell's view of a reply. Only final lines are printed, so the cursor never moves back."""

    def __init__(self, out: Stream, theme: str | None = None) -> None:
        from fx.terminal.views.look import Look
        from fx.terminal.views.reply import Reply
        from fx.terminal.views.theme import Theme, choose_theme

        self._out = out
        self._look = Look(choose_theme(theme, os.environ) if out.color else Theme(color=False), out.columns)
        self._reply = Reply(self._look)
        self._has_printed = self._owes_gap = False

    def add(self, delta: str) -> None:
        self._look.columns = self._out.columns
        self._print(self._reply.add(delta))

    def retry(self) -> None:
        self._reply.retry()

    def end(self) -> None:
        self._print(self._reply.end())
        self._owes_gap = self._has_printed

    def _print(self, lines: list[str]) -> None:
        if lines:
            self._out.raw(("\n" if self._owes_gap else "") + "".join(f"{line}\n" for line in lines))
            self._has_printed = True
            self._owes_gap = False
