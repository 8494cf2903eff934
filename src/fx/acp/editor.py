"""The other end of the connection, as one session sees it."""

from collections.abc import Callable
from typing import Any

from acp import RequestError
from acp.connection import Connection
from acp.schema import ClientCapabilities
from msgspec import Struct

from fx.acp.wire import Json, Wire

Notify = Callable[[str, Json | None], None]


class Editor(Struct, frozen=True):
    wire: Wire
    connection: Connection
    capabilities: ClientCapabilities
    session: str
    listeners: dict[str, Notify]
    """By `requestId`, the MCP requests that it has yet to answer. Their notifications name no session."""

    def update(self, kind: str, /, **fields: Any) -> None:
        """Send a `session/update`.

        It is plain data, since a pydantic model for each piece of text would slow the stream.
        """
        params = {"sessionId": self.session, "update": {"sessionUpdate": kind, **fields}}
        self.wire.post({"method": "session/update", "params": params})

    async def request(self, method: str, /, **params: Any) -> Json:
        """Raises RequestError. If it is cancelled, the editor is told."""
        try:
            result = await self.connection.send_request(method, {"sessionId": self.session, **params})
        except ConnectionError:
            raise RequestError(-32603, "The editor has gone.") from None
        return result if isinstance(result, dict) else {}
