"""Reads a reply that comes as numbered blocks, as it does on every wire but Chat Completions."""

from typing import Any

from libfx.core.json_data import plain
from libfx.core.messages import ToolCall
from libfx.models import layout
from libfx.models.base import Listener
from libfx.models.failures import Redact
from libfx.models.layout import Kind, Place
from libfx.models.reader import Call, ReplyReader


class Block(Call):
    """One part of a reply. It is sent back only if it is `kept`."""

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind = kind
        self.kept = kind in ("text", "call")
        self.spans: list[tuple[int, int]] = []
        self.state: dict[str, Any] = {}
        self.settled = False

    def write(self, arguments: Any) -> None:
        if not self.settled:
            super().write(arguments)

    def settle(self, arguments: Any) -> None:
        """Take a call's final arguments, which outrank its deltas if there are any."""
        if arguments:
            self.arguments.clear()
            super().write(arguments)
        self.settled = True


class BlockReader(ReplyReader):
    def __init__(self, who: str, listener: Listener, redact: Redact) -> None:
        super().__init__(who, listener, redact)
        self._blocks: list[Block] = []
        self._by_key: dict[tuple[Kind, str], Block] = {}

    def _block(self, kind: Kind, key: Any) -> Block:
        """The block with this key, which is opened if it is new."""
        return self._by_key.get((kind, str(key))) or self._open(kind, key)

    def _open(self, kind: Kind, key: Any) -> Block:
        self._by_key[kind, str(key)] = block = Block(kind)
        self._blocks.append(block)
        if kind == "call":
            self.listener.calling()
        return block

    def _write(self, block: Block, text: str) -> None:
        channel = self._text if block.kind == "text" else self._reasoning
        if text and not block.spans and block.kind == "reasoning" and channel.length:
            channel.write("\n\n")  # For the reader. It lies in no block, so it is not sent back.
        start = channel.length
        channel.write(text)
        if block.spans and block.spans[-1][1] == start:
            block.spans[-1] = block.spans[-1][0], channel.length
        elif channel.length > start:
            block.spans.append((start, channel.length))

    def _calls_and_replay(self) -> tuple[tuple[ToolCall, ...], dict[str, Any] | None]:
        kept = [block for block in self._blocks if block.kept]
        calls = tuple(block.finish() for block in kept if block.kind == "call")
        places = [Place(block.kind, block.spans, block.state and plain(block.state)) for block in kept]
        return calls, layout.stored(places, (self._text.length, self._reasoning.length, len(calls)))
