"""The model steps: one attempt at one request, recorded as it streams, or at a compaction."""

import asyncio
import contextlib
from math import inf
from typing import TYPE_CHECKING, Any

from msgspec.json import encode

from libfx.core import records as r
from libfx.core.compaction import Room, choose_cut, fullness, is_due
from libfx.core.errors import CONTEXT_OVERFLOW, ErrorInfo, FxError, ModelError
from libfx.core.ids import new_id
from libfx.core.limits import ModelLimit
from libfx.core.messages import ToolSpec
from libfx.core.sizes import BYTES_PER_TOKEN
from libfx.core.state import READ_RESULT_TOOL
from libfx.core.text import counted, well_formed
from libfx.engine import spend
from libfx.engine.images import ContextImages, ImageStoreError
from libfx.engine.journal import Journal
from libfx.engine.offers import specs_of
from libfx.engine.runtime import Runtime
from libfx.models.base import Listener, ModelClient, ModelRequest, Reply, Speed
from libfx.models.provider import Model
from libfx.tools.tool import Tool
from libfx.tools.toolbox import Offer

if TYPE_CHECKING:
    from libfx.engine.compactor import Compactor

FIRST_DELAY_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
MAX_DELAY_SECONDS = 120
"""The longest wait that a provider may ask for."""
IMAGE_RETRY_SECONDS = 1
_PLANNING = (
    "This turn is for planning only. Write the plan with write_todos and sum it up, "
    "but carry none of it out: the user will review it first."
)


