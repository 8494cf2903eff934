"""The options by which an application supplies credentials."""

from functools import partial

from libfx.api.options import AgentOptions
from libfx.core.clock import Clock
from libfx.models.base import ModelClient
from libfx.models.provider import Provider
from libfx.models.wires import client_for
from libfx.net.transport import Transport
from libfx.tools.threads import call_off_loop


def with_credentials(provider: Provider, options: AgentOptions, clock: Clock) -> Provider:
    load, save, lock = options.get("credentials"), options.get("on_credentials"), options.get("refresh_lock")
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
