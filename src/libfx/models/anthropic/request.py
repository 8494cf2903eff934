"""Writes the body of a Messages request."""

from msgspec import Raw
from msgspec.json import encode

from libfx.core.messages import AssistantMessage, ToolMessage, ToolSpec, UserMessage
from libfx.models.anthropic.dialect import MIN_BUDGET, Dialect
from libfx.models.base import ModelRequest
from libfx.models.encoder import Encoder, Json, Target
from libfx.models.fit import Fit
from libfx.models.history import Rules
from libfx.models.layout import Part, parts

MAX_SEARCHES = 8
_CACHED = {"cache_control": {"type": "ephemeral"}}
_BUDGETS = {"minimal": MIN_BUDGET, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 49_152}


class MessagesEncoder(Encoder[Dialect]):
    def __init__(self, target: Target, fit: Fit[Dialect]) -> None:
        super().__init__(target, fit)
        self._turn_began = False
        self._turn_thinks = True
        """A model with a budget refuses to think in a turn that began without, as one of another model's did."""

    def _rules(self) -> Rules:
        return Rules(r"[A-Za-z0-9_-]{1,64}")

    def _circumstances(self) -> object:
        return self._turn_thinks or not self._turn_began or self.dialect.adaptive

    def _start(self, request: ModelRequest) -> Json:
        cached = _CACHED if self.dialect.caches else {}
        head: Json = {"model": request.model, "stream": True, "max_tokens": self.dialect.max_tokens, **cached}
        head |= self._adaptive(request.effort) if self.dialect.adaptive else self._budget(request.effort)
        if request.speed != "standard":
            head["speed"] = "fast"  # This protocol has no faster one.
        if request.tools:
            head["tools"] = [_tool(tool) for tool in request.tools]
        if request.instructions:
            # The mark at the top follows the last message. This one lets sessions share their tools and instructions.
            head["system"] = [self._text(request.instructions) | cached]
        return head | {"messages": []}

    def _adaptive(self, effort: str | None) -> Json:
        if effort == "none":  # The newest models refuse to have thinking disabled.
            return {"output_config": {"effort": "low"}}
        thinking: Json = {"type": "adaptive", "display": "summarized"}
        if self.dialect.drops_unbound:
            thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        config = {"output_config": {"effort": "low" if effort == "minimal" else effort}} if effort else {}
        return {"thinking": thinking, **config}

    def _budget(self, effort: str | None) -> Json:
        budget = min(_BUDGETS.get(effort or "", _BUDGETS["medium"]), self.dialect.max_tokens * 3 // 4)
        if effort in (None, "none") or budget < MIN_BUDGET or not self._circumstances():
            return {}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}

    def _user(self, message: UserMessage) -> Json:
        self._turn_began = False
        return {"role": "user", "content": self._content(message)}

    def _reply(self, message: AssistantMessage) -> list[Json]:
        found = parts(message)
        if not self._turn_began:
            self._turn_thinks = found[0].kind == "reasoning"
        self._turn_began = bool(message.calls)
        return [{"role": "assistant", "content": [_block(part) for part in found]}]

    def _results(self, results: list[ToolMessage]) -> list[Json]:
        return [{"role": "user", "content": [self._result(result) for result in results]}]

    def _result(self, result: ToolMessage) -> Json:
        content = self._content(result) if result.images else result.text
        block: Json = {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
        # A result that is marked as an error may hold only text.
        return block if result.status == "succeeded" or result.images else block | {"is_error": True}

    def _image(self, mime_type: str, base64: str) -> Json:
        return {"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": base64}}


def resumed(body: bytes, so_far: AssistantMessage) -> bytes:
    """A request that has the server go on with a reply that it paused."""
    message = {"role": "assistant", "content": [_block(part) for part in parts(so_far)]}
    return b"%s,%s]}" % (body.removesuffix(b"]}"), encode(message)) if message["content"] else body


def _block(part: Part) -> Json:
    if part.kind == "call":
        return {"type": "tool_use", "id": part.call.id, "name": part.call.name, "input": Raw(part.call.arguments)}
    if part.kind == "text":
        return {"type": "text", "text": part.text}
    return part.state | {"thinking": part.text} if part.state.get("type") == "thinking" else part.state


def _tool(tool: ToolSpec) -> Json:
    if not (search := tool.search):
        return {
            "name": tool.name,
            "description": tool.description,
            "input_schema": {"type": "object"} | tool.input_schema,
        }
    spec: Json = {"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_SEARCHES}
    filters = {"allowed_domains": search.allowed_domains, "blocked_domains": search.blocked_domains}
    return spec | {name: domains for name, domains in filters.items() if domains}
