"""What a model thinks: its latest lines while it does, and then one row."""

from fx.terminal.views.look import Look
from fx.terminal.views.markdown import Markdown
from fx.terminal.views.parts import indented
from fx.terminal.views.wrap import clipped

LIVE_ROWS = 3
_ROLE = "dim italic"


class Reasoning:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._markdown = Markdown(Look(look.theme, look.columns - 2, expanded=True), _ROLE)
        self._lines: list[str] = []
        self._start = ""

    def add(self, delta: str) -> None:
        self._start = (self._start + delta).lstrip()[:1000]
        self._lines += self._markdown.add(delta)
        if not self._look.expanded:
            self._lines = [line for line in self._lines if line][-LIVE_ROWS:]

    def live(self) -> list[str]:
        return self._marked([line for line in [*self._lines, *self._markdown.live()] if line][-LIVE_ROWS:])

    def end(self) -> list[str]:
        look = self._look
        if look.expanded:
            return self._marked(self._lines + self._markdown.end())
        first, _, rest = self._start.partition("\n")
        if look.collapse or not first:
            return []
        gist = first.strip().removeprefix("**").removesuffix("**") + (" …" if rest.strip() else "")
        return self._marked([look.theme.paint(_ROLE, clipped(gist, look.columns - 2))])

    def _marked(self, lines: list[str]) -> list[str]:
        return [f"{self._look.theme.paint('dim', '○')} {lines[0]}", *indented(lines[1:])] if lines else []
