"""Kills and freezes real processes that share one store, then checks what they left.

    python tests/soak/soak.py --faults 1000 --seed 1
    python tests/soak/soak.py --store postgres --faults 300 --sessions 1000

Clients send prompts and steers, each naming an order, run turns as any caller does, and follow streams.
Workers only run turns. The model refunds each order once, with a tool that is not idempotent. Clients and
that tool keep a log outside the store, and at the end the log and the journals must agree.

For Postgres it starts a server of its own, and also drops connections to it, restarts it and crashes it.
There, one client leaves all its turns to the workers.

The seed fixes the kinds and lengths of the faults, but not the kernel's scheduling. Signals go only to
this script's own children.
"""

import argparse
import asyncio
import contextlib
import itertools
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

import libfx
from libfx.api.durability import deployment_of
from libfx.core import records as r
from libfx.stores.base import Lease, OutageError

LEASE = 0.5
PATIENCE = 90
"""Seconds without progress after which the run has hung."""

forking = multiprocessing.get_context("fork")  # A victim is replaced without importing anything again.
call = libfx.ScriptedModel.call


# The stores


class Sqlite(contextlib.AbstractContextManager):
    roles = ("worker",) * 3 + ("client",) * 3
    senders, sessions_at_once, session_seconds = 2, 8, 3
    outages = ()
    """The errors that its faults may cause."""

    def __init__(self, folder):
        self.folder = folder

    def __exit__(self, *_):
        pass

    def durability(self, role="reader", serial=0):
        return libfx.local(self.folder, lease=LEASE)

    def faults(self, chance):
        while True:
            yield chance.choice(["kills", "freezes"])


class Postgres(contextlib.AbstractContextManager):
    roles = ("worker",) * 4 + ("client", "client", "front")
    senders, sessions_at_once, session_seconds = 4, 16, 1

    def __init__(self, folder):
        sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
        from postgres_server import FAST, PostgresServer

        import libfx.stores.postgres.queue  # noqa: F401  Once, and not in each child.

        # A server that acknowledges what a crash would lose, unless libfx sees to it.
        self.server = PostgresServer(**FAST, synchronous_commit="off").__enter__()
        self.folder, self.outages = folder, OutageError

    def __exit__(self, *_):
        self.server.__exit__()

    def durability(self, role="reader", serial=0):
        dsn = f"{self.server.dsn}?application_name={role}{serial}"
        return libfx.postgres(dsn, lease=LEASE, run_in_request=role != "front")

    def faults(self, chance):
        deck = ["kills", "freezes", "drops"] * 6 + ["restarts", "crashes"]
        while True:
            yield from chance.sample(deck, len(deck))

    def drop(self, child):
        name = f"{child.role}{child.serial}"
        self.server.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{name}'")


# The children


def count_holds(store, count):
    """Tells the parent how many sessions this process holds. The count is never too high for want of a release."""
    leases, real_claim, real_release = set(), store.claim, store.release

    async def claim(*arguments, **options):
        if isinstance(claimed := await real_claim(*arguments, **options), Lease):
            leases.add(claimed)
            count.value = len(leases)
        return claimed

    async def release(lease, *arguments):
        leases.discard(lease)
        count.value = len(leases)
        return await real_release(lease, *arguments)

    store.claim, store.release = claim, release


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


def make_agent(site, durability):
    folder = site.folder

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
        if event.type == "session.fenced" or (
            event.type == "session.error" and not isinstance(event.error, site.outages)
        ):
            note(folder, event.type, repr(getattr(event, "error", event.session_id)))

    return libfx.create_agent(
        model=libfx.ScriptedModel(respond),
        tools=[look_up, refund],
        built_in_tools=["durable_wait"],
        durability=durability,
        on_event=on_event,
    )


def some_session(agent, site):
    """Every client uses the same few sessions, and moves on before their histories grow long."""
    return agent.session(f"s{int(time.time() / site.session_seconds)}-{random.randrange(site.sessions_at_once)}")


async def despite_outages(site, attempt, *arguments):
    while True:
        try:
            return await attempt(*arguments)
        except site.outages:
            note(site.folder, "refused", "-")
            await asyncio.sleep(0.1)


async def send(agent, site, numbers):
    async def steer(session, order):
        await session.steer(order, message_id=order)
        note(site.folder, "accepted", order)

    async def prompt(session, order):
        turn = session.prompt(order, message_id=order)
        await turn.accepted
        note(site.folder, "accepted", order)
        if random.random() < 0.2:
            turn = session.prompt(order, message_id=order)
        await turn.result

    for number in numbers:
        await despite_outages(
            site, steer if random.random() < 0.2 else prompt, some_session(agent, site), f"order-{number}"
        )


async def follow(agent, site):
    async def read(session, cursors):
        async with contextlib.aclosing(session.stream(cursors[-1])) as events:
            async for event in events:
                note(site.folder, "seen", f"{session.id} {len(cursors) - 1} {fingerprint(event)}")
                cursors.append(event.cursor)

    while True:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                await despite_outages(site, read, some_session(agent, site), [0])


async def browse(agent, site):
    """A caller that meets every outage. The senders may all be awaiting results, which sits one out."""
    while True:
        await despite_outages(site, lambda: agent.list_sessions(limit=1))
        await asyncio.sleep(0.05)


def fingerprint(event):
    return zlib.crc32(repr(event).encode())


