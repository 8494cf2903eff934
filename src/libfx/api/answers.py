"""Answers an approval or a question, and says whether that answer is the one that counts."""

from libfx.api.link import Link
from libfx.api.snapshot import start_of_wait, unsettled
from libfx.core import records as r
from libfx.core.fold import fold
from libfx.core.state import State, Wait
from libfx.engine import recall


async def deliver(link: Link, session: str, answer: r.Answer) -> bool:
    """True if this answer settles its wait, which may be the session's own or a subagent's."""
    runtime = link.runtime
    state = await recall.state_of(runtime, session)
    wait = _answerable_wait(state, answer, runtime.clock.now())
    if wait is None:
        for child in state.awaited:
            if await deliver(link, child, answer):
                return True
        if state.turn and any(wait.id == answer.wait and wait.verdict for wait in state.turn.waits):
            await _wake_again(link, session, answer)
        return False
    _, asked = await start_of_wait(runtime, session, wait)
    if asked.kind == "question" and not asked.free_text and answer.text not in asked.choices:
        return False
    receipt = await link.send(session, answer)
    if receipt is None or receipt.repeated:
        return False
    # A steer, a cancel or the deadline may have come first.
    for entry in await runtime.store.read(session, state.position, receipt.entry.position - 1 - state.position):
        state = fold(state, entry)
    return _answerable_wait(state, answer, receipt.entry.at) is not None


def _answerable_wait(state: State, answer: r.Answer, now: float) -> Wait | None:
    kind = "question" if answer.verdict == "answered" else "approval"
    waits = (wait for wait in unsettled(state) if (wait.id, wait.kind) == (answer.wait, kind))
    return next((wait for wait in waits if wait.until is None or now < wait.until), None)


async def _wake_again(link: Link, session: str, answer: r.Answer) -> None:
    """For a wait whose answer is stored but not yet acted on: its sender may have died before it queued the wake."""
    if await link.runtime.store.find_input(session, answer.id):
        await link.send(session, answer)
