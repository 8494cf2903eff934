"""Sessions that one commit sets free go on a few at a time, so the host's other work runs between them."""

import asyncio
import collections
import gc
import weakref

import pytest

import libfx
from libfx.engine.tasks import WAKES_AT_ONCE, WAKES_PER_SECOND, Pacer
from support.sdk import scripted

SESSIONS = 100


class Rounds:
    """Counts the running loop's rounds. Its clock stands still, but for `seconds` each time it comes round."""

    def __init__(self, monkeypatch, seconds):
        self.count, self._loop = 0, asyncio.get_running_loop()
        began = float(int(self._loop.time()))
        monkeypatch.setattr(self._loop, "time", lambda: began + self.count * seconds)
        self._tick()

    def _tick(self):
        self.count += 1
        self.next = self._loop.call_soon(self._tick)


@pytest.mark.parametrize(
    ("seconds", "most"), [(0, WAKES_AT_ONCE), (1 / 64, WAKES_AT_ONCE + WAKES_PER_SECOND // 64)], ids=["idle", "busy"]
)
async def test_only_a_few_requests_begin_in_one_round_of_the_loop(monkeypatch, seconds, most):
    rounds, asked = Rounds(monkeypatch, seconds), collections.Counter()

    def reply(_):
        asked[rounds.count] += 1
        return "ok"

    agent, _ = scripted(reply, libfx.memory())
    async with agent:
        results = await asyncio.gather(*(agent.session(f"s{n}").prompt("Go.").result for n in range(SESSIONS)))
    rounds.next.cancel()
    assert [result.text for result in results] == ["ok"] * SESSIONS
    assert max(asked.values()) == most


async def test_waiters_wake_in_order_and_one_that_left_holds_nobody_up():
    loop, woken = asyncio.get_running_loop(), []
    waiters = [loop.create_future() for _ in range(30)]
    for number, waiter in enumerate(waiters):
        waiter.add_done_callback(lambda done, number=number: done.cancelled() or woken.append(number))
        Pacer.of(loop).wake(waiter)
    assert waiters[0].done(), "a session that is alone waits for nothing"
    for waiter in waiters[5:20]:
        waiter.cancel()
    await asyncio.wait(waiters)
    assert woken == [*range(5), *range(20, 30)]


def test_a_loop_that_stops_goes_on_waking_and_one_that_closes_is_not_kept():
    loop = asyncio.new_event_loop()
    loop.time = lambda: 0
    waiters = [loop.create_future() for _ in range(100)]
    for waiter in waiters:
        Pacer.of(loop).wake(waiter)
    for number in (10, 30):
        loop.run_until_complete(waiters[number])
    assert not waiters[-1].done()
    loop.close()
    kept = weakref.ref(loop)
    del loop, waiters, waiter
    gc.collect()
    assert kept() is None
