"""Everything that the engine is given."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from libfx.core.checkpoints import Maker
from libfx.core.clock import Clock
from libfx.core.compaction import CompactionPolicy
from libfx.core.limits import Limits, ModelLimit
from libfx.core.masks import Masks
from libfx.core.steps import Policy
from libfx.engine.gate import Gate
from libfx.engine.images import ImageStore
from libfx.engine.observer import Observer
from libfx.engine.offers import Offers
from libfx.engine.spend import SpendLimit
from libfx.engine.warm import Warm
from libfx.models.base import ModelClient
from libfx.models.provider import SAFE_CONTEXT_WINDOW, Model, ModelInfo
from libfx.stores.base import Store

if TYPE_CHECKING:
    from libfx.engine.family import Family
    from libfx.engine.harness import Harness


LEASE_SECONDS = 15


class Timing(Struct, frozen=True, kw_only=True):
    """How long one delivery may hold a session, in seconds."""

    lease: float = LEASE_SECONDS
    max_duration: float | None = None
    reserve: float | None = None
    queue_leases: bool = False

    def reserve_of(self, seconds: float) -> float:
        """The reserve of a delivery this long. The usual 30 s would leave a short one no time to work."""
        return min(30, (self.max_duration or seconds) / 2) if self.reserve is None else self.reserve


class Runtime(Struct, frozen=True, kw_only=True):
    agent: str
    maker: Maker
    store: Store
    images: ImageStore
    clock: Clock
    timing: Timing
    policy: Policy
    limits: Limits
    observer: Observer

    client: ModelClient
    harness: "Harness | None" = None
    model: Model
    model_info: Callable[[str], ModelInfo]
    compaction: CompactionPolicy | None
    model_limit: ModelLimit
    spend_limit: SpendLimit | None
    instructions: str | Callable[[Any], str]

    offers: Offers
    gate: Gate
    before_turn_end: Callable[[str], Awaitable[None]] | None = None
    interrupt_deadline: float | None
    max_result_bytes: int
    masks: Masks
    family: "Family | None" = None
    warm: Warm = field(default_factory=Warm)

    def window(self, model: str) -> int:
        """The tokens that a request may hold: the model's window, less the output that is asked for."""
        info, policy = self.model_info(model), self.compaction
        window = (policy and policy.context_window_tokens) or info.context_window or SAFE_CONTEXT_WINDOW
        return window - min(info.max_output_tokens or 0, window // 2)
