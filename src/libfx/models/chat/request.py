"""Writes the body of a Chat Completions request."""

from libfx.core.messages import AssistantMessage, ToolMessage, ToolSpec, UserMessage
from libfx.models.base import ModelRequest
from libfx.models.chat.dialect import Dialect
from libfx.models.encoder import Encoder, Json
from libfx.models.history import INTERRUPTED, MISTRAL, SKIP_SIGNATURE, Rules

_UNSIGNED = {"google": {"thought_signature": SKIP_SIGNATURE}}


class ChatEncoder(Encoder[Dialect]):
    def _rules(self) -> Rules:
        return MISTRAL if self.dialect.mistral else Rules()

    def _start(self, request: ModelRequest) -> Json:
        head: Json = {"model": request.model, "stream": True, "stream_options": {"include_usage": True}}
        if limit := self.target.info.max_output_tokens:
            head[self.dialect.max_tokens_field] = limit
        if request.effort:
            head["reasoning_effort"] = request.effort
        if request.speed != "standard":
            head["service_tier"] = "priority"  # This protocol has no faster one.
        if request.tools:
            head["tools"] = [_tool(tool) for tool in request.tools]
            if self.target.provider.send_tool_choice:
                head["tool_choice"] = "auto"
        if self.dialect.asks_for_cache:
            head["cache_control"] = {"type": "ephemeral"}
        return head | {
            "messages": [{"role": "system", "content": request.instructions}] if request.instructions else []
        }

    def _user(self, message: UserMessage) -> Json:
        return {"role": "user", "content": self._content(message) if message.images else message.text}

    def _reply(self, message: AssistantMessage) -> list[Json]:
        replay = message.replay or {}
        fields: Json = {"role": "assistant", "content": message.text}
        if self.dialect.always_reasoning:
            fields["reasoning_content"] = message.reasoning
        elif name := replay.get("field"):
            fields[name] = message.reasoning
        if details := replay.get("details"):
            fields["reasoning_details"] = details
        unsigned = _UNSIGNED if self.dialect.signed_calls else None
        for call, extra in zip(message.calls, replay.get("extras") or [unsigned] * len(message.calls), strict=False):
            encoded = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            fields.setdefault("tool_calls", []).append(encoded | {"extra_content": extra} if extra else encoded)
        return [fields]

    def _results(self, results: list[ToolMessage]) -> list[Json]:
        sent: list[Json] = [{"role": "tool", "content": each.text, "tool_call_id": each.call_id} for each in results]
        # A tool message cannot hold an image, so those of a reply's results follow the last of them.
        if images := tuple(image for result in results for image in result.images):
            if self.dialect.mistral:
                sent += self._reply(INTERRUPTED)
            sent.append(self._user(UserMessage("The images of the tool results above:", images)))
        return sent

    def _image(self, mime_type: str, base64: str) -> Json:
        return {"type": "image_url", "image_url": {"url": f"data:{mime_type};base64,{base64}"}}


def _tool(tool: ToolSpec) -> Json:
    if search := tool.search:
        filters = {"allowed_domains": search.allowed_domains, "excluded_domains": search.blocked_domains}
        parameters = {name: domains for name, domains in filters.items() if domains}
        return {"type": "openrouter:web_search"} | ({"parameters": parameters} if parameters else {})
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}
