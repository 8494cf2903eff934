"""One agent, as its JavaScript host calls it."""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, Callable
from typing import Any

import msgspec

from libfx.api.agent import Agent
from libfx.core.events import Event, TurnEvent
from libfx.core.projection import to_line
from libfx.core.session_info import SessionInfo
from libfx.create import create_agent
from libfx.host_js.options import Given, GivenModel, agent_options, model_of
from libfx.host_js.peer import Peer
from libfx.models.presets import OIDC_VARIABLE, PRESETS


class _Session(Given):
    context: Any = None
    model: str | GivenModel | None = None
    instructions: str | None = None
    scope: str | None = None


class _Turn(Given):
    aborted: bool
    message_id: str | None = None
    output: dict[str, Any] | None = None


class _Listing(Given):
    waiting_on: Any = None
    scope: str | None = None
    limit: int = 100
    after: tuple[float, str] | None = None


class Bridge:
    """Each public method is a call. The host numbers its sessions and turns, so that making one waits for nothing."""

    _agent: Agent

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._objects: dict[int, Any] = {}
        peer.offer(self)

    async def copy_environment(self) -> None:
        """For Pyodide, which has none: the variables that give providers their keys and addresses."""
        names = {
            OIDC_VARIABLE,
            *(name for p in PRESETS.values() for name in (*p.key_variables, p.url_variable) if name),
        }
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(await self._peer.call("environment", sorted(names)))

    async def create_agent(self, options: object) -> str:
        self._agent = create_agent(**agent_options(options, self._peer))
        return self._agent.name

    async def list_sessions(self, options: object) -> list[SessionInfo]:
        given = msgspec.convert(options, _Listing)
        after = None
        if given.after:
            updated_at, id = given.after
            after = SessionInfo(id, agent="", parent=None, created_at=0, updated_at=updated_at)
        return await self._agent.list_sessions(
            waiting_on=given.waiting_on, scope=given.scope, limit=given.limit, after=after
        )

    async def close(self, timeout: float | None) -> None:
        await self._agent.close(timeout=timeout)

    async def session(self, handle: int, id: Any, options: object) -> None:
        def make() -> object:
            given = msgspec.convert(options, _Session)
            return self._agent.session(id, **msgspec.structs.asdict(given) | {"model": model_of(given.model)})

        self._keep(handle, make)

    async def turn(self, handle: int, session: int, method: str, arguments: list[Any], options: object) -> None:
        """Begin one, with the session's `prompt`, `resume` or `compact`."""

        def make() -> object:
            given = msgspec.structs.asdict(msgspec.convert(options, _Turn))
            if given.pop("aborted"):
                given["signal"] = asyncio.Event()
                given["signal"].set()
            named = {name: value for name, value in given.items() if value is not None}
            return getattr(self._get(session), method)(*arguments, **named)

        self._keep(handle, make)

    async def release(self, handle: int) -> None:
        self._objects.pop(handle, None)

    async def get(self, handle: int, name: str) -> Any:
        return await getattr(self._get(handle), name)

    async def invoke(self, handle: int, method: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        return await getattr(self._get(handle), method)(*arguments, **named)

    async def set_model(self, session: int, model: object) -> None:
        await self._get(session).set_model(model_of(msgspec.convert(model, str | GivenModel)))

    async def follow_session(self, sink: str, session: int, cursor: int) -> None:
        await self._stream_to(self._get(session).stream(cursor), sink, Event)

    async def follow_turn(self, sink: str, turn: int, whole: bool) -> None:
        await self._stream_to(self._get(turn).lines(), sink, Event if whole else TurnEvent)

    async def _stream_to(self, events: AsyncGenerator[Event, None], sink: str, wanted: Any) -> None:
        """The host answers each line when it has room for another."""
        async with contextlib.aclosing(events):
            async for event in events:
                if isinstance(event, wanted):
                    await self._peer.call(sink, to_line(event).decode())

    def _keep(self, handle: int, make: Callable[[], object]) -> None:
        """An error is kept in the object's place, for each call that needs the object."""
        try:
            self._objects[handle] = make()
        except Exception as error:
            self._objects[handle] = error

    def _get(self, handle: int) -> Any:
        if handle not in self._objects:  # The call that would have made it could not even be read.
            raise ValueError("The input, or one of its options, is nested too deeply.")
        if isinstance(found := self._objects[handle], Exception):
            raise found.with_traceback(None)
        return found
