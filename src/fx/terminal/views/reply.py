"""A model's reply, over all the attempts at it."""

from fx.terminal.views.look import Look
from fx.terminal.views.markdown import Markdown
from fx.terminal.views.parts import notice_lines


class Reply:
    """Lines that were drawn can't be taken back. So a new attempt is drawn only from where it adds to them."""

    def __init__(self, look: Look) -> None:
        self._look = look
        self._markdown = Markdown(look)
        self._drawn: list[str] = []
        self._repeated = 0
        """How many of those lines this attempt has made."""

    def add(self, delta: str) -> list[str]:
        return self._news(self._markdown.add(delta))

    def live(self) -> list[str]:
        return self._markdown.live() if self._repeated == len(self._drawn) else []

    def retry(self) -> None:
        self._markdown = Markdown(self._look)
        self._repeated = 0

    def end(self) -> list[str]:
        lines = self._news(self._markdown.end())
        if self._repeated < len(self._drawn):
            lines += self._start_over()
        self._drawn = []
        self.retry()
        return lines

    def _news(self, lines: list[str]) -> list[str]:
        news = []
        for line in lines:
            if self._repeated < len(self._drawn) and line != self._drawn[self._repeated]:
                news += self._start_over()
            if self._repeated == len(self._drawn):
                self._drawn.append(line)
                news.append(line)
            self._repeated += 1
        return news

    def _start_over(self) -> list[str]:
        del self._drawn[self._repeated :]
        return [*notice_lines(self._look, "The model dropped the reply above.", "dim"), "", *self._drawn]
