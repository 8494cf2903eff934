"""How far a turn has come: the row under it while it runs, and the one that closes it."""

import libfx
from fx.terminal.views.figures import duration, share, spending
from fx.terminal.views.look import Look
from fx.terminal.views.parts import notice_lines
from fx.terminal.views.wrap import clipped, wrapped

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_STOPS = {
    "cancelled": "Interrupted.",
    "max_output_tokens": "The reply reached the model's output limit. Ask it to go on.",
    "max_model_turns": "The turn reached its limit of steps (max_agent_steps). Ask the model to go on.",
    "refused": "The model declined to answer.",
}


class Progress:
    """A turn that is only recalled has no `began`."""

    def __init__(self, look: Look, began: float | None) -> None:
        self.began = began
        self.usage = libfx.Usage()
        self.pause = ("", 0.0)
        """What the turn waits to do, and until when."""
        self._look = look

    def live(self, now: float, activity: str, *, is_still: bool) -> str:
        paint = self._look.theme.paint
        (next_step, until) = self.pause
        parts = [f"{next_step} in {duration(until - now + 0.999)}" if now < until else activity]
        if self.began is not None and not is_still:
            parts.append(duration(now - self.began))
        mark = "…" if is_still else _SPINNER[int(now * 10) % len(_SPINNER)]
        text = clipped(" · ".join(parts + spending(self.usage)), self._look.columns - 2)
        return f"{paint('accent', mark)} {paint('dim', text)}"

    def end(self, end: libfx.TurnEnd, now: float | None, context: tuple[int, int | None]) -> list[str]:
        look = self._look
        lines = []
        (used, window) = context
        if end.error and end.stop_reason != "cancelled":
            lines = notice_lines(look, end.error.message, "error")
        elif end.stop_reason in _STOPS and not end.ended_by_steer:
            lines = notice_lines(look, _STOPS[end.stop_reason])
        parts = []
        if now is not None and self.began is not None:
            parts.append(duration(now - self.began) if now - self.began >= 1 else "<1s")
        parts += spending(end.usage)
        if used and window:
            parts.append(f"context {share(used, window)}")
        return lines + (wrapped(" · ".join(parts), look.theme, look.columns, "dim") if parts else [])
