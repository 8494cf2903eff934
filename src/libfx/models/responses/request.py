"""Writes the body of a Responses request. Nothing is stored at the provider, so each holds the whole history."""

from libfx.core.messages import AssistantMessage, ToolMessage, ToolSpec, UserMessage, WebSearch
from libfx.models.base import ModelRequest
from libfx.models.encoder import Encoder, Json, cache_key
from libfx.models.history import Rules
from libfx.models.layout import Part, parts
from libfx.models.responses.dialect import Dialect

_NAMESPACE = "agent"
_TIERS = {"fast": "priority", "ultrafast": "ultrafast"}


class ResponsesEncoder(Encoder[Dialect]):
    def _rules(self) -> Rules:
        return Rules(r"[A-Za-z0-9_-]{1,64}")

    def _start(self, request: ModelRequest) -> Json:
        reasons = self.dialect.reasons or request.effort
        include = ["reasoning.encrypted_content"] if reasons else []
        if any(tool.search for tool in request.tools) and not self.dialect.xai:
            include.append("web_search_call.action.sources")
        needs_instructions = self.target.provider.dialect in ("codex", "grok")
        optional = {
            "include": include,
            "reasoning": reasons and self._taken({"effort": request.effort, "summary": "auto"}),
            "service_tier": _TIERS.get(request.speed),
            "max_output_tokens": self.target.info.max_output_tokens,
            "prompt_cache_key": request.session_id and cache_key(request),
            "tools": self._tools(request.tools),
            "instructions": request.instructions or (needs_instructions and "Answer the user."),
        }
        return {"model": request.model, "stream": True, "store": False, **self._taken(optional), "input": []}

    def _taken(self, fields: Json) -> Json:
        return {name: value for name, value in fields.items() if value and name not in self.dialect.omits}

    def _tools(self, tools: tuple[ToolSpec, ...]) -> list[Json]:
        functions = [_function(tool) for tool in tools if not tool.search]
        if functions and self.dialect.namespaced:
            functions = [{"type": "namespace", "name": _NAMESPACE, "description": "Your tools.", "tools": functions}]
        return functions + [self._search(tool.search) for tool in tools if tool.search]

    def _search(self, search: WebSearch) -> Json:
        allowed, blocked = search.allowed_domains, search.blocked_domains
        if self.dialect.xai:
            return self._taken({"type": "web_search", "allowed_domains": allowed, "excluded_domains": blocked})
        filters = self._taken({"allowed_domains": allowed, "blocked_domains": blocked})
        return self._taken({"type": "web_search", "filters": filters})

    def _user(self, message: UserMessage) -> Json:
        return {"role": "user", "content": self._content(message)}

    def _reply(self, message: AssistantMessage) -> list[Json]:
        return [self._item(part) for part in parts(message)]

    def _item(self, part: Part) -> Json:
        """A call or a message goes without its id, which the server would look for among what it has stored."""
        if part.kind == "text":
            return {"type": "message", "role": "assistant", "content": part.text, **part.state}
        if part.kind != "call":
            return part.state
        call = {"call_id": part.call.id, "name": part.call.name, "arguments": part.call.arguments}
        return {"type": "function_call", **call} | ({"namespace": _NAMESPACE} if self.dialect.namespaced else {})

    def _results(self, results: list[ToolMessage]) -> list[Json]:
        return [
            {
                "type": "function_call_output",
                "call_id": result.call_id,
                "output": self._content(result) if result.images else result.text,
            }
            for result in results
        ]

    def _text(self, text: str) -> Json:
        return {"type": "input_text", "text": text}

    def _image(self, mime_type: str, base64: str) -> Json:
        return {"type": "input_image", "detail": "auto", "image_url": f"data:{mime_type};base64,{base64}"}


def _function(tool: ToolSpec) -> Json:
    about = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", **about, "strict": False}
