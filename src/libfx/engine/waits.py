"""The records for a call that must wait, or that changes the plan."""

from typing import Any

from msgspec.structs import replace

from libfx.core import failures, plans
from libfx.core import records as r
from libfx.core.ids import new_id
from libfx.core.json_data import plain
from libfx.core.messages import ToolCall
from libfx.core.text import well_formed
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.tools.outcomes import ApprovalNeeded, Halt, Pause, PlanWritten, ToolInputRequested, ToolTaskStarted
from libfx.tools.tool import Tool


def approval(asked: ToolCall, tool: Tool, input: dict[str, Any], runtime: Runtime) -> r.WaitBegan:
    """It shows the arguments with their defaults, unless they would not come back from storage the same."""
    try:
        shown = plain(input)
        if tool.check(shown) != input:
            shown = asked.input
    except Exception:
        shown = asked.input
    return r.WaitBegan(asked.id, new_id(), "approval", _deadline(runtime), asked.name, shown)


def record_for(
    value: Any, asked: ToolCall, tool: Tool, runtime: Runtime, journal: Journal
) -> r.WaitBegan | r.CallEnded | None:
    """None if what the tool returned is a plain result."""
    match value:
        case str():  # The usual result, which need not be tried against each case below.
            return None
        case ToolInputRequested(question, choices, free_text):
            return r.WaitBegan(
                asked.id,
                new_id(),
                "question",
                _deadline(runtime),
                asked.name,
                text=well_formed(question),
                choices=tuple(map(well_formed, choices)),
                free_text=bool(free_text),
            )
        case ApprovalNeeded():
            return approval(asked, tool, asked.input, runtime)
        case Halt(error):
            return replace(failures.failure(asked, "halted", error.message), halt=error)
        case Pause(seconds, reason):
            return r.WaitBegan(asked.id, new_id(), "timer", runtime.clock.now() + seconds, text=reason)
        case ToolTaskStarted(task_id, interval) if tool.poll_task:
            until = float(runtime.clock.now() + interval)
            return r.WaitBegan(asked.id, new_id(), "task", until, text=well_formed(task_id), interval=interval)
        case ToolTaskStarted(task_id):
            message = f"The tool started task {task_id}, but it has no poll_task to follow it with."
            return failures.unfinished(asked, "unclassified", "outcome_unknown", message)
        case PlanWritten(tasks):
            plan = plans.revise(journal.state.plan, tasks, planning=journal.turn.planning)
            journal.add(r.PlanChanged(plan))
            return r.CallEnded(asked.id, asked.name, f"The plan is saved: revision {plan.revision}, {plan.status}.")
    return None


def _deadline(runtime: Runtime) -> float | None:
    return runtime.clock.now() + runtime.interrupt_deadline if runtime.interrupt_deadline else None
