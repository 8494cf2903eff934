"""A command's output, kept in bounded memory and as plain text."""

import codecs
import re
import time
from collections.abc import Callable

KEPT_BYTES = 4_000_000  # Of each end. Together they fit in a stored result.
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"


class Output:
    """Both streams, in the order that they were read."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.sizes = [0, 0]
        """Bytes from stdout and from stderr."""
        self.began = time.time()
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def dropped(self) -> int:
        return sum(self.sizes) - len(self._head) - len(self._tail)

    def add(self, stream: int, data: bytes) -> None:
        self.sizes[stream] += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES]
        self._on_text(_without_escapes(self._decoder.decode(data)))

    def text(self) -> str:
        gap = f"\n[... {self.dropped} bytes were not kept ...]\n".encode() if self.dropped else b""
        text = _without_escapes((self._head + gap + self._tail).decode(errors="replace"))
        if "\r" in text:  # Of a line that was redrawn, as progress bars are, keep what was drawn last.
            text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        return text


def _without_escapes(text: str) -> str:
    return re.sub(_ESCAPES, "", text) if "\x1b" in text else text
