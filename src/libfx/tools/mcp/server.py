"""How a server is reached, and what it has to offer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from libfx.core.errors import FxError
from libfx.net.transport import is_loopback

MAX_MESSAGE_BYTES = 32 << 20
STATELESS = "2026-07-28"
META_PREFIX = "io.superdurable.dex/"
"""The prefix of the `_meta` keys by which a server speaks of effects."""

Json = dict[str, Any]
Notify = Callable[[str, Json | None], None]
Send = Callable[[str, Json | None, Notify], Awaitable[Json]]
Elicit = Callable[[str, Json], Awaitable[Json]]


class McpError(FxError):
    """`code` is McpUnavailable or McpUnauthorized if nothing ran, McpRefused at an error answer, else McpUncertain."""

    code = "McpUnavailable"
    data: Any = None
    """What came with an error answer."""


class McpOAuth(Struct, frozen=True, kw_only=True):
    """Whatever is left out is discovered, and a client is registered if the server allows that."""

    open_url: Callable[[str], Awaitable[object]] | None = None
    """Sends the user to a page. Without it, only stored tokens are used."""
    store: Any = None
    """An `mcp.client.oauth.OAuthStore`. By default, tokens last as long as the client."""
    client_id: str | None = None
    client_secret: str | None = None
    client_metadata_url: str | None = None
    issuer: str | None = None
    resource: str | None = None
    scopes: Sequence[str] | None = None

    def __repr__(self) -> str:
        return f"<McpOAuth {self.client_id}>"


class _ServerByPosition(Struct, frozen=True):
    name: str
    command: Sequence[str] = ()


class McpServer(_ServerByPosition, frozen=True, kw_only=True):
    """A program, an address, or a function that carries each request. Times are in seconds."""

    url: str | None = None
    type: Literal["stdio", "http", "sse"] | None = None
    environment: Mapping[str, str | None] = {}
    """Laid over this process's own. None removes a variable."""
    cwd: str | None = None
    headers: Mapping[str, str] = {}
    oauth: McpOAuth | None = None
    send: Send | None = None
    """`send(method, params, notify)` returns `{"result": ...}` or `{"error": ...}`. Until then, it hands the server's
    notifications to `notify(method, params)`."""
    startup_timeout: float = 30
    operation_timeout: float = 60
    """Each report of progress starts it again."""
    restart_limit: int = 1
    protocol_version: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.command, str) or not all(isinstance(word, str) for word in self.command):
            raise TypeError('command is a list of strings, such as ["npx", "-y", "a-server"].')
        if [bool(self.command), bool(self.url), bool(self.send)].count(True) != 1:
            raise ValueError("An MCP server needs exactly one of command, url and send.")
        if not (self.name and isinstance(self.name, str) and self.startup_timeout > 0 and self.operation_timeout > 0):
            raise ValueError("An MCP server needs a name, and timeouts above zero.")
        if self.url:
            _check_url(self.url)
        for name, value in self.headers.items():
            if not (name and (name + value).isascii() and (name + value).isprintable()) or {" ", ":"} & set(name):
                raise ValueError(f"The header {name!r:.60} holds a character that HTTP does not allow.")

    def __repr__(self) -> str:
        return f"<McpServer {self.name}>"


class Listed(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A tool, as its server describes it."""

    name: str
    input_schema: Json = {}
    description: str = ""
    title: str | None = None
    annotations: Json = {}
    meta: Json = field(name="_meta", default={})


def _check_url(url: str) -> None:
    from urllib.parse import urlsplit

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("The url must start with https:// and name a host.")
    if "@" in parts.netloc or "#" in url:
        raise ValueError("The url may hold no user name, password or #fragment.")
    if parts.scheme == "http" and not is_loopback(url):
        raise ValueError("The url must be https, unless the server is on this machine.")
