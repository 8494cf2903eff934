"""Where a model is served, and what is known about it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from libfx.core.messages import Usage
from libfx.core.urls import parse_url
from libfx.models.access import Access
from libfx.net.transport import is_loopback

PROTOCOLS = ("openai-chat-completions", "openai-responses", "anthropic-messages", "ai-gateway")
DIALECTS = ("", "xai", "chatgpt", "codex", "grok")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
SAFE_CONTEXT_WINDOW = 32_768


class _ModelByPosition(Struct, frozen=True):
    id: str
    effort: str | None = None


class Model(_ModelByPosition, frozen=True, kw_only=True):
    """A model's id, with the reasoning effort and the speed to ask of it."""

    fast: bool = False
    ultrafast: bool = False


class Prices(Struct, frozen=True, omit_defaults=True):
    """US dollars for a million tokens. Cached tokens with no price of their own cost as much as other input."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


def priced(usage: Usage, prices: Prices | None) -> Usage:
    if usage.cost is not None or usage.estimated or prices is None:
        return usage
    read, written = usage.cache_read_tokens, usage.cache_write_tokens
    millionths = (
        max(usage.input_tokens - read - written, 0) * prices.input
        + read * (prices.input if prices.cache_read is None else prices.cache_read)
        + written * (prices.input if prices.cache_write is None else prices.cache_write)
        + usage.output_tokens * prices.output
    )
    return replace(usage, cost=millionths / 1e6)


class ModelInfo(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means that it is not known."""

    context_window: int | None = None
    max_output_tokens: int | None = None
    """Sent as the output limit of each request."""
    max_tokens_field: str = "max_tokens"
    """The name that it is sent under: this, or `max_completion_tokens`."""
    supports_tool_use: bool = True
    supports_vision: bool | None = None
    efforts: tuple[str, ...] | None = None
    """The reasoning efforts that it takes. It is empty for a model that takes none."""
    supports_fast: bool | None = None
    supports_ultrafast: bool | None = None
    prices: Prices | None = None


_UNKNOWN = ModelInfo()


class Provider:
    """A model server. `base_url` includes the version, as in `http://127.0.0.1:8080/v1`.

    A request fails, and is repeated, if the server sends nothing for `idle_timeout` seconds.
    `dialect` names a vendor's variant of `openai-responses`. On `ai-gateway`, `order` lists the upstream
    providers to try first, and `strict` allows no others; `chat_url` replaces the whole address of a request.
    """

    def __init__(
        self,
        name: str,
        base_url: str,
        models: Mapping[str, ModelInfo] | None = None,
        *,
        api_key: str | None = None,
        protocol: str = PROTOCOLS[0],
        dialect: str = "",
        idle_timeout: float = 180,
        default_context_window: int = SAFE_CONTEXT_WINDOW,
        send_tool_choice: bool = False,
        order: Sequence[str] = (),
        strict: bool = False,
        chat_url: str | None = None,
    ) -> None:
        if not isinstance(name, str) or not name or not name.isprintable():
            raise ValueError("A provider needs a name of printable characters.")
        if protocol not in PROTOCOLS:
            raise ValueError(f"The protocol {protocol!r} is not supported. Use one of: {', '.join(PROTOCOLS)}.")
        if dialect not in DIALECTS:
            raise ValueError(f"There is no dialect {dialect!r}. Use one of: {', '.join(DIALECTS[1:])}.")
        if isinstance(order, str) or not all(isinstance(upstream, str) and upstream for upstream in order):
            raise TypeError("order must be a list of providers' names.")
        if not isinstance(models or {}, Mapping) or not all(isinstance(m, ModelInfo) for m in (models or {}).values()):
            raise TypeError("models must map each model's id to a libfx.ModelInfo.")
        if not idle_timeout > 0:
            raise ValueError("idle_timeout must be a positive number of seconds.")
        if type(default_context_window) is not int or default_context_window <= 0:
            raise ValueError("default_context_window must be a positive number of tokens.")
        if not isinstance(api_key, str | None):
            raise TypeError("api_key must be a string.")
        self.api_key = (api_key or "").strip() or None
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ValueError("The API key holds a character that a header cannot carry. Copy it again.")
        self._access = Access(self.api_key)
        self.name = name
        self.base_url = _checked_url(base_url, sends_key=bool(self.api_key))
        self.models = dict(models or {})
        self.protocol = protocol
        self.dialect = dialect
        self.idle_timeout = idle_timeout
        self.default_context_window = default_context_window
        self.send_tool_choice = send_tool_choice
        self.order = tuple(order)
        self.strict = strict
        self.chat_url = chat_url and _checked_url(chat_url, sends_key=bool(self.api_key))

    def __repr__(self) -> str:
        return f"Provider({self.name!r}, {self.base_url!r})"

    def info(self, model: str) -> ModelInfo:
        return self.models.get(model) or _UNKNOWN

    def context_window(self, model: str) -> int:
        """In tokens: the model's own if that is known, and else `default_context_window`."""
        return self.info(model).context_window or self.default_context_window


def access_of(provider: Provider) -> Access:
    """Where its requests get their credentials."""
    return provider._access


def set_access(provider: Provider, access: Access) -> None:
    provider._access = access


def _checked_url(url: str, *, sends_key: bool) -> str:
    # The URL is never quoted back, since it may hold a password.
    try:
        parts = parse_url(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except (ValueError, TypeError, AttributeError):
        valid = False
    if not valid or " " in url:
        raise ValueError("The base URL must be an http or https address, such as http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("The base URL may not hold a user name, a query or a fragment. Give the key on its own.")
    if sends_key and parts.scheme == "http" and not is_loopback(url):
        raise ValueError("The API key would cross the network unencrypted. Use an https base URL, or no key.")
    return (parts.origin + parts.path).rstrip("/").removesuffix("/chat/completions")
