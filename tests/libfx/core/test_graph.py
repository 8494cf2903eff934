"""The session graph against the loop: real turns make every move that it shows, and no other."""

import asyncio
import contextlib

import libfx
from libfx.api.durability import Deployment
from libfx.host import HostOptions
from libfx.stores.memory import MemoryStore
from support.clocks import ManualClock
from support.moves import SHOWN, moves
from support.pictures import image, png
from support.sdk import call, until

HOUR = 3600
HANG = object()
OVERFLOW = libfx.ModelError("Too long.", code="FX_MODEL_CONTEXT_OVERFLOW")
BUSY, BROKEN = libfx.ModelError("Busy.", retryable=True, retry_after=0), libfx.ModelError("Broken.")
TOOLS = [
    libfx.tool(name="pay", idempotent=False, requires_approval=True)(lambda: "paid"),
    libfx.tool(name="echo", effect="read")(lambda times: "x" * times),
    libfx.tool(name="job", idempotent=False, poll_task=lambda id, ctx: "done")(lambda: libfx.ToolTaskStarted("j", 60)),
]
WAITS = {
    "approval": (call("pay"), "interrupt_raised"),
    "question": (call("ask_user", question="Which?"), "interrupt_raised"),
    "timer": (call("durable_wait", duration_seconds=60), "timer_started"),
    "task": (call("job"), "tool_task_started"),
}


class Model(libfx.ScriptedModel):
    """Gives the answers in order, to summaries too, and then "Done.". At `HANG` it waits for `go`."""

    def __init__(self, answers):
        super().__init__(lambda request: self.answers.pop(0) if self.answers else "Done.")
        self.answers, self.hangs, self.go = list(answers), asyncio.Event(), asyncio.Event()

    async def _reply(self, request, listener):
        if self.answers[:1] == [HANG]:
            self.answers.pop(0)
            listener.text("Well")
            self.hangs.set()
            await self.go.wait()
        return await super()._reply(request, listener)


async def test_real_turns_make_the_graphs_moves_and_no_others():
    made = set()

    @contextlib.asynccontextmanager
    async def playing(*answers, **options):
        store = MemoryStore(clock := ManualClock())
        options |= {"durability": libfx.Durability(Deployment(store)), "host": HostOptions(clock=clock), "tools": TOOLS}
        options |= {"built_in_tools": ["ask_user", "durable_wait"], "interrupt_deadline": 60}
        async with libfx.create_agent(model=(model := Model(answers)), **options) as agent:
            session = agent.session("s")
            session.clock, session.model = clock, model
            yield session
        made.update(moves(await store.read("s"), agent._link.runtime.policy))

    async def play(*answers, prompt="Go.", **options):
        async with playing(*answers, **options) as session:
            await session.prompt(prompt).result

    async def interrupt(act, *answers, **options):
        async with playing(*answers, **options) as session:
            turn = session.prompt("Go.")
            await session.model.hangs.wait()
            await act(session, None)
            session.model.go.set()
            await turn.result

    def steer(input):
        return lambda session, _: session.steer(input)

    def cancel(session, _):
        return session.cancel()

    async def pass_an_hour(session, _):
        session.clock.advance(HOUR)
        session.resume()

    picture = steer([image(png())])  # It cannot join a turn, so it ends one.
    answers = {
        "approval": [lambda session, wait: session.resolve_interrupt(wait.id, True)],
        "question": [lambda session, wait: session.answer_question(wait.id, "That.")],
    }
    for kind, (asking, event) in WAITS.items():
        steers = [] if kind == "task" else [steer("Stop."), picture]
        for act in (cancel, pass_an_hour, *steers, *answers.get(kind, ())):
            async with playing(asking) as session:
                await act(session, await until(turn := session.prompt("Go."), event))
                await turn.result

    for act in (cancel, steer("Stop."), picture):
        await interrupt(act, HANG)
    async with playing() as session:
        await session.steer("Begin.")
    await play(BUSY, BROKEN)
    await play(call("echo", times=1), max_steps=1)
    await play(*[call("echo")] * 3)
    await play("In words.", call("final_output", answer=1), output=int)

    small = {"limits": libfx.Limits(state_bytes=2000)}
    await play(prompt="x" * 3000, **small)
    await play(call("echo", times=3000), **small)
    await interrupt(steer("x" * 3000), HANG, **small)

    work, compacts = [call("echo", times=1500)] * 3, {"compaction": libfx.CompactionPolicy(4000)}
    await play(*work, OVERFLOW, BUSY, "Notes.", **compacts)
    await play(*work, OVERFLOW, BROKEN, **compacts)
    for act in (cancel, picture):
        await interrupt(act, *work, OVERFLOW, HANG, **compacts)
    async with playing(*work, **compacts) as session:
        await session.prompt("Go.").result
        await session.compact().result

    assert made == SHOWN, f"not shown: {made - SHOWN}, never made: {SHOWN - made}"
