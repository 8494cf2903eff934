"""The debug log that `FX_TRACE` turns on: a line of JSON for each diagnostic. It holds no prompt and no reply."""

import json
import os
from collections.abc import Callable
from datetime import datetime

import libfx
from fx.config.private_files import in_profile, open_private
from fx.config.redaction import Redactor
from libfx.host import access_of

ROTATE_BYTES = 8 << 20


def trace_path() -> str:
    return os.path.expanduser(os.environ.get("FX_TRACE_LOG") or in_profile("logs", "trace.log"))


class TraceLog:
    """Give it to an agent as `on_event`. If the file cannot be written, it warns once and the work goes on."""

    def __init__(self, provider: libfx.Provider | None, warn: Callable[[str], None]) -> None:
        self._redact = Redactor(lambda: access_of(provider).masks if provider else ())
        self._warn = warn
        self._path = ""
        self._has_failed = False

    def __call__(self, diagnostic: libfx.Diagnostic) -> None:
        if self._has_failed:
            return
        fields = vars(diagnostic).copy()
        at = datetime.fromtimestamp(fields.pop("timestamp")).astimezone().isoformat(timespec="milliseconds")
        line = json.dumps({"at": at, "pid": os.getpid(), **fields}, default=repr)
        try:
            self._append(f"{self._redact(line)}\n")
        except OSError as error:
            self._has_failed = True
            self._warn(f"The trace log cannot be written to {error.filename or self._path}: {error.strerror}.")

    def _append(self, line: str) -> None:
        """The file is opened each time, since another fx may have rotated it."""
        self._path = self._path or trace_path()
        with open(open_private(self._path, os.O_APPEND), "wb") as file:
            file.write(line.encode())
            if os.fstat(file.fileno()).st_size > ROTATE_BYTES and not os.environ.get("FX_TRACE_LOG"):
                os.replace(self._path, f"{self._path}.1")
