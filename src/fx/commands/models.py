"""`models`: a provider's catalog."""

import time
from collections.abc import Callable
from typing import Any

from msgspec import to_builtins

import libfx
from fx.commands.report import Report, columns, local_time
from fx.config.catalogs import cached_catalog, refresh_catalog
from fx.config.choice import named_model
from fx.config.routes import Route, choose_route
from fx.config.settings import Settings

FRESH_SECONDS = 3600


async def models(
    settings: Settings, notify: Callable[[str], None], *, search: str = "", refresh: bool = False
) -> Report:
    route = choose_route(settings)
    name = route.provider.name
    catalog = await catalog_of(route, notify, refresh=refresh)
    known = route.connection.describe(catalog)
    shown = {id: known[id] for id in sorted(known) if search.lower() in id.lower()}
    data = {
        "kind": "models",
        "provider": name,
        "count": len(known),
        "shown_count": len(shown),
        "more_count": len(known) - len(shown),
        "private_models_hidden": name == "gateway" and not route.credential,
        "ids": list(shown),
        "models": [_entry(id, info, name if id in catalog else "settings") for id, info in shown.items()],
    }
    if not shown:
        return Report(
            data, f"None of the models of {name} matches {search!r}." if known else f"{name} lists no models."
        )
    current, _ = named_model(settings, route) or ("", "")
    current = route.own_id(current)
    rows = [["*" if id == current else "", id, *facts(info)] for id, info in shown.items()]
    return Report(data, columns([["", "model", "context", "$ per million in / out", "takes"], *rows]))


def facts(info: libfx.ModelInfo) -> list[str]:
    """A model's context window, its prices, and what it can do."""
    traits = {
        "no tools": not info.supports_tool_use,
        "images": info.supports_vision,
        f"effort {'/'.join(info.efforts or ())}": info.efforts,
        "fast": info.supports_fast,
        "ultrafast": info.supports_ultrafast,
    }
    return [
        f"{info.context_window:,}" if info.context_window else "unknown",
        f"{info.prices.input:g} / {info.prices.output:g}" if info.prices else "unknown",
        ", ".join(trait for trait, has in traits.items() if has),
    ]


def summary(info: libfx.ModelInfo) -> str:
    """A model's context window and its prices, where they are known."""
    window, prices, _ = facts(info)
    known = {f"{window} tokens": info.context_window, f"${prices} per million": info.prices}
    return ", ".join(text for text, is_known in known.items() if is_known)


async def catalog_of(
    route: Route, notify: Callable[[str], None], *, refresh: bool = False
) -> dict[str, libfx.ModelInfo]:
    if route.provider.name not in ("gateway", "openrouter"):  # Their catalogs are public.
        route.require_credential()
    cached = None if refresh else cached_catalog(route.provider)
    # A server on this machine answers at once, and its user may just have added a model.
    is_local = route.provider.base_url.startswith("http://")
    if cached and not is_local and 0 <= time.time() - cached.fetched_at < FRESH_SECONDS:
        return cached.models
    try:
        return (await refresh_catalog(route.provider)).models
    except libfx.ModelError as error:
        if not cached or error.code == "FX_MODEL_AUTH":
            raise
        notify(f"{error} This list is from {local_time(cached.fetched_at)}.")
        return cached.models


def _entry(id: str, info: libfx.ModelInfo, source: str) -> dict[str, Any]:
    fields = "context_window", "supports_tool_use", "supports_vision", "efforts", "supports_fast", "prices"
    return {"id": id, "source": source, **{field: to_builtins(getattr(info, field)) for field in fields}}
