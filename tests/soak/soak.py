"""Kills and freezes real processes that share one SQLite store, then checks what they left.

    python tests/soak/soak.py --faults 1000 --seed 1

Clients send prompts and steers, each naming an order, and run turns as any caller does. Workers only
run turns. The model refunds each order once, with a tool that is not idempotent. Clients and that tool
keep a log outside the store, and at the end the log and the journals must agree.

The seed fixes the kinds and lengths of the faults, but not the kernel's scheduling. Signals go only to
this script's own children.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import libfx
from libfx.core import records as r
from libfx.engine.runtime import Timing
from libfx.stores.base import Lease, Query
from libfx.stores.sqlite.store import SqliteStore

LEASE = 0.5
ROLES = ["worker"] * 3 + ["client"] * 3
PATIENCE = 90
"""Seconds without progress after which the run has hung."""

forking = multiprocessing.get_context("fork")  # A victim is replaced without importing anything again.
call = libfx.ScriptedModel.call


# The children


class CountingStore(SqliteStore):
    """Tells the parent how many sessions this process holds. The count is never too high for want of a release."""

    def __init__(self, folder, count):
        super().__init__(str(folder))
        self.count, self.leases = count, set()

    async def claim(self, *arguments, **options):
        if isinstance(claimed := await super().claim(*arguments, **options), Lease):
            self.leases.add(claimed)
            self.count.value = len(self.leases)
        return claimed

    async def release(self, lease, *arguments):
        self.leases.discard(lease)
        self.count.value = len(self.leases)
        return await super().release(lease, *arguments)


def note(folder, kind, text):
    with open(folder / "log", "ab", buffering=0) as log:  # One write, which no signal can split.
        log.write(f"{kind} {text}\n".encode())


async def respond(request):
    await asyncio.sleep(random.uniform(0, 0.03))
    said = [m.text for m in request.messages if m.role == "user" and m.text.startswith("order-")]
    asked = {c.input.get("order") for m in request.messages if m.role == "assistant" for c in m.calls}
    if not (orders := [order for order in said if order not in asked]):
        return "Done."
    pause = [call("durable_wait", duration_seconds=1, reason="Settling.")] * (random.random() < 0.05)
    return ["On it.", call("look_up"), *(call("refund", order=order) for order in orders), *pause]


def make_agent(folder, count):
    @libfx.tool(effect="read")
    async def look_up() -> str:
        await asyncio.sleep(random.uniform(0, 0.03))
        return "found"

    @libfx.tool(idempotent=False)
    async def refund(order: str) -> str:
        note(folder, "effect", order)
        await asyncio.sleep(random.uniform(0, 0.1))
        return order

    def on_event(event):
        if event.type in ("session.fenced", "session.error"):
            note(folder, event.type, repr(getattr(event, "error", event.session_id)))

    return libfx.create_agent(
        model=libfx.ScriptedModel(respond),
        tools=[look_up, refund],
        built_in_tools=["durable_wait"],
        durability=libfx.Durability(CountingStore(folder, count), Timing(lease=LEASE)),
        on_event=on_event,
    )


async def send(agent, folder, numbers):
    for number in numbers:
        # Every client uses the same few sessions, and moves on before their histories grow long.
        session = agent.session(f"s{int(time.time() / 3)}-{random.randrange(8)}")
        order = f"order-{number}"
        if random.random() < 0.2:
            await session.steer(order, message_id=order)
            note(folder, "accepted", order)
            continue
        turn = session.prompt(order, message_id=order)
        await turn.accepted
        note(folder, "accepted", order)
        if random.random() < 0.2:
            turn = session.prompt(order, message_id=order)
        await turn.result


async def live(role, folder, serial, count):
    parent, agent = os.getppid(), make_agent(folder, count)
    numbers = (f"{serial}-{number}" for number in itertools.count())
    async with asyncio.TaskGroup() as group:
        for _ in range(1 if role == "worker" else 2):
            group.create_task(agent.run_worker() if role == "worker" else send(agent, folder, numbers))
        while os.getppid() == parent:
            await asyncio.sleep(1)
        os._exit(1)


# The parent


class Child:
    serials = itertools.count()

    def __init__(self, role, folder):
        self.role, self.holds, self.frozen_until = role, forking.RawValue("i"), None
        arguments = role, folder, next(self.serials), self.holds
        self.process = forking.Process(target=lambda: asyncio.run(live(*arguments)))
        self.process.start()

    def freeze(self, seconds):
        os.kill(self.process.pid, signal.SIGSTOP)
        self.frozen_until = time.monotonic() + seconds

    def thaw_if_due(self):
        """By the clock alone: one that froze inside a transaction blocks the rest until it goes on."""
        if self.frozen_until and time.monotonic() >= self.frozen_until:
            os.kill(self.process.pid, signal.SIGCONT)
            self.frozen_until = None

    def kill(self):
        self.process.kill()
        self.process.join()


def wait(children, condition):
    """The condition's first true value, or None if the run hangs."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()) and time.monotonic() < deadline:
        for child in children:
            if not child.process.is_alive():
                sys.exit(f"A {child.role} ended by itself, with status {child.process.exitcode}.")
            child.thaw_if_due()
        time.sleep(0.01)
    return value or None


