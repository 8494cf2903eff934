"""Writes the body of a Gateway request. The model is named in a header."""

from msgspec import Raw

from libfx.core.messages import AssistantMessage, ToolMessage, ToolSpec, UserMessage
from libfx.models.base import ModelRequest
from libfx.models.encoder import Encoder, Json, Target
from libfx.models.fit import Fit
from libfx.models.history import MISTRAL, SKIP_SIGNATURE, Rules
from libfx.models.layout import Part, parts

MAX_RESULTS = 10
_UNSIGNED = {"google": {"thoughtSignature": SKIP_SIGNATURE}}


class GatewayEncoder(Encoder[str]):
    """Its dialect is the model's vendor, whose own rules still apply behind the Gateway."""

    def __init__(self, target: Target, fit: Fit[str]) -> None:
        super().__init__(target, fit)
        self._call_options: dict[str, Json] = {}
        """Those of the latest reply's calls, which their results repeat."""

    def _rules(self) -> Rules:
        return MISTRAL if self.dialect == "mistral" else Rules()

    def _start(self, request: ModelRequest) -> Json:
        head: Json = {"providerOptions": self._options(request)}
        if limit := self.target.info.max_output_tokens:
            head["maxOutputTokens"] = limit
        if request.effort:
            head["reasoning"] = request.effort
        if request.tools:
            head |= {"toolChoice": {"type": "auto"}, "tools": [_tool(tool) for tool in request.tools]}
        return head | {"prompt": [{"role": "system", "content": request.instructions}] if request.instructions else []}

    def _options(self, request: ModelRequest) -> Json:
        gateway: Json = {"caching": "auto"}
        if order := self.target.provider.order:
            gateway |= {"order": order, "only": order} if self.target.provider.strict else {"order": order}
        if request.speed == "ultrafast" and self.dialect == "openai":
            return {"gateway": gateway, "openai": {"serviceTier": "ultrafast"}}
        return {"gateway": gateway if request.speed == "standard" else gateway | {"speed": "fast"}}

    def _user(self, message: UserMessage) -> Json:
        return {"role": "user", "content": self._content(message)}

    def _reply(self, message: AssistantMessage) -> list[Json]:
        found = parts(message)
        calls = [part for part in found if part.kind == "call"]
        self._call_options = {part.call.id: {"providerOptions": part.state} for part in calls if part.state}
        if self.dialect == "google" and not any(call.state for call in calls):
            for call in calls:
                call.state = _UNSIGNED
        return [{"role": "assistant", "content": [_part(part) for part in found]}]

    def _results(self, results: list[ToolMessage]) -> list[Json]:
        return [{"role": "tool", "content": [self._result(result) for result in results]}]

    def _result(self, result: ToolMessage) -> Json:
        output: Json = {"type": "text" if result.status == "succeeded" else "error-text", "value": result.text}
        if result.images:
            output = {"type": "content", "value": self._content(result)}
        part = {"type": "tool-result", "toolCallId": result.call_id, "toolName": result.name, "output": output}
        return part | self._call_options.get(result.call_id, {})

    def _image(self, mime_type: str, base64: str) -> Json:
        return {"type": "file", "mediaType": mime_type, "data": {"type": "data", "data": base64}}


def _part(part: Part) -> Json:
    if part.kind == "opaque":
        return part.state
    fields: Json = {"type": part.kind, "text": part.text}
    if part.kind == "call":
        call = part.call
        fields = {"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "input": Raw(call.arguments)}
    return fields | {"providerOptions": part.state} if part.state else fields


def _tool(tool: ToolSpec) -> Json:
    if not (search := tool.search):
        return {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.input_schema,
        }
    domains = [*search.allowed_domains, *(f"-{domain}" for domain in search.blocked_domains)]
    args = {"maxResults": MAX_RESULTS, **({"searchDomainFilter": domains} if domains else {})}
    return {"type": "provider", "id": "gateway.perplexity_search", "name": "perplexity_search", "args": args}
