"""Everything that the engine is given."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from libfx.core.clock import Clock
from libfx.core.steps import Policy
from libfx.engine.gate import Gate
from libfx.models.base import ModelClient
from libfx.models.provider import Model
from libfx.stores.base import Store
from libfx.tools.toolbox import Toolbox


class Runtime(Struct, frozen=True, kw_only=True):
    agent: str
    store: Store
    clock: Clock
    lease_seconds: float
    policy: Policy
    exclusive: bool
    """Wait for a session before adding to it, so that no other process runs this one's turns."""

    client: ModelClient
    model: Model
    model_attempts: int
    instructions: str | Callable[[Any], str]

    toolbox: Toolbox
    gate: Gate
    max_result_bytes: int
    redact: Callable[[str], str]
