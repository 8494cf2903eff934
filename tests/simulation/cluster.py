"""Two workers, their stores and their queue, and what can befall them."""

import asyncio
import contextlib
from random import Random

import libfx
from libfx.api.durability import Deployment
from libfx.engine.runtime import Timing
from libfx.host import HostOptions
from simulation.actors import Actors
from simulation.history import History
from simulation.network import Network
from simulation.plan import INTERRUPT_DEADLINE, LEASE, MAX_DURATION, RESERVE
from simulation.scheduler import Died, Scheduler
from simulation.storage import Connection, Database
from simulation.wakes import Queue

RESTART = 0.3
_LIMITS = libfx.Limits(checkpoint_after_bytes=1024)  # Small, so that most runs open from a checkpoint.


class Host:
    """A process that has the scenario's agents, as an application would."""

    def __init__(self, cluster, name):
        self.process = cluster.scheduler.spawn(name)
        self.agents = {}
        self._cluster = cluster
        self.process.call_soon(self._open)

    def serve(self):
        async def run_worker(agent):
            while True:
                with contextlib.suppress(libfx.FxStoreError):  # It could not start.
                    return await self.agents[agent].run_worker()

        if self._cluster.plan.delivery == "in_process":
            for agent in self._cluster.plan.scenario.agents:
                self.process.create_task(run_worker(agent))
        return self

    def handle(self, wake, id):
        """One handler serves every agent of the process."""
        return self.process.ask(lambda: libfx.wake_handler()(wake, delivery_id=id))

    async def close(self, timeout=None):
        await asyncio.gather(*(agent.close(timeout=timeout) for agent in self.agents.values()))
        self._cluster.history.closed_at[self.process] = self.process.time()

    def _open(self):
        cluster = self._cluster
        stores = {name: self._durability(name) for name in cluster.databases}
        for store, name in cluster.plan.scenario.agents:
            self.agents[store, name] = libfx.create_agent(
                name=name,
                durability=stores[store],
                limits=_LIMITS,
                interrupt_deadline=INTERRUPT_DEADLINE,
                host=HostOptions(clock=cluster.scheduler.clock),
                **Actors(cluster, self.process, (store, name)).options(),
            )

    def _durability(self, name):
        cluster, delivery = self._cluster, self._cluster.plan.delivery
        timing = {"lease": LEASE, "reserve": RESERVE, "max_duration": MAX_DURATION if cluster.plan.deadline else None}
        store = libfx.Durability(Deployment(Connection(cluster.databases[name], self.process), Timing(**timing), name))
        if delivery == "in_process":
            return store
        mode = {} if delivery == "queue" else {delivery: True}
        return libfx.world(cluster.queue.backend(self.process), store, **timing, **mode)


class Cluster:
    def __init__(self, plan):
        self.plan = plan
        self.random = Random(plan.seed)
        self.scheduler = Scheduler(self.random)
        self.history = History(self.scheduler.clock)
        self.outside = self.scheduler.spawn("outside")
        """Where the user, the stores and the queue run. Nothing befalls it."""
        self.network = Network(plan, self.random, self.history, self.outside)
        self.databases = {
            store: Database(self.scheduler.clock, self.network, self.history) for store, _ in plan.scenario.agents
        }
        self.queue = Queue(self)
        self.workers = [Host(self, name).serve() for name in "AB"]
        self.reader = Host(self, "reader")
        self.ailing = 0
        """How many workers have yet to thaw or to be replaced."""

    def any_worker(self):
        """As a load balancer would choose, if it checked their health."""
        return self.random.choice([worker for worker in self.workers if not worker.process.frozen] or self.workers)

    def is_stored(self, message):
        return bool(self.databases[message.via[0]].peek("find_input", message.session, message.id))

    def inflict(self, fault, worker):
        self.history.faults.append(fault)
        self.history.note(worker.process.name, f"!! {fault}")
        self.ailing += 1
        getattr(self, f"_{fault}")(worker)

    def _crash(self, worker):
        worker.process.kill()
        self.outside.call_later(RESTART, self._replace, worker)

    def _pause(self, worker):
        """A freeze that its leases outlast."""
        self._freeze(worker, LEASE / 2)

    def _freeze(self, worker, seconds=2 * LEASE):
        def thaw():
            self.history.note(worker.process.name, "thaws")
            worker.process.frozen = False
            self.ailing -= 1

        worker.process.frozen = worker.process.ever_stalled = True
        self.outside.call_later(seconds, thaw)

    def _deploy(self, worker):
        async def drain():
            await worker.close(timeout=RESERVE)
            self.history.note(worker.process.name, "has closed")

        async def replace():
            with contextlib.suppress(Died):
                await worker.process.ask(drain)
            self._replace(worker)

        self.outside.create_task(replace())

    def _power_cut(self, _):
        self.network.power_cuts += 1
        self.ailing += len(self.workers) - 1
        for worker in self.workers:
            self._crash(worker)
        for database in self.databases.values():
            database.lose_power(self.random)
        self.reader.process.kill()
        self.reader = Host(self, "reader")

    def _replace(self, worker):
        self.ailing -= 1
        if worker in self.workers:
            self.workers[self.workers.index(worker)] = Host(self, worker.process.name + "'").serve()
