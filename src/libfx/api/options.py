"""Options for a program that is itself an agent's front end. They are outside the compatibility promise."""

from msgspec import Struct

from libfx.core.clock import Clock
from libfx.engine.gate import Gate
from libfx.net.transport import Transport


class HostOptions(Struct, frozen=True, kw_only=True):
    gate: Gate | None = None
    """Judges every call, in place of `requires_approval` and `on_permission`."""
    resume_unasked: bool = True
    """If false, only `resume()` finishes a cut turn, and a new prompt closes it."""
    exclusive: bool = False
    """Wait until a session is free before adding a turn to it, rather than hand the turn to its holder."""
    model_attempts: int = 3
    transport: Transport | None = None
    clock: Clock = Clock()
