"""The same agent, for code that blocks.

The work runs on one background event loop, so this also serves a notebook or any other thread that
has a loop of its own running. Each method is the async one of the same name, and takes its options.
"""

import asyncio
import contextlib
import functools
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import libfx
from libfx.api.inputs import PromptInput
from libfx.api.turn import Accepted

__all__ = [
    "Agent",
    "Engine",
    "EngineTurn",
    "Session",
    "Turn",
    "closing",
    "create_agent",
    "create_engine",
    "create_mcp_adapter",
    "list_models",
    "wake_handler",
]

T = TypeVar("T")
Inner = TypeVar("Inner")
Closable = TypeVar("Closable", bound="libfx.McpClient | libfx.McpToolSource")
P = ParamSpec("P")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = loop = asyncio.new_event_loop()
            threading.Thread(target=_run, args=(loop,), name="libfx-sync", daemon=True).start()
        return _loops[os.getpid()]


def _run(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):  # A callback's exit must not strand every caller.
            loop.run_forever()


def _wait(start: Callable[[], Awaitable[T]]) -> T:
    async def run() -> T:
        return await start()

    loop = _loop()
    if asyncio._get_running_loop() is loop:
        raise RuntimeError("An async tool or a callback cannot call libfx.sync. Make it a plain def tool.")
    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        while not future.done():  # Python sees a Ctrl+C that comes just before a wait only when that wait ends.
            with contextlib.suppress(TimeoutError):
                future.exception(timeout=0.5)
        return future.result()
    finally:
        future.cancel()  # At Ctrl+C, the wait stops. The turn goes on.


def _on_loop(make: Callable[[], T]) -> T:
    async def run() -> T:
        return make()

    return _wait(run)


def _stored(prompt: Callable[[], libfx.Turn]) -> libfx.Turn:
    """Start a turn, and wait until its prompt is stored."""
    turn = _on_loop(prompt)
    _wait(lambda: turn.accepted)
    return turn


def _iterate(items: AsyncIterator[T]) -> Iterator[T]:
    loop = _loop()
    try:
        while True:
            yield _wait(items.__anext__)
    except StopAsyncIteration:
        return
    finally:
        if close := getattr(items, "aclose", None):
            asyncio.run_coroutine_threadsafe(close(), loop)


class _Facade(Generic[Inner]):
    def __init__(self, inner: Inner) -> None:
        self._inner = inner

    def __repr__(self) -> str:
        return repr(self._inner)


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def call(self: _Facade[Any], /, *arguments: P.args, **options: P.kwargs) -> T:
        return _wait(lambda: method(self._inner, *arguments, **options))

    return call


class Turn(_Facade[libfx.Turn]):
    """To stop it from another thread, call `cancel`; there is no `signal`."""

    @property
    def accepted(self) -> Accepted:
        return _wait(lambda: self._inner.accepted)

    @property
    def result(self) -> libfx.TurnResult:
        return _wait(lambda: self._inner.result)

    def __iter__(self) -> Iterator[libfx.Event]:
        return _iterate(aiter(self._inner))

    def lines(self) -> Iterator[libfx.Event]:
        return _iterate(self._inner.lines())

    def ndjson(self) -> Iterator[bytes]:
        return _iterate(self._inner.ndjson())

    cancel = _blocking(libfx.Turn.cancel)


