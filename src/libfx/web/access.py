"""Every route gets its session from here, so none can skip the application's `authorize`."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request

from libfx.api.agent import Agent, link_of_agent
from libfx.api.session import Session, confine
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.session_info import SessionInfo
from libfx.tools.callbacks import call_off_loop
from libfx.web.refusals import Refusal

Action = Literal["list", "read", "prompt", "steer", "cancel", "approve", "answer", "wake"]


class Grant(Struct, frozen=True, kw_only=True):
    """A yes from `authorize`, with terms."""

    scope: str | None = None
    """New sessions are filed under it, and sessions that were created under another, or none, are refused."""
    context: Any = None
    """Stored with a prompt or a steer, and given to tools."""

    def __post_init__(self) -> None:
        if not (self.scope is None or (isinstance(self.scope, str) and self.scope)):
            raise ValueError("A grant's scope is a string that is not empty.")


Authorize = Callable[[Request, Action, str | None], bool | Grant | Awaitable[bool | Grant | None] | None]


class Opened(NamedTuple):
    session: Session
    info: SessionInfo


class Access:
    """What one request may do."""

    def __init__(self, agent: Agent, authorize: Authorize, request: Request) -> None:
        self.agent = agent
        self.link = link_of_agent(agent)
        self.request = request
        self._authorize = authorize

    async def require(self, action: Action, id: str | None = None) -> Grant:
        if id is not None:
            self.agent.session(id)  # `authorize` sees only valid ids.
        answer = await call_off_loop(self._authorize, self.request, action, id)
        if answer is None or answer is False:
            raise forbidden(action)
        if answer is not True and not isinstance(answer, Grant):
            raise TypeError(f"authorize gave a {type(answer).__name__}. Return True, False or a libfx.web.Grant.")
        return Grant() if answer is True else answer

    async def allows(self, action: Action, info: SessionInfo) -> bool:
        try:
            return self._covers(await self.require(action, info.id), info)
        except Refusal:
            return False
        except HTTPException as error:
            if error.status_code >= 500:
                raise
            return False

    async def find(self, action: Action, id: str) -> SessionInfo | None:
        return await self._describe(await self.require(action, id), action, id)

    async def creating(self, action: Action, id: str) -> Session:
        """For an input that may create the session. If another user does so first, the store refuses it."""
        grant = await self.require(action, id)
        await self._describe(grant, action, id)
        session = self.agent.session(id, context=grant.context, scope=grant.scope)
        if grant.scope is not None:
            confine(session)
        return session

    async def open(self, action: Action, id: str) -> Opened:
        """The session must exist. Else a caller could wait on an id, and see the session that another user creates."""
        if (info := await self.find(action, id)) is None:
            raise FxSessionNotFoundError(id)
        return Opened(self.agent.session(id), info)

    async def _describe(self, grant: Grant, action: Action, id: str) -> SessionInfo | None:
        async with self.link.reading():
            info = await self.link.runtime.store.describe(id)
        if info and not self._covers(grant, info):
            raise forbidden(action)
        return info

    def _covers(self, grant: Grant, info: SessionInfo) -> bool:
        return info.agent == self.agent.name and grant.scope in (None, info.first_scope)


def forbidden(action: Action) -> Refusal:
    return Refusal(403, "FX_FORBIDDEN", f"You are not allowed to {action} here.")
