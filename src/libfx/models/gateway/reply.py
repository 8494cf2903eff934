"""Assembles a reply from the events of a Gateway stream."""

from typing import Any

from libfx.core.json_data import count, field, items, string
from libfx.core.messages import Finish, Usage
from libfx.models.blocks import Block, BlockReader
from libfx.models.layout import Kind
from libfx.models.reader import Parser, cost_at

_FINISHES: dict[str, Finish] = {"length": "length", "content-filter": "refused"}
_parse = Parser(dict[str, Any]).parse


class GatewayReader(BlockReader):
    def whole(self, body: bytes) -> None:
        if (result := _parse(body)).get("error"):
            raise self._failure(result)
        if isinstance(result.get("content"), list):
            for index, part in enumerate(result["content"]):
                self._part({"id": index, "delta": part.get("text")} | part if isinstance(part, dict) else {})
            self._end(result)

    def _event(self, name: bytes, data: bytes) -> None:
        if data != b"[DONE]":
            self._part(_parse(data))

    def _part(self, event: dict[str, Any]) -> None:
        match kind := event.get("type"):
            case "text-delta" | "text-start" | "text-end" | "text":
                self._prose("text", event, opens=kind == "text-start")
            case "reasoning-delta" | "reasoning-start" | "reasoning-end" | "reasoning":
                self._prose("reasoning", event, opens=kind == "reasoning-start")
            case "tool-input-delta" | "tool-input-end":
                self._call(string(event, "id"), event).write(string(event, "delta"))
            case "tool-input-start":
                self._make_way(string(event, "id"), event)
                self._call(string(event, "id"), event)
            case "tool-call":
                self._make_way(string(event, "toolCallId"), event)
                self._call(string(event, "toolCallId"), event).settle(event.get("input"))
            case "tool-result" if not event.get("preliminary"):
                self._result(event)
            case "source":
                self._cite(event)
            case "finish":
                self._end(event)
            case "error":
                raise self._failure(event.get("error"))

    def _prose(self, kind: Kind, event: dict[str, Any], *, opens: bool) -> None:
        block = self._open(kind, event.get("id")) if opens else self._block(kind, event.get("id"))
        self._write(block, string(event, "delta"))
        _merge(block.state, event)
        block.kept = bool(block.spans or block.state)

    def _make_way(self, id: str, event: dict[str, Any]) -> None:
        """Two calls may come with one id. The very same call, sent twice, must still run only once."""
        if (earlier := self._by_key.get(("call", id))) and earlier.settled:
            new = Block("call")
            new.settle(event.get("input"))
            if (earlier.name, earlier.arguments) != (event.get("toolName"), new.arguments):
                del self._by_key["call", id]

    def _call(self, id: str, event: dict[str, Any]) -> Block:
        """A call that the provider runs is opaque, so that nothing here can run it."""
        block = self._by_key.get(("opaque", id))
        if block is None and event.get("providerExecuted"):
            block = self._open("opaque", id)
            if local := self._by_key.pop(("call", id), None):  # Its first events did not say so.
                local.kept = False
                block.name, block.arguments = local.name, local.arguments
        block = block or self._block("call", id)
        block.id, block.name = id, string(event, "toolName") or block.name
        _merge(block.state, event)
        return block

    def _result(self, event: dict[str, Any]) -> None:
        """A call that comes with its result has been run. They go back together, or not at all."""
        self._cite(*items(event, "result", "results"))
        id = string(event, "toolCallId")
        block = next((block for block in reversed(self._blocks) if block.id == id and block.name), None)
        if block is None or (block.kind == "opaque" and block.kept):
            return
        about = {"toolCallId": id, "toolName": block.name}
        options = _options(block.state)
        block.kind = "opaque"
        block.kept = True
        block.state = {"type": "tool-call", **about, "input": block.finish().input, "providerExecuted": True, **options}
        output = {"type": "error-json" if event.get("isError") else "json", "value": event.get("result")}
        result = self._open("opaque", None)
        _merge(result.state, event)
        result.kept = True
        result.state = {"type": "tool-result", **about, "output": output, **_options(result.state)}

    def _end(self, event: dict[str, Any]) -> None:
        reason = string(event, "finishReason", "unified") or string(event, "finishReason")
        if reason == "error":
            raise self._failure(string(event, "finishReason", "raw"))
        self._finish = _FINISHES.get(reason, "stop")
        usage = event.get("usage")
        self._usage = Usage(
            input_tokens=count(usage, "inputTokens", "total"),
            output_tokens=count(usage, "outputTokens", "total"),
            cache_read_tokens=count(usage, "inputTokens", "cacheRead"),
            cache_write_tokens=count(usage, "inputTokens", "cacheWrite"),
            reasoning_tokens=count(usage, "outputTokens", "reasoning"),
            cost=cost_at(event, "providerMetadata", "gateway", "cost"),
        )
        self.done = True


def _merge(state: dict[str, Any], event: dict[str, Any]) -> None:
    """Gather a part's metadata from its events. The Gateway's own is not for the model."""
    if isinstance(metadata := field(event, "providerMetadata"), dict):
        for vendor, values in metadata.items():
            if vendor != "gateway" and isinstance(values, dict):
                known = found if isinstance(found := state.get(vendor), dict) else {}
                state[vendor] = known | {key: new for key, new in values.items() if new is not None or key not in known}


def _options(state: dict[str, Any]) -> dict[str, Any]:
    return {"providerOptions": state} if state else {}