async def live(role, site, serial, count):
    logging.disable()  # A worker logs each outage. Its other errors reach `on_event` too.
    parent, agent = os.getppid(), make_agent(site, durability := site.durability(role, serial))
    count_holds(deployment_of(durability).store, count)
    numbers = (f"{serial}-{number}" for number in itertools.count())
    async with asyncio.TaskGroup() as group:
        if role == "worker":
            group.create_task(agent.run_worker())
        elif site.outages:
            group.create_task(browse(agent, site))
        for _ in range(0 if role == "worker" else site.senders):
            group.create_task(send(agent, site, numbers))
            group.create_task(follow(agent, site))
        while os.getppid() == parent:
            await asyncio.sleep(1)
        os._exit(1)


# The parent


class Child:
    serials = itertools.count()

    def __init__(self, role, site):
        self.role, self.serial, self.holds, self.frozen_until = role, next(self.serials), forking.RawValue("i"), None
        arguments = role, site, self.serial, self.holds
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


def inject(kind, children, site, chance, counts):
    length, aimed = chance.uniform(1.2, 2.5) * LEASE, chance.random() < 0.8
    at = time.monotonic() + chance.uniform(0.05, 0.3)

    def candidates():
        awake = [child for child in children if not child.frozen_until and (child.holds.value or not aimed)]
        return time.monotonic() >= at and awake

    if not (victims := wait(children, candidates)):
        sys.exit(f"No process took a session for {PATIENCE} s.")
    victim = victims[int(chance.random() * len(victims))]
    if kind == "kills":
        victim.kill()
        children[children.index(victim)] = Child(victim.role, site)
    elif kind == "freezes":
        victim.freeze(length)
    elif kind == "drops":
        site.drop(victim)
    else:
        if kind == "restarts":  # A shutdown waits for its clients to be told.
            wait(children, lambda: not any(child.frozen_until for child in children))
        site.server.stop("fast" if kind == "restarts" else "immediate")
        time.sleep(length)
        site.server.start()
    counts[kind] += 1
    if kind in ("kills", "freezes", "drops"):
        counts[f"{kind} of a process that held a session"] += bool(victim.holds.value)


def in_store(site, read):
    async def run():
        async with libfx.create_agent(model=libfx.ScriptedModel([]), durability=site.durability()) as agent:
            return await read(agent, await agent.list_sessions(limit=1 << 30))

    return asyncio.run(run())


async def count_sessions(_, sessions):
    return len(sessions)


async def unfinished(_, sessions):
    return sum(info.unfinished for info in sessions)


async def contents(agent, sessions):
    """Every session's entries, and what a reader of its stream sees now."""
    journals = [await agent._link.runtime.store.read(info.id) for info in sessions]
    await agent.close()  # So that its streams end.
    async with agent._link.reading():
        streams = {info.id: [fingerprint(e) async for e in agent.session(info.id).stream()] for info in sessions}
    return journals, streams


def run(site, faults, sessions, seed):
    """The counts of the faults, the lines of the log, and what is stored."""
    chance, counts, children = random.Random(seed), Counter(), []
    try:
        children += (Child(role, site) for role in site.roles)
        for done, kind in enumerate(site.faults(chance), 1):
            inject(kind, children, site, chance, counts)
            if done >= faults:
                wait(children, lambda: not any(child.frozen_until for child in children))
                if in_store(site, count_sessions) >= sessions:
                    break
        for client in [child for child in children if child.role != "worker"]:
            client.kill()
            children.remove(client)
        wait(children, lambda: not in_store(site, unfinished) or time.sleep(0.1))
    finally:
        for child in children:
            child.kill()
    log = [tuple(line.split(" ", 1)) for line in (site.folder / "log").read_text().splitlines()]
    return counts, log, *in_store(site, contents)


def check(log, journals, streams):
    """The counts of what happened, and a line for each broken promise."""
    records = [entry.record for journal in journals for entry in journal]

    def of(kind):
        return [record for record in records if isinstance(record, kind)]

    accepted = {order for kind, order in log if kind == "accepted"}
    seen = [(id, int(at), int(mark)) for id, at, mark in (text.split() for kind, text in log if kind == "seen")]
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
    differing = {id for id, at, mark in seen if streams.get(id, [])[at : at + 1] != [mark]}
    problems += [f"a reader saw another stream: {id}" for id in differing]
    for journal in journals:
        if (epochs := [entry.epoch for entry in journal if entry.epoch]) != sorted(epochs):
            problems.append(f"a replaced worker wrote: epochs {epochs}")

    counts = {
        "sessions": len(journals),
        "inputs accepted": len(accepted),
        "inputs stored": len(stored),
        "errors given to callers in outages": sum(kind == "refused" for kind, _ in log),
        "events seen by readers": len(seen),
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
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--faults", type=int, default=1000, metavar="N")
    parser.add_argument("--sessions", type=int, default=0, metavar="N", help="go on until there are this many")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to leave the log in, and a SQLite store")
    arguments = parser.parse_args()
    if arguments.faults < 1:
        parser.error("--faults must be positive")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch, "soak")).mkdir()
        (folder / "log").touch()
        with (Sqlite if arguments.store == "sqlite" else Postgres)(folder) as site:
            faults, *found = run(site, arguments.faults, arguments.sessions, arguments.seed)
    counts, problems = check(*found)
    lines = [f"{name}: {count}" for name, count in [*sorted(faults.items()), *counts.items()]]
    sys.stdout.write("\n".join([*lines, f"problems: {len(problems)}", *problems[:50], ""]))
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
