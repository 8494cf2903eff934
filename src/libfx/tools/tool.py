"""A tool, and what a call to it is given."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, get_args

from msgspec import Struct

from libfx.core.ids import checked
from libfx.core.messages import REPEATABLE, Effect, Message, ToolSpec
from libfx.core.text import plain, well_formed


class Blobs(Protocol):
    """Bytes kept with a session."""

    async def put(self, data: bytes) -> str:
        """Store bytes, and return a short handle that works for the session's whole life."""

    async def get(self, handle: str) -> bytes | None: ...


class ToolContext(Struct, frozen=True, kw_only=True):
    """A tool gets this by having a parameter of this type."""

    session_id: str
    call_id: str
    execution_id: str
    """The same for every attempt of this call, and for no other call. Use it as an idempotency key."""
    context: Any
    """What the application gave to `agent.session(context=...)`."""
    signal: asyncio.Event
    """Set when the call should stop. An async tool is also cancelled."""
    history: Sequence[Message]
    blobs: Blobs
    progress: Callable[[str], None]
    """Report output, from any thread. If the call is interrupted, the model is shown it."""


class ToolResult(Struct, frozen=True):
    """Text for the model, and JSON `detail` that is stored and shown in events but never sent to it."""

    text: str
    detail: dict[str, Any] | None = None


Execute = Callable[[dict[str, Any], ToolContext], Any]


class Tool:
    """Something that a model can call. `@libfx.tool` makes one from a function.

    `execute(input, ctx)` is async, or else runs on a thread. `check(input)` comes before it and before
    any approval: it returns the input to use, or raises ValueError.

    A tool that `writes` runs alone, in the model's order. If an `ordered` one does not succeed, the
    ordered calls after it in the same reply are skipped. A result longer than `inline_bytes` is
    stored, and the model gets its start and end.
    """

    def __init__(
        self,
        name: str,
        description: str,
        input_schema: dict[str, Any],
        execute: Execute,
        *,
        idempotent: bool | None = None,
        writes: bool | None = None,
        effect: Effect | None = None,
        ordered: bool = False,
        requires_approval: bool | Callable[[dict[str, Any]], bool] | None = None,
        check: Callable[[dict[str, Any]], dict[str, Any]] = dict,
        inline_bytes: int | None = None,
    ) -> None:
        self.name = checked("tool name", name)
        if not isinstance(description, str) or not isinstance(input_schema, dict) or not callable(execute):
            raise TypeError(f"Tool {name} needs a description, a JSON Schema as a dict, and a function.")
        self.description = well_formed(description)
        self.input_schema: dict[str, Any] = plain(input_schema)
        self.execute = execute
        self.effect, self.writes = _classify(name, idempotent, writes, effect)
        self.ordered = ordered and self.writes
        self.requires_approval = self.effect == "unclassified" if requires_approval is None else requires_approval
        self.check = check
        self.inline_bytes = inline_bytes
        self._is_async = inspect.iscoroutinefunction(execute)

    def __repr__(self) -> str:
        return f"<Tool {self.name}: {self.effect}>"

    @property
    def idempotent(self) -> bool:
        return self.effect in REPEATABLE

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.input_schema)

    async def run(self, input: dict[str, Any], ctx: ToolContext) -> Any:
        if self._is_async:
            return await self.execute(input, ctx)
        thread = asyncio.ensure_future(asyncio.to_thread(self.execute, input, ctx))
        try:
            result = await asyncio.shield(thread)
        except asyncio.CancelledError:
            result = await thread  # A thread can't be stopped, but it may yet finish and say what it did.
        return await result if inspect.isawaitable(result) else result


class ToolSource(Protocol):
    """Tools that depend on a session's context, or change over time. It is asked before each model request."""

    def list_tools(self, context: Any) -> Sequence[Tool] | Awaitable[Sequence[Tool]]: ...


def _classify(name: str, idempotent: bool | None, writes: bool | None, effect: Effect | None) -> tuple[Effect, bool]:
    """`idempotent` and `writes` are another spelling of `effect`."""
    if effect is None:
        if not isinstance(idempotent, bool):
            raise TypeError(
                f"Say whether tool {name} may run twice: idempotent=True if it may be repeated after a crash, "
                "or idempotent=False if it must never be."
            )
        effect = "non_idempotent_write" if not idempotent else "idempotent_write" if writes else "read"
    if effect not in get_args(Effect):
        raise ValueError(f"Tool {name} has the effect {effect!r}. Use one of: {', '.join(get_args(Effect))}.")
    if writes is None:
        writes = effect != "read"
    may_overlap = effect == "non_idempotent_write"
    if idempotent not in (None, effect in REPEATABLE) or (writes != (effect != "read") and not may_overlap):
        raise ValueError(f"Tool {name} has effect={effect!r}, which contradicts its idempotent or writes.")
    return effect, writes
