"""Assembles a reply from a stream's events: what is the same on every wire."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from libfx.core.errors import ModelError
from libfx.core.json_data import MAX_DEPTH, field, from_json, is_json, loose_json, plain, string, to_json
from libfx.core.messages import Finish, ToolCall, Usage, WebSource
from libfx.core.text import well_formed
from libfx.models.base import Listener, Reply
from libfx.models.failures import Redact, stream_failure

USUAL_BYTES_PER_TOKEN = 4
"""For a likely count. `core.sizes` errs on the high side instead, since it decides what fits."""

T = TypeVar("T")


class Parser(Generic[T]):
    """Decodes events, keeping only the fields of `shape`."""

    def __init__(self, shape: type[T]) -> None:
        self._shape = shape
        self._decode = msgspec.json.Decoder(shape).decode

    def parse(self, data: bytes) -> T:
        """Raises ValueError. Its strings may hold half of a surrogate pair, whose other half comes next."""
        try:
            event = self._decode(data)
            if len(data) > 2 * MAX_DEPTH and data.count(b"{") + data.count(b"[") > MAX_DEPTH:
                from_json(msgspec.json.encode(event))  # It refuses what is too deep to keep.
            return event
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            value = loose_json(data)
        try:
            return msgspec.convert(value[0] if value and isinstance(value, list) else value, self._shape, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None


class Channel:
    """Passes on well-formed text, holding back half a surrogate pair until the other half comes."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self.length = 0
        self.written: list[str] = []
        self._emit = emit
        self._half = ""

    def write(self, text: str, *, last: bool = False) -> None:
        if not (text := self._half + text):
            return
        self._half = ""
        if not last and "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        if text := well_formed(text):
            self.length += len(text)
            self.written.append(text)
            self._emit(text)


class Call:
    """A tool call that is being written."""

    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.arguments: list[str] = []

    def write(self, arguments: Any) -> None:
        """Add a piece of JSON text. Some servers send the whole object instead."""
        if arguments not in (None, ""):
            self.arguments.append(arguments if isinstance(arguments, str) else to_json(arguments))

    def finish(self) -> ToolCall:
        arguments = well_formed("".join(self.arguments))
        return ToolCall(well_formed(self.name), arguments if arguments.strip() else "{}", well_formed(self.id))


class ReplyReader(ABC):
    """Its methods raise ValueError at what they cannot read, and ModelError at an error in the stream."""

    def __init__(self, who: str, listener: Listener, redact: Redact) -> None:
        self.done = False
        """Whether the stream's last event has come."""
        self.listener = listener
        self._who = who
        self._redact = redact
        self._text = Channel(listener.text)
        self._reasoning = Channel(listener.reasoning)
        self._finish: Finish = "stop"
        self._usage = Usage()
        self._sources: dict[str, WebSource] = {}

    @property
    def began(self) -> bool:
        """Whether the listener has heard anything."""
        return bool(self._text.length or self._reasoning.length)

    @property
    def complete(self) -> bool:
        """Whether the reply is whole, even if the stream should break before it is `done`."""
        return self.done

    def event(self, name: bytes, data: bytes) -> None:
        if self.done:
            return
        if name == b"error":
            raise self._failure(from_json(data) if is_json(data) else data.decode(errors="replace"))
        if data := data.strip():
            self._event(name, data)

    @abstractmethod
    def whole(self, body: bytes) -> None:
        """Read the answer of a server that did not stream. It stays not `done` if that was no reply."""

    def finish(self, request_bytes: int) -> Reply:
        """The reply, once the stream is over. Raises ModelError if it stopped short."""
        if not self.complete:
            raise ModelError(f"{self._who} stopped in the middle of its reply.", code="FX_MODEL_CUT", retryable=True)
        self._text.write("", last=True)
        self._reasoning.write("", last=True)
        calls, replay = self._calls_and_replay()
        usage = self._usage
        if not (usage.input_tokens or usage.output_tokens):
            written = self._text.length + self._reasoning.length + sum(len(call.arguments) for call in calls)
            sent, received = request_bytes // USUAL_BYTES_PER_TOKEN, written // USUAL_BYTES_PER_TOKEN + 1
            usage = Usage(sent, received, estimated=True, cost=usage.cost)
        return Reply(calls, self._finish, usage, replay=replay, sources=tuple(self._sources.values()))

    @abstractmethod
    def _event(self, name: bytes, data: bytes) -> None: ...

    @abstractmethod
    def _calls_and_replay(self) -> tuple[tuple[ToolCall, ...], dict[str, Any] | None]:
        """The calls to run, and what else has to go back with the reply."""

    def _failure(self, error: Any) -> ModelError:
        return stream_failure(self._who, plain(error), self._redact)

    def _cite(self, *pages: Any) -> None:
        for page in pages:
            if url := well_formed(string(page, "url")):
                known = self._sources.get(url) or WebSource(url)
                title, excerpt = string(page, "title"), string(page, "snippet") or string(page, "cited_text")
                self._sources[url] = WebSource(
                    url, known.title or well_formed(title), known.excerpt or well_formed(excerpt)
                )


def cost_at(value: Any, *path: str, unit: float = 1) -> float | None:
    if (found := field(value, *path)) is None:
        return None
    try:
        amount = float(found) / unit
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < math.inf else None


def reported_cost(usage: Any) -> float | None:
    """What OpenRouter, the Gateway or xAI add to the usage of OpenAI's protocols."""
    cost = cost_at(usage, "cost")
    return cost_at(usage, "cost_in_usd_ticks", unit=1e10) if cost is None else cost
