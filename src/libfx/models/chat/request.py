"""Writes request bodies. Each message is encoded once, so a body always extends the one before."""

from binascii import b2a_base64
from collections.abc import Mapping
from typing import Any

from msgspec.json import encode

from libfx.core.messages import AssistantMessage, Image, Message, ToolMessage, UserMessage
from libfx.models.base import ModelRequest
from libfx.models.chat.dialect import Dialect
from libfx.models.history import IdRule, Repairer
from libfx.models.provider import ModelInfo, Provider

_MISTRAL_IDS = IdRule(r"[A-Za-z0-9]{9}", 9)
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Encoder:
    """Serves one conversation with one model."""

    def __init__(self, provider: Provider, origin: str, info: ModelInfo, dialect: Dialect) -> None:
        self.dialect = dialect
        self._provider = provider
        self._info = info
        self._repairer = Repairer(origin if dialect.replays else None, _MISTRAL_IDS if dialect.mistral else IdRule())
        self._head = b""
        self._head_of: object = None
        self._history = bytearray()
        self._count = 0
        self._last_role = ""

    def body(self, request: ModelRequest) -> bytes:
        if (head_of := (request.instructions, request.tools, request.effort)) != self._head_of:
            self._head, self._head_of = self._encode_head(request), head_of
        shown: list[Image] = []
        for message in self._repairer.repair(request.messages[self._count :]):
            if isinstance(message, ToolMessage):
                shown += message.images
            else:
                self._show(shown, request.images)
            self._add(message, request.images)
        self._show(shown, request.images)
        self._count = len(request.messages)
        comma = b"," if self._history and not self._head.endswith(b"[") else b""
        return b"".join((self._head, comma, self._history, b"]}"))

    def _encode_head(self, request: ModelRequest) -> bytes:
        head: dict[str, Any] = {"model": request.model, "stream": True, "stream_options": {"include_usage": True}}
        if self._info.max_output_tokens:
            head[self.dialect.max_tokens_field] = self._info.max_output_tokens
        if request.effort:
            head["reasoning_effort"] = request.effort
        if request.tools and self._info.supports_tool_use:
            functions = [
                {"name": t.name, "description": t.description, "parameters": t.input_schema} for t in request.tools
            ]
            head["tools"] = [{"type": "function", "function": function} for function in functions]
            if self._provider.send_tool_choice:
                head["tool_choice"] = "auto"
        system = {"role": "system", "content": request.instructions}
        head["messages"] = [system] if request.instructions.strip() else []
        return encode(head).removesuffix(b"]}")

    def _show(self, images: list[Image], data: Mapping[str, bytes]) -> None:
        """A tool message cannot hold an image, so those of a reply's results follow the last of them."""
        if images:
            self._add(UserMessage("The images of the tool results above:", tuple(images)), data)
            images.clear()

    def _add(self, message: Message, images: Mapping[str, bytes]) -> None:
        if self.dialect.mistral and (self._last_role, message.role) == ("tool", "user"):
            self._add(AssistantMessage("(interrupted)"), images)
        fields: dict[str, Any] = {"role": message.role, "content": message.text}
        if isinstance(message, ToolMessage):
            fields["tool_call_id"] = message.call_id
        elif isinstance(message, AssistantMessage):
            fields |= self._reply_fields(message)
        elif message.images:
            text = [{"type": "text", "text": message.text}] if message.text.strip() else []
            fields["content"] = text + [_image_part(image, images.get(image.sha256)) for image in message.images]
        self._history += (b"," if self._history else b"") + encode(fields)
        self._last_role = message.role

    def _reply_fields(self, message: AssistantMessage) -> dict[str, Any]:
        replay, fields = message.replay or {}, dict[str, Any]()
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
        return fields


def _image_part(image: Image, data: bytes | None) -> dict[str, Any]:
    if data is None:
        return {"type": "text", "text": "[An older image was left out here.]"}
    url = f"data:{image.mime_type};base64,{b2a_base64(data, newline=False).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
