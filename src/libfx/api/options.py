"""The options of `create_agent`, and their checks."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

from msgspec import Struct

from libfx.api.inputs import ResizeImage
from libfx.core.clock import Clock
from libfx.core.compaction import CompactionPolicy
from libfx.core.limits import Limits, ModelLimit
from libfx.engine.gate import Gate, OnPermission
from libfx.engine.observer import HOOKS, Diagnostic
from libfx.engine.offers import PlanModeTools
from libfx.engine.spend import SpendLimit
from libfx.models.base import ModelClient
from libfx.models.credentials import Credentials
from libfx.models.provider import Model, Provider
from libfx.models.scripted import ScriptedModel
from libfx.net.transport import Transport
from libfx.tools.policies import ToolPolicy
from libfx.tools.tool import Tool, ToolSource

if TYPE_CHECKING:
    import httpx2

    from libfx.engine.harness import Harness
    from libfx.stores.media import MediaStore

    class Adapter(Protocol):
        """What the functions of `libfx.adapters` return."""

        def admit(self, options: list[str]) -> None: ...

        def bind(self, served: tuple[Provider, ModelClient] | None, transport: Transport) -> Harness: ...


class Subagents(Struct, frozen=True, kw_only=True):
    """Gives the model the `subagent` tool, within these limits."""

    max_depth: int = 2
    """At 1, a child may have no children."""
    max_running: int = 8
    """At once, of a session's children and theirs."""
    max_children: int = 256
    """Of one session, in all."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if type(value := getattr(self, name)) is not int or value < 1:
                raise ValueError(f"Subagents.{name} must be a positive integer, not {value!r}.")


class HostOptions(Struct, frozen=True, kw_only=True):
    """For a program that is itself an agent's front end. These are outside the compatibility promise."""

    gate: Gate | None = None
    """Judges every call, in place of `requires_approval` and `on_permission`."""
    modes: tuple[str, ...] = ("ask", "code")
    """Those that the gate knows and a subagent may be given, the strictest first."""
    before_turn_end: Callable[[str], Awaitable[None]] | None = None
    """Is given the session's id, and awaited before anyone can see that the turn has ended. It must not raise."""
    exclusive: bool = False
    """Wait until a session is free before adding a turn to it, rather than hand the turn to its holder."""
    transport: Transport | None = None
    clock: Clock = Clock()


class AgentOptions(TypedDict, total=False):
    """What `create_agent` and `create_engine` share. The API reference explains each."""

    model: str | Model | ScriptedModel
    provider: str | Provider | None
    adapter: "Adapter | None"
    credentials: Callable[[str, str], object] | None
    on_credentials: Callable[[str, str, Credentials], object] | None
    refresh_lock: Callable[[str, str], AbstractAsyncContextManager[object]] | None
    api_key: str | None
    gateway_chat_url: str | None
    model_catalog: Mapping[str, Any] | list[Any] | None
    name: str
    instructions: str | Callable[[Any], str]
    output: Any
    checkpoint: bytes | None

    tools: Iterable[Tool]
    built_in_tools: Iterable[str]
    subagents: Subagents | None
    tool_sources: Iterable[ToolSource]
    tool_policies: Mapping[str, ToolPolicy]
    plan_mode_tools: PlanModeTools
    on_permission: OnPermission | None
    interrupt_deadline: float | None

    max_steps: int | None
    max_tool_result_bytes: int
    limits: Limits
    run_model_limit: ModelLimit
    spend_limit: SpendLimit | None
    compaction: CompactionPolicy | None
    close_cut_turns: bool
    drop_steers_on_cancel: bool

    media_store: "MediaStore | None"
    resize_image: ResizeImage | None
    http_client: "httpx2.AsyncClient | None"
    on_event: Callable[[Diagnostic], object] | None
    hooks: object
    host: HostOptions


def _none_or_has(*methods: str) -> Callable[[Any], bool]:
    return lambda value: value is None or all(callable(getattr(value, method, None)) for method in methods)


