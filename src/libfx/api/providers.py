"""From the options that name a model, a provider and credentials to its `Provider`, and a client for that."""

import copy
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from libfx.api.options import AgentOptions
from libfx.core.clock import Clock
from libfx.core.errors import ModelError
from libfx.models.access import Access
from libfx.models.base import ModelClient
from libfx.models.credentials import Credentials
from libfx.models.presets import GATEWAY, OIDC_VARIABLE, Preset, gateway_at, maker_of, preset_named, vendor_of_key
from libfx.models.provider import Model, ModelInfo, Provider, set_access
from libfx.models.scripted import ScriptedModel
from libfx.net.transport import Transport, transport_for
from libfx.tools.callbacks import call_off_loop

if TYPE_CHECKING:
    import httpx2


async def list_models(
    provider: str | Provider = "gateway",
    *,
    api_key: str | None = None,
    credentials: Credentials | None = None,
    http_client: "httpx2.AsyncClient | None" = None,
) -> dict[str, ModelInfo]:
    """Ask a provider for its language models, by id. The answer can be kept, and given as `model_catalog`."""
    from libfx.models.catalog import fetch_catalog

    if not isinstance(provider, str | Provider):
        raise TypeError("provider must be a provider's name or a libfx.Provider.")
    if isinstance(provider, Provider):
        asked = _without_second_key(provider, api_key)
    else:
        asked = preset_named(provider).provider(api_key)
    if credentials is not None:
        from libfx.models.accounts.supplied import with_fixed

        asked = with_fixed(asked, credentials)
    transport = transport_for(http_client)
    try:
        return await fetch_catalog(transport, asked)
    finally:
        await transport.close()


def provider_in(options: AgentOptions) -> Provider | None:
    """None for a scripted model, and for an adapter that is left to call its agent's own."""
    if isinstance(model := options.get("model"), ScriptedModel):
        return None
    if options.get("adapter") and not any(map(options.get, ("model", "provider", "api_key", "credentials"))):
        return None
    given = options.get("provider")
    id = model.id if isinstance(model, Model) else model
    if isinstance(given, Provider):
        provider = _without_second_key(given, options.get("api_key"))
    else:
        provider = _from_preset(_implied(options, id) if given is None else preset_named(given), options, id)
    if options.get("gateway_chat_url") and not (provider.chat_url and given in (None, GATEWAY.name)):
        raise ValueError("gateway_chat_url applies only to the provider 'gateway'.")
    if id is None and provider.protocol != GATEWAY.protocol:
        raise TypeError(f"model must name one of the models of {provider.name}. See libfx.list_models.")
    if (catalog := options.get("model_catalog")) is not None:
        provider = copy.copy(provider)
        provider.models = _catalog(catalog) | provider.models
    return provider


def with_credentials(provider: Provider, options: AgentOptions, clock: Clock) -> Provider:
    load = options.get("credentials")
    save = options.get("on_credentials")
    lock = options.get("refresh_lock")
    if load is None:
        if save or lock:
            raise ValueError("on_credentials and refresh_lock renew what credentials gives. Add that option too.")
        return provider
    from libfx.models.accounts.routes import kinds_for
    from libfx.models.accounts.source import Source
    from libfx.models.accounts.supplied import supplied

    if options.get("api_key"):
        raise ValueError("Give api_key or credentials, not both.")
    if (save or lock) and not kinds_for(provider):
        raise ValueError(
            f"Tokens for {provider.name} cannot be renewed here, so it takes no on_credentials or refresh_lock. "
            "Have credentials return a fresh one."
        )
    source = Source(load=partial(call_off_loop, load), save=save and partial(call_off_loop, save), lock=lock)
    return supplied(provider, source, clock)


def wire_for(provider: Provider, options: AgentOptions, transport: Transport) -> ModelClient:
    if not options.get("credentials"):
        return client_for(provider, transport)
    from libfx.models.accounts.client import RoutedClient

    return RoutedClient(provider, transport, client_for)


def client_for(provider: Provider, transport: Transport) -> ModelClient:
    """The wire that speaks a provider's protocol. Only that one is imported."""
    if provider.protocol == "anthropic-messages":
        from libfx.models.anthropic.client import MessagesClient

        return MessagesClient(provider, transport)
    if provider.protocol == "openai-responses":
        from libfx.models.responses.client import ResponsesClient

        return ResponsesClient(provider, transport)
    if provider.protocol == "ai-gateway":
        from libfx.models.gateway.client import GatewayClient

        return GatewayClient(provider, transport)
    from libfx.models.chat.client import ChatClient

    return ChatClient(provider, transport)


def _without_second_key(provider: Provider, api_key: str | None) -> Provider:
    if api_key is not None:
        raise ValueError("Give api_key to the libfx.Provider itself, not beside it.")
    return provider


def _implied(options: AgentOptions, model: str | None) -> Preset:
    """A key goes to the vendor that issued it, and to the gateway only if it looks like no other's."""
    if options.get("gateway_chat_url") or options.get("credentials"):
        return GATEWAY
    if key := options.get("api_key"):
        return vendor_of_key(key) or GATEWAY
    if model and (maker := maker_of(model)) and maker.key_variable():
        return maker
    if model is None and not (GATEWAY.key_variable() or os.environ.get(OIDC_VARIABLE)):
        raise TypeError('model must be given, as in model="anthropic/claude-opus-5.5".')
    if model and "/" not in model:
        raise TypeError(
            f'Say where {model} is served: write it as "maker/{model}", or add provider="ollama" or '
            'provider=libfx.Provider("name", base_url="https://.../v1", api_key=...).'
        )
    return GATEWAY


def _from_preset(preset: Preset, options: AgentOptions, model: str | None) -> Provider:
    key = options.get("api_key")
    if preset is GATEWAY and (url := options.get("gateway_chat_url")):
        if (base_url := gateway_at(url)) != preset.base_url:
            return preset.provider(key, base_url=base_url, chat_url=url)
        provider = preset.provider(key, chat_url=url)
    elif preset.is_plan and key:
        raise ValueError(f"{preset.title} takes no api_key. Give its sign-in as credentials.")
    else:
        provider = preset.provider(key)
    if preset.is_plan:
        set_access(provider, _RequiredAccess(f"{preset.title} needs a sign-in. Give it to the agent as credentials."))
    elif preset.key_variables and not provider.api_key:
        maker = maker_of(model) if model and options.get("provider") is None else None
        names = " or ".join(dict.fromkeys(each.key_variables[0] for each in (maker, preset) if each))
        advice = f"There is no API key for {model or preset.title}. Set {names}, or give the agent an api_key."
        set_access(provider, _RequiredAccess(advice, OIDC_VARIABLE if preset is GATEWAY else None))
    return provider


class _RequiredAccess(Access):
    """Fails a turn rather than send it with no key. An agent that only queues or reads needs none."""

    def __init__(self, advice: str, variable: str | None = None) -> None:
        super().__init__(variable=variable)
        self._if_missing = advice

    async def current(self, transport: Transport, session_id: str) -> Credentials:
        if credentials := await super().current(transport, session_id):
            return credentials
        raise ModelError(self._if_missing, code="FX_MODEL_AUTH")


def _catalog(given: Any) -> dict[str, ModelInfo]:
    if isinstance(given, Mapping) and all(isinstance(info, ModelInfo) for info in given.values()):
        return dict(given)
    from libfx.models.catalog_entries import read_catalog

    return read_catalog(given)
