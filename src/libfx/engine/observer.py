"""Diagnostics and tracing hooks. Nothing that they do, or fail to do, changes a turn."""

import asyncio
import contextlib
import copy
import inspect
from collections.abc import Awaitable, Callable, Iterator
from types import SimpleNamespace
from typing import Any, cast

from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.clock import Clock
from libfx.core.state import State
from libfx.engine.tasks import Tasks
from libfx.models.base import Listener, ModelRequest

FINISH_SECONDS = 2
SPANS = "hold", "turn", "step", "model", "tool", "mcp", "permission", "wait"
HOOKS = (
    *(f"on_{kind}_{phase}" for kind in SPANS for phase in ("start", "end")),
    *("on_input", "on_journal_commit", "on_journal_restore", "on_journal_error"),
)


class Diagnostic(SimpleNamespace):
    """Its other attributes depend on its type."""

    type: str
    timestamp: float


class Observer:
    """A hook is a method of `hooks` named for its diagnostic: `tool.start` goes to `on_tool_start`.

    Every hook gets the fields in `about`. The two ends of a `span` are called in the task that runs its block.
    """

    def __init__(
        self, on_event: Callable[[Diagnostic], object] | None, hooks: object, clock: Clock, **about: str | None
    ) -> None:
        self.listening = on_event is not None or hooks is not None
        self._on_event = on_event
        self._hooks = hooks
        self._clock = clock
        self._about = about
        self._running = Tasks()

    def event(self, type: str, **fields: Any) -> None:
        if self._on_event is not None:
            self._call(self._on_event, type, fields)

    def hook(self, type: str, content: Any = None, **fields: Any) -> None:
        if self._hooks is None:
            return
        method = getattr(self._hooks, "on_" + type.replace(".", "_"), None)
        if callable(method):
            shown = _copy(content) if getattr(self._hooks, "capture_content", False) else None
            self._call(method, type, self._about | fields | {"content": shown})

    def span(
        self, kind: str, content: Any = None, /, **fields: Any
    ) -> contextlib.AbstractContextManager[dict[str, Any]]:
        """Call the start and end hooks around a block, which may add fields for the end."""
        return contextlib.nullcontext({}) if self._hooks is None else self._span(kind, content, fields)

    @contextlib.contextmanager
    def _span(self, kind: str, content: Any, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        self.hook(f"{kind}.start", content, **fields)
        began = self._clock.now()
        more: dict[str, Any] = {"error": None}
        try:
            yield more
        except BaseException as error:
            more["error"] = type(error).__name__
            raise
        finally:
            self.hook(f"{kind}.end", **fields | more, duration=self._clock.now() - began)

    def overhear(self, listener: Listener, end: dict[str, Any]) -> Listener:
        """If content is wanted, gather a reply's text for the end of its span."""
        if not getattr(self._hooks, "capture_content", False):
            return listener
        return cast(Listener, _Overheard(listener, end))

    def written(self, session: str, record: r.Record | r.Damaged, state: State) -> None:
        """Report what one of this worker's own records says."""
        at = {"session_id": session, "message_id": state.turn and state.turn.id}
        match record:
            case r.TurnStarted() | r.TurnResumed():
                self.hook("turn.start", **at, resumed=isinstance(record, r.TurnResumed))
            case r.TurnEnded(turn, stop_reason, usage, error):
                at["message_id"] = turn
                self.hook("turn.end", **at, stop_reason=stop_reason, usage=usage, error=error and error.code)
            case r.TurnYielded() if state.turn:
                self.hook("turn.end", **at, stop_reason="yielded", usage=state.turn.usage, error=None)
                self.event("session.deadline", **at, cutoffs=state.turn.cutoffs)
            case r.WaitBegan():
                self.hook("wait.start", record.text, **at, call_id=record.call, kind=record.kind)
                if record.kind == "approval":
                    self.event("permission.request", **at, call_id=record.call, name=record.name)
            case r.WaitEnded():
                self.hook("wait.end", record.text, **at, call_id=record.call, kind=record.kind, outcome=record.verdict)
                if record.kind == "approval":
                    self.event("permission.resolve", **at, call_id=record.call, decision=record.verdict)
            case r.ModelFailed() if record.delay is not None:
                self.event("transport.retry", **at, attempt=record.attempt, delay=record.delay, error=record.error)
            case r.Noticed():
                self.event("turn.notice", **at, text=record.text)

    async def finish(self) -> None:
        """Give async callbacks a moment to end, and then stop them."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FINISH_SECONDS):
                await self._running.finish()
        self._running.cancel()

    def _call(self, callback: Callable[[Diagnostic], object], type: str, fields: dict[str, Any]) -> None:
        # Nothing here awaits, so a CancelledError is the callback's own.
        with contextlib.suppress(Exception, asyncio.CancelledError):
            result = callback(Diagnostic(type=type, timestamp=self._clock.now(), **fields))
            if inspect.isawaitable(result):
                self._running.spawn(_awaited(result))


class _Overheard:
    def __init__(self, listener: Listener, end: dict[str, Any]) -> None:
        self._listener = listener
        self._end = end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._listener, name)

    def text(self, delta: str) -> None:
        self._end["text"] = self._end.get("text", "") + delta
        self._listener.text(delta)


def _copy(content: Any) -> Any:
    """A request's messages go on growing, and a call is about to run with its arguments."""
    if isinstance(content, ModelRequest):
        return replace(content, messages=tuple(content.messages))
    return copy.deepcopy(content) if isinstance(content, dict) else content


async def _awaited(result: Awaitable[object]) -> None:
    await result
