"""What one server wants of a request: guessed from its names, and corrected by its refusals."""

import re

from msgspec import Struct
from msgspec.structs import replace

from libfx.models.encoder import Target

_REASONS = r"(^|/)(o[0-9]|gpt-([5-9]|[1-9][0-9])(?!.*(-chat|-turbo))|gpt-oss|codex)"
_REFUSALS = {
    "summary": r"reasoning.summar",
    "reasoning": r"parameter\W+reasoning'",
    "include": r"encrypted.content.{0,20}not supported|\Winclude\W",
    "prompt_cache_key": r"prompt_cache_key",
    "max_output_tokens": r"max_output_tokens",
}


class Dialect(Struct, frozen=True):
    reasons: bool
    """The model is known to reason. Any that is given an effort is taken to."""
    xai: bool
    namespaced: bool
    """The functions are wrapped in a namespace."""
    omits: frozenset[str]
    """The optional fields that it does not take."""


def guess(target: Target) -> Dialect:
    name = target.provider.dialect
    xai = name in ("xai", "grok")
    reasons = xai or bool(target.info.efforts or re.search(_REASONS, target.model))
    omits = set()
    if xai:
        omits.add("summary")
    if name in ("chatgpt", "codex", "grok"):
        omits.add("max_output_tokens")
    return Dialect(reasons=reasons, xai=xai, namespaced=name == "chatgpt", omits=frozenset(omits))


def correct(dialect: Dialect, refusal: str) -> Dialect:
    named = {field for field, pattern in _REFUSALS.items() if re.search(pattern, refusal)}
    return replace(dialect, omits=dialect.omits | named)
