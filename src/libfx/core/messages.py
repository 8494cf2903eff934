"""A conversation as a model sees it, in no provider's format."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from libfx.core.json_data import from_json

Effect = Literal["read", "idempotent_write", "non_idempotent_write", "unclassified"]
Status = Literal["succeeded", "failed", "rejected", "outcome_unknown"]
Finish = Literal["stop", "length", "refused", "cut", "again"]
"""How a reply ended. After "again", an adapter's framework wants another, though this one has no calls."""
StopReason = Literal[
    "end_turn", "max_output_tokens", "max_model_turns", "refused", "cancelled", "error", "idle", "yielded"
]

REPEATABLE: frozenset[Effect] = frozenset({"read", "idempotent_write"})


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Token counts. Input includes cached tokens, and output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False
    """Whether any of it is a guess, because the provider reported none."""
    cost: float | None = None
    """In US dollars. None is unknown, and so is a sum with an unknown part that used tokens."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            self.estimated or other.estimated,
            _cost_of(self, other),
        )


_NOTHING = Usage()


def _cost_of(first: Usage, second: Usage) -> float | None:
    if first.cost is not None and second.cost is not None:
        return first.cost + second.cost
    if first == _NOTHING:
        return second.cost
    return first.cost if second == _NOTHING else None


class WebSearch(Struct, frozen=True):
    """The limits of a search that the provider runs."""

    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()


class WebSource(Struct, frozen=True, omit_defaults=True):
    """A page that the provider's search found."""

    url: str
    title: str = ""
    excerpt: str = ""


class ToolSpec(Struct, frozen=True):
    """What a model is told about a tool."""

    name: str
    description: str
    input_schema: dict[str, Any]
    search: WebSearch | None = None
    """If this is set, the provider's own search is offered in the tool's place."""


class ToolCall(Struct, frozen=True, gc=False):
    """A call as the model wrote it. `arguments` is its JSON text, which may be broken."""

    name: str
    arguments: str = "{}"
    id: str = ""

    @property
    def input(self) -> dict[str, Any]:
        """The arguments, or nothing if they are broken."""
        try:
            return parse_arguments(self.arguments)
        except ValueError:
            return {}


def parse_arguments(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    value = from_json(text) if text.strip() else {}
    if not isinstance(value, dict):
        raise ValueError("expected an object")
    return value


class Image(Struct, frozen=True, tag="image"):
    """The name of an image. Its bytes are stored once, before anything names them."""

    sha256: str
    mime_type: str
    size_bytes: int
    uri: str


class _Message(Struct, frozen=True, omit_defaults=True):
    text: str


class UserMessage(_Message, frozen=True, tag="user"):
    role: ClassVar[Literal["user"]] = "user"
    images: tuple[Image, ...] = ()


class AssistantMessage(_Message, frozen=True, tag="assistant"):
    role: ClassVar[Literal["assistant"]] = "assistant"
    images: ClassVar[tuple[Image, ...]] = ()
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    origin: str = ""
    """The provider and model that wrote it. Only they get `reasoning` and `replay` back, on the same account."""
    replay: dict[str, Any] | None = None
    """Opaque state, such as signatures, in the format of the wire that made it."""
    sources: tuple[WebSource, ...] = ()


class ToolMessage(_Message, frozen=True, tag="tool"):
    role: ClassVar[Literal["tool"]] = "tool"
    call_id: str
    name: str
    status: Status = "succeeded"
    detail: dict[str, Any] | None = None
    """For screens and later calls. The model never sees it."""
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolMessage
