"""OpenTelemetry's GenAI spans, made from the hooks that any application can have."""

from contextlib import ExitStack
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from libfx.core.extras import needs
from libfx.core.json_data import to_json
from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, Usage
from libfx.core.version import VERSION
from libfx.engine.observer import Diagnostic

if TYPE_CHECKING:
    from opentelemetry.trace import Span, TracerProvider

MAX_CALLERS = 10_000
"""Callers' spans are kept until their turns end. If another process runs a turn, this one never hears that."""

_PROVIDERS = {"gemini": "gcp.gemini", "xai": "x_ai", "grok": "x_ai", "codex": "openai"}
_FINISHES = {"refused": "content_filter"}
_blocks: ContextVar[tuple[ExitStack, ...]] = ContextVar("libfx.tracing", default=())
"""What each open step, request and call of this task has to undo, innermost last."""


class OpenTelemetryHooks:
    """For `hooks`. Prompts, replies, arguments and results are left out unless `capture_content` is set."""

    def __init__(self, tracer_provider: "TracerProvider | None" = None, *, capture_content: bool = False) -> None:
        with needs("otel", "OpenTelemetryHooks"):
            from opentelemetry import context, trace

        self.capture_content = capture_content
        self._context, self._trace = context, trace
        self._tracer = trace.get_tracer("libfx", VERSION, tracer_provider)
        self._callers: dict[tuple[str, str], Any] = {}
        self._turns: dict[tuple[str, str], tuple[str, Span]] = {}

    def on_input(self, event: Diagnostic) -> None:
        """A worker's task serves many callers, so its own context says nothing of who prompted."""
        if (caller := self._trace.get_current_span().get_span_context()).is_valid:
            self._callers.setdefault((event.session_id, event.message_id), caller)
            if len(self._callers) > MAX_CALLERS:
                del self._callers[next(iter(self._callers))]

    def on_turn_start(self, event: Diagnostic) -> None:
        self._turn(event)

    def on_turn_end(self, event: Diagnostic) -> None:
        key = event.agent, event.session_id
        if event.stop_reason != "yielded":
            self._callers.pop((event.session_id, event.message_id), None)
        if key in self._turns and self._turns[key][0] == event.message_id:
            usage = {} if event.stop_reason == "yielded" else _counts(event.usage)  # It covers the whole turn.
            self._end_turn(key, event.error, {"libfx.stop_reason": event.stop_reason} | usage)

    def on_hold_end(self, event: Diagnostic) -> None:
        """The turn waits, or has lost its worker. It may go on anywhere, days later, so its span ends here."""
        if (key := (event.agent, event.session_id)) in self._turns:
            self._end_turn(key, event.error, {} if event.error else {"libfx.stop_reason": "waiting"})

    def on_step_start(self, event: Diagnostic) -> None:
        _open_block().enter_context(self._trace.use_span(self._turn(event)))

    def on_step_end(self, event: Diagnostic) -> None:
        _close_block().close()

    def on_model_start(self, event: Diagnostic) -> None:
        block = _open_block()
        attributes = _about("chat", event) | {"gen_ai.request.model": event.model}
        name, kind = f"chat {event.model}", self._trace.SpanKind.CLIENT
        span = block.enter_context(self._tracer.start_as_current_span(name, kind=kind, attributes=attributes))
        if request := event.content:
            span.set_attribute("gen_ai.system_instructions", to_json(_parts(request.instructions)))
            span.set_attribute("gen_ai.input.messages", to_json([*map(_message, request.messages)]))

    def on_model_end(self, event: Diagnostic) -> None:
        with _close_block():
            span = self._trace.get_current_span()
            self._fail(span, event.error)
            if event.error:
                return
            finish = _FINISHES.get(event.finish, event.finish)
            span.set_attributes(_counts(event.usage) | {"gen_ai.response.finish_reasons": [finish]})
            if reply := event.content:
                said = {"role": "assistant", "parts": _parts(getattr(event, "text", ""), reply.calls)}
                span.set_attribute("gen_ai.output.messages", to_json([said | {"finish_reason": finish}]))

    def on_tool_start(self, event: Diagnostic) -> None:
        block = _open_block()
        name = f"execute_tool {event.name}"
        attributes = _about("execute_tool", event) | {
            "gen_ai.tool.name": event.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": event.call_id,
            "libfx.attempt": event.attempt,
        }
        span = block.enter_context(self._tracer.start_as_current_span(name, attributes=attributes))
        if event.content is not None:
            span.set_attribute("gen_ai.tool.call.arguments", to_json(event.content))

    def on_tool_end(self, event: Diagnostic) -> None:
        with _close_block():
            span = self._trace.get_current_span()
            self._fail(span, event.error or (None if event.status == "succeeded" else event.status))
            if event.content is not None:
                span.set_attribute("gen_ai.tool.call.result", event.content)

    def _turn(self, event: Diagnostic) -> "Span":
        """A turn that goes on after a wait has no start, so its first step opens a span."""
        if (key := (event.agent, event.session_id)) not in self._turns:
            parent = self._context.Context()
            if caller := self._callers.get((event.session_id, event.message_id)):
                parent = self._trace.set_span_in_context(self._trace.NonRecordingSpan(caller), parent)
            attributes = _about("invoke_agent", event) | {"libfx.message_id": event.message_id}
            span = self._tracer.start_span(f"invoke_agent {event.agent}", parent, attributes=attributes)
            self._turns[key] = event.message_id, span
        return self._turns[key][1]

    def _end_turn(self, key: tuple[str, str], error: str | None, attributes: dict[str, Any]) -> None:
        _, span = self._turns.pop(key)
        span.set_attributes(attributes)
        self._fail(span, error)
        span.end()

    def _fail(self, span: "Span", error: str | None) -> None:
        if error and error != "CancelledError":  # A cancel or a steer is no fault.
            span.set_attribute("error.type", error)
            span.set_status(self._trace.StatusCode.ERROR)


def _open_block() -> ExitStack:
    """Call it before anything that can raise, so that the matching `_close_block` always finds this one."""
    block = ExitStack()
    _blocks.set((*_blocks.get(), block))
    return block


def _close_block() -> ExitStack:
    *outer, block = _blocks.get()
    _blocks.set(tuple(outer))
    return block


def _about(operation: str, event: Diagnostic) -> dict[str, Any]:
    about = {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": event.agent,
        "gen_ai.conversation.id": event.session_id,
    }
    if event.provider and operation != "execute_tool":
        about["gen_ai.provider.name"] = _PROVIDERS.get(event.provider, event.provider)
    return about


def _counts(usage: Usage) -> dict[str, Any]:
    rarer = {
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "libfx.usage.cost": usage.cost,
    }
    counts = {"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens}
    return counts | {key: value for key, value in rarer.items() if value}


def _message(message: Message) -> dict[str, Any]:
    parts = _parts(message.text, message.calls if isinstance(message, AssistantMessage) else ())
    if isinstance(message, ToolMessage):
        parts = [{"type": "tool_call_response", "id": message.call_id, "response": message.text}]
    parts += [{"type": "uri", "modality": "image", "mime_type": it.mime_type, "uri": it.uri} for it in message.images]
    return {"role": message.role, "parts": parts}


def _parts(text: str, calls: tuple[ToolCall, ...] = ()) -> list[dict[str, Any]]:
    asked = [{"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.input} for call in calls]
    return [{"type": "text", "content": text}, *asked] if text else asked
