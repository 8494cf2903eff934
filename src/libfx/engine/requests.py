"""The model step: one attempt at one request, recorded as it streams."""

import random

from libfx.core import records as r
from libfx.core.errors import ErrorInfo, ModelError
from libfx.core.ids import new_id
from libfx.core.text import well_formed
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelRequest, Reply
from libfx.tools.tool import Tool

FIRST_DELAY_SECONDS = 0.5
MAX_DELAY_SECONDS = 120


class Requester:
    def __init__(self, runtime: Runtime, journal: Journal) -> None:
        self._runtime = runtime
        self._journal = journal
        self._tools: dict[str, Tool] | None = None
        self._instructions: tuple[r.Prompt, str] | None = None
        self._noticed: set[str] = set()

    async def ask(self) -> None:
        runtime, conversation = self._runtime, self._journal.conversation
        try:
            tools = await self._list_tools()
            request = ModelRequest(
                model=conversation.prompt.settings.model or runtime.model.id,
                instructions=self._instructions_for(conversation.prompt),
                messages=conversation.branch.messages,
                tools=tuple(tool.spec for tool in tools.values()),
                effort=runtime.model.effort,
            )
            reply = await runtime.client.reply(request, self, conversation.branch.cache)
        except Exception as error:
            self._journal.add(self._failure(error))
        else:
            self._record(reply, tools)

    async def offered_tools(self) -> dict[str, Tool]:
        """The tools of the latest request. A turn that was recovered has to list them again."""
        return await self._list_tools() if self._tools is None else self._tools

    def text(self, delta: str) -> None:
        self._journal.add(r.TextWritten(delta))

    def reasoning(self, delta: str) -> None:
        self._journal.add(r.ReasoningWritten(delta))

    def notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._journal.add(r.Noticed(well_formed(text)))

    async def _list_tools(self) -> dict[str, Tool]:
        self._tools = await self._runtime.toolbox.offer(self._journal.conversation.prompt.context, self.notice)
        return self._tools

    def _instructions_for(self, prompt: r.Prompt) -> str:
        """Worked out once a turn, so that the start of each request stays the same."""
        if self._instructions is None or self._instructions[0] is not prompt:
            given = prompt.settings.instructions
            source = self._runtime.instructions if given is None else given
            self._instructions = prompt, well_formed(source(prompt.context) if callable(source) else source)
        return self._instructions[1]

    def _record(self, reply: Reply, tools: dict[str, Tool]) -> None:
        ids: set[str] = set()
        for call in reply.calls:
            # Some servers give no ids, and some give the same ones in every reply.
            fresh = call.id and call.id not in ids and call.id not in self._journal.conversation.calls
            ids.add(id := call.id if fresh else f"call_{new_id()}")
            traits = (tool.effect, tool.writes, tool.ordered) if (tool := tools.get(call.name)) else ()
            self._journal.add(r.CallRequested(id, call.name, call.arguments, *traits))
        self._journal.add(r.Replied(reply.finish, reply.usage, reply.origin, reply.replay))

    def _failure(self, error: Exception) -> r.ModelFailed:
        turn, limit = self._journal.state.turn, self._runtime.model_attempts
        attempt = turn.failures + 1 if turn else 1
        message, delay = str(error), None
        if not isinstance(error, ModelError):
            error = ModelError(message := f"The request failed with {type(error).__name__}: {error}")
        elif error.retryable and attempt >= limit:
            message += f" Gave up after {attempt} attempts."
        elif error.retryable and (error.retry_after or 0) > MAX_DELAY_SECONDS:
            message += f" It asks for a wait of {error.retry_after:.0f} s: try again then."
        elif error.retryable:
            backoff = min(FIRST_DELAY_SECONDS * 2 ** (attempt - 1), 30) * random.uniform(0.75, 1.25)
            delay = float(backoff if error.retry_after is None else error.retry_after)
        info = ErrorInfo("ModelError", well_formed(self._runtime.redact(message)), error.code)
        return r.ModelFailed(info, attempt, limit, delay)
