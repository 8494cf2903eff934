"""What is said when the conversation has been compacted."""

import libfx
from fx.agent.budget import BUDGET_SPENT
from fx.terminal.views.figures import tokens
from fx.terminal.views.look import Look
from fx.terminal.views.parts import marked, notice_lines
from fx.terminal.views.wrap import wrapped


def outcome(end: libfx.CompactionFinished) -> str:
    if end.summary is None:
        return f"The conversation was not compacted. {end.error.message if end.error else ''}".strip()
    return f"Compacted the conversation from about {tokens(end.tokens_before)} tokens to {tokens(end.tokens_after)}."


def compaction_lines(look: Look, end: libfx.CompactionFinished, trigger: str) -> list[str]:
    """A failure that ends the turn is left for the turn's end to tell."""
    if end.summary is None:
        goes_on = trigger == "threshold" and end.error and end.error.code != BUDGET_SPENT
        return notice_lines(look, outcome(end)) if goes_on else []
    hint = "" if look.expanded else " Ctrl+O shows the summary."
    lines = marked(look, look.theme.paint("accent", "●"), outcome(end) + hint, "dim")
    return lines + (wrapped(end.summary, look.theme, look.columns, "", "  ") if look.expanded else [])
