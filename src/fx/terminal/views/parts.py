"""The small blocks of a conversation: prompts, notices, answers and task lists."""

import re
from collections.abc import Sequence

import libfx
from fx.commands.transcript import as_typed
from fx.terminal.cells import width
from fx.terminal.views.look import Look
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import behind, shown, wrapped
from libfx.host import counted

PROMPT_ROWS = 12
PLAN_TASKS = 8
_LABEL = re.compile(r"( *\S.*?  +| *)(.*)")
_TASKS = {
    "completed": ("success", "✓", "dim"),
    "in_progress": ("accent", "▸", "bold"),
    "pending": ("dim", "○", ""),
}


def marked(look: Look, mark: str, text: str, role: str = "") -> list[str]:
    """Text that hangs from a `mark` of one cell, which is styled already."""
    return wrapped(text, look.theme, look.columns, role, "  ", lead=f"{mark} ")


def more(look: Look, count: int, what: str = "more line") -> str:
    return look.theme.paint("dim", f"… {counted(count, what)}")


def prompt_lines(look: Look, text: str) -> list[str]:
    """The shell showed each `!command` when it ran. A long prompt keeps its start and its end."""
    rail = look.theme.paint("accent", "┃") + " "
    text = text if look.expanded else as_typed(text)
    lines = wrapped(text.strip("\n"), look.theme, look.columns, "bold", rail)
    if look.expanded or len(lines) <= PROMPT_ROWS:
        return lines
    head = lines[: PROMPT_ROWS - 5]
    tail = lines[-3:]
    return [*head, rail + more(look, len(lines) - len(head) - len(tail)), *tail]


def notice_lines(look: Look, text: str, role: str = "warning") -> list[str]:
    return marked(look, look.theme.paint(role, "✗" if role == "error" else "!"), text, role)


def answer_lines(theme: Theme, columns: int, text: str) -> list[str]:
    """What a command has to say. A line breaks between words, and a table's row goes on under its value.

    A path or an address that no row can hold is left to the terminal to wrap, so that it can be copied whole.
    """
    lines = []
    for line in map(shown, text.replace("\r\n", "\n").split("\n")):
        found = _LABEL.match(line)
        label, value = found.groups() if found and width(found[1]) <= columns // 2 else ("", line)
        room = columns - width(label)
        if any(width(word) > room for word in value.split()):
            lines.append(line)
        else:
            lines += wrapped(value, theme, columns, "", " " * width(label), lead=label)
    return lines


def plan_lines(look: Look, plan: libfx.Plan) -> list[str]:
    """A long plan that is under way shows the part where the work is."""
    paint = look.theme.paint
    tasks = plan.tasks
    done = sum(task.status == "completed" for task in tasks)
    state = {"draft": "proposed", "cleared": "cleared"}.get(plan.status, f"{done} of {len(tasks)} done")
    start = 0
    end = len(tasks)
    if done and len(tasks) > PLAN_TASKS and plan.status != "draft" and not look.expanded:
        current = next((index for index, task in enumerate(tasks) if task.status != "completed"), len(tasks))
        start = min(max(current - 1, 0), len(tasks) - PLAN_TASKS)
        end = start + PLAN_TASKS
    lines = [more(look, start, "earlier task")] if start else []
    for task in tasks[start:end]:
        mark_role, mark, role = _TASKS[task.status]
        lines += marked(Look(look.theme, look.columns - 2), paint(mark_role, mark), task.content, role)
    if end < len(tasks):
        lines.append(more(look, len(tasks) - end, "more task"))
    return [f"{paint('accent', '●')} {paint('bold', 'Plan')} {paint('dim', f'· {state}')}", *indented(lines)]


def indented(lines: Sequence[str]) -> list[str]:
    return [behind("  ", line) for line in lines]
