"""Processes that share one thread and a virtual clock.

Each process is an event loop of its own. A step runs one of its callbacks, which takes a task from
one await to the next. So to kill or freeze a process is only to stop giving it steps: no `finally`
runs, just as after `kill -9`.
"""

import asyncio
import heapq
import itertools
from collections import deque

from libfx.core.clock import Clock

START = 1_000_000.0
STEP_SECONDS = 1e-5


class Died(Exception):
    """The process that was asked has died."""


class VirtualClock(Clock):
    def __init__(self):
        self.time = START

    def now(self):
        return self.time


class Task(asyncio.Task):
    """asyncio keeps tasks in sets, whose order would otherwise depend on addresses."""

    def __init__(self, work, *, serial, **options):
        self._serial = serial
        super().__init__(work, **options)

    def __hash__(self):
        return self._serial


class Process(asyncio.AbstractEventLoop):
    def __init__(self, scheduler, name):
        self.name = name
        self.ready = deque()
        self.tasks = {}
        self.errors = []
        """What asyncio would have logged."""
        self.globals = {}
        self.frozen = False
        self.ever_stalled = False
        self.died_at = None
        self._scheduler = scheduler
        self._callers = []

    def ask(self, work):
        """Run `work()` in this process for a caller in another. The caller may give up, and the work goes on."""
        reply = asyncio.get_running_loop().create_future()

        async def answer():
            try:
                result = await work()
            except Exception as error:
                reply.done() or reply.set_exception(error)
            else:
                reply.done() or reply.set_result(result)

        if self.died_at:
            raise Died(self.name)
        self._callers.append(reply)
        self.create_task(answer())
        return reply

    def kill(self):
        self.died_at = self.time()
        for reply in self._callers:
            reply.done() or reply.set_exception(Died(self.name))

    def time(self):
        return self._scheduler.clock.time

    def call_soon(self, callback, *args, context=None):
        self.ready.append(handle := asyncio.Handle(callback, args, self, context))
        return handle

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self.time() + delay, callback, *args, context=context)

    def call_at(self, when, callback, *args, context=None):
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        heapq.heappush(self._scheduler.timers, (when, next(self._scheduler.serials), self, handle))
        return handle

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, work, **options):
        task = Task(work, serial=next(self._scheduler.serials), loop=self, **options)
        self.tasks[task] = None
        return task

    def call_exception_handler(self, context):
        self.errors.append(f"{context['message']}: {context.get('exception')!r}")

    def get_debug(self):
        return False

    def is_closed(self):
        return False

    def _timer_handle_cancelled(self, handle):
        pass


class Scheduler:
    def __init__(self, random):
        self.clock = VirtualClock()
        self.processes = []
        self.timers = []
        self.serials = itertools.count()
        self._random = random

    def spawn(self, name):
        self.processes.append(process := Process(self, name))
        return process

    def step(self):
        """Run one callback of any process that can run, and return that process."""
        while True:
            while self.timers and self.timers[0][0] <= self.clock.time:
                *_, process, handle = heapq.heappop(self.timers)
                process.ready.append(handle)
            if runnable := [p for p in self.processes if p.ready and not (p.frozen or p.died_at)]:
                process = self._random.choice(runnable) if len(runnable) > 1 else runnable[0]
                if _run_next(process):
                    self.clock.time += STEP_SECONDS
                    return process
            else:
                self.clock.time = self.timers[0][0]

    def clean_up(self):
        """Unwind every task, those of dead processes too, rather than leave them to the garbage collector."""
        while left := [task for process in self.processes for task in process.tasks if not task.done()]:
            for task in left:
                task.cancel()
            for process in self.processes:
                while process.ready:
                    _run_next(process)


def _run_next(process):
    if (handle := process.ready.popleft()).cancelled():
        return False
    asyncio._set_running_loop(process)
    try:
        handle._run()
    finally:
        asyncio._set_running_loop(None)
    return True
