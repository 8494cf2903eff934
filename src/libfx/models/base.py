"""What the engine asks of a model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from libfx.core.messages import Finish, Message, ToolCall, ToolSpec, Usage, WebSource

Speed = Literal["standard", "fast", "ultrafast"]


class ModelRequest(Struct, frozen=True):
    model: str
    instructions: str
    messages: Sequence[Message]
    tools: tuple[ToolSpec, ...] = ()
    effort: str | None = None
    images: Mapping[str, bytes] = {}
    """By SHA-256. A message's image that is not here has left the context."""
    speed: Speed = "standard"
    session_id: str = ""
    """Lets a provider send a session's requests to the same prompt cache."""


class Reply(Struct, frozen=True):
    """All of a reply but its text and reasoning, which were streamed."""

    calls: tuple[ToolCall, ...] = ()
    finish: Finish = "stop"
    usage: Usage = Usage()
    origin: str = ""
    replay: dict[str, Any] | None = None
    sources: tuple[WebSource, ...] = ()


class Listener(Protocol):
    """Hears a reply as it streams. What it is given is well-formed."""

    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def calling(self) -> None:
        """The model has begun to write a tool call."""

    def notice(self, text: str) -> None:
        """Something for the user to know."""


class ModelClient(Protocol):
    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        """Make one attempt, or raise ModelError.

        Requests that come with the same `cache` only ever add messages to those before.
        """
