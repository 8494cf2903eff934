"""Which provider a run uses, and how it reaches it. Nothing here makes a request."""

import copy
import os
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

import libfx
from fx.config import secrets
from fx.config.catalogs import cached_catalog
from fx.config.connections import Auth, Connection
from fx.config.credentials import Authorized, authorize, has_credentials
from fx.config.document import ConfigError
from fx.config.profile import profile_path
from fx.config.settings import Settings
from libfx.host import OIDC_VARIABLE, PRESETS, Preset, access_of, gateway_at, maker_of, parse_url

_STAND_INS = ("FX_GATEWAY_BASE_URL", "FX_GATEWAY_CHAT_URL")


class Route(Struct, frozen=True):
    """A provider, with its credentials and its entry in the settings."""

    authorized: Authorized
    connection: Connection
    preset: Preset | None
    key_variable: str | None
    needs_credential: bool

    @property
    def provider(self) -> libfx.Provider:
        return self.authorized.provider

    @property
    def credential(self) -> str:
        """Where its key or sign-in comes from. It is empty if there is none."""
        return self.authorized.source

    def own_id(self, model: str) -> str:
        """What this provider calls a model, which may have been named in another's way."""
        return (self.preset and self.preset.own_id(model)) or model

    def require_credential(self) -> None:
        if self.credential or not self.needs_credential:
            return
        name = self.provider.name
        if self.key_variable:
            ways = "`fx setup gateway` or `fx login`" if name == "gateway" else f"`fx setup {name}`"
            message = f"The provider {name} needs an API key. Set {self.key_variable} to it, or run {ways}."
        else:
            message = f"The provider {name} needs a sign-in. Run `fx login {name}`."
        raise ConfigError(message, code="MissingCredentials")


def choose_route(settings: Settings) -> Route:
    """Raises ConfigError, which says how to set up what is missing."""
    for layer in settings.layers:
        if layer.host_provider:
            provider = copy.copy(layer.host_provider)  # What fx learns of its models is not the host's.
            provider.models = dict(provider.models)
            return Route(Authorized(provider, "entered"), Connection(), None, None, needs_credential=False)
        if layer.base_url:
            auth = Auth("bearer", "FX_API_KEY") if os.environ.get("FX_API_KEY") else Auth("none")
            connection = Connection("openai-chat-completions", layer.base_url, auth)
            return _route(settings, _host(layer.base_url), connection, None, None)
        if layer.provider:
            return route_to(settings, layer.provider)
    return route_to(settings, _implied(settings))


def route_to(settings: Settings, name: str, key: str | None = None, *, stored: bool = True) -> Route:
    """A preset or a connection. `key` takes the place of any credential that it has.

    Unless `stored`, a key that fx keeps for it is not used. Raises ConfigError.
    """
    if name not in PRESETS and name not in settings.connections:
        known = ", ".join(provider_names(settings))
        message = f'There is no provider "{name}". Choose one of: {known}. `fx setup` adds another.'
        raise ConfigError(message, code="NoModel")
    connection = settings.connections.get(name, Connection())
    preset = PRESETS.get(name)
    route = _route(settings, name, connection, preset, key)
    if route.credential == "stored_key" and not stored:
        return _route(settings, name, connection, preset, key="")
    return route


def provider_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys([*settings.connections, *PRESETS]))


def key_variables(settings: Settings, route: Route | None) -> set[str]:
    """The variables that commands must not see. A vendor's key that fx is not using is left for the project's code."""
    named = {connection.auth.env for connection in settings.connections.values() if connection.auth}
    in_use = (route.key_variable, route.credential) if route else ()
    return {name for name in ("FX_API_KEY", *named, *in_use) if name}


def _keys_in_environment(settings: Settings) -> list[str]:
    """Every provider's key. What a tool prints goes to the provider in use, which must not learn another's."""
    of_presets = (name for preset in PRESETS.values() for name in preset.key_variables)
    return [os.environ.get(name, "").strip() for name in {*key_variables(settings, None), *of_presets, OIDC_VARIABLE}]


