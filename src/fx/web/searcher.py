"""Who answers web searches."""

import os
from collections.abc import Callable

from msgspec import Struct

from fx.config.settings import Settings

# Any other server may speak one of their protocols and yet have no search.
_SEARCHING = ("gateway", "openai", "anthropic", "xai", "openrouter", "codex", "grok")
_KEYS = {"brave": "BRAVE_API_KEY", "exa": "EXA_API_KEY"}
_URLS = {"brave": "https://api.search.brave.com/res/v1/web/search", "exa": "https://api.exa.ai/search"}


class Searcher(Struct, frozen=True):
    name: str
    url: str = ""
    key_variable: str = ""


def choose_searcher(settings: Settings, provider: str | None, warn: Callable[[str], None]) -> Searcher | None:
    wanted = settings.web_search
    found: list[Searcher] = []
    if settings.searxng_url:
        found.append(Searcher("searxng", settings.searxng_url.rstrip("/").removesuffix("/search") + "/search"))
    if provider in _SEARCHING or wanted == "provider":
        found.append(Searcher("provider"))
    found += [Searcher(name, _URLS[name], key) for name, key in _KEYS.items() if os.environ.get(key, "").strip()]
    chosen = next((searcher for searcher in found if wanted in ("auto", searcher.name)), None)
    if not chosen and wanted not in ("auto", "off"):
        missing = _KEYS.get(wanted, "searxng_url")
        warn(f'The model cannot search the web: "web_search" is {wanted}, but {missing} is not set.')
    return chosen
