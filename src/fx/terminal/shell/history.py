"""What was sent before in a workspace, for Up and Ctrl+R. Every fx appends to one file of JSON lines."""

import contextlib
import fcntl
import os
import time

import msgspec

from fx.config.private_files import replace_file
from fx.config.profile import profile_path

KEPT = 1000
TRIM_BYTES = 1 << 20
MAX_ENTRY_CHARS = 32_768


class _Entry(msgspec.Struct):
    workspace_root: str
    text: str
    timestamp_ms: int = 0
    schema_version: int = 1


class History:
    """History is only a convenience, so a file that cannot be read or written is passed over in silence."""

    def __init__(self, scope: str, *, is_saved: bool = True) -> None:
        self.is_saved = is_saved
        self._scope = scope
        self._path = profile_path("history.jsonl")
        self._earlier: list[str] | None = None
        self._own: list[str] = []

    def entries(self) -> list[str]:
        """Latest first, each once."""
        if self._earlier is None:
            self._earlier = self._read() if self.is_saved else []
        return list(dict.fromkeys(reversed(self._earlier + self._own)))

    def add(self, text: str) -> None:
        self._own.append(text)
        if self.is_saved and len(text) <= MAX_ENTRY_CHARS:
            with contextlib.suppress(OSError, UnicodeError):
                self._append(msgspec.json.encode(_Entry(self._scope, text, int(time.time() * 1000))))

    def _read(self) -> list[str]:
        texts = []
        with contextlib.suppress(OSError), open(self._path, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, RecursionError):
                    entry = msgspec.json.decode(line, type=_Entry)
                    if entry.workspace_root == self._scope:
                        texts.append(entry.text)
        return texts

    def _append(self, line: bytes) -> None:
        with open(os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = os.fstat(file.fileno()).st_size
            is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            os.write(file.fileno(), (b"\n" if is_torn else b"") + line + b"\n")
            if size > TRIM_BYTES:
                file.seek(-TRIM_BYTES // 2, os.SEEK_END)
                whole_lines = file.readlines()[1:]
                replace_file(self._path, b"".join(whole_lines[-KEPT:]))
