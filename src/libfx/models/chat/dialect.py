"""What one server wants of a request: guessed from its names, and corrected by its refusals."""

import re

from msgspec import Struct
from msgspec.structs import replace

from libfx.models.encoder import Target

_MISTRAL = "mistral", "codestral", "devstral", "magistral", "ministral", "mathstral", "mixtral", "pixtral", "voxtral"


class Dialect(Struct, frozen=True):
    max_tokens_field: str
    mistral: bool
    """Call ids are nine letters and digits, and a user may not speak straight after a tool."""
    always_reasoning: bool
    """DeepSeek: every assistant message has `reasoning_content`."""
    signed_calls: bool
    """Gemini: every reply's calls carry a thought signature."""
    asks_for_cache: bool
    """OpenRouter caches the prompts of Anthropic's models only if it is asked to."""


def guess(target: Target) -> Dialect:
    model = target.model
    names = f"{target.provider.base_url} {target.model}".lower()
    return Dialect(
        max_tokens_field=target.info.max_tokens_field,
        mistral=any(family in names for family in _MISTRAL),
        always_reasoning="api.deepseek." in names or model.startswith(("deepseek-chat", "deepseek-reasoner")),
        signed_calls="generativelanguage.googleapis." in names or model.startswith("gemini-"),
        asks_for_cache="openrouter." in names and model.startswith("anthropic/"),
    )


def correct(dialect: Dialect, refusal: str) -> Dialect:
    if "must be passed back" in refusal:
        return replace(dialect, always_reasoning=True)
    if re.search(r"missing.{0,20}thought_signature", refusal):
        return replace(dialect, signed_calls=True)
    if "cache_control" in refusal:
        return replace(dialect, asks_for_cache=False)
    if "length of 9" in refusal:
        return replace(dialect, mistral=True)
    if dialect.max_tokens_field in refusal:
        other = "max_completion_tokens" if dialect.max_tokens_field == "max_tokens" else "max_tokens"
        return replace(dialect, max_tokens_field=other)
    return dialect
