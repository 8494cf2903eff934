"""The line under the composer."""

from msgspec import Struct

from fx.terminal.cells import clip, width
from fx.terminal.views.figures import share, tokens
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import Span, clipped, shown


class Status(Struct, frozen=True, kw_only=True):
    hint: str = ""
    """What needs the user's attention, such as a missing model or a second Ctrl+C."""
    queued: int = 0
    mode: str = ""
    planning: bool = False
    model: str = ""
    effort: str | None = None
    fast: bool = False
    servers: str = ""
    """Which MCP server needs attention."""
    title: str = ""
    """This and those below are empty unless the user has asked for them."""
    context: tuple[int, int] | None = None
    """Tokens in use, and the window."""
    workspace: str = ""
    branch: str = ""


def status_line(status: Status, theme: Theme, columns: int) -> str:
    """On a narrow screen the last parts go first, and the model's name is cut before the mode is."""
    needed = [
        (status.hint, "warning"),
        (f"{status.queued} queued" if status.queued else "", "accent"),
        ("plan" if status.planning else "", "accent"),
        (status.mode, "warning" if status.mode == "yolo" else "dim"),
        (status.model, "dim"),
    ]
    place = f"{status.workspace} ({status.branch})" if status.workspace and status.branch else status.workspace
    extras = [
        (status.servers, "warning"),
        (status.effort if status.effort and status.effort != "auto" else "", "dim"),
        ("⚡\ufe0e" * status.fast, "dim"),
        _context(*status.context) if status.context else ("", ""),
        (clipped(status.title, max(columns // 3, 12)), "dim"),
        (place or status.branch, "dim"),
    ]
    while True:
        line = theme.paint("dim", " · ").join(theme.paint(role, shown(text)) for text, role in needed + extras if text)
        if width(line) <= columns or not extras:
            return clip(line, columns)
        extras.pop()


def _context(used: int, window: int) -> Span:
    if not window:
        return f"Context: {tokens(used)}", "dim"
    role = "warning" if used > window * 0.8 else "dim"
    return f"Context: {tokens(used)}/{tokens(window)} {share(used, window)}", role
