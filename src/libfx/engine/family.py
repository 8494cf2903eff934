"""What the engine asks of whoever runs subagents. `libfx.builtins.subagents` is the one that does."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from libfx.core.steps import Shift, Step

if TYPE_CHECKING:
    from libfx.engine.gate import Gate
    from libfx.engine.journal import Journal


class Minder(Protocol):
    """Looks after a session's children for as long as the session is held."""

    async def precede(self, step: Step) -> bool:
        """Called while a report is awaited. True if something came first, and the step is to be chosen again."""

    def close(self) -> None: ...


class Family(Protocol):
    def mind(self, journal: "Journal", shift: Callable[[], Shift]) -> Minder: ...

    def guard(self, gate: "Gate") -> "Gate":
        """Wrap a gate, so that it is told of the sessions above each caller."""

    def stir(self) -> None:
        """The agent has begun to close."""
