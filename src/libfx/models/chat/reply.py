"""Assembles a reply from a stream's events."""

from typing import Any

from libfx.core.errors import ModelError
from libfx.core.messages import Finish, ToolCall, Usage
from libfx.core.text import from_json, plain, to_json, well_formed
from libfx.models.base import Listener, Reply
from libfx.models.chat import chunks
from libfx.models.chat.prose import Prose
from libfx.models.failures import Redact, stream_failure

BYTES_PER_TOKEN = 4
_FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refused"}


class _Call:
    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.arguments: list[str] = []
        self.extra: Any = None

    def is_followed_by(self, function: chunks.Function) -> bool:
        """Whether a delta that seems to continue this call starts another, as when all share an index and id."""
        if not self.name or not function.name:
            return False
        new = function.arguments
        opens = isinstance(new, dict) or (isinstance(new, str) and new.lstrip().startswith("{"))
        if not opens and function.name == self.name:
            return False
        return _is_json("".join(self.arguments)) if self.arguments else function.name != self.name and not self.id

    def finish(self) -> ToolCall:
        arguments = well_formed("".join(self.arguments))
        return ToolCall(well_formed(self.name), arguments if arguments.strip() else "{}", well_formed(self.id))


class ReplyReader:
    def __init__(self, who: str, listener: Listener, redact: Redact = str) -> None:
        self.done = False
        self.fingerprint: Any = None
        self._who = who
        self._redact = redact
        self._listener = listener
        self._prose = Prose(listener)
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._reasoning_field = ""
        self._details: dict[tuple[str, str], dict[str, Any]] = {}
        self._finish: str | None = None
        self._refused = False
        self._usage: Usage | None = None

    @property
    def began(self) -> bool:
        """Whether the listener has heard anything."""
        return bool(self._prose.text.length or self._prose.reasoning.length)

    @property
    def complete(self) -> bool:
        return self.done or self._finish is not None

    def event(self, name: bytes, data: bytes) -> None:
        if self.done:
            return
        if name == b"error":
            raise self._failure(from_json(data) if _is_json(data) else data.decode(errors="replace"))
        if name not in (b"", b"message") or not (data := data.strip()):
            return
        if data == b"[DONE]":
            self.done = True
        else:
            self._chunk(chunks.parse(data))

    def whole(self, body: bytes) -> None:
        self._chunk(chunk := chunks.parse(body))
        self.done = bool(chunk.choices)

    def finish(self, origin: str, request_bytes: int) -> Reply:
        """The reply, once the stream is over. Raises ModelError if it stopped short."""
        if not self.complete:
            raise ModelError(f"{self._who} stopped in the middle of its reply.", code="FX_MODEL_CUT", retryable=True)
        self._prose.finish()
        made = [call for call in self._calls if call.id or call.name or call.arguments]
        calls = tuple(call.finish() for call in made)
        # The calls decide whether tools run: servers say "stop" with calls, and "tool_calls" without.
        finish = "refused" if self._refused else _FINISHES.get(self._finish or "", "stop")
        extras = [call.extra for call in made]
        replay = {
            "field": self._reasoning_field,
            "details": list(self._details.values()),
            "extras": extras if any(extras) else None,
        }
        written = self._prose.text.length + self._prose.reasoning.length + sum(len(c.arguments) for c in calls)
        estimate = Usage(request_bytes // BYTES_PER_TOKEN, written // BYTES_PER_TOKEN + 1, estimated=True)
        kept = {key: plain(value) for key, value in replay.items() if value}
        return Reply(calls, finish, self._usage or estimate, origin, kept or None)

    def _failure(self, error: Any) -> ModelError:
        return stream_failure(self._who, plain(error), self._redact)

    def _chunk(self, chunk: chunks.Chunk) -> None:
        if chunk.error:
            raise self._failure(chunk.error)
        if chunk.usage and (usage := _read_usage(chunk.usage)) != Usage():
            self._usage = usage
        self.fingerprint = chunk.system_fingerprint or self.fingerprint
        for choice in (chunk.choices or ())[:1]:
            if choice.error or choice.finish_reason == "error":
                raise self._failure(choice.error)
            if delta := choice.delta or choice.message:
                self._delta(delta)
            self._finish = choice.finish_reason or self._finish

    def _delta(self, delta: chunks.Delta) -> None:
        for field, thought in (("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)):
            if thought and isinstance(thought, str):
                self._reasoning_field = self._reasoning_field or field
                self._prose.reasoning.write(thought)
                break
        for fragment in delta.reasoning_details or ():
            self._detail(fragment)
        if isinstance(delta.content, list):
            for part in delta.content:
                self._part(part)
        elif delta.content:
            self._prose.content(delta.content)
        if delta.refusal:
            self._refused = True
            self._prose.content(delta.refusal)
        for call in delta.tool_calls or ():
            self._call(call)
        if delta.extra_content and self._calls:
            self._calls[-1].extra = self._calls[-1].extra or delta.extra_content

    def _part(self, part: Any, *, thinking: bool = False) -> None:
        match part:
            case str(text) | {"text": str(text)}:
                (self._prose.reasoning.write if thinking else self._prose.content)(text)
            case {"thinking": inner}:
                for piece in inner if isinstance(inner, list) else [inner]:
                    self._part(piece, thinking=True)

    def _detail(self, fragment: dict[str, Any]) -> None:
        # An encrypted block comes whole, and two of them may share an index.
        key = str(fragment.get("type")), str(len(self._details) if "data" in fragment else fragment.get("index"))
        detail = self._details.setdefault(key, {})
        for name, value in fragment.items():
            if name in ("text", "summary") and isinstance(value, str):
                detail[name] = f"{detail.get(name) or ''}{value}"
            elif value or name not in detail:
                detail[name] = value

    def _call(self, delta: chunks.CallDelta) -> None:
        self._listener.calling()
        call = self._find_call(delta)
        if call is None:
            self._calls.append(call := _Call())
        if delta.index is not None:
            self._by_index[delta.index] = call
        call.id = call.id or str(delta.id or "")
        call.extra = delta.extra_content or call.extra
        if function := delta.function:
            call.name = call.name or function.name or ""
            if (arguments := function.arguments) not in (None, ""):
                call.arguments.append(arguments if isinstance(arguments, str) else to_json(arguments))

    def _find_call(self, delta: chunks.CallDelta) -> _Call | None:
        """The call that a delta continues: by id, else by index, else the latest. None opens a new one."""
        function = delta.function or chunks.Function()
        if delta.index is None or (delta.index not in self._by_index and not function.name):
            call = self._calls[-1] if self._calls else None
        else:
            call = self._by_index.get(delta.index)
        # An id that comes late belongs to the call that lacks one.
        if delta.id and not (call and not call.id and not (call.name and function.name)):
            call = next((call for call in reversed(self._calls) if call.id == str(delta.id)), None)
        return None if call and call.is_followed_by(function) else call


def _is_json(text: str | bytes) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _read_usage(usage: dict[str, Any]) -> Usage:
    def count(*path: str) -> int:
        value: Any = usage
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return int(value) if isinstance(value, int | float) and 0 <= value < 2**40 else 0

    return Usage(
        input_tokens=count("prompt_tokens"),
        output_tokens=count("completion_tokens"),
        cache_read_tokens=count("prompt_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens"),
        cache_write_tokens=count("prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens=count("completion_tokens_details", "reasoning_tokens"),
    )
