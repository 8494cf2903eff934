"""Writes what a terminal is shown to a file, as it happens. Keys are not recorded."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import libfx
from fx.config.private_files import in_profile, open_private
from fx.config.redaction import Redactor
from fx.terminal.shell.terminal import Listener, Terminal
from fx.terminal.streams import inert


class Recorder:
    """A `Terminal` that stands in for another. Use it in `with`, which ends by saying where the recording is.

    Output is recorded before it is shown, so a crash leaves a recording of all that was seen.
    """

    def __init__(self, terminal: Terminal, path: str | None) -> None:
        """With no path, it records in the profile. Raises FxError."""
        self.redact = Redactor()
        self._terminal = terminal
        self._size = columns, rows = terminal.size
        self._began = time.monotonic()
        self._failure: str | None = None
        try:
            self._path = os.path.abspath(os.path.expanduser(path)) if path else in_profile("recordings", "{}.cast")
            self._file = open_private(self._path, os.O_TRUNC)
        except OSError as error:
            message = f"Cannot record to {error.filename}: {error.strerror}. Set FX_RECORD to another path."
            raise libfx.FxError(message, code="CannotRecord") from None
        header = {"version": 2, "width": columns, "height": rows, "timestamp": int(time.time())}
        self._put(header | {"env": {"TERM": self.environment.get("TERM", "")}})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)
        cut = f", until writing failed: {self._failure}" if self._failure else ""
        self._terminal.write(f"Recorded to {inert(self._path)}{cut}\r\n")

    @property
    def size(self) -> tuple[int, int]:
        if (size := self._terminal.size) != self._size:
            self._size = size
            self._add("r", "{}x{}".format(*size))
        return size

    @property
    def environment(self) -> Mapping[str, str]:
        return self._terminal.environment

    def write(self, text: str) -> None:
        # What is copied to the clipboard travels in base64, where no secret could be found. Nor is it on the screen.
        if text and not text.startswith("\x1b]52;"):
            self._add("o", self.redact(text))
        self._terminal.write(text)

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listener = listener
        with self._terminal.listening(self):
            yield

    def suspend(self) -> None:
        self._terminal.suspend()

    async def lend(self, command: Sequence[str]) -> int:
        return await self._terminal.lend(command)

    def on_input(self, text: str) -> None:
        self.redact.learn(text)
        self._listener.on_input(text)

    def on_resize(self) -> None:
        self._listener.on_resize()

    def on_close(self, exit_code: int) -> None:
        self._listener.on_close(exit_code)

    def _add(self, code: str, text: str) -> None:
        self._put([round(time.monotonic() - self._began, 6), code, text])

    def _put(self, value: object) -> None:
        line = f"{json.dumps(value, ensure_ascii=False)}\n".encode(errors="replace")
        try:
            while line and not self._failure:
                line = line[os.write(self._file, line) :]
        except OSError as error:
            self._failure = error.strerror