def _implied(settings: Settings) -> str:
    """The provider to use when no setting names one."""
    own = [name for name, connection in settings.connections.items() if connection.base_url]
    if len(own) > 1:
        raise ConfigError(f"Choose a provider with --provider: {', '.join(own)}.", code="NoModel")
    if own or any(map(os.environ.get, _STAND_INS)):
        return own[0] if own else "gateway"
    model = next((layer.model for layer in settings.layers if layer.model), "")
    # Whoever can serve the model that was named comes first, and its maker before a router.
    maker = maker_of(model)
    presets = sorted(PRESETS.values(), key=lambda preset: (preset is not maker, preset.own_id(model) is None))
    for preset in presets:
        if preset.key_variable() or (preset.name == "gateway" and os.environ.get(OIDC_VARIABLE)):
            return preset.name
    if name := next((preset.name for preset in presets if has_credentials(preset.name)), None):
        return name
    raise ConfigError(
        f"""No model is set up. Run `fx setup`, or take one of these ways:
  a key    set ANTHROPIC_API_KEY, OPENAI_API_KEY, AI_GATEWAY_API_KEY, GEMINI_API_KEY or XAI_API_KEY
  a plan   fx login codex (ChatGPT), or fx login grok
  local    fx setup ollama (or llamacpp, or lmstudio)
  one run  fx ask --base-url URL --model ID "...", with any key in FX_API_KEY
The choice is kept in {profile_path("settings.json")}. To see fx work without a model, run `fx demo`.""",
        code="NoModel",
    )


def _route(settings: Settings, name: str, connection: Connection, preset: Preset | None, key: str | None) -> Route:
    """With a `key`, even an empty one, no other credential is looked for."""
    if connection.auth:
        variable = connection.auth.env if connection.auth.type == "bearer" else None
    else:
        variable = (preset.key_variable() or next(iter(preset.key_variables), None)) if preset else None
    try:
        options = _options(settings, connection, preset)
        provider = libfx.Provider(name, api_key=os.environ.get(variable or "") if key is None else key, **options)
    except ValueError as error:
        raise ConfigError(f"The provider {name} cannot be used. {error}") from None
    takes_credential = bool(variable or (preset and preset.is_plan))
    if takes_credential and key is None:
        authorized = authorize(provider, variable, settings.credential_source)
    else:
        authorized = Authorized(provider, "entered" if key else "")
    is_kept = authorized.source in ("stored_key", "entered")
    if is_kept and preset and connection.base_url is None and preset.address() != preset.base_url:
        # The vendor's URL variable moves the key that is set beside it, and none that fx keeps.
        return _route(settings, name, replace(connection, base_url=preset.base_url), preset, key)
    access_of(authorized.provider).masks.add(*_keys_in_environment(settings), *secrets.in_files())
    cached = cached_catalog(authorized.provider)
    authorized.provider.models = connection.describe(cached.models if cached else {})
    stands_in = preset and preset.name == "gateway" and provider.base_url != preset.base_url
    return Route(authorized, connection, preset, variable, takes_credential and not stands_in)


def _options(settings: Settings, connection: Connection, preset: Preset | None) -> dict[str, Any]:
    options = preset.options() if preset else {}
    if connection.protocol and connection.protocol != options.get("protocol"):
        options |= {"protocol": connection.protocol, "dialect": ""}
    if connection.base_url is not None:
        options["base_url"] = connection.base_url
    elif preset and preset.name == "gateway":
        options |= _gateway_stand_in()
    if settings.context_window:
        options["default_context_window"] = settings.context_window
    return options | {
        "idle_timeout": settings.model_idle_timeout_ms / 1000,
        "send_tool_choice": connection.tool_choice_mode == "send",
        "order": settings.provider_order,
        "strict": settings.provider_strict,
    }


def _gateway_stand_in() -> dict[str, str]:
    """Options for a test's server in the gateway's place.

    An address that is not on this machine is an error: to ignore it would send the work to the real gateway.
    """
    options: dict[str, str] = {}
    for variable in _STAND_INS:
        if url := os.environ.get(variable):
            try:
                options.setdefault("base_url", gateway_at(url))
            except ValueError as error:
                raise ValueError(f"Check {variable}. {error}") from None
    return options | ({"chat_url": url} if url else {})


def _host(url: str) -> str:
    try:
        return parse_url(url).netloc.rpartition("@")[2] or "at --base-url"
    except ValueError:
        return "at --base-url"
