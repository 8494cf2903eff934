"""Which model a run uses, and how it reaches it."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

import libfx
from fx.config.connections import Auth, Connection
from fx.config.document import ConfigError
from fx.config.profile import profile_path
from fx.config.settings import Settings


class Choice(Struct, frozen=True):
    provider: libfx.Provider
    model: libfx.Model
    model_source: str
    key_variable: str | None

    def require_key(self) -> None:
        if self.key_variable and not self.provider.api_key:
            message = f"The provider {self.provider.name} needs an API key. Set {self.key_variable} to it."
            raise ConfigError(message, code="MissingCredentials")


def choose_model(settings: Settings) -> Choice:
    """Raises ConfigError, which says how to set up what is missing."""
    name, connection = _connection(settings)
    variable = connection.auth.env if connection.auth.type == "bearer" else None
    known = {
        model: libfx.ModelInfo(
            context_window=metadata.context_window,
            max_output_tokens=metadata.max_output_tokens,
            max_tokens_field=metadata.max_tokens_field,
            supports_tool_use=metadata.supports_tool_use,
        )
        for model, metadata in connection.model_metadata.items()
    }
    try:
        provider = libfx.Provider(
            name,
            connection.base_url,
            known,
            api_key=os.environ.get(variable) if variable else None,
            protocol=connection.protocol,
            idle_timeout=settings.model_idle_timeout_ms / 1000,
            send_tool_choice=connection.tool_choice_mode == "send",
        )
    except ValueError as error:
        raise ConfigError(f"The provider {name} cannot be used. {error}") from None
    for layer in settings.layers:
        if model := layer.models.get(name) or layer.model:
            effort = None if settings.effort == "auto" else settings.effort
            return Choice(provider, libfx.Model(model, effort), layer.source, variable)
    raise ConfigError(
        f'No model is chosen for {name}. Pass --model ID, set FX_MODEL, or set "model" in {_file()}.', code="NoModel"
    )


def _connection(settings: Settings) -> tuple[str, Connection]:
    for layer in settings.layers:
        if layer.base_url:
            auth = Auth("bearer", "FX_API_KEY") if os.environ.get("FX_API_KEY") else Auth("none")
            return _host(layer.base_url), Connection("openai-chat-completions", layer.base_url, auth)
        if layer.provider in settings.connections:
            return layer.provider, settings.connections[layer.provider]
        if layer.provider:
            defined = ", ".join(settings.connections)
            advice = f"Choose one of: {defined}." if defined else _how_to_begin()
            raise ConfigError(f'There is no provider "{layer.provider}" in {_file()}. {advice}', code="NoModel")
    if len(settings.connections) == 1:
        return next(iter(settings.connections.items()))
    if settings.connections:
        raise ConfigError(f"Choose a provider with --provider: {', '.join(settings.connections)}.", code="NoModel")
    raise ConfigError(f"No model is set up. {_how_to_begin()}", code="NoModel")


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or "at --base-url"
    except ValueError:
        return "at --base-url"


def _file() -> str:
    return profile_path("settings.json")


def _how_to_begin() -> str:
    return f"""fx works with any Chat Completions server:
  local   fx --base-url http://127.0.0.1:11434/v1 --model qwen3-coder ask "..."
  hosted  export FX_BASE_URL=https://openrouter.ai/api/v1 FX_API_KEY=... FX_MODEL=...
To keep one, add it under "providers" in {_file()} (see `fx help settings`).
To see fx work without a model, run `fx demo`."""