class Requester:
    """Serves one hold. It is also the `Listener` of the reply that is streaming."""

    def __init__(self, runtime: Runtime, journal: Journal) -> None:
        self.can_be_cut = False
        """A reply is streaming, and has not begun a tool call."""
        self._runtime = runtime
        self._journal = journal
        self._stepper = runtime.harness.join(journal) if runtime.harness else None
        self._tools: tuple[str, Offer] | None = None
        """A turn's id, and the tools of its latest request."""
        self._instructions: tuple[r.Said, str] | None = None
        """A prompt, and the instructions for its turn."""
        self._images = ContextImages(runtime.images, journal.session, runtime.limits)
        self._overhead: tuple[str, tuple[ToolSpec, ...], int] | None = None
        """Instructions and tools, and the tokens that they take."""
        self._compactor: Compactor | None = None
        self._reused_ids: set[str] = set()
        self._noticed: set[str] = set()

    async def ask(self) -> None:
        runtime, journal = self._runtime, self._journal
        began = runtime.clock.now()
        try:
            tools = await self._list_tools()
            if self._is_too_full(tools):
                journal.add(r.CompactionBegan("threshold"))
            else:
                await self._answer(await self._request(tools), tools)
        except ImageStoreError as error:
            runtime.observer.event("session.error", session_id=journal.session, error=error)
            journal.add(r.TurnYielded(delay=IMAGE_RETRY_SECONDS))
        except Exception as error:
            journal.add(self._failure(error, began))

    async def compact(self) -> None:
        from libfx.engine.compactor import Compactor

        runtime, journal = self._runtime, self._journal
        began = runtime.clock.now()
        self._compactor = self._compactor or Compactor(runtime, journal, self._ask_aside)
        try:
            tools = await self.offered_tools()
            journal.add(
                await self._compactor.compact(self._model, self._room(tools), is_readable=READ_RESULT_TOOL in tools)
            )
        except Exception as error:
            failure = self._failure(error, began)
            journal.add(r.CompactionFailed(failure.error) if failure.delay is None else failure)

    async def offered_tools(self) -> Offer:
        """The tools of the turn's latest request. A turn that was taken over has to list them again."""
        if self._tools and self._tools[0] == self._journal.turn.id:
            return self._tools[1]
        return await self._list_tools()

    async def close(self) -> None:
        if self._stepper:
            await self._stepper.close()

    def text(self, delta: str) -> None:
        self._journal.add(r.TextWritten(delta))

    def reasoning(self, delta: str) -> None:
        self._journal.add(r.ReasoningWritten(delta))

    def calling(self) -> None:
        self.can_be_cut = False

    def notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._journal.add(r.Noticed(well_formed(text)))

    @property
    def _model(self) -> str:
        return self._journal.conversation.prompt.settings.model or self._runtime.model.id

    def _room(self, tools: dict[str, Tool]) -> Room:
        conversation = self._journal.conversation
        given = self._instructions_for(conversation.prompt), specs_of(tools, conversation)
        if self._overhead is None or self._overhead[:2] != given:
            self._overhead = *given, len(encode(given)) // BYTES_PER_TOKEN
        return Room(self._runtime.window(self._model), self._overhead[2])

    def _is_too_full(self, tools: dict[str, Tool]) -> bool:
        policy, journal = self._runtime.compaction, self._journal
        return bool(policy and not journal.turn.compacted and is_due(journal.conversation, self._room(tools), policy))

    def _overflowed(self, error: ModelError, tools: dict[str, Tool]) -> None:
        """Begin a compaction, or raise an error that says why none would help."""
        if (policy := self._runtime.compaction) is None:
            raise error
        conversation = self._journal.conversation
        room = self._room(tools)
        size = fullness(conversation, room)
        cut = choose_cut(conversation, room._replace(window=min(room.window, size)), policy)
        if cut and "overflow" not in self._journal.turn.compacted:
            self._journal.add(r.CompactionBegan("overflow"))
            return
        raise ModelError(
            f"{error} Compacting cannot make it fit: the instructions and tools take about {room.overhead:,} tokens, "
            f"and the prompt and the newest messages about {conversation.tokens:,}.",
            code=error.code,
        )

    async def _list_tools(self) -> Offer:
        turn, prompt = self._journal.turn, self._journal.conversation.prompt
        adapters_tools = await self._stepper.list_tools(await self._request({})) if self._stepper else ()
        tools = await self._runtime.offers.for_turn(turn, prompt, self.notice, adapters_tools)
        self._tools = turn.id, tools
        return tools

    async def _request(self, tools: dict[str, Tool]) -> ModelRequest:
        conversation, default = self._journal.conversation, self._runtime.model
        if not self._images.is_current_for(conversation):
            await self._images.load(conversation)
        return ModelRequest(
            model=self._model,
            instructions=self._instructions_for(conversation.prompt),
            messages=conversation.messages,
            tools=specs_of(tools, conversation),
            effort=conversation.prompt.settings.effort or default.effort,
            images=self._images.data,
            speed=_speed(conversation.prompt.settings, default),
            session_id=self._journal.session,
        )

    def _instructions_for(self, prompt: r.Said) -> str:
        """Worked out once a turn, so that the start of each request stays the same."""
        if self._instructions is None or self._instructions[0] is not prompt:
            given = prompt.settings.instructions
            source = self._runtime.instructions if given is None else given
            text = well_formed(source(prompt.context) if callable(source) else source)
            if len(text.encode()) > (limit := self._runtime.limits.instructions_bytes):
                raise ValueError(f"the instructions are longer than Limits.instructions_bytes, {limit}.")
            if self._journal.turn.planning:
                text = f"{text}\n\n{_PLANNING}".lstrip()
            self._instructions = prompt, text
        return self._instructions[1]

    async def _answer(self, request: ModelRequest, tools: dict[str, Tool]) -> None:
        async with self._metered(request) as meter:
            self.can_be_cut = True
            try:
                client = self._stepper or self._runtime.client
                reply = await self._attempt(client, request, self, self._journal.conversation.cache)
            except ModelError as error:
                if error.code != CONTEXT_OVERFLOW:
                    raise
                self._overflowed(error, tools)
            else:
                self._record(reply, tools)
                meter.usage = reply.usage
            finally:
                self.can_be_cut = False

    async def _ask_aside(self, request: ModelRequest) -> str:
        from libfx.engine.consulting import TextCollector

        collector = TextCollector()
        async with self._metered(request) as meter:
            reply = await self._attempt(self._runtime.client, request, collector, {})
            self._journal.add(r.Consulted("", reply.origin or request.model, reply.usage))
            meter.usage = reply.usage
        if reply.finish == "refused":
            raise ModelError("The model refused to write a summary.")
        return "".join(collector.pieces)

    def _metered(self, request: ModelRequest) -> contextlib.AbstractAsyncContextManager[spend.Meter]:
        return spend.metered(self._runtime.spend_limit, self._journal, request.model, self._journal.turn.failures + 1)

    async def _attempt(
        self, client: ModelClient, request: ModelRequest, listener: Listener, cache: dict[str, Any]
    ) -> Reply:
        runtime, journal, limit = self._runtime, self._journal, self._runtime.model_limit
        seconds = min(limit.timeout, limit.total_timeout - journal.turn.spent)
        with runtime.observer.span("model", request, session_id=journal.session, model=request.model) as end:
            try:
                async with asyncio.timeout(seconds if seconds < inf else None) as scope:
                    reply = await client.reply(request, runtime.observer.overhear(listener, end), cache)
            except TimeoutError:
                if not scope.expired():
                    raise
                message = f"The model took more than {seconds:g} s."
                raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
            end.update(usage=reply.usage, finish=reply.finish, content=reply)
        return reply

    def _record(self, reply: Reply, tools: dict[str, Tool]) -> None:
        ids: set[str] = set()
        calls = []
        for call in reply.calls:
            if call.id in self._journal.conversation.call_ids:
                self._reused_ids.add(call.id)  # A compaction would forget it.
            # Some servers give no ids, and some give the same ones in every reply.
            fresh = call.id and call.id not in ids and call.id not in self._reused_ids
            id = call.id if fresh else f"call_{new_id()}"
            ids.add(id)
            tool = tools.get(call.name)
            traits = (tool.effect, tool.writes, bool(tool.ordered and tool.writes)) if tool else ()
            calls.append(r.CallRequested(id, call.name, call.arguments, *traits))
        self._journal.flush(*calls, r.Replied(reply.finish, reply.usage, reply.origin, reply.replay, reply.sources))

    def _failure(self, error: Exception, began: float) -> r.ModelFailed:
        runtime, turn = self._runtime, self._journal.turn
        limit = runtime.model_limit
        attempt = turn.failures + 1
        spent = turn.spent + runtime.clock.now() - began
        if not isinstance(error, FxError):
            error = ModelError(f"The request failed with {type(error).__name__}: {error}")
        delay, why_not = _retry_delay(error, attempt, spent, limit)
        name = "ModelError" if isinstance(error, ModelError) else "FxError"
        info = ErrorInfo(name, well_formed(runtime.masks(f"{error}{why_not}")), error.code)
        return r.ModelFailed(info, attempt, limit.attempts, delay, spent + (delay or 0))


def _retry_delay(error: FxError, attempt: int, spent: float, limit: ModelLimit) -> tuple[float | None, str]:
    """The seconds until the next attempt. If there is to be none: None, and what to add to the error's message."""
    if not (isinstance(error, ModelError) and error.retryable):
        return None, ""
    import random

    backoff = min(FIRST_DELAY_SECONDS * 2 ** min(attempt - 1, 6), MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1.25)
    wait = float(backoff if error.retry_after is None else error.retry_after)
    if attempt >= limit.attempts or spent + min(wait, MAX_DELAY_SECONDS) >= limit.total_timeout:
        advice = "" if error.code == "FX_MODEL_UNREACHABLE" else ": try again later, or change provider"
        return None, f" Gave up after {counted(attempt, 'attempt')}{advice}."
    if wait > MAX_DELAY_SECONDS:
        return None, f" It asks for a wait of {wait:.0f} s: try again then."
    return wait, ""


def _speed(settings: r.Settings, default: Model) -> Speed:
    ultrafast = default.ultrafast if settings.ultrafast is None else settings.ultrafast
    fast = default.fast if settings.fast is None else settings.fast
    if ultrafast:
        return "ultrafast"
    return "fast" if fast else "standard"