class Session(_Facade[libfx.Session]):
    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def history(self) -> list[libfx.Message]:
        return self._inner.history

    def prompt(self, input: PromptInput, **options: Any) -> Turn:
        """Returns once the prompt is stored, so that a script which then ends has not lost it."""
        if "signal" in options:
            raise TypeError("A blocking turn takes no signal. Call its cancel() instead, from any thread.")
        return Turn(_stored(lambda: self._inner.prompt(input, **options)))

    def resume(self, *, output: Any = None) -> Turn:
        return Turn(_on_loop(lambda: self._inner.resume(output=output)))

    def compact(self, focus: str = "", *, message_id: str | None = None) -> Turn:
        return Turn(_on_loop(lambda: self._inner.compact(focus, message_id=message_id)))

    def execute_plan(self, revision: int) -> Turn:
        return Turn(_wait(lambda: self._inner.execute_plan(revision)))

    def stream(self, cursor: int = 0) -> Iterator[libfx.Event]:
        return _iterate(self._inner.stream(cursor))

    def ndjson(self, cursor: int = 0) -> Iterator[bytes]:
        return _iterate(self._inner.ndjson(cursor))

    steer = _blocking(libfx.Session.steer)
    cancel = _blocking(libfx.Session.cancel)
    resolve_interrupt = _blocking(libfx.Session.resolve_interrupt)
    answer_question = _blocking(libfx.Session.answer_question)
    snapshot = _blocking(libfx.Session.snapshot)
    messages = _blocking(libfx.Session.messages)
    checkpoint = _blocking(libfx.Session.checkpoint)
    remove = _blocking(libfx.Session.remove)
    set_model = _blocking(libfx.Session.set_model)
    set_mode = _blocking(libfx.Session.set_mode)
    set_config_option = _blocking(libfx.Session.set_config_option)


class Agent(_Facade[libfx.Agent]):
    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def session_id(self) -> str:
        return self._inner.session_id

    def session(self, *id: str, **options: Any) -> Session:
        return Session(self._inner.session(*id, **options))

    def open_session(self, id: str, **options: Any) -> Session:
        return Session(_wait(lambda: self._inner.open_session(id, **options)))

    def prompt(self, input: PromptInput, **options: Any) -> Turn:
        return self.session(self.session_id).prompt(input, **options)

    def wake_handler(self) -> Callable[..., None]:
        return _blocking_handler(self._inner.wake_handler())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _wait(lambda: self._inner.__aexit__(kind))

    checkpoint = _blocking(libfx.Agent.checkpoint)
    new_session_id = _blocking(libfx.Agent.new_session_id)
    list_sessions = _blocking(libfx.Agent.list_sessions)
    run_worker = _blocking(libfx.Agent.run_worker)
    close = _blocking(libfx.Agent.close)


class EngineTurn(Turn):
    steer = _blocking(libfx.EngineTurn.steer)
    withdraw = _blocking(libfx.EngineTurn.withdraw)
    cancel = _blocking(libfx.EngineTurn.cancel)


class Engine(_Facade[libfx.Engine]):
    @property
    def session(self) -> Session:
        return Session(self._inner.session)

    def prompt(self, input: PromptInput, **options: Any) -> EngineTurn:
        return EngineTurn(_stored(lambda: self._inner.prompt(input, **options)))

    def follow_up(self, input: PromptInput, **options: Any) -> EngineTurn:
        return EngineTurn(_stored(lambda: self._inner.follow_up(input, **options)))

    def resume(self, **options: Any) -> EngineTurn:
        return EngineTurn(_on_loop(lambda: self._inner.resume(**options)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _wait(lambda: self._inner.__aexit__(kind))

    checkpoint = _blocking(libfx.Engine.checkpoint)
    close = _blocking(libfx.Engine.close)


def async_side_of(agent: Agent) -> tuple[libfx.Agent, asyncio.AbstractEventLoop]:
    """The agent that a blocking one wraps, and the event loop that it runs on. It is not public."""
    return agent._inner, _loop()


def create_agent(**options: Any) -> Agent:
    return Agent(libfx.create_agent(**options))


def create_engine(**options: Any) -> Engine:
    return Engine(_wait(lambda: libfx.create_engine(**options)))


def list_models(*arguments: Any, **options: Any) -> dict[str, libfx.ModelInfo]:
    return _wait(lambda: libfx.list_models(*arguments, **options))


def create_mcp_adapter(client: "libfx.McpClient", prefix: str = "") -> tuple[list[libfx.Tool], str]:
    return _wait(lambda: libfx.create_mcp_adapter(client, prefix))


@contextlib.contextmanager
def closing(resource: Closable) -> Iterator[Closable]:
    """`with`, for an MCP client or source that blocking code uses."""
    try:
        yield resource
    finally:
        _wait(resource.close)


def wake_handler() -> Callable[..., None]:
    return _blocking_handler(libfx.wake_handler())


def _blocking_handler(handle: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    return lambda wake, **options: _wait(lambda: handle(wake, **options))
