"""Cuts a reply into pieces of bounded size, at places that don't depend on how it arrived."""

from fx.terminal.views.look import Look
from fx.terminal.views.markdown.blocks import Blocks
from fx.terminal.views.markdown.inline import safe_cut

_LONGEST_TABLE_ROW = 4000


class Markdown:
    """The lines that `add` and `end` return are final. `role` is that of ordinary text."""

    def __init__(self, look: Look, role: str = "") -> None:
        self._look = look
        self._blocks = Blocks(look, role)
        self._pending = ""

    def add(self, delta: str) -> list[str]:
        text = self._pending + delta
        at = 0
        while True:
            limit = self._longest_piece(text[at : at + 16])
            if (end := text.find("\n", at, at + limit + 1)) >= 0:
                self._blocks.take(text[at:end].removesuffix("\r"), ends_line=True)
                at = end + 1
            elif len(text) - at > limit:
                end = at + safe_cut(text[at : at + limit])
                self._blocks.take(text[at:end], ends_line=False)
                at = end
            else:
                self._pending = text[at:]
                return self._blocks.drain()

    def live(self) -> list[str]:
        """The last of what would be drawn if the reply ended here."""
        return self._blocks.preview(self._pending.removesuffix("\r"))[-self._look.live_rows :]

    def end(self) -> list[str]:
        pending, self._pending = self._pending, ""
        return self._blocks.end(pending)

    def _longest_piece(self, start: str) -> int:
        """About half of what the live rows can hold."""
        if start.lstrip(" >").startswith("|"):
            return _LONGEST_TABLE_ROW
        return min(max(self._look.columns * self._look.live_rows // 2, 200), 600)
