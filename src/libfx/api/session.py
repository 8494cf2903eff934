"""A stored conversation."""

import asyncio
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from libfx.api.inputs import PromptInput, read_input, too_large
from libfx.api.link import Link
from libfx.api.turn import Turn, as_lines
from libfx.core import plans
from libfx.core import records as r
from libfx.core.errors import FxError
from libfx.core.events import Event
from libfx.core.ids import checked, new_id
from libfx.core.json_data import plain
from libfx.core.messages import Message
from libfx.core.text import well_formed
from libfx.engine import recall
from libfx.models.provider import Model
from libfx.tools.tool import Tool

if TYPE_CHECKING:
    from libfx.api.snapshot import MessagePage, SessionSnapshot

S = TypeVar("S", bound=r.Said)


class Session:
    """A handle, which costs nothing to hold. The first prompt or steer creates the session in the store."""

    def __init__(self, link: Link, id: str, context: Any, settings: r.Settings, scope: str | None) -> None:
        self.id = id
        self.history: list[Message] = []
        """The latest 200 messages, as `open_session` found them."""
        self._link = link
        self._context = context
        self._settings = settings
        self._scope = scope
        self._confined = False

    def __repr__(self) -> str:
        return f"<Session {self.id}>"

    def prompt(
        self,
        input: PromptInput,
        *,
        message_id: str | None = None,
        signal: asyncio.Event | None = None,
        output: Any = None,
        plan_mode: bool | None = None,
    ) -> Turn:
        """Add a turn, which runs after those before it.

        A `message_id` that the session has seen runs nothing, and gives the first turn instead.
        Setting `signal` cancels this turn and no other. With a type as `output`, the result holds a
        value of it. In `plan_mode`, the model may only write a plan. By default that holds while there
        is a draft.
        """
        tool = output_tool_of(self, output)
        prompt, images = compose(self, r.Prompt, input, message_id, tool, plan_mode=_optional_bool(plan_mode))
        return Turn(self._link, self.id, prompt, images=images, output=tool, signal=signal)

    def resume(self, *, signal: asyncio.Event | None = None, output: Any = None) -> Turn:
        """Finish the turn that a dead process left open. If there is none, its stop reason is `idle`."""
        resume = r.Resume(new_id(), plain(self._context))
        self._check_size(resume)
        return Turn(self._link, self.id, resume, output=output_tool_of(self, output), signal=signal)

    def compact(self, focus: str = "", *, message_id: str | None = None, signal: asyncio.Event | None = None) -> Turn:
        """Add a turn that only summarises the older messages. `focus` says what the summary should be sure to cover."""
        if not isinstance(focus, str):
            raise TypeError("focus must be a string.")
        id = _message_id(message_id)
        content = (r.Text(well_formed(focus)),)
        prompt = r.Prompt(id, content, plain(self._context), self._settings, self._scope, compacts=True)
        self._check_size(prompt)
        return Turn(self._link, self.id, prompt, signal=signal)

    async def steer(
        self,
        input: PromptInput,
        *,
        message_id: str | None = None,
        plan_mode: bool | None = None,
        only_joins: bool = False,
    ) -> str:
        """Add a message to the turn in hand, or start one with it, in `plan_mode`. Returns its id once it is stored.

        One that `only_joins` is text, and is dropped if no turn reads it.
        """
        options = {"plan_mode": _optional_bool(plan_mode), "only_joins": bool(only_joins)}
        steer, images = compose(self, r.Steer, input, message_id, output_tool_of(self), **options)
        if only_joins and not all(isinstance(block, r.Text) for block in steer.content):
            raise ValueError("Only text can join a turn. Send the rest in a prompt.")
        await self._link.send(self.id, steer, images)
        return steer.id

    async def cancel(self) -> None:
        """Stop the current turn, whichever process is running it. Returns once the request is stored."""
        await self._link.cancel(self.id)

    async def resolve_interrupt(self, id: str, approved: bool, message: str = "") -> bool:
        """Approve or deny a call. False if it is not waiting, as when another answer came first."""
        if not isinstance(approved, bool):
            raise TypeError("approved must be True or False.")
        return await self._answer(id, "approved" if approved else "denied", message or "")

    async def answer_question(self, id: str, answer: str) -> bool:
        """False if the question is not waiting, or if it takes only its choices and this is none of them."""
        return await self._answer(id, "answered", answer)

    async def execute_plan(self, revision: int) -> Turn:
        """Start a turn, with every tool, that carries the plan out."""
        async with self._link.reading():
            state = await recall.state_of(self._link.runtime, self.id)
        if state.turn or state.queue:
            raise FxError("The session is busy. Wait for its turn to end.", code="FX_SESSION_BUSY")
        if not state.plan or state.plan.revision != revision or not plans.is_open(state.plan):
            raise FxError(
                f"Revision {revision} is not the session's open plan. See snapshot().plan.", code="FX_PLAN_STALE"
            )
        text = f"Carry out the plan, and keep it up to date with write_todos.\n\n{plans.checklist(state.plan)}"
        tool = output_tool_of(self)
        # Two callers that saw the same state choose the same id, and so start one turn.
        prompt, _ = compose(self, r.Prompt, text, f"plan.{revision}.{state.position}", tool, executes=revision)
        turn = Turn(self._link, self.id, prompt, output=tool)
        await turn.accepted
        return turn

    def stream(self, cursor: int = 0) -> AsyncGenerator[Event, None]:
        """Every event after a cursor, from any process. It stays open until the agent closes."""
        if isinstance(cursor, bool) or not isinstance(cursor, int) or not 0 <= cursor < 1 << 62:
            raise ValueError("A cursor is 0, or the cursor of an event.")
        return self._link.events(self.id, cursor)

    def ndjson(self, cursor: int = 0) -> AsyncGenerator[bytes, None]:
        """The same as `stream`, as lines of JSON."""
        return as_lines(self.stream(cursor))

    async def snapshot(self) -> "SessionSnapshot":
        from libfx.api.snapshot import snapshot

        async with self._link.reading():
            return await snapshot(self._link.runtime, self.id)

    async def messages(self, *, before: int | None = None, limit: int = 50) -> "MessagePage":
        """The latest messages, or the page that ends at `before`."""
        from libfx.api.snapshot import MessagePage

        if not (type(limit) is int and limit > 0 and (before is None or (type(before) is int and before > 0))):
            raise ValueError("limit is a positive integer, and before comes from an earlier page.")
        runtime = self._link.runtime
        async with self._link.reading():
            state, entries = await recall.open_state(runtime, self.id)
            through = state.position if before is None else min(before, state.position)
            messages, earlier = await recall.page(runtime.store, self.id, through, limit, entries)
        return MessagePage(messages, earlier if earlier > 0 else None)

    async def checkpoint(self) -> bytes:
        """The conversation so far, to give to `create_agent(checkpoint=...)`. It changes nothing."""
        from libfx.api.exports import export

        async with self._link.reading():
            seed = self._link.intake.seed
            if seed and not await self._link.runtime.store.describe(self.id):
                return seed.data
            return await export(self._link.runtime, self.id)

    async def remove(self) -> None:
        """Delete the session, and stop any turn that it is running. Images in a media store are left there."""

        async def remove() -> None:
            async with self._link.intake.in_order(self.id):
                await self._link.runtime.store.remove(self.id)

        await asyncio.shield(self._link.begin(remove()))

    async def set_model(self, model: str | Model) -> None:
        self._settings = with_model(self._settings, model)

    async def set_mode(self, mode: Literal["ask", "code"]) -> None:
        """In `ask` mode, every call that is not a read needs approval, unless its tool says it needs none."""
        await self.set_config_option("mode", mode)

    async def set_config_option(self, key: str, value: str) -> None:
        """Set `model`, `mode`, `effort`, `fast` or `ultrafast` for the turns that this object adds from now on."""
        self._settings = _with_option(self._settings, key, value)

    def _check_size(self, input: r.Said | r.Resume | r.Answer) -> None:
        size = len(msgspec.json.encode(input))
        limit = self._link.runtime.limits.input_bytes
        if size > limit:
            raise too_large(f"The input and its context take {size} bytes, and the limit is {limit}.")

    async def _answer(self, id: str, verdict: Literal["approved", "denied", "answered"], text: str) -> bool:
        from libfx.api.answers import deliver

        if not isinstance(id, str) or not isinstance(text, str):
            raise TypeError("An interrupt's id, and an answer or a message, are strings.")
        # A message id cannot hold a colon, so none can stand in this answer's way.
        answer = r.Answer(well_formed(f"answer:{id}"), well_formed(id), verdict, well_formed(text))
        self._check_size(answer)
        async with self._link.reading():
            return await deliver(self._link, self.id, answer)


