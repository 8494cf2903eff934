"""The child process behind the JavaScript package's `createFxTerminal`."""

from types import SimpleNamespace
from typing import Any

import msgspec

from fx.cli.embedding import create_terminal
from fx.terminal.shell.hosted import FxTerminal
from libfx.host_js.child import serve
from libfx.host_js.options import Common, common_options
from libfx.host_js.peer import Peer


class _Options(Common):
    args: tuple[str, ...] = ()
    env: dict[str, str] | None = None
    workspace: str | None = None
    built_in_tools: bool = True


class TerminalBridge:
    """Each public method is a call."""

    _terminal: FxTerminal

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        peer.offer(self)

    async def create_terminal(self, cols: int, rows: int, options: object) -> None:
        given = msgspec.convert(options, _Options)
        adapter: Any = SimpleNamespace(cols=cols, rows=rows, write=lambda text: self._peer.call("draw", text))
        own = {name: getattr(given, name) for name in ("args", "env", "workspace", "built_in_tools")}
        self._terminal = await create_terminal(adapter, **own, **common_options(given, self._peer))

    async def interactive(self) -> None:
        await self._terminal.interactive

    async def exited(self) -> int:
        return await self._terminal.exited

    async def session_id(self) -> str:
        return self._terminal.session_id

    async def write(self, text: str) -> None:
        self._terminal.write(text)

    async def resize(self, cols: int, rows: int) -> None:
        self._terminal.resize(cols, rows)

    async def abort(self) -> None:
        self._terminal.abort()


if __name__ == "__main__":
    serve(TerminalBridge)
