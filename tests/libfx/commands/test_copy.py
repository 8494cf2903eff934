"""`python -m libfx copy`. That what it copies opens whole is tested with the stored formats."""

import asyncio
import contextlib
import subprocess
import sys

import libfx
from libfx.api.durability import deployment_of
from libfx.api.ledger import read_ledger
from support.sdk import Gated, call, scripted, until


async def copy(*arguments):
    command = [sys.executable, "-m", "libfx", "copy", *arguments]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


async def test_copying_again_finishes_the_job_and_overwrites_nothing(database, tmp_path):
    slow, arguments = Gated(idempotent=True), (tmp_path, database.dsn, "--schema", database.schema)
    answers = ["Local.", call("durable_wait", duration_seconds=5000, reason="Wait."), call("slow"), "Done."]
    local, _ = scripted(answers, libfx.local(tmp_path), tools=[slow.tool], built_in_tools=["durable_wait"])
    remote, _ = scripted(["Remote.", "More."], durability := database.durability())
    async with local, remote:
        await local.session("both").prompt("Go.").result
        await remote.session("both").prompt("Go.").result
        await until(local.session("sleeping").prompt("Go."), "timer_started")
        busy = local.session("busy").prompt("Go.")
        await slow.started.wait()
        status, said = await copy(*arguments)
        assert status == 1 and "1 copied, 0 there already, 2 left" in said
        assert "busy was not copied: a process is running it" in said and "both was not copied: Postgres has" in said
        assert (await remote.session("both").snapshot()).messages[-1].text == "Remote."
        assert (
            4000
            < (await deployment_of(durability).store.claim("sleeping", 1)).at
            - deployment_of(durability).store._clock.now()
            <= 5000
        )

        slow.go.set()
        await busy.result
        await local.close()
        await remote.session("both").remove()
        assert await copy(*arguments) == (0, "Sessions: 2 copied, 1 there already, 0 left.\n")
        assert (await remote.session("both").snapshot()).messages[-1].text == "Local."
        assert sum(tally.requests for tally in (await read_ledger(durability, "default", 0)).models.values()) == 1 + 4


async def test_a_cut_copy_wakes_nothing_and_its_rerun_brings_a_parent_with_its_child(database, tmp_path):
    from libfx.stores.postgres.copying import copy_store

    def respond(request):
        if request.messages[1:]:
            return "Done."
        return call("subagent", action="run", task="child") if request.messages[0].text == "top" else call("slow")

    slow = Gated(idempotent=False)
    options = {"tools": [slow.tool], "subagents": libfx.Subagents()}
    local, _ = scripted(respond, libfx.local(tmp_path / "first"), **options)
    local.session("s").prompt("top", message_id="m1")
    await slow.started.wait()
    await local.close(timeout=0)

    source, target = deployment_of(libfx.local(tmp_path / "first")).store, database.store()
    async with contextlib.aclosing(copy_store(source, target)) as copying:
        assert await anext(copying) == ("s", "copied", "")
    assert await target.due("default", 9) == []
    await source.close()

    source = deployment_of(libfx.local((tmp_path / "first").rename(tmp_path / "moved"))).store
    assert [outcome async for _, outcome, _ in copy_store(source, target)] == ["there already", "copied"]
    assert await target.statement("default", 0) == await source.statement("default", 0)
    assert len(await target.due("default", 9)) == 2
    await asyncio.gather(source.close(), target.close())
    async with scripted(respond, database.durability(), **options)[0] as remote:
        assert (await remote.session("s").prompt("top", message_id="m1").result).text == "Done."
    assert len(slow.runs) == 1


async def test_too_large_a_session_is_left_unread_and_the_rest_are_copied(database, tmp_path, monkeypatch):
    from libfx.stores.postgres import copying

    monkeypatch.setattr(copying, "MAX_BYTES", 10_000)
    async with scripted(["x" * 10_000, "Short."], libfx.local(tmp_path))[0] as agent:
        for id in ("large", "small"):
            await agent.session(id).prompt("Go.").result
    source, target = deployment_of(libfx.local(tmp_path)).store, database.store()
    read = source.read
    monkeypatch.setattr(source, "read", lambda id: {"small": read}[id](id))
    (_, outcome, reason), small = sorted([each async for each in copying.copy_store(source, target)])
    assert (outcome, small) == ("left", ("small", "copied", "")) and "the most that can be copied" in reason
    assert await target.describe("large") is None
    await asyncio.gather(source.close(), target.close())


async def test_a_wrong_folder_or_dsn_is_explained(database, tmp_path):
    status, said = await copy(tmp_path, database.dsn)
    assert status == 1 and said.startswith("libfx: There is no sessions.db") and not list(tmp_path.iterdir())
    (tmp_path / "sessions.db").touch()
    status, said = await copy(tmp_path, "host=db")
    assert status == 1 and said.startswith("libfx: dsn must be a URL")
