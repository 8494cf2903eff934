"""A server's process. The official transport tells neither how one ended nor what it said on stderr."""

import asyncio
import contextlib
import fcntl
import os
import signal
import termios
from collections.abc import Callable
from typing import Protocol, cast

from libfx.tools.mcp.server import MAX_MESSAGE_BYTES, McpServer

GRACE_SECONDS = 0.5
_EXIT_SECONDS = 2
"""For the exit code of a server that has hung up. A busy machine can be slow to report it."""
_KEPT_BYTES = 4096


class Guard(Protocol):
    """Ends servers when the host is killed."""

    def mark(self) -> tuple[str, str]:
        """A variable for the next one's environment."""

    def started(self, session: int) -> None: ...

    def ended(self, session: int) -> None: ...


class Process(asyncio.SubprocessProtocol):
    """`on_line` gets each line of stdout: only the two ends of one that is too long. `on_end` comes once."""

    def __init__(self, on_line: Callable[[bytes, bool], None], on_end: Callable[[], None], guard: Guard | None) -> None:
        self.ending = ""
        """How it ended, if that was its own doing."""
        self._on_line = on_line
        self._on_end = on_end
        self._guard = guard
        self._transport: asyncio.SubprocessTransport | None = None
        self._line = bytearray()
        self._is_cut = False
        self._stderr = bytearray()
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._is_over = False

    async def start(self, server: McpServer) -> None:
        """Raises OSError or ValueError."""
        marks = dict([self._guard.mark()]) if self._guard else {}
        variables = {name: value for name, value in {**os.environ, **server.environment}.items() if value is not None}
        await asyncio.get_running_loop().subprocess_exec(
            lambda: self, *server.command, env=variables | marks, cwd=server.cwd, start_new_session=True
        )

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="ignore")

    @property
    def has_read(self) -> bool:
        """Whether it has taken all that it was sent. One that has not is still starting."""
        with contextlib.suppress(OSError, ValueError):
            return not any(fcntl.ioctl(self._stdin.get_extra_info("pipe"), termios.FIONREAD, bytes(4)))
        return True

    def write(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    async def stop(self) -> None:
        """Close its input, then ask it to end, then kill it. Whatever it started goes with it."""
        if (transport := self._transport) is None:
            return
        try:
            was_over, self._is_over = self._is_over, True
            if was_over and await _is_set_in_time(self._exited, _EXIT_SECONDS):
                status = transport.get_returncode() or 0
                self.ending = f"exited with code {status}" if status >= 0 else f"was killed by {_signal_name(-status)}"
            self._stdin.close()
            if not await _is_set_in_time(self._exited):
                self._signal(signal.SIGTERM)
                await _is_set_in_time(self._exited)
        finally:
            self._signal(signal.SIGKILL)
            try:
                await self._exited.wait()
                await _is_set_in_time(self._drained)
            finally:
                transport.close()
                if self._guard:
                    self._guard.ended(transport.get_pid())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        if self._guard:
            self._guard.started(self._transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr += data
            if len(self._stderr) > 2 * _KEPT_BYTES:
                self._stderr[_KEPT_BYTES:-_KEPT_BYTES] = b" "
            return
        *whole, rest = data.split(b"\n")
        for piece in whole:
            self._add(piece)
            line, is_cut = bytes(self._line), self._is_cut
            self._line.clear()
            self._is_cut = False
            self._on_line(line, is_cut)
        self._add(rest)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._end("closed its output")
        elif fd == 0:  # An answer may still be on its way.
            asyncio.get_running_loop().call_later(0.1, self._end, "closed its input")

    def process_exited(self) -> None:
        self._exited.set()
        asyncio.get_running_loop().call_later(0.1, self._end, "exited")  # A child of its may hold the pipes.

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        assert self._transport
        return cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def _add(self, piece: bytes) -> None:
        self._line += piece
        if self._is_cut or len(self._line) > MAX_MESSAGE_BYTES:
            del self._line[_KEPT_BYTES:-_KEPT_BYTES]
            self._is_cut = True

    def _end(self, how: str) -> None:
        if not self._is_over:
            self._is_over = True
            self.ending = how
            self._on_end()

    def _signal(self, number: int) -> None:
        assert self._transport
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._transport.get_pid(), number)


async def _is_set_in_time(event: asyncio.Event, seconds: float = GRACE_SECONDS) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")
