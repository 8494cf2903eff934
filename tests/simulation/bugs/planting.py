"""How a bug is declared, and ways to patch one in."""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from msgspec.structs import replace

from libfx.core import fold, steps

BUGS = []


@dataclass
class Bug:
    plant: Callable
    caught_by: str
    scenario: str
    delivery: str
    fault: str | None


def bug(caught_by, scenario, delivery="in_process", fault=None):
    def register(plant):
        BUGS.append(Bug(plant, caught_by, scenario, delivery, fault))
        return plant

    return register


def wrapped(owner, name, wrapper):
    """Replace a function with `wrapper(original, *its arguments)`."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda *args, **options: wrapper(original, *args, **options))


def deciding(change):
    """Alter each step that the core chooses."""
    return wrapped(steps, "next_step", lambda next_step, *args: change(next_step(*args)))


def folding(kind, change):
    """Have the fold misread each record of one kind."""

    def apply(original, state, entry):
        return original(state, replace(entry, record=change(entry.record)) if isinstance(entry.record, kind) else entry)

    return wrapped(fold, "_apply", apply)


async def at_once(result=None):
    """In place of an async method that should have done something."""
    return result
