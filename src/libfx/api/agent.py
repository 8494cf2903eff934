"""An agent: a model, its instructions and tools, and a place to keep sessions."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from libfx.api.dispatch import Dispatcher
from libfx.api.durability import Durability, local
from libfx.api.options import HostOptions
from libfx.api.session import Session
from libfx.core.errors import FxError
from libfx.core.ids import checked, new_id
from libfx.core.records import Settings
from libfx.core.steps import Policy
from libfx.core.summary import SessionInfo
from libfx.core.text import plain
from libfx.engine.gate import ApprovalGate, OnPermission
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelClient
from libfx.models.chat.client import ChatClient
from libfx.models.provider import Model, Provider
from libfx.models.scripted import ScriptedModel
from libfx.net.transport import DefaultTransport, Transport
from libfx.stores.base import Query
from libfx.tools.tool import Tool, ToolSource
from libfx.tools.toolbox import Toolbox

if TYPE_CHECKING:
    import httpx2

_NEW: Any = object()


class Agent:
    """Make one with `create_agent`, and close it or use it in `async with`."""

    def __init__(self, runtime: Runtime, durability: Durability, transport: Transport) -> None:
        self.name = runtime.agent
        self._runtime = runtime
        self._durability = durability
        self._transport = transport
        self._dispatcher = Dispatcher(runtime)

    def session(
        self,
        id: str = _NEW,
        *,
        context: Any = None,
        model: str | None = None,
        instructions: str | None = None,
        scope: str | None = None,
    ) -> Session:
        """A handle on the session with this id, or on a new one.

        `context` is JSON data that is stored with each prompt and given to tools. `model` and
        `instructions` replace the agent's. `scope` is a label to list the session by.
        """
        try:
            id = new_id() if id is _NEW else checked("session id", id)
        except ValueError as error:
            raise FxError(str(error), code="FX_SESSION_ID_INVALID") from None
        if not all(isinstance(text, str | None) for text in (model, instructions, scope)):
            raise TypeError("A session's model, instructions and scope are strings.")
        settings = Settings(plain(model), plain(instructions))
        return Session(self._dispatcher, id, plain(context), settings, plain(scope))

    async def list_sessions(self, *, scope: str | None = None, limit: int = 100) -> list[SessionInfo]:
        """This agent's sessions, latest first."""
        return await self._runtime.store.sessions(Query(agent=self.name, scope=plain(scope), limit=limit))

    async def close(self) -> None:
        """Wait for running turns, then free connections and files."""
        first = not self._dispatcher.closed
        await self._dispatcher.close()
        if first:
            await self._transport.close()
            await self._durability._detach()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def create_agent(
    *,
    model: str | Model | ScriptedModel,
    provider: Provider | None = None,
    name: str = "default",
    instructions: str | Callable[[Any], str] = "",
    tools: Iterable[Tool] = (),
    tool_sources: Iterable[ToolSource] = (),
    durability: Durability | None = None,
    max_steps: int | None = 64,
    max_tool_result_bytes: int = 64 * 1024,
    on_permission: OnPermission | None = None,
    http_client: "httpx2.AsyncClient | None" = None,
    host: HostOptions | None = None,
) -> Agent:
    """Check the options and return an agent. Nothing is opened until it is used.

    `instructions` may be a function of a session's context. `max_steps` bounds the model requests of
    one turn; None lifts the bound. `on_permission` is asked about calls that require approval.
    """
    host = host or HostOptions()
    if not isinstance(instructions, str) and not callable(instructions):
        raise TypeError("instructions must be a string, or a function of the session's context.")
    if max_steps is not None and not (isinstance(max_steps, int) and max_steps > 0):
        raise ValueError("max_steps must be a positive integer, or None for no limit.")
    if not (isinstance(max_tool_result_bytes, int) and max_tool_result_bytes >= 1024):
        raise ValueError("max_tool_result_bytes must be at least 1024.")
    if not isinstance(durability, Durability | None):
        raise TypeError("durability must be libfx.local(...) or libfx.memory().")
    if on_permission is not None and not callable(on_permission):
        raise TypeError("on_permission must be a function of the request.")
    transport = host.transport or _transport(http_client)
    client, choice = _client(model, provider, transport)
    durability = durability or local()
    runtime = Runtime(
        agent=checked("agent name", name),
        clock=host.clock,
        policy=Policy(max_steps, host.resume_unasked),
        exclusive=host.exclusive,
        client=client,
        model=choice,
        model_attempts=host.model_attempts,
        instructions=instructions,
        toolbox=Toolbox(tools, tool_sources),
        gate=host.gate or ApprovalGate(on_permission),
        max_result_bytes=max_tool_result_bytes,
        redact=provider.redact if provider else str,
        lease_seconds=durability._lease,
        store=durability._attach(),
    )
    return Agent(runtime, durability, transport)


def _transport(http_client: "httpx2.AsyncClient | None") -> Transport:
    if http_client is None:
        return DefaultTransport()
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport(http_client)


def _client(
    model: str | Model | ScriptedModel, provider: Provider | None, transport: Transport
) -> tuple[ModelClient, Model]:
    if isinstance(model, ScriptedModel):
        return model, Model("scripted")
    choice = Model(model) if isinstance(model, str) else model
    if not isinstance(choice, Model) or not choice.id:
        raise TypeError("model must be a model's id, a libfx.Model or a libfx.ScriptedModel.")
    if not isinstance(provider, Provider):
        raise TypeError(
            f'Say where {choice.id} is served: provider=libfx.Provider("name", base_url="https://.../v1", api_key=...).'
        )
    return ChatClient(provider, transport), Model(plain(choice.id), plain(choice.effort))
