"""One running command, with all that it starts."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from fx.execution import sweep
from fx.execution.guardian import Guardian
from fx.execution.output import Output

TERM_SECONDS = 1
PYTHON = os.path.realpath(sys.executable)
_PIECE_BYTES = 65_536
_TAKE_TERMINAL = """\
import fcntl, os, signal, sys, termios
if os.getsid(0) != os.getpid(): os.setsid()
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
termios.tcsetwinsize(0, (40, 120))
for number in signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT: signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])"""


class Program(Struct, frozen=True):
    argv: Sequence[str]
    cwd: str
    environment: dict[str, str]
    tty: bool = False
    own_network: bool = False
    """Whether it runs in a private network."""
    prepare: Callable[[], None] | None = None
    """Runs in the child, just before the program."""
    fd: int | None = None
    """A descriptor that `prepare` uses. It is closed once the child has started."""


def on_terminal(argv: Sequence[str]) -> list[str]:
    """A command that takes over its pty, and then runs `argv`.

    It goes inside any sandbox, so that Ctrl+C reaches the command and not the sandbox's own programs.
    """
    return [PYTHON, "-I", "-S", "-c", _TAKE_TERMINAL, *argv]


class Process:
    """Making one starts the program, in a session of its own so that it cannot take the user's keys. Raises OSError."""

    def __init__(self, program: Program, guardian: Guardian, output: Output) -> None:
        loop = asyncio.get_running_loop()
        self.output = output
        self.own_network = program.own_network
        self.timed_out = False
        self._closed: asyncio.Future[None] = loop.create_future()
        variable, value = guardian.mark()
        self._mark = f"{variable}={value}"
        self._timeout: asyncio.Task[None] | None = None
        streams = [os.openpty()] if program.tty else [os.pipe(), os.pipe()]
        # Nothing is written to the last pipe. A job that redirects its output still holds it open.
        channels = [*streams, os.pipe()]
        self._keyboard = streams[0][0] if program.tty else None
        try:
            child = subprocess.Popen(
                program.argv,
                cwd=program.cwd,
                env=program.environment | {variable: value, "PWD": program.cwd},
                stdin=streams[0][1] if program.tty else subprocess.DEVNULL,
                stdout=streams[0][1],
                stderr=streams[-1][1],
                pass_fds=[channels[-1][1]],
                preexec_fn=program.prepare,
                start_new_session=True,
            )
        except BaseException:
            for outlet, _ in channels:
                os.close(outlet)
            raise
        finally:
            for _, inlet in channels:
                os.close(inlet)
            if program.fd is not None:
                os.close(program.fd)
        self.pid = child.pid
        guardian.started(child.pid)
        self._open = {outlet: min(stream, 1) for stream, (outlet, _) in enumerate(channels)}
        """The descriptors that are still being read, each with its stream: 0 for stdout, and 1 for stderr."""
        for outlet in self._open:
            os.set_blocking(outlet, False)
            loop.add_reader(outlet, self._read, outlet)
        self.exited = _watch_exit(child)
        """The shell's exit status, negative for the signal that ended it."""
        self.exited.add_done_callback(lambda _: guardian.ended(child.pid))

    @property
    def has_terminal(self) -> bool:
        return self._keyboard in self._open

    def limit(self, seconds: float) -> None:
        """Stop it if the shell is still running by then."""

        async def watch() -> None:
            await asyncio.wait([self.exited], timeout=seconds)
            if not self.exited.done():
                self.timed_out = True
                await self.stop()

        self._timeout = asyncio.create_task(watch())

    async def wait(self, seconds: float | None) -> bool:
        """Whether the shell has exited. All that it printed is then in `output`."""
        if not self.exited.done():
            await asyncio.wait([self.exited], timeout=seconds)
        if self.timed_out and self._timeout:
            await asyncio.wait([self._timeout])
        for outlet in list(self._open):
            for _ in range(16):
                if not self._read(outlet):
                    break
        return self.exited.done()

    async def ends(self, seconds: float | None) -> bool:
        """Whether the shell, and all that it left behind, end in that time."""
        both: list[asyncio.Future[Any]] = [self.exited, self._closed]
        if all(each.done() for each in both):
            return True
        _, pending = await asyncio.wait(both, timeout=seconds)
        return not pending

    async def type(self, keys: bytes, seconds: float) -> int:
        """Returns how many bytes the terminal took in that time."""
        sent = 0
        deadline = time.monotonic() + seconds
        while sent < len(keys) and self._keyboard is not None and self.has_terminal and time.monotonic() < deadline:
            try:
                sent += os.write(self._keyboard, keys[sent:])
            except OSError:
                await asyncio.sleep(0.02)
        return sent

    def family(self, known: set[int] | None = None) -> set[int]:
        """The ids of all the processes that the command has started, and of those `known` that still run."""
        return sweep.find(self._mark, self._session(), known)

    async def stop(self, *, force: bool = False) -> None:
        """Ask it and its children to end, and then make them."""
        family = self.family()
        try:
            if not force:
                sweep.send(family, signal.SIGTERM)
                # The shell usually ends first, while its children still have locks and temporary files to remove.
                deadline = time.monotonic() + TERM_SECONDS
                while (family := self.family(family)) and time.monotonic() < deadline:
                    await asyncio.sleep(0.05)
        finally:
            sweep.kill(self._mark, self._session(), family)
        await self.ends(TERM_SECONDS)
        self.close()

    def close(self) -> None:
        """Read no more of it."""
        for outlet in list(self._open):
            self._close(outlet)

    def _session(self) -> set[int]:
        return {-self.pid if self.exited.done() else self.pid}

    def _read(self, outlet: int) -> bool:
        try:
            data = os.read(outlet, _PIECE_BYTES)
        except BlockingIOError:
            return False
        except OSError:  # That is how a terminal ends.
            data = b""
        if data:
            self.output.add(self._open[outlet], data)
        else:
            self._close(outlet)
        return bool(data)

    def _close(self, outlet: int) -> None:
        del self._open[outlet]
        self._closed.get_loop().remove_reader(outlet)
        os.close(outlet)
        if not self._open:
            self._closed.set_result(None)


def _watch_exit(process: subprocess.Popen[bytes]) -> asyncio.Future[int]:
    loop = asyncio.get_running_loop()
    exited: asyncio.Future[int] = loop.create_future()

    def on_exit() -> None:
        loop.remove_reader(fd)
        os.close(fd)
        exited.set_result(process.wait())

    def wait() -> None:
        status = process.wait()
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(exited.set_result, status)

    try:
        fd = os.pidfd_open(process.pid)
        loop.add_reader(fd, on_exit)
    except (AttributeError, OSError):  # macOS, or an old kernel.
        threading.Thread(target=wait, daemon=True).start()
    return exited
