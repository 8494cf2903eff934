"""One connection, on the official client. Importing this takes about a second, so it is done on a thread."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from libfx.core.version import VERSION
from libfx.tools.mcp.oauth import Authority
from libfx.tools.mcp.process import Guard
from libfx.tools.mcp.server import STATELESS, Elicit, Json, McpError, McpServer
from libfx.tools.mcp.transports import STATUSES, Relay, Stdio, remote

__all__ = ["Authority", "Connection", "completion_target", "error_answer", "json_of"]

CLOSE_SECONDS = 2
_UNCERTAIN_CODES = types.INTERNAL_ERROR, types.PARSE_ERROR
_UNREAD_ANSWERS = "SSE stream failed", "Unexpected content type", "server answered a request with 202"
"""How the errors begin that the official client makes up, for a request that the server did take."""

# With no handler at all, Python would print the package's tracebacks over the host's screen.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """A task of its own holds the client open, since that must be left by the task that entered it."""

    client: Client

    def __init__(self, server: McpServer, guard: Guard | None, on_change: Callable[[], None]) -> None:
        self.listens = False
        """The server will say when its tools change."""
        self._server = server
        self._on_change = on_change
        self._over = asyncio.Event()
        self._stdio = Stdio(server, guard, self._over.set) if server.command else None
        self._relay = Relay(server.send) if server.send else None
        self.process = self._stdio.process if self._stdio else None
        self._holder: asyncio.Task[None] | None = None
        self._closer: asyncio.Task[None] | None = None

    @property
    def is_open(self) -> bool:
        return not self._over.is_set()

    async def open(self, *, probe: bool, elicit: Elicit | None, authority: Authority | None) -> None:
        """With `probe`, the stateless protocol is offered first. Close it whether or not this raises."""
        ready: asyncio.Future[BaseException | None] = asyncio.get_running_loop().create_future()
        streams = self._stdio or self._relay
        auth = authority.auth if authority else None
        client = Client(
            streams.open() if streams else remote(self._server, auth, self._over.set),
            mode="auto" if probe else "legacy",
            client_info=types.Implementation(name="fx", version=VERSION),
            message_handler=self._notice,
            elicitation_callback=self._answering(elicit) if elicit else None,
            validate_tool_results=False,  # The tool has run by then, and an error would invite another call.
            cache=None,
            middleware=[_leniently],
        )
        self._holder = asyncio.create_task(self._hold(client, ready))
        if error := await asyncio.shield(ready):
            raise error

    async def close(self) -> None:
        self._closer = self._closer or asyncio.create_task(self._close())
        await asyncio.shield(self._closer)

    def watch(self) -> None:
        """Call it before each request, in the task that makes it, so that `explain` sees that request's statuses."""
        STATUSES.set([0])

    def explain(self, error: BaseException) -> McpError:
        """Say what went wrong, and whether the request may have had an effect. Its text is not yet masked."""
        status = STATUSES.get([0])[-1]
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        # Once a request has been taken, the cause is that of a try to fetch its answer.
        if isinstance(error, ConnectionClosedError) and error.__cause__ and not 200 <= status < 300:
            error = error.__cause__
        if isinstance(error, SessionNotFoundError) or (status == 404 and isinstance(error, ConnectionClosedError)):
            self._over.set()
            return McpError("it has forgotten the session; the next call starts a new one")
        if isinstance(error, AuthorizationRequiredError) or status in (401, 403):
            why = str(error) if isinstance(error, OAuthError) else f"HTTP {status}"
            return McpError(f"it needs authorization ({why})", code="McpUnauthorized")
        if isinstance(error, OAuthError):
            return McpError(f"signing in failed: {error}", code="McpUnauthorized")
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return McpError(f"it cannot be reached: {error or 'the connection timed out'}")
        if isinstance(error, ConnectionClosedError | httpx2.TransportError | httpx2.HTTPStatusError):
            # The error's own text holds the address, which may hold a key.
            return McpError(
                f"it answered HTTP {status}" if status >= 300 else "the connection ended", code="McpUncertain"
            )
        if isinstance(error, MCPError):
            return error_answer(error, status)
        if isinstance(error, OSError) and self.process:
            return McpError(f"it cannot be started: {error.strerror}: {error.filename or self._server.command[0]}")
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            where, problem = ".".join(map(str, first["loc"])), first["msg"]
            return McpError(f"its answer is not valid at {where or 'its top'}: {problem}", code="McpUncertain")
        return McpError(f"its answer is not valid: {error}", code="McpUncertain")

    async def _hold(self, client: Client, ready: asyncio.Future[BaseException | None]) -> None:
        failure: BaseException = ConnectionClosedError(types.CONNECTION_CLOSED, "Connection closed")
        try:
            async with client:
                self.client = client
                listener = None
                offered = client.server_capabilities.tools
                self.listens = client.protocol_version != STATELESS
                if not self.listens and offered and offered.list_changed:
                    listener = asyncio.create_task(self._listen())
                ready.set_result(None)
                try:
                    await self._over.wait()
                    await asyncio.sleep(0.01)  # Answers that came just before the end are still to be handed out.
                finally:
                    if listener:
                        listener.cancel()
        except Exception as error:
            failure = error
        finally:
            self._over.set()
            if not ready.done():
                ready.set_result(failure)
            self._closer = self._closer or asyncio.create_task(self._close())

    async def _close(self) -> None:
        self._over.set()
        if holder := self._holder:
            if hasattr(self, "client"):
                await asyncio.wait([holder], timeout=CLOSE_SECONDS)
            holder.cancel()
            await asyncio.wait([holder], timeout=CLOSE_SECONDS)
        if self._relay:
            self._relay.cancel()
        if self.process:
            await self.process.stop()

    async def _listen(self) -> None:
        with contextlib.suppress(Exception):
            async with self.client.listen(tools_list_changed=True) as changes:
                self.listens = True
                self._on_change()  # They may have changed before it began to listen.
                async for _ in changes:
                    self._on_change()
        self.listens = False

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()

    def _answering(self, elicit: Elicit) -> Any:
        async def answer(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
            asked = json_of(params)
            given = await elicit(self._server.name, asked)
            if given.get("action") == "accept" and "requestedSchema" in asked:
                fields = asked["requestedSchema"].get("properties", {})
                defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
                given = given | {"content": defaults | (given.get("content") or {})}
            return types.ElicitResult.model_validate(given)

        return answer


def error_answer(error: MCPError, status: int = 0) -> McpError:
    is_unsure = (
        error.code in _UNCERTAIN_CODES
        or error.message.startswith(_UNREAD_ANSWERS)
        or isinstance(error, ConnectionClosedError)
    )
    code = "McpUncertain" if (status >= 500 or is_unsure) and not 400 <= status < 500 else "McpRefused"
    source = f"HTTP {status}" if status >= 400 else f"error {error.code}"
    answer = McpError(f"{error.message} ({source})", code=code)
    answer.data = error.error.data
    return answer


async def _leniently(message: Any, call_next: Any) -> Any:
    """The official client would refuse a result without its type, and a whole list for one tool without a schema."""
    result = await call_next(message)
    match message.method, result:
        case "tools/call", dict():
            return {"resultType": "complete"} | result
        case "tools/list", {"tools": list(tools)}:
            for tool in (each for each in tools if isinstance(each, dict)):
                if isinstance(schema := tool.get("inputSchema") or {}, dict):
                    tool["inputSchema"] = {"type": "object"} | schema
    return result


def json_of(model: Any) -> Json:
    found: Json = model.model_dump(by_alias=True, mode="json", exclude_none=True)
    return found


def completion_target(prompt: str | None, template: str | None) -> Any:
    if prompt is not None:
        return types.PromptReference(type="ref/prompt", name=prompt)
    return types.ResourceTemplateReference(type="ref/resource", uri=str(template))
