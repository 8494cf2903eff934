"""From a host's options, which are JSON in camelCase, to libfx's."""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from libfx.api.durability import Deployment, Durability, local, memory
from libfx.api.options import HostOptions
from libfx.core.compaction import CompactionPolicy
from libfx.core.limits import Limits
from libfx.host_js.fetching import FetchTransport
from libfx.host_js.peer import Peer, camel_fields
from libfx.host_js.tools import GivenTool, HostTools
from libfx.models.provider import Model, Provider


class Given(Struct, rename="camel", forbid_unknown_fields=True):
    """Options from JavaScript. A function cannot cross, so its field only says whether one was given."""


class GivenModel(Given):
    id: str
    effort: str | None = None
    fast: bool = False
    ultrafast: bool = False


class _Provider(Given):
    name: str
    base_url: str
    api_key: str | None = None
    protocol: str | None = None
    idle_timeout: float | None = None
    default_context_window: int | None = None


class _Durability(Given):
    kind: Literal["local", "memory"]
    dir: str | None = None


class Common(Given):
    """What an agent and a terminal share."""

    model: str | GivenModel | None = None
    provider: str | _Provider | None = None
    instructions: str | None = None
    tools: list[GivenTool] = []
    durability: _Durability | None = None
    on_permission: bool = False
    on_event: bool = False


class _Agent(Common):
    name: str | None = None
    api_key: str | None = None
    gateway_chat_url: str | None = None
    max_steps: int | None = None
    limits: dict[str, Any] | None = None
    compaction: dict[str, Any] | None = None
    checkpoint: bytes | None = None
    persistence: bool = False
    fetch: bool = False


def common_options(given: Common, peer: Peer) -> dict[str, Any]:
    tools = HostTools(peer)
    provider, kept = given.provider, given.durability
    options = {
        "model": model_of(given.model),
        "provider": Provider(**_present(asdict(provider))) if isinstance(provider, _Provider) else provider,
        "instructions": given.instructions,
        "tools": [tools.tool(tool) for tool in given.tools],
        "durability": kept and (local(kept.dir) if kept.kind == "local" else memory()),
        "on_permission": tools.on_permission if given.on_permission else None,
        "on_event": (lambda event: peer.notify("onEvent", camel_fields(dict(vars(event))))) if given.on_event else None,
    }
    return _present(options)


def agent_options(json: object, peer: Peer) -> dict[str, Any]:
    given = msgspec.convert(json, _Agent)
    options = {
        name: getattr(given, name) for name in ("name", "api_key", "gateway_chat_url", "max_steps", "checkpoint")
    }
    if given.limits is not None:
        options["limits"] = Limits(**_snake(given.limits))
    if given.compaction is not None:
        options["compaction"] = CompactionPolicy(**_snake(given.compaction))
    if given.fetch:
        options["host"] = HostOptions(transport=FetchTransport(peer))
    if given.persistence:
        from libfx.host_js.store import HostStore

        options["durability"] = Durability(Deployment(HostStore(peer)))
    return common_options(given, peer) | _present(options)


def model_of(given: str | GivenModel | None) -> Any:
    return Model(**asdict(given)) if isinstance(given, GivenModel) else given


def _present(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _snake(options: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in options.items()}
