"""Writes what a terminal is shown to a file, as it happens. Keys are not recorded."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence

import libfx
from fx.config.private_files import in_profile, open_private
from fx.config.redaction import Redactor
from fx.terminal.shell.terminal import Listener, Terminal


class Tape:
    """Each event is written at once, so a crash leaves a recording that plays up to it."""

    def __init__(self, path: str | None, size: tuple[int, int], environment: Mapping[str, str]) -> None:
        """With no path, it goes in the profile. Raises FxError."""
        self.redact = Redactor()
        self.failure: str | None = None
        """Why the recording stopped early, if it did."""
        try:
            self.path = os.path.abspath(os.path.expanduser(path)) if path else in_profile("recordings", "{}.cast")
            self._file = open_private(self.path, os.O_TRUNC)
        except OSError as error:
            message = f"Cannot record to {error.filename}: {error.strerror}. Set FX_RECORD to another path."
            raise libfx.FxError(message, code="CannotRecord") from None
        self._began = time.monotonic()
        header = {"version": 2, "width": size[0], "height": size[1], "timestamp": int(time.time())}
        self._put(header | {"env": {"TERM": environment.get("TERM", "")}})

    def add(self, code: str, text: str) -> None:
        self._put([round(time.monotonic() - self._began, 6), code, self.redact(text)])

    def close(self) -> None:
        os.close(self._file)

    def _put(self, value: object) -> None:
        line = f"{json.dumps(value, ensure_ascii=False)}\n".encode(errors="replace")
        try:
            while line and not self.failure:
                line = line[os.write(self._file, line) :]
        except OSError as error:
            self.failure = error.strerror


class Recorded:
    """A `Terminal` that keeps a tape of another."""

    def __init__(self, terminal: Terminal, tape: Tape) -> None:
        self._terminal = terminal
        self._tape = tape
        self._size = terminal.size

    @property
    def size(self) -> tuple[int, int]:
        if (size := self._terminal.size) != self._size:
            self._size = size
            self._tape.add("r", "{}x{}".format(*size))
        return size

    @property
    def environment(self) -> Mapping[str, str]:
        return self._terminal.environment

    def write(self, text: str) -> None:
        self._terminal.write(text)
        # What is copied to the clipboard travels in base64, where no secret could be found. Nor is it on the screen.
        if text and not text.startswith("\x1b]52;"):
            self._tape.add("o", text)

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
        self._tape.redact.learn(text)
        self._listener.on_input(text)

    def on_resize(self) -> None:
        self._listener.on_resize()

    def on_close(self, exit_code: int) -> None:
        self._listener.on_close(exit_code)
