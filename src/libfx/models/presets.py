"""The providers that are known by name."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from libfx.core.urls import parse_url
from libfx.models.access import Access
from libfx.models.credentials import SERVERS
from libfx.models.provider import PROTOCOLS, SAFE_CONTEXT_WINDOW, Provider, set_access
from libfx.net.transport import is_loopback

OIDC_VARIABLE = "VERCEL_OIDC_TOKEN"
GATEWAY_PATH = "/v4/ai"


class Preset(Struct, frozen=True):
    name: str
    title: str
    base_url: str
    protocol: str = PROTOCOLS[0]
    dialect: str = ""
    key_variables: tuple[str, ...] = ()
    key_prefix: str = ""
    url_variable: str = ""
    """What redirects the vendor's own clients. A key that is set beside it belongs to that server."""
    vendors: tuple[str, ...] = ()
    """The makers whose models it serves, as in `maker/model`. With none, an id is sent as it is."""
    default_model: str | None = None
    context_window: int = 128_000
    """Assumed for a model whose own is not known."""

    @property
    def is_plan(self) -> bool:
        return self.dialect in ("codex", "grok")

    def key_variable(self) -> str | None:
        """The first of its variables that holds a key."""
        return next((name for name in self.key_variables if os.environ.get(name, "").strip()), None)

    def address(self) -> str:
        if not (url := os.environ.get(self.url_variable, "").strip().rstrip("/")):
            return self.base_url
        return f"{url.removesuffix('/v1')}/v1" if self.protocol == "anthropic-messages" else url

    def own_id(self, model: str) -> str | None:
        """What it calls a model that may be written `maker/model`. None if that is another maker's."""
        vendor, slash, id = model.partition("/")
        if not self.vendors or not slash:
            return model
        if vendor not in self.vendors:
            return None
        return id.replace(".", "-") if vendor == "anthropic" else id  # Routers write claude-opus-5-5 with a dot.

    def options(self) -> dict[str, Any]:
        """What it gives `Provider`."""
        return {
            "base_url": self.address(),
            "protocol": self.protocol,
            "dialect": self.dialect,
            "default_context_window": self.context_window,
        }

    def provider(self, api_key: str | None = None, **options: Any) -> Provider:
        """With no `api_key`, it has the one in the environment, if any. `options` are those of `Provider`."""
        if api_key is None and (variable := self.key_variable()):
            api_key = os.environ[variable]
        provider = Provider(self.name, api_key=api_key, **(self.options() | options))
        if self is GATEWAY and not provider.api_key:
            set_access(provider, Access(variable=OIDC_VARIABLE))
        return provider


GATEWAY = Preset(
    "gateway",
    "Vercel AI Gateway",
    SERVERS["vercel"] + GATEWAY_PATH,
    "ai-gateway",
    key_variables=("AI_GATEWAY_API_KEY",),
    default_model="moonshotai/kimi-k3",
)
_PRESETS = (
    GATEWAY,
    Preset(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        "openai-responses",
        key_variables=("OPENAI_API_KEY",),
        key_prefix="sk-",
        url_variable="OPENAI_BASE_URL",
        vendors=("openai",),
        default_model="gpt-6.2-sol",
    ),
    Preset(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        "anthropic-messages",
        key_variables=("ANTHROPIC_API_KEY",),
        key_prefix="sk-ant-",
        url_variable="ANTHROPIC_BASE_URL",
        vendors=("anthropic",),
        default_model="claude-opus-5-6",
    ),
    Preset(
        "xai",
        "xAI",
        "https://api.x.ai/v1",
        "openai-responses",
        "xai",
        key_variables=("XAI_API_KEY",),
        key_prefix="xai-",
        vendors=("xai", "x-ai", "spacexai"),
        default_model="grok-4.7",
    ),
    Preset(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        key_prefix="AIza",
        vendors=("google", "gemini", "models"),
        default_model="gemini-pro-latest",
    ),
    Preset(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        key_prefix="sk-or-",
    ),
    Preset("ollama", "Ollama, on this machine", "http://127.0.0.1:11434/v1", context_window=SAFE_CONTEXT_WINDOW),
    Preset("llamacpp", "llama.cpp, on this machine", "http://127.0.0.1:8080/v1", context_window=SAFE_CONTEXT_WINDOW),
    Preset("lmstudio", "LM Studio, on this machine", "http://127.0.0.1:1234/v1", context_window=SAFE_CONTEXT_WINDOW),
    Preset(
        "codex",
        "A ChatGPT plan",
        SERVERS["codex"],
        "openai-responses",
        "codex",
        vendors=("openai",),
    ),
    Preset(
        "grok",
        "A Grok plan",
        SERVERS["grok"],
        "openai-responses",
        "grok",
        vendors=("xai", "x-ai", "spacexai"),
    ),
)
PRESETS: Mapping[str, Preset] = {preset.name: preset for preset in _PRESETS}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise ValueError(f"There is no provider {name!r}. Use a libfx.Provider, or one of: {', '.join(PRESETS)}.")
    return PRESETS[name]


def maker_of(model: str) -> Preset | None:
    """The vendor whose own API serves a model that is written `maker/model`."""
    vendor, slash, _ = model.partition("/")
    return next((preset for preset in _PRESETS if slash and vendor in preset.vendors), None)


def vendor_of_key(api_key: str) -> Preset | None:
    """The vendor whose keys look like this one."""
    matches = [preset for preset in _PRESETS if preset.key_prefix and api_key.strip().startswith(preset.key_prefix)]
    return max(matches, key=lambda preset: len(preset.key_prefix), default=None)


def gateway_at(url: str) -> str:
    """The gateway's base URL on the server that `url` names. Raises ValueError unless that may stand in for it."""
    try:
        origin = parse_url(url).origin
        if origin + GATEWAY_PATH == GATEWAY.base_url or (url.startswith("http://") and is_loopback(url)):
            return origin + GATEWAY_PATH
    except ValueError:
        pass
    raise ValueError("Only an http address on this machine, such as http://127.0.0.1:8080, may replace the gateway.")