def link_of(session: Session) -> Link:
    return session._link


def confine(session: Session) -> None:
    """Have the store refuse this handle's inputs, if the session was created under another scope."""
    session._confined = True


def blank_prompt(session: Session) -> r.Prompt:
    """A prompt with no id or content, which holds this handle's context, settings and scope."""
    return r.Prompt("", (), plain(session._context), session._settings, session._scope)


def output_tool_of(session: Session, output: Any = None) -> Tool | None:
    """The tool that takes a turn's typed answer. With no `output`, that is the agent's own, if it has one."""
    kind = session._link.output if output is None else output
    return None if kind is None else session._link.runtime.offers.expect(kind)


def compose(
    session: Session, kind: type[S], input: PromptInput, message_id: str | None, output: Tool | None, **fields: Any
) -> tuple[S, dict[str, bytes]]:
    """Check what a caller said, and make it a record. The bytes of its images come with it, by SHA-256."""
    id = _message_id(message_id)
    blocks, images = read_input(input, session._link.runtime.limits, session._link.resize_image)
    said = kind(
        id,
        blocks,
        plain(session._context),  # A copy, since a store in memory gives tools this very object.
        session._settings,
        session._scope,
        output_schema=output.input_schema if output else None,
        confined=session._confined,
        **fields,
    )
    session._check_size(said)
    return said, images


