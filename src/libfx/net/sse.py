"""Server-sent events: bytes in, events out.

Lines are split as bytes, so neither a character cut in two nor a U+2028 can break one.
"""

MAX_EVENT_BYTES = 64 * 1024 * 1024
_BOM = b"\xef\xbb\xbf"

SseEvent = tuple[bytes, bytes]
"""An event's name, which is empty if it has none, and its data."""


class SseParser:
    def __init__(self) -> None:
        self._line = bytearray()
        self._after_cr = False
        self._name = b""
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, piece: bytes) -> list[SseEvent]:
        """The events that this piece completes. Raises ValueError if one is too large."""
        if not piece:
            return []
        if self._after_cr:
            piece = piece.removeprefix(b"\n")
        self._after_cr = piece.endswith(b"\r")
        lines = piece.splitlines()
        rest = lines.pop() if lines and not piece.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        events = self._take(lines)
        if self._size + len(self._line) > MAX_EVENT_BYTES:
            raise ValueError(f"an event is larger than {MAX_EVENT_BYTES >> 20} MiB")
        return events

    def finish(self) -> list[SseEvent]:
        """The last event, if the stream ended without its blank line."""
        self._after_cr = False
        return self.feed(b"\n\n")

    def _take(self, lines: list[bytes]) -> list[SseEvent]:
        events = []
        for line in lines:
            if not line:
                if self._data:
                    events.append((self._name, b"\n".join(self._data)))
                self._name = b""
                self._data = []
                self._size = 0
                continue
            field, _, value = line.removeprefix(_BOM).partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
                self._size += len(line)
            elif field == b"event":
                self._name = value.strip()
        return events
