"""A session's events, as lines for the scrollback and lines that are still changing."""

import libfx
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme
from libfx.host import Archive


class Conversation:
    """The shell sets `theme` and `columns` when they change."""

    def __init__(self, theme: Theme, columns: int) -> None:
        self.theme = theme
        self.columns = columns
        self.context_tokens = 0
        """How full the context was at the last reply."""
        self._line = ""

    def add(self, event: libfx.Event, now: float) -> list[str]:
        """The lines that are final now. One that is too long is left to the terminal to wrap."""
        match event:
            case libfx.TurnStart(input=text) | libfx.SteerMessage(text=text):
                return ["", *(f"┃ {line}" for line in inert(text).split("\n")), ""]
            case libfx.TextDelta():
                *lines, self._line = (self._line + inert(event.delta)).split("\n")
                return lines
            case libfx.ReplyEnd() if self._line:
                line, self._line = self._line, ""
                return [line]
            case libfx.ToolStart():
                return [f"● {inert(event.name)}"]
            case libfx.TurnEnd(error=error) if error:
                return inert(error.message).split("\n")
        return []

    def live(self, now: float, rows: int) -> list[str]:
        """At most `rows` lines, each of which fits. While a turn runs, it is asked ten times a second."""
        return [self._line] if self._line else []

    async def recall(self, archive: Archive, session: str, cursor: int) -> list[str]:
        """The lines that bring back a stored session. The events after `cursor` will come to `add`."""
        return [
            line for event in await archive.events(session) if event.cursor <= cursor for line in self.add(event, 0)
        ]
