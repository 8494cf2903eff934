"""Carries out a plan, and checks the invariants."""

import asyncio
import contextlib
import functools
import logging
from collections import UserDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple
from unittest.mock import patch

from libfx.api.couriers import OPEN_COURIERS
from libfx.engine.hold import Hold
from libfx.engine.tail import Tail
from simulation.cluster import Cluster
from simulation.history import History
from simulation.invariants import violations
from simulation.plan import PROCESS_FAULTS, Fault, Plan, Weather
from simulation.scheduler import START
from simulation.user import User

MAX_SECONDS = 200
MAX_STEPS = 200_000


class Points(NamedTuple):
    """Where faults could strike."""

    steps: Sequence[int] = ()
    """Each time that a worker went from one await to the next."""
    acts: Sequence[int] = ()
    """The steps in which it sent a write, asked the model or ran a tool. Nobody else can see its other steps."""
    requests: Sequence[int] = ()


@dataclass
class Outcome:
    plan: Plan
    history: History
    points: Points
    violations: dict[str, str]
    """What broke each invariant that was broken."""

    def report(self):
        broken = "".join(f"\nBroken: {name}: {how}" for name, how in self.violations.items())
        return f"{self.history.trace()}\n{broken}\nReplay, in tests/: python -m simulation {self.plan}"

    def check(self):
        if self.violations:
            raise AssertionError(f"\n{self.report()}")
        return self


def simulate(plan):
    with _determinism(plan.seed), patch.object(logging.getLogger("libfx"), "disabled", True):
        run = _Run(plan)
        try:
            return run.to_the_end()
        finally:
            run.cluster.history.note = lambda *_: None
            run.cluster.scheduler.clean_up()


def everywhere(plan, fault, *, only_acts=False):
    """The plan with this fault at each point in turn. A run is the same as the unharmed one up to its fault."""
    steps, acts, requests = _points_of(plan)
    points = requests if fault not in PROCESS_FAULTS else acts if only_acts else steps
    return [replace(plan, faults=(Fault(fault, at),)) for at in points]


@functools.cache
def _points_of(plan):
    return simulate(plan).check().points


class _Run:
    def __init__(self, plan):
        self.cluster = Cluster(plan)
        self._plan = plan
        self._user = User(self.cluster)
        self._faults = {fault.at: fault.kind for fault in plan.faults if fault.kind in PROCESS_FAULTS}
        self._steps = 0
        self._acts = {}
        """The step at which each count of acts was reached."""
        self._points = Points()

    def to_the_end(self):
        cluster, history = self.cluster, self.cluster.history
        story = cluster.outside.create_task(self._story())
        for _ in range(MAX_STEPS):
            if story.done():
                story.result()
                break
            self._after_step(cluster.scheduler.step())
        else:
            history.complaints.append("something spins")
        for session, (store, _) in self._user.sessions.items():
            history.journals[session] = cluster.databases[store].peek("read", session)
        history.complaints += [error for process in cluster.scheduler.processes for error in process.errors]
        return Outcome(self._plan, history, self._points, violations(history))

    def _after_step(self, process):
        cluster, history = self.cluster, self.cluster.history
        for worker in cluster.workers:
            if worker.process is process:
                self._steps += 1
                self._acts.setdefault(cluster.network.writes + len(history.requests) + len(history.runs), self._steps)
                if fault := self._faults.get(self._steps):
                    cluster.inflict(fault, worker)

    async def _story(self):
        cluster, user = self.cluster, self._user
        try:
            async with asyncio.timeout_at(START + MAX_SECONDS):
                await self._plan.scenario.script(user)
                await self._until(self._all_done)
                self._calm()
                await self._until(lambda: self._all_done() and not (cluster.ailing or cluster.queue.pending))
                # A last turn shows that each session is still usable, and what a model is then told of it.
                for session, agent in list(user.sessions.items()):
                    await user.prompt(f"last_{session}", session=session, via=agent)
                await self._until(self._all_done)
                await self._close()
        except TimeoutError:
            cluster.history.complaints.append(f"work was still left after {MAX_SECONDS} s")

    def _calm(self):
        network = self.cluster.network
        acts = [step for count, step in self._acts.items() if count]
        self._points = Points(range(1, self._steps + 1), acts, range(1, network.requests + 1))
        self._faults, network.faults, network.weather = {}, {}, Weather()

    def _all_done(self):
        for errand in self._user.errands:
            if not errand.done():
                return False
            errand.result()
        sessions = self._user.sessions.items()
        stored = (self.cluster.databases[store].peek("describe", session) for session, (store, _) in sessions)
        return not any(info and info.unfinished for info in stored)

    async def _until(self, condition):
        while not condition():
            await asyncio.sleep(0.1)

    async def _close(self):
        cluster = self.cluster
        await asyncio.sleep(0.05)  # For the reader to hear of the last write.
        for host in (*cluster.workers, cluster.reader):
            await host.process.ask(host.close)
        await asyncio.sleep(5)
        for process in cluster.history.closed_at:
            if not process.died_at and (left := [task.get_coro() for task in process.tasks if not task.done()]):
                cluster.history.complaints.append(f"{process.name} is closed, yet runs {left[0].__qualname__}")


class _PerProcess(UserDict):
    def __init__(self):
        pass

    @property
    def data(self):
        return loop.globals if (loop := asyncio._get_running_loop()) else {}

    def copy(self):
        return self.data.copy()


@contextlib.contextmanager
def _determinism(seed):
    """Seed ids and jitter, order sets of objects without their addresses, and give each process its own globals."""
    random = Random(f"engine {seed}")
    with (
        patch("os.urandom", random.randbytes),
        patch("random.uniform", random.uniform),
        patch.object(Hold, "__hash__", lambda _: 0),
        patch.object(Tail, "__hash__", lambda _: 0),
        patch.object(OPEN_COURIERS, "_members", _PerProcess()),
    ):
        yield