def _is(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _is_blocking(value: Any) -> bool:
    return callable(value) and not inspect.iscoroutinefunction(value)


def _is_hooks(value: Any) -> bool:
    """A class would fail at every call, for want of `self`, and a hook's errors are never shown."""
    return value is None or (not isinstance(value, type) and any(hasattr(value, name) for name in HOOKS))


_FUNCTION = _none_or_has("__call__"), "a function"
_LIST = _is_list, "a list"
# By option: a test of its value, and what the error says that it must be.
_TYPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "model": (_is(str | Model | ScriptedModel), "a model's id, a libfx.Model or a libfx.ScriptedModel"),
    "provider": (_is(str | Provider | None), "a provider's name or a libfx.Provider"),
    "adapter": (
        lambda v: v is None or hasattr(v, "admit"),
        "what a function of libfx.adapters returns, such as libfx.adapters.pydantic_ai(agent)",
    ),
    "api_key": (_is(str | None), "a string"),
    "gateway_chat_url": (_is(str | None), "a string"),
    "model_catalog": (_is(Mapping | list | None), "what libfx.list_models returns, or a provider's own catalog"),
    "instructions": (
        lambda v: isinstance(v, str) or _is_blocking(v),
        "a string, or a function of the context that is not async",
    ),
    "tools": _LIST,
    "built_in_tools": _LIST,
    "subagents": (_is(Subagents | None), "a libfx.Subagents"),
    "tool_sources": _LIST,
    "tool_policies": (_is(Mapping), "a dict from a tool's name to a libfx.ToolPolicy"),
    "plan_mode_tools": (lambda v: _is_list(v) or callable(v), "a list of names, or a function of the tool"),
    "credentials": _FUNCTION,
    "on_credentials": _FUNCTION,
    "refresh_lock": _FUNCTION,
    "on_permission": _FUNCTION,
    "limits": (_is(Limits), "a libfx.Limits"),
    "run_model_limit": (_is(ModelLimit), "a libfx.ModelLimit"),
    "spend_limit": (_none_or_has("check_model_call"), "an object with a check_model_call method"),
    "compaction": (_is(CompactionPolicy | None), "a libfx.CompactionPolicy"),
    "close_cut_turns": (_is(bool), "True or False"),
    "drop_steers_on_cancel": (_is(bool), "True or False"),
    "media_store": (_none_or_has("put", "get"), "a libfx.MediaStore"),
    "resize_image": (lambda v: v is None or _is_blocking(v), "a function that is not async"),
    "http_client": (_none_or_has("build_request", "aclose"), "an httpx2.AsyncClient"),
    "on_event": _FUNCTION,
    "hooks": (_is_hooks, f"an object with any of these methods: {', '.join(HOOKS)}"),
    "host": (_is(HostOptions), "a libfx.host.HostOptions"),
}
_RANGES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "max_steps": (lambda v: v is None or (type(v) is int and v > 0), "a positive integer, or None for no limit"),
    "max_tool_result_bytes": (lambda v: type(v) is int and v >= 1024, "at least 1024"),
    "interrupt_deadline": (lambda v: v is None or (isinstance(v, int | float) and v > 0), "a number of seconds"),
}


def check(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in AgentOptions.__annotations__:
            raise TypeError(f"There is no option {name}. The options are: {', '.join(AgentOptions.__annotations__)}.")
        for rules, error in ((_TYPES, TypeError), (_RANGES, ValueError)):
            if name in rules:
                is_valid, wanted = rules[name]
                if not is_valid(value):
                    raise error(f"{name} must be {wanted}.")
    if options.get("adapter") and isinstance(options.get("model"), ScriptedModel):
        raise TypeError("An adapter cannot call a ScriptedModel. Give its agent one of its framework's test models.")
    if options.get("model") == "":
        raise TypeError(f"model must be {_TYPES['model'][1]}.")
