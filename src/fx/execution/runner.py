"""Runs one command to its end, its timeout or its cancellation."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection

from msgspec import Struct

from fx.execution import sweep
from fx.execution.environment import command_environment, find_shell
from fx.execution.guardian import Guardian
from fx.execution.output import Output
from fx.execution.terms import UNCHECKED, Terms

TERM_SECONDS = 1
_PIECE_BYTES = 65_536


class Exit(Struct, frozen=True):
    status: int
    """Negative for the signal that ended it."""
    timed_out: bool


class Runner:
    """Each command has a session of its own and no terminal, so it cannot take the user's keys."""

    def __init__(self, secrets: Collection[str] = ()) -> None:
        self.shell = find_shell()
        self._environment = command_environment(secrets)
        self._guardian = Guardian()
        self._pipes: set[_Pipe] = set()

    async def run(self, command: str, cwd: str, timeout: float, output: Output, terms: Terms = UNCHECKED) -> Exit:
        """Returns when the shell exits, whatever jobs it leaves. Raises OSError if it cannot start."""
        variable, value = self._guardian.mark()
        pipes = [
            _Pipe(self._pipes, lambda data: output.add(0, data)),
            _Pipe(self._pipes, lambda data: output.add(1, data)),
        ]
        try:
            process = subprocess.Popen(
                terms.argv or [self.shell, "-c", command],
                cwd=cwd,
                env=self._environment | terms.environment | {variable: value, "PWD": cwd},
                stdin=subprocess.DEVNULL,
                stdout=pipes[0].inlet,
                stderr=pipes[1].inlet,
                start_new_session=True,
            )
        finally:
            for pipe in pipes:
                os.close(pipe.inlet)
        self._guardian.started(process.pid)
        exited = _watch_exit(process)
        try:
            await asyncio.wait([exited], timeout=timeout)
            timed_out = not exited.done()
        finally:
            if not exited.done():
                await _stop(f"{variable}={value}", process.pid, exited)
            self._guardian.ended(process.pid)
            for pipe in pipes:
                pipe.detach()
        return Exit(process.poll() or 0, timed_out)

    def close(self) -> None:
        """Kill whatever commands left running."""
        self._guardian.close()
        for pipe in list(self._pipes):
            pipe.close()


class _Pipe:
    """Is read until its last writer has gone, so that a job left behind does not die of a closed pipe."""

    def __init__(self, open_pipes: "set[_Pipe]", sink: Callable[[bytes], None]) -> None:
        self._outlet, self.inlet = os.pipe()
        self._sink = sink
        self._open_pipes = open_pipes
        self._loop = asyncio.get_running_loop()
        os.set_blocking(self._outlet, False)
        self._loop.add_reader(self._outlet, self._read)
        open_pipes.add(self)

    def detach(self) -> None:
        """Take what is already in the pipe, and drop whatever comes later."""
        for _ in range(16):
            if self not in self._open_pipes or not self._read():
                break
        self._sink = lambda _: None

    def close(self) -> None:
        self._open_pipes.remove(self)
        self._loop.remove_reader(self._outlet)
        os.close(self._outlet)

    def _read(self) -> bool:
        try:
            data = os.read(self._outlet, _PIECE_BYTES)
        except BlockingIOError:
            return False
        self._sink(data) if data else self.close()
        return bool(data)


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
        loop.add_reader(fd := os.pidfd_open(process.pid), on_exit)
    except (AttributeError, OSError):  # macOS, or an old kernel.
        threading.Thread(target=wait, daemon=True).start()
    return exited


async def _stop(mark: str, session: int, exited: asyncio.Future[int]) -> None:
    """Ask a command and its children to end, and then make them."""
    family = sweep.find(mark, {session})
    sweep.send(family, signal.SIGTERM)
    try:
        # The shell usually ends first, while its children still have locks and temporary files to remove.
        deadline = time.monotonic() + TERM_SECONDS
        while (family := sweep.find(mark, {session}, family)) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
    finally:
        sweep.kill(mark, {session}, family)
    await asyncio.wait([exited], timeout=TERM_SECONDS)
