"""How another framework takes the place of the model step. The rest of the loop is unchanged."""

from collections.abc import Collection, Sequence
from typing import Protocol

from libfx.engine.journal import Journal
from libfx.models.base import ModelClient, ModelRequest
from libfx.tools.tool import Tool


class Stepper(ModelClient, Protocol):
    """Takes the model steps of one session, for as long as one holder has it."""

    async def list_tools(self, request: ModelRequest) -> Sequence[Tool]:
        """The framework's own, before each request, and before running calls that an earlier holder left."""

    async def close(self) -> None: ...


class Harness(ModelClient, Protocol):
    """Its own `reply` answers a request on the side, without the framework's agent."""

    model: str
    tool_names: Collection[str] | None
    """None if they are not known before a turn."""
    output: Tool | None

    def join(self, journal: Journal) -> Stepper: ...

    async def close(self) -> None: ...
