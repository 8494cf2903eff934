"""Reads a list of models in any provider's shape. A field that is missing or odd is unknown, never an error."""

import math
import re
from typing import Any

from libfx.core.json_data import field, items
from libfx.models.provider import EFFORTS, ModelInfo, Prices

MAX_MODELS = 10_000
_WINDOWS = (
    "context_window",  # The gateway, and both plans
    "context_length",  # OpenRouter
    "max_input_tokens",  # Anthropic
    "max_prompt_length",  # xAI
    "max_model_len",  # vLLM
)
# OpenAI, Gemini and local servers list every kind of model, and say nothing of which is which.
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe|realtime|\b(imagen|veo|sora)\b")
_PER_TOKEN = 1_000_000
_XAI_UNIT = 1 / 10_000  # It counts cents for 100 million tokens.


def read_catalog(body: Any) -> dict[str, ModelInfo]:
    """Raises ValueError if `body` holds no list."""
    entries = _first(body, "data", "models") if isinstance(body, dict) else body
    if isinstance(body, dict) and body.get("object") == "list" and entries is None:
        entries = []  # Ollama, with no model pulled.
    if not isinstance(entries, list):
        raise ValueError('A model catalog is a list of models, or an object with one under "data".')
    models: dict[str, ModelInfo] = {}
    for entry in entries[:MAX_MODELS]:
        id = _first(entry, "slug", "id", "model")
        if _is_word(id) and _is_for_chat(id, entry):
            if entry.get("api_backend") and _is_word(entry.get("model")):
                id = entry["model"]
            names = [id.removeprefix("models/") if entry.get("owned_by") == "google" else id]
            models |= dict.fromkeys(names + list(filter(_is_word, items(entry, "aliases"))), _info(entry))
    return models


def _is_for_chat(id: str, entry: dict[str, Any]) -> bool:
    outputs = items(entry, "output_modalities") or items(entry, "architecture", "output_modalities") or ["text"]
    return (
        entry.get("type") in ("language", "model", "chat", "llm", "vlm", None)
        and entry.get("visibility") in ("list", None)
        and entry.get("api_backend") in ("responses", None)
        and entry.get("lifecycle") != "retired"
        and "text" in outputs
        and not _NOT_FOR_CHAT.search(id)
    )


def _info(entry: dict[str, Any]) -> ModelInfo:
    tags = items(entry, "tags")
    has_gateway_tags = entry.get("type") == "language" and bool(tags)
    if parameters := items(entry, "supported_parameters"):
        takes_tools = "tools" in parameters
    else:
        takes_tools = "tool-use" in tags or not has_gateway_tags
    return ModelInfo(
        context_window=_count(_first(entry, *_WINDOWS) or field(entry, "meta", "n_ctx")),
        # Only Anthropic needs a limit in the request. Others would reserve context or credit for all of it.
        max_output_tokens=_count(entry.get("max_tokens")) if "max_input_tokens" in entry else None,
        supports_tool_use=takes_tools,
        supports_vision="vision" in tags if has_gateway_tags else _sees(entry),
        efforts=_efforts(entry),
        supports_fast=_has_tier(entry, "fast", "priority"),
        supports_ultrafast=_has_tier(entry, "ultrafast"),
        prices=_prices(entry),
    )


def _sees(entry: dict[str, Any]) -> bool | None:
    if inputs := items(entry, "input_modalities") or items(entry, "architecture", "input_modalities"):
        return "image" in inputs
    stated = field(entry, "capabilities", "image_input", "supported")
    return stated if isinstance(stated, bool) else None


def _efforts(entry: dict[str, Any]) -> tuple[str, ...] | None:
    if isinstance(stated := field(entry, "capabilities", "effort"), dict):
        # One that takes no named effort may still think within a budget, which an effort is turned into.
        return tuple(name for name in EFFORTS if field(stated, name, "supported") is True) or None
    options = [option for option in items(entry, "reasoning_options") if field(option, "type") == "effort"]
    levels = [
        *(value for option in options for value in items(option, "values")),
        *(field(level, "effort") for level in items(entry, "supported_reasoning_levels")),
        *(field(level, "value") for level in items(entry, "reasoning_efforts")),
        *reversed(items(entry, "reasoning", "supported_efforts")),
    ]
    if efforts := tuple(filter(_is_word, levels)):
        return efforts
    traits = items(entry, "supported_parameters") or (items(entry, "tags") if entry.get("type") == "language" else [])
    takes_none = entry.get("supported_reasoning_levels") == [] or (traits and "reasoning" not in traits)
    return () if takes_none else None


def _has_tier(entry: dict[str, Any], name: str, *aliases: str) -> bool | None:
    if isinstance(tiers := entry.get("additional_speed_tiers"), list):
        return name in tiers
    priced = field(entry, "pricing", name) or _first(field(entry, "pricing", "service_tiers"), name, *aliases)
    # The gateway has several ways to list a tier, so its silence is not taken for a no.
    return True if priced or items(entry, f"{name}_options") else None


def _prices(entry: dict[str, Any]) -> Prices | None:
    if "prompt_text_token_price" in entry:
        names = "prompt_text_token_price", "completion_text_token_price", "cached_prompt_text_token_price"
        rates = [_rate(entry.get(name), _XAI_UNIT) for name in names]
    else:
        fields = ("input", "prompt"), ("output", "completion"), ("input_cache_read",), ("input_cache_write",)
        rates = [_rate(_first(entry.get("pricing"), *names), _PER_TOKEN, str) for names in fields]
    input, output, *cached = rates
    return None if input is None or output is None else Prices(input, output, *cached)


def _rate(value: Any, scale: float, kind: type[int] | type[str] = int) -> float | None:
    """A price for one token is a string. Servers that give a number there mean other units, and -1 is "it varies"."""
    try:
        rate = float(value) * scale if isinstance(value, kind) else math.nan
    except (ValueError, OverflowError):
        return None
    return round(rate, 9) if 0 <= rate < 1e6 else None


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 < value < 2**31 else None


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= 1024 and value.isprintable()


def _first(value: Any, *keys: str) -> Any:
    return next((found for key in keys if (found := field(value, key)) is not None), None)
