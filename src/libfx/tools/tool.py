"""A tool, and what a call to it is given."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import Any, Protocol, get_args

from msgspec import Struct

from libfx.core.ids import checked
from libfx.core.json_data import plain
from libfx.core.messages import REPEATABLE, Effect, Message, ToolSpec, WebSearch
from libfx.core.text import well_formed
from libfx.tools.callbacks import contained
from libfx.tools.validation import validated


class Blobs(Protocol):
    """Bytes kept with a session."""

    async def put(self, data: bytes) -> str:
        """Store bytes, and return a short handle that works for the session's whole life."""

    async def get(self, handle: str) -> bytes | None: ...


class AskModel(Protocol):
    async def __call__(
        self,
        prompt: str,
        *,
        instructions: str = "",
        images: Sequence[bytes] = (),
        model: str | None = None,
        effort: str | None = None,
        timeout: float = 120,
        search: "Tool | None" = None,
    ) -> str:
        """Make one request, with no history and no tools, to the turn's model or another of its provider's.

        The spend limit applies, and the usage counts toward the turn. Raises ModelError, and does not retry.
        With a `ProviderTool` as `search`, the provider may search the web, and the answer ends with what it found.
        """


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
    """What the model has in its context. After a compaction, that is not all that happened."""
    originals: Callable[[], AsyncIterator[tuple[str, str]]]
    """Yields the handle and the text of each turn and call that was summarised, newest first."""
    blobs: Blobs
    progress: Callable[[str], None]
    """Report output, from any thread. If the call is interrupted, the model is shown it."""
    ask_model: AskModel
    max_result_bytes: int
    """A longer result is shortened."""
    answers: tuple[str, ...] = ()
    """What the user has answered to this call's `ToolInputRequested`s."""
    attempt: int = 1
    """Above 1, an earlier attempt at this call began and gave no answer, in this process or in one that died."""

    @property
    def answer(self) -> str | None:
        return self.answers[-1] if self.answers else None


Execute = Callable[[dict[str, Any], ToolContext], Any]
OnTask = Callable[[str, ToolContext], Any]
ApprovalRule = bool | Callable[[dict[str, Any]], bool | Awaitable[bool]]


class Tool:
    """Something that a model can call. `@libfx.tool` makes one from a function.

    `execute(input, ctx)` is async, or else runs on a thread. `check(input)` comes before it and before
    any approval: it returns the input to use, or raises ValueError. By default it checks the schema.

    A tool that `writes` runs alone, in the model's order. If an `ordered` one does not succeed, the
    ordered calls after it in the same reply are skipped. A result longer than `inline_bytes` is
    stored, and the model gets its start and end.

    A tool that returns `ToolTaskStarted` needs `poll_task(task_id, ctx)`, which returns the result, or
    `ToolTaskStarted` again while the task runs. `cancel_task(task_id, ctx)` is tried at a cancel.
    """

    _is_unbound = False
    """It is a method, taken from its class and not from an instance."""
    _is_deferred = False
    _is_mcp = False
    _search: WebSearch | None = None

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
        ordered: bool | None = None,
        requires_approval: ApprovalRule | None = None,
        check: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
        inline_bytes: int | None = None,
        poll_task: OnTask | None = None,
        cancel_task: OnTask | None = None,
    ) -> None:
        self.name = checked("tool name", name)
        if not isinstance(description, str) or not isinstance(input_schema, dict) or not callable(execute):
            raise TypeError(f"Tool {name} needs a description, a JSON Schema as a dict, and a function.")
        self.description = well_formed(description)
        self.input_schema: dict[str, Any] = plain(input_schema)
        self.execute = execute
        self.effect, self.writes = _classify(name, idempotent, writes, effect)
        if not (isinstance(requires_approval, bool | None) or callable(requires_approval)):
            raise TypeError(f"Tool {name}: requires_approval is a bool, or a function of the arguments.")
        if not all(each is None or callable(each) for each in (check, poll_task, cancel_task)):
            raise TypeError(f"Tool {name}: check, poll_task and cancel_task are functions.")
        if inline_bytes is not None and not (isinstance(inline_bytes, int) and inline_bytes >= 512):
            raise ValueError(f"Tool {name}: inline_bytes must be at least 512.")
        self.ordered = ordered
        self.requires_approval = requires_approval
        self.check = check or functools.partial(validated, self.input_schema)
        self.inline_bytes = inline_bytes
        self.poll_task = poll_task
        self.cancel_task = cancel_task

    def __repr__(self) -> str:
        return f"<Tool {self.name}: {self.effect}>"

    @property
    def idempotent(self) -> bool:
        return self.effect in REPEATABLE


class ToolSource(Protocol):
    """Tools that depend on a session's context, or change over time.

    It is asked before each model request: on a thread, unless `list_tools` is async.
    """

    def list_tools(self, context: Any) -> Sequence[Tool] | Awaitable[Sequence[Tool]]: ...


def checked_tool(tool: object) -> Tool:
    """Raises TypeError unless an agent can call it."""
    if not isinstance(tool, Tool):
        raise TypeError(f"{tool!r:.80} is not a tool. Decorate it with @libfx.tool(idempotent=...).")
    if tool._is_unbound:
        raise TypeError(f"Tool {tool.name} is a method. Take it from an instance of its class.")
    return tool


async def needs_approval(tool: Tool, input: dict[str, Any]) -> bool:
    """By default only an unclassified tool does. A predicate that raises means yes."""
    if (rule := tool.requires_approval) is None:
        return tool.effect == "unclassified"
    try:
        with contained():
            verdict = rule(input) if callable(rule) else rule
            return bool(await verdict if inspect.isawaitable(verdict) else verdict)
    except Exception:
        return True


def spec_of(tool: Tool) -> ToolSpec:
    return ToolSpec(tool.name, tool.description, tool.input_schema, tool._search)


def set_deferred(tool: Tool, deferred: bool = True) -> None:
    """A deferred tool can be called, but requests leave it out until it has been, or a result has loaded it."""
    tool._is_deferred = deferred


def is_mcp(tool: Tool) -> bool:
    return tool._is_mcp


def deferred_among(tools: Iterable[Tool]) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools if tool._is_deferred}


def _classify(name: str, idempotent: bool | None, writes: bool | None, effect: Effect | None) -> tuple[Effect, bool]:
    """`idempotent` and `writes` are another spelling of `effect`."""
    if effect is None:
        if not isinstance(idempotent, bool):
            raise TypeError(
                f"Say whether tool {name} may run twice: idempotent=True if it may be repeated after a crash, "
                "or idempotent=False if it must never be."
            )
        repeatable: Effect = "idempotent_write" if writes else "read"
        effect = repeatable if idempotent else "non_idempotent_write"
    if effect not in get_args(Effect):
        raise ValueError(f"Tool {name} has the effect {effect!r}. Use one of: {', '.join(get_args(Effect))}.")
    if writes is None:
        writes = effect != "read"
    is_idempotent_wrong = idempotent not in (None, effect in REPEATABLE)
    # A call that must not be repeated may still say `writes=False`, so that it runs beside others.
    is_writes_wrong = writes != (effect != "read") and effect != "non_idempotent_write"
    if is_idempotent_wrong or is_writes_wrong:
        raise ValueError(f"Tool {name} has effect={effect!r}, which contradicts its idempotent or writes.")
    return effect, writes
