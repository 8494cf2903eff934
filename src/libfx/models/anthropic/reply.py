"""Assembles a reply from the events of a Messages stream."""

from typing import Any

from libfx.core.json_data import count, field, items, string
from libfx.core.messages import AssistantMessage, Finish, Usage
from libfx.models.base import Listener
from libfx.models.blocks import Block, BlockReader
from libfx.models.failures import Redact
from libfx.models.reader import Parser

_FINISHES: dict[str, Finish] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refused"}
_parse = Parser(dict[str, Any]).parse


class MessagesReader(BlockReader):
    def __init__(self, who: str, listener: Listener, redact: Redact) -> None:
        super().__init__(who, listener, redact)
        self._stop_reason = ""
        self._by_index: dict[str, Block] = {}
        self._counts: dict[str, Any] = {}
        self._before_pause = Usage()

    @property
    def paused(self) -> bool:
        """The server's own tools took so long that it wants to be asked to go on."""
        return self.done and self._stop_reason == "pause_turn" and all(block.kind != "call" for block in self._blocks)

    def whole(self, body: bytes) -> None:
        if (message := _parse(body)).get("error"):
            raise self._failure(message)
        for index, content in enumerate(items(message, "content")):
            self._begin(str(index), content)
        self._end(message, message.get("usage"))
        self.done = isinstance(message.get("content"), list)

    def resume(self) -> AssistantMessage:
        """Get ready for the stream that goes on from a pause. Gives the reply so far, with its open searches."""
        waiting = [block for block in self._blocks if block.kind == "opaque" and not block.kept]
        for block in waiting:
            block.kept = True
            block.state["input"] = block.finish().input
        calls, replay = self._calls_and_replay()
        for block in waiting:
            block.kept = False
        self.done = False
        self._stop_reason = ""
        self._by_index = {}
        self._counts = {}
        self._before_pause = self._usage
        return AssistantMessage("".join(self._text.written), calls, "".join(self._reasoning.written), replay=replay)

    def _event(self, name: bytes, data: bytes) -> None:
        if data == b"[DONE]":
            return
        event = _parse(data)
        match event.get("type"):
            case "content_block_delta" if block := self._by_index.get(str(event.get("index"))):
                self._delta(block, event.get("delta"))
            case "content_block_start":
                self._begin(str(event.get("index")), event.get("content_block"))
            case "message_start":
                self._count(field(event, "message", "usage"))
            case "message_delta":
                self._end(event.get("delta"), event.get("usage"))
            case "message_stop":
                self.done = True
            case "error":
                raise self._failure(event)

    def _begin(self, index: str, content: Any) -> None:
        match kind := string(content, "type"):
            case "text":
                # Citations cut a text into blocks, and one that holds only a space could not be sent back.
                block = self._blocks[-1] if self._blocks and self._blocks[-1].kind == "text" else self._open("text", "")
                self._cite(*items(content, "citations"))
            case "thinking":
                block = self._open("reasoning", index)
                block.state = {"type": kind, "signature": ""}
            case "redacted_thinking":
                block = self._open("reasoning", index)
                block.state = {"type": kind, "data": string(content, "data")}
                block.kept = True
            case "tool_use":
                block = self._open("call", index)
                block.id, block.name = string(content, "id"), string(content, "name")
            case "server_tool_use":
                block = self._open("opaque", string(content, "id"))
                block.state = dict(content)
            case "web_search_tool_result":
                self._searched(content)
                return
            case _:
                return
        self._by_index[index] = block
        self._delta(block, content)
        block.write(content.get("input") or None)

    def _delta(self, block: Block, delta: Any) -> None:
        if block.kind == "text":
            self._write(block, string(delta, "text"))
            if citation := field(delta, "citation"):
                self._cite(citation)
        elif block.kind != "reasoning":
            block.write(string(delta, "partial_json"))
        elif "signature" in block.state:
            self._write(block, string(delta, "thinking"))
            block.state["signature"] += string(delta, "signature")
            block.kept = bool(block.state["signature"])

    def _searched(self, result: dict[str, Any]) -> None:
        """A search goes back only with its result, and a result only with its search."""
        self._cite(*items(result, "content"))
        if (search := self._by_key.get(("opaque", string(result, "tool_use_id")))) and not search.kept:
            search.kept = True
            search.state["input"] = search.finish().input
            block = self._open("opaque", None)
            block.kept = True
            block.state = result

    def _end(self, ending: Any, usage: Any) -> None:
        self._stop_reason = string(ending, "stop_reason") or self._stop_reason
        self._finish = _FINISHES.get(self._stop_reason, "stop")
        self._count(usage)

    def _count(self, usage: Any) -> None:
        if isinstance(usage, dict):
            self._counts |= {name: value for name, value in usage.items() if value is not None}
        counts = self._counts
        read, written = count(counts, "cache_read_input_tokens"), count(counts, "cache_creation_input_tokens")
        self._usage = self._before_pause + Usage(
            input_tokens=count(counts, "input_tokens") + read + written,
            output_tokens=count(counts, "output_tokens"),
            cache_read_tokens=read,
            cache_write_tokens=written,
            reasoning_tokens=count(counts, "output_tokens_details", "thinking_tokens"),
        )
