"""A session's plan: the tasks that the model has set itself."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct


class PlanTask(Struct, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(Struct, frozen=True):
    revision: int
    status: Literal["draft", "active", "completed", "cleared"]
    tasks: tuple[PlanTask, ...]


def revise(plan: Plan | None, tasks: Sequence[PlanTask], *, planning: bool) -> Plan:
    revision = plan.revision + 1 if plan else 1
    if not tasks:
        return Plan(revision, "cleared", ())
    if planning:
        return Plan(revision, "draft", tuple(tasks))
    done = all(task.status == "completed" for task in tasks)
    return Plan(revision, "completed" if done else "active", tuple(tasks))


def is_open(plan: Plan) -> bool:
    return plan.status in ("draft", "active")


def checklist(plan: Plan) -> str:
    return "\n".join(f"- [{task.status}] {task.content}" for task in plan.tasks)
