"""Assembles a reply from the events of a Responses stream."""

from typing import Any

from msgspec import Struct

from libfx.core.json_data import count, field, items, string
from libfx.core.messages import Usage
from libfx.models.blocks import BlockReader
from libfx.models.reader import Parser, reported_cost

_REASONING_FIELDS = ("type", "id", "summary", "content", "encrypted_content")


class _Response(Struct):
    """It also repeats the request's tools and instructions, which are skipped."""

    status: Any = None
    output: Any = None
    usage: Any = None
    error: Any = None
    incomplete_details: Any = None


class _Event(Struct):
    type: str = ""
    output_index: Any = None
    item_id: Any = None
    delta: Any = None
    item: Any = None
    response: _Response | None = None
    error: Any = None


_parse = Parser(_Event).parse
_parse_whole = Parser(_Response).parse
_parse_any = Parser(dict[str, Any]).parse


class ResponsesReader(BlockReader):
    def whole(self, body: bytes) -> None:
        response = _parse_whole(body)
        if response.error or isinstance(response.output, list):
            self._end(response)

    def _event(self, name: bytes, data: bytes) -> None:
        if data == b"[DONE]":
            return
        event = _parse(data)
        key = (event.item_id or field(event.item, "id")) if event.output_index is None else event.output_index
        match event.type.removeprefix("response."):
            case "output_text.delta":
                self._write(self._block("text", key), string(event.delta))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._write(self._block("reasoning", key), string(event.delta))
            case "function_call_arguments.delta":
                self._block("call", key).write(event.delta)
            case "refusal.delta":
                self._finish = "refused"
                self._write(self._block("text", key), string(event.delta))
            case "reasoning_summary_part.added" if (block := self._block("reasoning", key)).spans:
                self._write(block, "\n\n")
            case "output_item.added":
                self._item(key, event.item, done=False)
            case "output_item.done":
                self._item(key, event.item, done=True)
            case "completed" | "done" | "incomplete":
                self._end(event.response or _Response())
            case "failed":
                raise self._failure(event.response and event.response.error)
            case kind if kind == "error" or event.error:
                raise self._failure(_parse_any(data))

    def _item(self, key: Any, item: Any, *, done: bool) -> None:
        """An item that is done outranks its deltas, which some servers never send."""
        match string(item, "type"):
            case "function_call":
                self._call(key, item, done=done)
            case "message":
                self._message(key, item, done=done)
            case "reasoning":
                block = self._block("reasoning", key)
                if done and not block.spans:
                    self._write(block, "\n\n".join(string(part, "text") for part in items(item, "summary")))
                if done and string(item, "encrypted_content"):
                    fields = {name: item[name] for name in _REASONING_FIELDS if item.get(name)}
                    block.kept = True
                    block.state = {"summary": []} | fields
            case "web_search_call":
                self._cite(*items(item, "results"), *items(item, "action", "sources"))

    def _call(self, key: Any, item: Any, *, done: bool) -> None:
        block = self._block("call", key)
        id = string(item, "call_id")
        if id and block.id not in ("", id):  # Some proxies give every call the same index.
            known = (other for other in self._blocks if other.id == id)
            block = next(known, None) or self._open("call", key)
        block.id, block.name = id or block.id, string(item, "name") or block.name
        if done:
            block.settle(item.get("arguments"))

    def _message(self, key: Any, item: Any, *, done: bool) -> None:
        block = self._block("text", key)
        if phase := string(item, "phase"):
            block.state["phase"] = phase
        content = items(item, "content") if done else []
        if not block.spans:
            self._write(block, "".join(string(part, "text") or string(part, "refusal") for part in content))
        for part in content:
            self._cite(*items(part, "annotations"))
            if string(part, "refusal"):
                self._finish = "refused"

    def _end(self, response: _Response) -> None:
        if response.error or response.status == "failed":
            raise self._failure(response.error)
        if not self._blocks:
            for index, item in enumerate(items(response.output)):
                self._item(index, item, done=True)
        if response.status == "incomplete" or response.incomplete_details:
            self._finish = "refused" if string(response.incomplete_details, "reason") == "content_filter" else "length"
        usage = response.usage
        self._usage = Usage(
            input_tokens=count(usage, "input_tokens"),
            output_tokens=count(usage, "output_tokens"),
            cache_read_tokens=count(usage, "input_tokens_details", "cached_tokens"),
            cache_write_tokens=count(usage, "input_tokens_details", "cache_write_tokens"),
            reasoning_tokens=count(usage, "output_tokens_details", "reasoning_tokens"),
            cost=reported_cost(usage),
        )
        self.done = True
