"""One agent, and several event loops."""

import asyncio

import pytest

import libfx
from support.sdk import scripted
from support.waiting import PATIENCE


@pytest.mark.parametrize("rounds", range(8))
def test_an_agent_goes_on_after_its_loop_has_ended_at_any_point(rounds):
    agent, _ = scripted(lambda _: "done")

    async def leave():
        agent.prompt("One.")
        for _ in range(rounds):
            await asyncio.sleep(0)

    async def come_back():
        async with asyncio.timeout(PATIENCE):
            assert (await agent.prompt("Two.").result).text == "done"
        await agent.close()

    asyncio.run(leave())
    asyncio.run(come_back())


@pytest.mark.parametrize("use", [lambda agent: agent.prompt("Two.").result, libfx.Agent.run_worker])
async def test_a_second_loop_at_the_same_time_is_refused_and_told_what_to_use(use):
    async def elsewhere():
        await use(agent)

    async with scripted(["one", "two"])[0] as agent:
        await agent.prompt("One.").result
        with pytest.raises(RuntimeError, match=r"libfx\.sync"):
            await asyncio.to_thread(asyncio.run, elsewhere())
        assert (await agent.prompt("Two.").result).text == "two"


async def test_a_result_that_is_used_without_await_says_so():
    async with scripted(["one"])[0] as agent:
        turn = agent.prompt("One.")
        with pytest.raises(TypeError, match=r"`await turn\.result`"):
            turn.result()
        with pytest.raises(AttributeError, match=r"\(await turn\.result\)\.text"):
            _ = turn.result.text
