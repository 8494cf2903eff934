"""What an adapter is: a framework's tools as libfx's, and one of its model calls as a step.

The journal is the only state. An adapter rebuilds its framework's history from the messages, and stores with each
reply only what is new in it. So any holder can take any step, and a session can change frameworks.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from msgspec import Struct

from libfx.adapters.endpoints import Endpoint, protocol_of
from libfx.adapters.scene import Scene
from libfx.core.errors import FxError
from libfx.core.json_data import to_json
from libfx.core.messages import Finish, ToolCall, Usage
from libfx.core.state import OUTPUT_TOOL
from libfx.models.base import Listener, ModelClient, ModelRequest
from libfx.models.provider import Provider
from libfx.net.transport import Transport
from libfx.tools.output import accept_answer
from libfx.tools.tool import ApprovalRule, Execute, Tool

if TYPE_CHECKING:
    from libfx.engine.harness import Harness

_SUBSCRIPTION_DIALECTS = ("chatgpt", "codex", "grok")
LEFT_OUT = "[An image was left out here.]"
"""Stands in for an image whose bytes the request does not carry."""


class ToolError(Exception):
    """A tool raised, so a write may have taken effect. The message is from the framework's error handler."""


class Step(Struct, frozen=True, kw_only=True):
    """The outcome of one model call. Its text and reasoning have already gone to the listener."""

    calls: Sequence[ToolCall] = ()
    """The engine replaces an id that is empty or was used before, so read them back from the message."""
    finish: Finish = "stop"
    """With no calls, "again" asks for another step where "stop" would end the turn."""
    usage: Usage = Usage()
    native: Any = None
    """JSON that the message cannot hold, such as signatures. `Scene.native` gives it back."""
    state: Mapping[str, Any] = {}
    """JSON to lay over `Scene.state`. Only what has changed is stored."""


class Adapter(ABC):
    """Drives one framework. All per-session state goes in the `Scene`. Methods may raise the framework's errors."""

    name: ClassVar[str]
    protocols: ClassVar[Collection[str]]
    """The wire protocols for which `connect` can make a model."""

    def __init__(self, model: str | None, deps: Any, tool_names: Collection[str] | None, output: Tool | None) -> None:
        self.model = model
        """The name of the agent's own model, if it has one."""
        self.deps = deps
        self.tool_names = tool_names
        """None if they are not all known before a turn."""
        self.output = output
        """From `answer_tool`, if the agent gives a typed answer."""

    @abstractmethod
    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> Any:
        """The framework's model for one of libfx's providers. The stack is closed with the agent."""

    @abstractmethod
    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        """The agent's own tools, made with `own_tool`. Called before each step, and before resuming open calls."""

    @abstractmethod
    async def step(self, scene: Scene, listener: Listener) -> Step:
        """Make one model call at most, and run no tool."""

    @abstractmethod
    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        """Put a question to the agent's model, or the one named, without the agent's instructions, tools or hooks."""

    def admit(self, options: Collection[str]) -> None:  # noqa: B027
        """Refuse any of these options of `create_agent` that the agent cannot take."""

    def refuse(self, feature: str, advice: str) -> NoReturn:
        raise FxError(f"The {self.name} adapter does not support {feature}. {advice}", code="FX_ADAPTER_UNSUPPORTED")

    def check(self, provider: Provider) -> None:
        """Raises FxError unless the framework can call this provider."""
        if provider.dialect in _SUBSCRIPTION_DIALECTS:
            self.refuse(f"the sign-in to {provider.name}", "Use a provider that takes an API key.")
        if protocol_of(provider) not in self.protocols:
            advice = f"Use a provider that speaks {' or '.join(self.protocols)}."
            self.refuse(f"the protocol of {provider.name}, {provider.protocol}", advice)

    def bind(self, served: tuple[Provider, ModelClient] | None, transport: Transport) -> "Harness":
        from libfx.adapters.driver import Driver

        return Driver(self, served, transport)


def own_tool(
    name: str, description: str | None, schema: dict[str, Any], run: Execute, *, requires_approval: ApprovalRule
) -> Tool:
    """Wrap a framework's tool. Its effect is unknown, so it is never repeated unless a policy allows that."""
    # The framework checks the arguments itself, so `check` only copies them.
    return Tool(
        name, description or "", schema, run, effect="unclassified", requires_approval=requires_approval, check=dict
    )


def answer_tool(*types: Any) -> Tool:
    """The tool that carries a typed answer, which the framework has already checked.

    A turn's result holds the answer as one of `types` if it fits any, and else as JSON data.
    """
    from pydantic import TypeAdapter

    readers = {}
    for kind in types:
        with contextlib.suppress(Exception):  # It has no JSON form.
            readers[getattr(kind, "__name__", repr(kind))] = TypeAdapter(kind)

    def check(input: dict[str, Any]) -> dict[str, Any]:
        named_type_first = sorted(readers, key=lambda name: name != input.get("type"))
        for name in named_type_first:
            with contextlib.suppress(Exception):
                return {"answer": readers[name].validate_json(to_json(input.get("answer")))}
        return input

    schema = {"type": "object", "title": "The answer of the adapter's agent"}
    return Tool(OUTPUT_TOOL, "", schema, accept_answer, effect="read", check=check)
