"""A terminal that a program brings, and that program's handle on the shell that runs there."""

import asyncio
import codecs
import contextlib
import inspect
import signal
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import libfx
from fx.terminal.shell.terminal import Listener

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

MAX_CELLS = 4096
DRAIN_SECONDS = 2


class TerminalAdapter(Protocol):
    """It may also have `on_data(callback)` and `on_resize(callback)`, which may each give what unsubscribes."""

    @property
    def cols(self) -> int: ...

    @property
    def rows(self) -> int: ...

    def write(self, text: str, /) -> object:
        """It may be async. If it raises, the terminal has gone."""


class Hosted:
    """The `Terminal` behind an adapter. What is typed before the shell listens is kept."""

    def __init__(self, adapter: TerminalAdapter, environment: Mapping[str, str]) -> None:
        if not callable(getattr(adapter, "write", None)):
            raise TypeError("The terminal needs a write(text) method, and its size as cols and rows.")
        self.size = _checked(getattr(adapter, "cols", None), getattr(adapter, "rows", None))
        self.environment = environment
        self._on_fault: Callable[[BaseException], None] = lambda _: None
        self._adapter = adapter
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._listener: Listener | None = None
        self._early = ""
        self._unsent: list[str] = []
        self._sending: asyncio.Task[None] | None = None
        self._is_gone = False

    @contextlib.contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listener = listener
        listener.on_input(self._early)
        with contextlib.ExitStack() as stack:
            stack.callback(setattr, self, "_listener", None)
            for name, callback in (("on_data", self.feed), ("on_resize", self.resize)):
                if hasattr(self._adapter, name) and callable(undo := getattr(self._adapter, name)(callback)):
                    stack.callback(undo)
            yield

    def feed(self, data: str | bytes) -> None:
        if not isinstance(data, str | bytes | bytearray):
            raise TypeError("What is typed is a string, or UTF-8 bytes.")
        text = self._decoder.decode(data.encode(errors="replace") if isinstance(data, str) else data)
        if self._listener:
            self._listener.on_input(text)
        else:
            self._early += text

    def resize(self, columns: int, rows: int) -> None:
        self.size = _checked(columns, rows)
        if self._listener:
            self._listener.on_resize()

    def write(self, text: str) -> None:
        if self._sending:
            self._unsent.append(text)
        elif not self._is_gone:
            with self._watched():
                writing = self._adapter.write(text)
                if inspect.isawaitable(writing):
                    self._sending = asyncio.create_task(self._send(writing))

    async def drain(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._sending:
                    await self._sending

    def suspend(self) -> None:
        pass

    async def lend(self, command: Sequence[str]) -> int:
        raise libfx.FxError("This terminal cannot run another program, such as an editor.", code="EditorFailed")

    async def _send(self, writing: Awaitable[object]) -> None:
        """One write at a time. Those that came meanwhile go together."""
        with self._watched():
            await writing
        text = "".join(self._unsent)
        self._unsent = []
        self._sending = None
        if text:
            self.write(text)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._is_gone = True
            self._on_fault(error)
            if self._listener:
                self._listener.on_close(128 + signal.SIGHUP)


class FxTerminal:
    """Made by `create_terminal`. Leaving `async with` ends the shell, and waits until its work is saved."""

    def __init__(self, terminal: Hosted, shell: "Shell", run: Callable[[], Awaitable[int]]) -> None:
        self._terminal = terminal
        self._shell = shell
        terminal._on_fault = shell.on_fault
        self._serving = asyncio.create_task(self._serve(run))

    @property
    def session_id(self) -> str:
        """That of the session that the user is in. Nothing is stored under it before its first prompt."""
        return self._shell.chat.id

    @property
    def interactive(self) -> Awaitable[None]:
        """Resolves once the model is chosen and the session is drawn, or else when the shell ends."""
        return asyncio.shield(self._shell.ready)

    @property
    def exited(self) -> Awaitable[int]:
        """Resolves with the exit code, once the work is saved and the terminal is restored."""
        return asyncio.shield(self._serving)

    def write(self, data: str | bytes) -> None:
        """Give it what the user has typed or pasted."""
        self._terminal.feed(data)

    def resize(self, cols: int, rows: int) -> None:
        self._terminal.resize(cols, rows)

    def abort(self) -> None:
        """End it, with the code 130. A running turn is interrupted, and keeps its steps."""
        self._shell.on_close(128 + signal.SIGINT)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.abort()
        await self.exited

    async def _serve(self, run: Callable[[], Awaitable[int]]) -> int:
        try:
            return await run()
        finally:
            await self._terminal.drain()


def _checked(columns: object, rows: object) -> tuple[int, int]:
    if type(columns) is int and type(rows) is int and 0 < columns <= MAX_CELLS and 0 < rows <= MAX_CELLS:
        return columns, rows
    raise ValueError(f"A terminal's columns and rows are whole numbers from 1 to {MAX_CELLS}.")
