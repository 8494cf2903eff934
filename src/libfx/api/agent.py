"""An agent: a model, its instructions and tools, and a place to keep sessions."""

import asyncio
from typing import Any, Self, get_args

from libfx.api.couriers import WakeHandler
from libfx.api.durability import Deployment
from libfx.api.inputs import PromptInput
from libfx.api.link import Link, closed_error
from libfx.api.session import Session, with_model
from libfx.api.turn import Turn
from libfx.core.errors import FxError
from libfx.core.ids import checked, new_id
from libfx.core.json_data import plain
from libfx.core.records import Settings
from libfx.core.session_info import SessionInfo, WaitingOn
from libfx.models.provider import Model
from libfx.net.transport import Transport
from libfx.stores.base import Query

INTERRUPTED_SECONDS = 2

_NEW: Any = object()


class Agent:
    """Make one with `create_agent`, and close it or use it in `async with`."""

    def __init__(self, link: Link, deployment: Deployment, transport: Transport) -> None:
        self.name = link.runtime.agent
        self.session_id = new_id()
        """The session that `prompt` and `checkpoint` use."""
        self._link = link
        self._deployment = deployment
        self._transport = transport
        self._released = False

    def session(
        self,
        id: str = _NEW,
        *,
        context: Any = None,
        model: str | Model | None = None,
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
        if not all(isinstance(text, str | None) for text in (instructions, scope)):
            raise TypeError("A session's instructions and scope are strings.")
        settings = Settings(instructions=plain(instructions))
        if model is not None:
            settings = with_model(settings, model)
        check_instructions(settings.instructions or "", self._link.runtime.limits.instructions_bytes)
        return Session(self._link, id, plain(context), settings, plain(scope))

    def prompt(self, input: PromptInput, **options: Any) -> Turn:
        """`Session.prompt`, for a program that has only one conversation."""
        return self.session(self.session_id).prompt(input, **options)

    async def checkpoint(self) -> bytes:
        return await self.session(self.session_id).checkpoint()

    async def new_session_id(self) -> str:
        return new_id()

    async def open_session(self, id: str, **options: Any) -> Session:
        """As `session`, with its `history` loaded. Raises FxSessionNotFoundError."""
        session = self.session(id, **options)
        session.history = (await session.snapshot()).messages
        return session

    async def list_sessions(
        self,
        *,
        waiting_on: WaitingOn | None = None,
        scope: str | None = None,
        limit: int = 100,
        after: SessionInfo | None = None,
    ) -> list[SessionInfo]:
        """This agent's sessions, latest first. For the next page, give the last of this one as `after`."""
        if waiting_on not in (None, *get_args(WaitingOn)):
            raise ValueError(f"waiting_on must be one of: {', '.join(get_args(WaitingOn))}.")
        if not (type(limit) is int and 0 < limit < 1 << 62):
            raise ValueError("limit must be a positive integer.")
        if not (isinstance(scope, str | None) and isinstance(after, SessionInfo | None)):
            raise TypeError("scope is a string, and after is a session from an earlier page.")
        before = (after.updated_at, after.id) if after else None
        query = Query(
            agent=self.name, scope=plain(scope), children=True, waiting_on=waiting_on, before=before, limit=limit
        )
        async with self._link.reading():
            return await self._link.runtime.store.sessions(query)

    async def run_worker(self, *, concurrency: int = 64) -> None:
        """Run this agent's due sessions, whoever stored their input, until cancelled or closed.

        That includes timers, and turns whose process has died. Turns in hand go on until `close`.
        It waits for a store that is down, and raises FxStoreError if the store refuses it as it starts.
        """
        if not (isinstance(concurrency, int) and concurrency > 0):
            raise ValueError("concurrency must be a positive integer.")
        if self._link.courier.closing:
            raise closed_error()
        observer = self._link.runtime.observer
        observer.event("runtime.start", agent=self.name)
        try:
            async with self._link.reading():
                await self._link.courier.serve(concurrency)
        finally:
            observer.event("runtime.exit", agent=self.name)

    def wake_handler(self) -> WakeHandler:
        """An async function for the consumer of a `world`'s queue. It serves every open agent."""
        from libfx.api.routing import handler_for

        return handler_for(self._link.courier)

    async def close(self, *, timeout: float | None = None) -> None:
        """Wait for running turns, then free leases, connections and files. Waiting turns are left to wait.

        With a `timeout`, turns that would outlast it yield to another worker instead. If the store is down,
        it gives up on them 3 s later, and they go on as after a crash.
        """
        if not (timeout is None or (isinstance(timeout, int | float) and timeout >= 0)):
            raise ValueError("timeout must be a number of seconds.")
        await self._link.close(timeout)
        if not self._released:
            self._released = True
            if harness := self._link.runtime.harness:
                await harness.close()
            await self._transport.close()
            await self._deployment.detach()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After a cancel or Ctrl+C it does not wait out a long turn, but leaves it to be resumed."""
        interrupted = kind and issubclass(kind, asyncio.CancelledError | KeyboardInterrupt)
        try:
            await self.close(timeout=INTERRUPTED_SECONDS if interrupted else None)
        except asyncio.CancelledError:
            if not interrupted:  # A second cancel waits for nothing.
                await self.close(timeout=INTERRUPTED_SECONDS)
            raise


def link_of_agent(agent: Agent) -> Link:
    return agent._link


def check_instructions(text: str, limit: int) -> None:
    if len(text.encode(errors="replace")) > limit:
        raise ValueError(f"The instructions are longer than {limit} bytes. Shorten them, or raise the limit in Limits.")