def inject(children, folder, chance, counts):
    kind, length, aimed = chance.choice(["kills", "freezes"]), chance.uniform(1.2, 2.5) * LEASE, chance.random() < 0.8
    at = time.monotonic() + chance.uniform(0.05, 0.3)

    def candidates():
        awake = [child for child in children if not child.frozen_until and (child.holds.value or not aimed)]
        return time.monotonic() >= at and awake

    if not (victims := wait(children, candidates)):
        sys.exit(f"No process took a session for {PATIENCE} s.")
    victim = victims[int(chance.random() * len(victims))]
    if kind == "kills":
        victim.kill()
        children[children.index(victim)] = Child(victim.role, folder)
    else:
        victim.freeze(length)
    counts[kind] += 1
    counts[f"{kind} of a process that held a session"] += bool(victim.holds.value)


def in_store(folder, read):
    async def run():
        try:
            return await read(store)
        finally:
            await store.close()

    store = SqliteStore(str(folder))
    return asyncio.run(run())


async def unfinished(store):
    return sum(info.unfinished for info in await store.sessions(Query(limit=1 << 30)))


async def journals(store):
    return [await store.read(info.id) for info in await store.sessions(Query(limit=1 << 30))]


def run(folder, faults, seed):
    """The counts of the faults, the lines of the log, and every session's entries."""
    chance, counts, children = random.Random(seed), Counter(), []
    try:
        children += (Child(role, folder) for role in ROLES)
        for _ in range(faults):
            inject(children, folder, chance, counts)
        wait(children, lambda: not any(child.frozen_until for child in children))
        for client in [child for child in children if child.role == "client"]:
            client.kill()
            children.remove(client)
        wait(children, lambda: not in_store(folder, unfinished))
    finally:
        for child in children:
            child.kill()
    log = [tuple(line.split(" ", 1)) for line in (folder / "log").read_text().splitlines()]
    return counts, log, in_store(folder, journals)


def check(log, journals):
    """The counts of what happened, and a line for each broken promise."""
    records = [entry.record for journal in journals for entry in journal]

    def of(kind):
        return [record for record in records if isinstance(record, kind)]

    accepted = [order for kind, order in log if kind == "accepted"]
    effects = Counter(order for kind, order in log if kind == "effect")
    stored = Counter(said.id for said in of(r.Said))
    started = Counter(start.turn for start in of(r.TurnStarted))
    taken_up = started + Counter(placed.steer for placed in of(r.SteerPlaced))
    ended = Counter(end.turn for end in of(r.TurnEnded))
    refunds = [result for result in of(r.CallEnded) if result.name == "refund"]
    endings = Counter(end.error.code if end.error else end.stop_reason for end in of(r.TurnEnded))

    problems = [f"accepted, but stored {stored[id]} times: {id}" for id in accepted if stored[id] != 1]
    problems += [f"stored, but taken up {taken_up[id]} times: {id}" for id in stored if taken_up[id] != 1]
    problems += [f"the effect ran {times} times: {id}" for id, times in effects.items() if times > 1]
    problems += [f"the turn ended {ended[id]} times: {id}" for id in started | ended if ended[id] != 1]
    succeeded = [result.content for result in refunds if result.status == "succeeded"]
    problems += [f"succeeded, but had no effect: {id}" for id in succeeded if id not in effects]
    problems += [f"turns ended with {how}" for how in endings if how not in ("end_turn", "FX_TOO_MANY_CRASHES")]
    problems += [f"a worker met an error: {error}" for kind, error in log if kind == "session.error"]
    for journal in journals:
        if (epochs := [entry.epoch for entry in journal if entry.epoch]) != sorted(epochs):
            problems.append(f"a replaced worker wrote: epochs {epochs}")

    counts = {
        "sessions": len(journals),
        "inputs accepted": len(accepted),
        "inputs stored": len(stored),
        "turns started": len(started),
        **{f"turns ended with {how}": count for how, count in endings.items()},
        "turns resumed": len(of(r.TurnResumed)),
        "workers fenced": sum(kind == "session.fenced" for kind, _ in log),
        "effects": effects.total(),
        "calls reported as possibly run": sum(result.status == "outcome_unknown" for result in refunds),
    }
    return counts, problems


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=1000, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to leave the store and the log in")
    arguments = parser.parse_args()
    if arguments.faults < 1:
        parser.error("--faults must be positive")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch, "soak")).mkdir()
        (folder / "log").touch()
        faults, log, found = run(folder, arguments.faults, arguments.seed)
    counts, problems = check(log, found)
    lines = [f"{name}: {count}" for name, count in [*sorted(faults.items()), *counts.items()]]
    sys.stdout.write("\n".join([*lines, f"problems: {len(problems)}", *problems[:50], ""]))
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
