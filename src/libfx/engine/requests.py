"""The model step: one attempt at one request, recorded as it streams."""

import asyncio
import contextlib
import random
from math import inf

from libfx.core import records as r
from libfx.core.errors import ErrorInfo, FxError, ModelError
from libfx.core.ids import new_id
from libfx.core.images import in_context
from libfx.core.messages import Image, Usage
from libfx.core.text import well_formed
from libfx.engine import spend
from libfx.engine.images import ImageStoreError
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelRequest, Reply, Speed
from libfx.models.images import fit_image, is_oversized
from libfx.models.provider import Model
from libfx.tools.tool import Tool
from libfx.tools.toolbox import Offer

FIRST_DELAY_SECONDS = 0.5
MAX_DELAY_SECONDS = 120
IMAGE_RETRY_SECONDS = 1
_PLANNING = (
    "This turn is for planning only. Write the plan with write_todos and sum it up, "
    "but carry none of it out: the user will review it first."
)


class Requester:
    def __init__(self, runtime: Runtime, journal: Journal) -> None:
        self.can_be_cut = False
        """A reply is streaming, and has not begun a tool call."""
        self._runtime = runtime
        self._journal = journal
        self._tools: tuple[str, Offer] | None = None
        self._instructions: tuple[r.Said, str] | None = None
        self._images: dict[str, bytes] = {}
        self._image_count = 0
        self._noticed: set[str] = set()

    async def ask(self) -> None:
        runtime, journal, began = self._runtime, self._journal, self._runtime.clock.now()
        try:
            tools = await self._list_tools()
            await self._paid_for(await self._request(tools), tools)
        except ImageStoreError as error:
            runtime.observer.event("session.error", session_id=journal.session, error=error)
            journal.add(r.TurnYielded(delay=IMAGE_RETRY_SECONDS))
        except Exception as error:
            journal.add(self._failure(error, journal.turn.spent + runtime.clock.now() - began))

    async def offered_tools(self) -> Offer:
        """The tools of the turn's latest request. A turn that was taken over has to list them again."""
        return self._tools[1] if self._tools and self._tools[0] == self._journal.turn.id else await self._list_tools()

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

    async def _list_tools(self) -> Offer:
        turn, prompt = self._journal.turn, self._journal.conversation.prompt
        self._tools = turn.id, await self._runtime.offers.for_turn(turn, prompt, self.notice)
        return self._tools[1]

    async def _request(self, tools: dict[str, Tool]) -> ModelRequest:
        conversation, default = self._journal.conversation, self._runtime.model
        if len(conversation.images) != self._image_count:
            await self._load_images()
        return ModelRequest(
            model=conversation.prompt.settings.model or default.id,
            instructions=self._instructions_for(conversation.prompt),
            messages=conversation.messages,
            tools=tuple(tool.spec for tool in tools.values()),
            effort=conversation.prompt.settings.effort or default.effort,
            images=self._images,
            speed=_speed(conversation.prompt.settings, default),
            session_id=self._journal.session,
        )

    async def _load_images(self) -> None:
        runtime, conversation = self._runtime, self._journal.conversation
        loaded = {
            image.sha256: self._images.get(image.sha256) or await self._fetch(image)
            for image in in_context(conversation.images, runtime.limits)
        }
        earlier = {image.sha256 for image in conversation.images[: self._image_count]}
        if self._images.keys() != loaded.keys() & earlier:
            conversation.cache.clear()  # What was encoded of an earlier message is no longer right.
        self._images, self._image_count = loaded, len(conversation.images)

    async def _fetch(self, image: Image) -> bytes:
        """Scaled down, if a provider might refuse it. One that cannot be is left for the wire to put a note for."""
        data = await self._runtime.images.get(self._journal.session, image)
        with contextlib.suppress(ValueError, ImportError):
            return await asyncio.to_thread(fit_image, data) if is_oversized(data) else data
        return data

    def _instructions_for(self, prompt: r.Said) -> str:
        """Worked out once a turn, so that the start of each request stays the same."""
        if self._instructions is None or self._instructions[0] is not prompt:
            given = prompt.settings.instructions
            source = self._runtime.instructions if given is None else given
            text = well_formed(source(prompt.context) if callable(source) else source)
            if len(text.encode()) > (limit := self._runtime.limits.instructions_bytes):
                raise ValueError(f"the instructions are longer than Limits.instructions_bytes, {limit}.")
            self._instructions = prompt, f"{text}\n\n{_PLANNING}".lstrip() if self._journal.turn.planning else text
        return self._instructions[1]

    async def _paid_for(self, request: ModelRequest, tools: dict[str, Tool]) -> None:
        limit, journal = self._runtime.spend_limit, self._journal
        async with spend.metered(limit, journal, request.model, journal.turn.failures + 1) as meter:
            meter.usage = await self._attempt(request, tools)

    async def _attempt(self, request: ModelRequest, tools: dict[str, Tool]) -> Usage:
        runtime, journal, limit = self._runtime, self._journal, self._runtime.model_limit
        seconds = min(limit.timeout, limit.total_timeout - journal.turn.spent)
        self.can_be_cut = True
        with runtime.observer.span("model", request, session_id=journal.session, model=request.model) as end:
            try:
                async with asyncio.timeout(seconds if seconds < inf else None) as scope:
                    reply = await runtime.client.reply(request, self, journal.conversation.cache)
            except TimeoutError:
                if not scope.expired():
                    raise
                message = f"The model took more than {seconds:g} s."
                raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
            finally:
                self.can_be_cut = False
            self._record(reply, tools)
            end.update(usage=reply.usage, finish=reply.finish, content=reply)
        return reply.usage

    def _record(self, reply: Reply, tools: dict[str, Tool]) -> None:
        ids: set[str] = set()
        for call in reply.calls:
            # Some servers give no ids, and some give the same ones in every reply.
            fresh = call.id and call.id not in ids and call.id not in self._journal.conversation.call_ids
            ids.add(id := call.id if fresh else f"call_{new_id()}")
            tool = tools.get(call.name)
            traits = (tool.effect, tool.writes, bool(tool.ordered and tool.writes)) if tool else ()
            self._journal.add(r.CallRequested(id, call.name, call.arguments, *traits))
        self._journal.add(r.Replied(reply.finish, reply.usage, reply.origin, reply.replay, reply.sources))

    def _failure(self, error: Exception, spent: float) -> r.ModelFailed:
        attempt, limit, delay = self._journal.turn.failures + 1, self._runtime.model_limit, None
        if not isinstance(error, FxError):
            error = ModelError(f"The request failed with {type(error).__name__}: {error}")
        message = str(error)
        if isinstance(error, ModelError) and error.retryable:
            backoff = min(FIRST_DELAY_SECONDS * 2 ** min(attempt - 1, 6), 30) * random.uniform(0.75, 1.25)
            wait = float(backoff if error.retry_after is None else error.retry_after)
            if attempt >= limit.attempts or spent + min(wait, MAX_DELAY_SECONDS) >= limit.total_timeout:
                later = ": try again later, or change provider" * (error.code != "FX_MODEL_UNREACHABLE")
                message += f" Gave up after {attempt} attempt{'s' * (attempt > 1)}{later}."
            elif wait > MAX_DELAY_SECONDS:
                message += f" It asks for a wait of {wait:.0f} s: try again then."
            else:
                delay = wait
        name = "ModelError" if isinstance(error, ModelError) else "FxError"
        info = ErrorInfo(name, well_formed(self._runtime.redact(message)), error.code)
        return r.ModelFailed(info, attempt, limit.attempts, delay, spent + (delay or 0))


def _speed(settings: r.Settings, default: Model) -> Speed:
    if default.ultrafast if settings.ultrafast is None else settings.ultrafast:
        return "ultrafast"
    return "fast" if (default.fast if settings.fast is None else settings.fast) else "standard"
