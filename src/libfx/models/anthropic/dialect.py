"""What one model wants of a request: guessed from its name, and corrected by its refusals."""

import re

from msgspec import Struct
from msgspec.structs import replace

from libfx.models.encoder import Target

MIN_BUDGET = 1024
_BEFORE_ADAPTIVE = r"claude-(3|4-|(opus|sonnet|haiku)-4([-.][0-5])?(?![-.]?[0-9]{1,2}\b))"


class Dialect(Struct, frozen=True):
    max_tokens: int
    adaptive: bool
    """The model decides how long to think. Older ones, and other vendors', take a budget."""
    drops_unbound: bool
    """The server is asked to drop thinking whose conversation has changed, instead of refusing it."""
    caches: bool = True


def guess(target: Target) -> Dialect:
    adaptive = "claude-" in target.model and not re.search(_BEFORE_ADAPTIVE, target.model)
    limit = target.info.max_output_tokens or (64_000 if adaptive else 32_000)
    return Dialect(limit, adaptive, drops_unbound=adaptive)


def correct(dialect: Dialect, refusal: str) -> Dialect:
    if re.search(r"block_binding|thinking-binding-controls", refusal) and dialect.drops_unbound:
        return replace(dialect, drops_unbound=False)
    if "adaptive" in refusal:
        return replace(dialect, adaptive=not dialect.adaptive, drops_unbound=not dialect.adaptive)
    if "cache_control" in refusal:
        return replace(dialect, caches=False)
    if "max_tokens" in refusal:
        stated = [int(number) for number in re.findall(r"\b[0-9]{4,6}\b", refusal)]
        if lower := [number for number in stated if MIN_BUDGET <= number < dialect.max_tokens]:
            return replace(dialect, max_tokens=max(lower))
    return dialect
