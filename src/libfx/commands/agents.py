"""Finds the agent that a command names."""

import importlib
import inspect
import operator
from typing import Any

from libfx import sync
from libfx.api.agent import Agent
from libfx.core.errors import FxError


def find(target: str) -> object:
    """Import `module:attribute`. Call it outside an event loop, since the module may run one."""
    module, _, name = target.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in f"{module}.{name}".split(".")):
        raise FxError(f"Name the agent as module:attribute, such as app:agent, not {target!r}.")
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        advice = "Run this in the folder that holds your module, with its dependencies installed."
        raise FxError(f"{error}. {advice}") from None
    try:
        return operator.attrgetter(name)(found)
    except AttributeError:
        raise FxError(f"The module {module} has no {name}.") from None


async def agent_from(found: Any) -> Any:
    """An agent, of `libfx` or of `libfx.sync`, from what `find` gave."""
    agent = found() if _takes_nothing(found) else found
    agent = await agent if inspect.isawaitable(agent) else agent
    if not isinstance(agent, Agent | sync.Agent):
        kind = type(agent).__name__
        raise FxError(f"Name an agent, or a function of no arguments that returns one. That gave a {kind}.")
    return agent


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True
