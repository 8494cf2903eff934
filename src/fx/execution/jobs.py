"""A command that goes on in the background, or the jobs that one has left behind with `&`."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from fx.execution.output import Output
from fx.execution.process import Process
from fx.execution.records import Log, Record, State
from fx.execution.sandbox.sandbox import Sandbox
from libfx.host import well_formed

if TYPE_CHECKING:
    from fx.execution.runner import Order
    from fx.execution.sandbox.layout import Layout

QUIET_SECONDS = 0.5
LINK_SECONDS = 1
_URL = re.compile(r"(https?)://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{2,5})(/[\w./?=&%#~+-]*)?(?=\D)")
_PORT = re.compile(r"(?i)\b(?:listening|running|serving|started)\b[^\n]{0,40}?(?:\bport:? | :)(\d{2,5})(?=\D)")


class Job:
    """A process that outlives its call, with its log. It runs until it ends, is stopped, or fx exits."""

    def __init__(self, process: Process, log: Log, order: "Order", sandbox: Sandbox, layout: "Layout | None") -> None:
        self.process = process
        self.sandbox = sandbox
        self.layout = layout
        self.left_behind = process.exited.done()
        """Whether its shell had already exited. Then no exit status is known."""
        self._log = log
        self.record = Record(
            id=f"shell-{log.number}",
            started_at_ms=round(process.output.began * 1000),
            updated_at_ms=0,
            pid=process.pid,
            command=well_formed(order.command),
            cwd=well_formed(order.cwd),
            log_path=well_formed(log.path),
        )
        self._address: tuple[str, int, str] | None = None
        self._recent = ""
        self._stopping = False
        self._watcher: Callable[[str], None] | None = None
        sandbox.servers.append(process)
        self._printed(self.take().text())
        self._link()
        self._save()
        self._following = asyncio.create_task(self._follow())

    @property
    def running(self) -> bool:
        return self.record.state == "running"

    def take(self) -> Output:
        """What it has printed since the last time."""
        output, self.process.output = self.process.output, Output(self._printed)
        return output

    async def wait(self, seconds: float, watcher: Callable[[str], None], *, until_quiet: bool = False) -> None:
        """Until it ends, or with `until_quiet` until it has printed something and then paused."""
        self._watcher = watcher
        deadline = time.monotonic() + seconds
        seen = 0
        try:
            while self.running and (left := deadline - time.monotonic()) > 0:
                await asyncio.wait([self._following], timeout=min(left, QUIET_SECONDS) if until_quiet else left)
                printed = sum(self.process.output.sizes)
                if printed and printed == seen:
                    break
                seen = printed
        finally:
            self._watcher = None
        self._link()

    async def stop(self, *, force: bool = False) -> None:
        if self.running:
            self._stopping = True
            await self.process.stop(force=force)
            await asyncio.wait([self._following], timeout=1)

    def close(self) -> None:
        """fx is exiting, and has killed it."""
        self._following.cancel()
        self.process.close()
        self._end("stopped", "It ended when fx exited.")

    async def _follow(self) -> None:
        # Nothing announces that a process has begun to listen, so a sandbox's ports are looked at now and then.
        while not await self.process.ends(LINK_SECONDS if self.layout else None):
            self._link()
        await self.process.wait(None)
        if self.process.timed_out:
            self._end("failed", "It timed out.")
        elif self._stopping or self.left_behind:
            self._end("stopped" if self._stopping else "exited")
        else:
            status = self.process.exited.result()
            self.record.exit_code = status if status >= 0 else None
            self._end("failed" if status else "exited", f"Signal {-status} killed it." if status < 0 else None)

    def _end(self, state: State, diagnostic: str | None = None) -> None:
        if self.running:
            self.record.state, self.record.diagnostic = state, diagnostic
            self._save()
            self._log.close()
            self.sandbox.servers.remove(self.process)
            self.sandbox.link()

    def _printed(self, text: str) -> None:
        self._log.write(text)
        if self._watcher:
            self._watcher(text)
        if self._address is None:
            recent = self._recent + text[:65_536]
            self._address = find_address(recent)
            self._recent = recent[-200:]
            if self._address:
                self._link()

    def _link(self) -> None:
        """Make a server that it runs reachable from outside the sandbox, and record its address."""
        moved = self.sandbox.link()
        if self._address and self.running:
            scheme, port, path = self._address
            url = f"{scheme}://localhost:{moved.get(port, port) if self.process.own_network else port}{path}"
            if url != self.record.server_url:
                self.record.server_url = url
                self._save()

    def _save(self) -> None:
        self.record.updated_at_ms = round(time.time() * 1000)
        self._log.save(self.record)


def find_address(text: str) -> tuple[str, int, str] | None:
    """The scheme, port and path of the first server on this machine that the text announces."""
    if url := _URL.search(text):
        return url[1], int(url[2]), (url[3] or "").rstrip(".")
    if port := _PORT.search(text):
        return "http", int(port[1]), ""
    return None
