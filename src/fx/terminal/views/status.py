"""The line under the composer."""

from msgspec import Struct

from fx.terminal.cells import clip
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme


class Status(Struct, frozen=True, kw_only=True):
    hint: str = ""
    """What needs the user's attention, such as a missing model or a second Ctrl+C."""
    queued: int = 0
    mode: str = ""
    planning: bool = False
    model: str = ""
    effort: str | None = None
    fast: bool = False
    title: str = ""
    """This and those below are empty unless the user has asked for them."""
    context: tuple[int, int] | None = None
    """Tokens in use, and the window."""
    workspace: str = ""
    branch: str = ""


def status_line(status: Status, theme: Theme, columns: int) -> str:
    parts = [status.hint, "plan" * status.planning, status.mode, status.model]
    return clip(theme.paint("dim", inert(" · ".join(filter(None, parts)))), columns)