def _message_id(given: str | None) -> str:
    return new_id() if given is None else checked("message id", given)


def _optional_bool(value: object) -> bool | None:
    return None if value is None else bool(value)


def with_model(settings: r.Settings, model: str | Model) -> r.Settings:
    """A bare id leaves the effort and the speed as they were."""
    if not isinstance(model, Model):
        return _with_option(settings, "model", model)
    settings = replace(settings, fast=bool(model.fast), ultrafast=bool(model.ultrafast))
    settings = _with_option(settings, "model", model.id)
    return settings if model.effort is None else _with_option(settings, "effort", model.effort)


def _with_option(settings: r.Settings, key: str, value: str) -> r.Settings:
    if key not in ("model", "mode", "effort", "fast", "ultrafast"):
        raise ValueError(f"There is no option {key!r}. Use model, mode, effort, fast or ultrafast.")
    if not isinstance(value, str):
        raise TypeError(f"The {key} must be a string.")
    if key in ("fast", "ultrafast"):
        if value not in ("true", "false"):
            raise ValueError(f"{value!r} is not valid for {key}. Use true or false.")
        if value == "true":  # Turning one on turns the other off.
            return replace(settings, fast=key == "fast", ultrafast=key == "ultrafast")
        return replace(settings, **{key: False})
    if key == "mode" and value not in ("ask", "code"):
        raise ValueError(f"{value!r} is not a valid mode. Use ask or code.")
    if not value:
        raise ValueError(f"{value!r} is not a valid {key}.")
    return replace(settings, **{key: well_formed(value)})
