"""Assembles a reply from the chunks of a Chat Completions stream."""

from typing import Any

from msgspec.structs import replace

from libfx.core.json_data import count, field, is_json, plain
from libfx.core.messages import Finish, ToolCall, Usage
from libfx.models.base import Listener, Reply
from libfx.models.chat import chunks
from libfx.models.chat.prose import Prose
from libfx.models.failures import Redact
from libfx.models.reader import Call, ReplyReader, reported_cost

# The calls decide whether tools run: servers say "stop" with calls, and "tool_calls" without.
_FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refused"}


class _Call(Call):
    extra: Any = None

    def is_followed_by(self, function: chunks.Function) -> bool:
        """Whether a delta that seems to continue this call starts another, as when all share an index and id."""
        if not self.name or not function.name:
            return False
        new = function.arguments
        opens = isinstance(new, dict) or (isinstance(new, str) and new.lstrip().startswith("{"))
        if not opens and function.name == self.name:
            return False
        if self.arguments:
            return is_json("".join(self.arguments))
        return function.name != self.name and not self.id


class ChatReader(ReplyReader):
    def __init__(self, who: str, listener: Listener, redact: Redact) -> None:
        super().__init__(who, listener, redact)
        self.fingerprint: Any = None
        self._prose = Prose(self._text, self._reasoning)
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._reasoning_field = ""
        self._details: dict[tuple[str, str], dict[str, Any]] = {}
        self._finish_reason: str | None = None
        self._refused = False

    @property
    def complete(self) -> bool:
        return self.done or self._finish_reason is not None

    def whole(self, body: bytes) -> None:
        chunk = chunks.parse(body)
        self._chunk(chunk)
        self.done = bool(chunk.choices)

    def finish(self, request_bytes: int) -> Reply:
        if self.complete:
            self._prose.finish()
        self._finish = "refused" if self._refused else _FINISHES.get(self._finish_reason or "", "stop")
        return super().finish(request_bytes)

    def _event(self, name: bytes, data: bytes) -> None:
        if name not in (b"", b"message"):
            return
        if data == b"[DONE]":
            self.done = True
        else:
            self._chunk(chunks.parse(data))

    def _calls_and_replay(self) -> tuple[tuple[ToolCall, ...], dict[str, Any] | None]:
        made = [call for call in self._calls if call.id or call.name or call.arguments]
        extras = [call.extra for call in made]
        replay = {
            "field": self._reasoning_field,
            "details": list(self._details.values()),
            "extras": extras if any(extras) else None,
        }
        kept = {key: plain(value) for key, value in replay.items() if value}
        return tuple(call.finish() for call in made), kept or None

    def _chunk(self, chunk: chunks.Chunk) -> None:
        if chunk.error:
            raise self._failure(chunk.error)
        if chunk.usage:
            self._count(_read_usage(chunk.usage))
        self.fingerprint = chunk.system_fingerprint or self.fingerprint
        for choice in (chunk.choices or ())[:1]:
            if choice.error or choice.finish_reason == "error":
                raise self._failure(choice.error)
            if delta := choice.delta or choice.message:
                self._delta(delta)
            self._finish_reason = choice.finish_reason or self._finish_reason

    def _count(self, usage: Usage) -> None:
        """The last counts win. The cost may come in a chunk of its own."""
        counted = usage if usage.input_tokens or usage.output_tokens else self._usage
        self._usage = replace(counted, cost=self._usage.cost if usage.cost is None else usage.cost)

    def _delta(self, delta: chunks.Delta) -> None:
        for name, thought in (("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)):
            if thought and isinstance(thought, str):
                self._reasoning_field = self._reasoning_field or name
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
        if isinstance(delta.annotations, list):
            self._cite(*(field(note, "url_citation") for note in delta.annotations))
        if delta.extra_content and self._calls:
            self._calls[-1].extra = self._calls[-1].extra or delta.extra_content

    def _part(self, part: Any, *, thinking: bool = False) -> None:
        match part:
            case str(text) | {"text": str(text)}:
                write = self._prose.reasoning.write if thinking else self._prose.content
                write(text)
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
        self.listener.calling()
        call = self._find_call(delta)
        if call is None:
            call = _Call()
            self._calls.append(call)
        if delta.index is not None:
            self._by_index[delta.index] = call
        call.id = call.id or str(delta.id or "")
        call.extra = delta.extra_content or call.extra
        if function := delta.function:
            call.name = call.name or function.name or ""
            call.write(function.arguments)

    def _find_call(self, delta: chunks.CallDelta) -> _Call | None:
        """The call that a delta continues: by id, else by index, else the latest. None opens a new one."""
        function = delta.function or chunks.Function()
        if delta.index is None or (delta.index not in self._by_index and not function.name):
            call = self._calls[-1] if self._calls else None
        else:
            call = self._by_index.get(delta.index)
        is_late_id = call and not call.id and not (call.name and function.name)  # It is for the call that lacks one.
        if delta.id and not is_late_id:
            call = next((call for call in reversed(self._calls) if call.id == str(delta.id)), None)
        return None if call and call.is_followed_by(function) else call


def _read_usage(usage: dict[str, Any]) -> Usage:
    return Usage(
        input_tokens=count(usage, "prompt_tokens"),
        output_tokens=count(usage, "completion_tokens"),
        cache_read_tokens=count(usage, "prompt_tokens_details", "cached_tokens")
        or count(usage, "prompt_cache_hit_tokens"),
        cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens=count(usage, "completion_tokens_details", "reasoning_tokens"),
        cost=reported_cost(usage),
    )
