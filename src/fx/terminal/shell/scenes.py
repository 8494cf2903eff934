"""Puts the frame together: what is changing in the turn, then a panel or the composer, then the status line."""

import asyncio
import time
from typing import TYPE_CHECKING, Any

from fx.terminal.cells import width
from fx.terminal.shell.display import Scene
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.views.status import status_line
from fx.terminal.views.wrap import clipped

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

TICK_SECONDS = 0.1
WAITING_SHOWN = 3


def compose(shell: "Shell", columns: int, rows: int) -> Scene:
    """A view that fails is left out. The composer is always drawn."""
    now = asyncio.get_running_loop().time()
    shell.conversation.columns, shell.conversation.rows = columns, rows
    shell.conversation.waiting = is_asking = shell.panels.is_asking
    panel = shell.panels.to_draw(has_draft=bool(shell.composer.editor.text))
    frame = _drawn(panel, shell, columns, rows if panel.fullscreen else max(rows - 4, min(rows, 14))) if panel else None
    if frame and panel and panel.fullscreen:
        return Scene(frame, shell.chrome.tab_title, fullscreen=True)
    is_plain = shell.display.is_dumb
    is_moving = shell.busy or shell.lines.is_running
    if frame is None:
        frame = shell.composer.draw(shell.theme, columns, rows)
        if not is_plain:
            with shell.guarded(once=True):
                frame = frame.with_below([_status(shell, columns, is_asking=is_asking)])
    if not is_plain:
        frame = frame.with_above([""])
        with shell.guarded(once=True):
            frame = frame.with_above(_live(shell, columns, min(rows // 2, rows - len(frame.lines) - 1)))
        frame = frame.with_painted_caret() if is_moving and not shell.panels.opened else frame
    moments = [shell.controls.hint_until, shell.lines.slow_at, shell.panels.quiet_at if is_asking else 0]
    if shell.busy and not is_asking and not is_plain:
        moments.append(now + TICK_SECONDS)
    return Scene(frame, shell.chrome.tab_title, stale_in=min((at - now for at in moments if at > now), default=None))


def _drawn(panel: Panel[Any], shell: "Shell", columns: int, rows: int) -> Frame | None:
    try:
        return panel.draw(shell.theme, columns, rows)
    except Exception as error:
        panel.result.set_exception(error)
        return None


def _live(shell: "Shell", columns: int, rows: int) -> list[str]:
    waiting = [shell.theme.paint("dim", f"↳ {clipped(text, columns - 2)}") for text in _waiting(shell)[-WAITING_SHOWN:]]
    lines = shell.conversation.live(time.time(), max(rows - len(waiting), 0)) if shell.busy else []
    lines += [shell.theme.paint("dim", f"  {clipped(line, columns - 2)}") for line in shell.lines.output] + waiting
    return lines[-rows:] if rows > 0 else []


def _waiting(shell: "Shell") -> list[str]:
    return [*(shell.turns.work.steers.values() if shell.turns.work else ()), *shell.lines.waiting]


def _status(shell: "Shell", columns: int, *, is_asking: bool) -> str:
    if not shell.ready.done():
        return shell.theme.paint("warning", shell.controls.hint)
    hints = (
        shell.controls.hint,
        "A question waits until you pause" if is_asking else "",
        "Another fx is working in this session" if shell.turns.is_held_up else "",
        shell.lines.hint,
        "A subagent is working: Ctrl+X" if shell.turns.errands else "",
    )
    hint = next(filter(None, hints), "")
    line = status_line(shell.chrome.status(hint, len(_waiting(shell))), shell.theme, columns)
    longer = line + shell.theme.paint("dim", " · Esc interrupts")
    return longer if shell.busy and not hint and width(longer) <= columns else line
