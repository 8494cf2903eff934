"""Carries a process's requests to a store or a queue. They take time, and may fail before or after they land."""

from libfx import FxStoreError
from simulation.plan import LEASE, REQUEST_FAULTS

WRITES = {"submit", "claim", "renew", "append", "release", "save_checkpoint", "put_blob", "note_wake", "enqueue"}


class Network:
    def __init__(self, plan, random, history, outside):
        self.weather = plan.weather
        self.faults = {fault.at: fault.kind for fault in plan.faults if fault.kind in REQUEST_FAULTS}
        self.requests = 0
        self.writes = 0
        self.power_cuts = 0
        self._random = random
        self._history = history
        self._outside = outside

    def latency(self):
        return self.weather.latency * self._random.random()

    async def request(self, process, name, effect):
        """Once sent, a request lands even if its sender has died or stopped waiting, unless the power is cut."""
        reply, power_cuts, fate = process.create_future(), self.power_cuts, self._fate(process, name)

        def land():
            if power_cuts != self.power_cuts:
                return
            try:
                result = None if fate == "fail_before" else effect()
                if fate in ("fail_before", "fail_after"):
                    raise FxStoreError(f"The simulation failed this {name}.")
            except Exception as error:
                process.call_later(self.latency(), answer, reply.set_exception, error)
            else:
                process.call_later(self.latency(), answer, reply.set_result, result)

        def answer(settle, value):
            reply.done() or settle(value)

        self._outside.call_later(2 * LEASE if fate == "stall" else self.latency(), land)
        return await reply

    def _fate(self, process, name):
        if process.name == "reader":
            return None
        self.requests += 1
        self.writes += name in WRITES
        fate = self.faults.get(self.requests)
        if self.weather.failures and self._random.random() < self.weather.failures:
            fate = self._random.choice(REQUEST_FAULTS)
        if fate:
            process.ever_stalled |= fate == "stall"
            self._history.faults.append(fate)
            self._history.note(process.name, f"!! {fate}:", name)
        return fate
