"""The compaction step: one attempt at a summary. The conversation changes only with its last record."""

import os
from collections import deque
from collections.abc import Awaitable, Callable
from functools import cache

from msgspec.structs import replace

from libfx.core import carried, originals, plans
from libfx.core import records as r
from libfx.core.compaction import CompactionPolicy, Cut, Room, choose_cut, fullness
from libfx.core.errors import CONTEXT_OVERFLOW, FxError, ModelError
from libfx.core.messages import UserMessage
from libfx.core.sizes import BYTES_PER_TOKEN, bytes_in, bytes_of, tokens_in
from libfx.core.text import abridge
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelRequest
from libfx.models.provider import EFFORTS

CALL_BYTES = 6 * 1024
PROMPT_BYTES = 2 * 1024
MIN_PIECE_BYTES = 1024


class Compactor:
    """`ask` makes one request on the side, and returns its text."""

    def __init__(self, runtime: Runtime, journal: Journal, ask: Callable[[ModelRequest], Awaitable[str]]) -> None:
        self._runtime = runtime
        self._journal = journal
        self._ask = ask
        self._policy = runtime.compaction or CompactionPolicy()
        self._answers: dict[str, str] = {}
        """So that a retry does not pay again for the pieces that were done."""

    async def compact(self, model: str, room: Room, *, is_readable: bool) -> r.Compacted:
        """Raises FxError."""
        conversation = self._journal.conversation
        before = fullness(conversation, room)
        if self._journal.turn.compacting == "overflow":  # The window is smaller than was thought.
            room = room._replace(window=min(room.window, before))
        if (cut := choose_cut(conversation, room, self._policy)) is None:
            raise FxError("There is nothing to compact yet.", code="FX_NOTHING_TO_COMPACT")
        summary = await self._summarise(self._policy.model or model, cut)
        self._answers.clear()
        earlier = conversation.compacted
        adapter_state = carried.state_after(
            earlier.adapter_state if earlier else None, conversation.messages[: cut.end]
        )
        compacted = r.Compacted(
            summary=summary,
            through=conversation.positions[cut.end - 1],
            kept=cut.kept,
            turns=cut.turns,
            calls=cut.calls,
            count=earlier.count + 1 if earlier else 1,
            is_readable=is_readable,
            prompt_number=conversation.prompt_number,
            context=conversation.resumed_with,
            tokens_before=before,
            adapter_state=adapter_state or None,
        )
        live = [*originals.preface(compacted), *conversation.messages[cut.end :]]
        after = room.overhead + sum(map(tokens_in, live))
        # `before` goes by the provider's count, which an estimate overstates. The two are shown side by side.
        after = min(after, after * before // max(room.overhead + conversation.tokens, 1))
        return replace(compacted, context_bytes=sum(map(bytes_in, live)), tokens_after=after)

    async def _summarise(self, model: str, cut: Cut) -> str:
        """What one request cannot hold goes in pieces, each with the notes so far."""
        conversation = self._journal.conversation
        summary_bytes = cut.summary_tokens * BYTES_PER_TOKEN
        notes = conversation.compacted.summary if conversation.compacted else ""
        messages = conversation.messages[conversation.preface : cut.end]
        said = {kept.number for _, kept in conversation.said}
        parts = deque(originals.transcript(messages, *conversation.summarised, said, CALL_BYTES))
        size = (self._runtime.window(model) * 9 // 10 - cut.summary_tokens) * BYTES_PER_TOKEN
        while True:
            spare = size - bytes_of(_instructions() + self._question(notes, "", cut))
            piece, rest = _next_piece(parts, max(spare, MIN_PIECE_BYTES))
            question = self._question(notes, piece, cut)
            try:
                notes = abridge(await self._notes(model, question), summary_bytes * 3 // 2)
            except ModelError as error:
                if error.code != CONTEXT_OVERFLOW or min(spare, bytes_of(piece)) <= MIN_PIECE_BYTES:
                    raise
                size = min(size, bytes_of(_instructions() + question)) // 2
                continue
            if not rest:
                return notes
            parts = rest

    def _question(self, notes: str, piece: str, cut: Cut) -> str:
        conversation, plan = self._journal.conversation, self._journal.state.plan
        prompt = abridge(conversation.prompt.text, PROMPT_BYTES)
        sections = {
            "user_request_in_progress": "" if conversation.prompt.compacts else prompt,
            "earlier_notes": notes,
            "transcript": piece,
            "agents_current_plan": plans.checklist(plan) if plan and plans.is_open(plan) else "",
            "user_asks_the_notes_to_cover": prompt if conversation.prompt.compacts else "",
        }
        given = (f"<{name}>\n{text}\n</{name}>" for name, text in sections.items() if text)
        return "\n\n".join([*given, f"Write the notes now, in at most {cut.summary_tokens // 3} words."])

    async def _notes(self, model: str, question: str) -> str:
        if question not in self._answers:
            efforts = self._runtime.model_info(model).efforts or ()
            effort = next((effort for effort in EFFORTS if effort in efforts), None)
            request = ModelRequest(model, _instructions(), [UserMessage(question)], effort=effort)
            if not (notes := (await self._ask(request)).strip()):
                raise ModelError("The model wrote an empty summary.", code="FX_SUMMARY_EMPTY")
            self._answers[question] = notes
        return self._answers[question]


def _next_piece(parts: deque[str], size: int) -> tuple[str, deque[str]]:
    """The parts that fit, and the rest. One that is too long by itself is split."""
    taken: list[str] = []
    rest = deque(parts)
    while rest and (needed := bytes_of(rest[0]) + 1) <= size:
        size -= needed
        taken.append(rest.popleft())
    if rest and not taken:
        whole = rest.popleft()
        taken.append(whole.encode()[:size].decode(errors="ignore"))
        rest.appendleft(whole[len(taken[0]) :])
    return "\n".join(taken), rest


@cache
def _instructions() -> str:
    with open(os.path.join(os.path.dirname(__file__), "summary.md"), encoding="utf-8") as file:
        return file.read()
