"""One process of the postgres measure, with its SDK's Python. It prints what it found as a line of JSON.

python postgres_driver.py ROLE SDK BASE_URL DSN ...

    sleep COUNT               store that many sessions that await a timer
    many SESSIONS POSTMASTER  run them at once
    work QUEUE                run one turn, and then other processes' until it is killed
    send QUEUE COUNT          give the worker that many prompts, one after another

For DBOS, a queue's name is its polling interval in milliseconds.
"""

import asyncio
import os
import random
import sys
import time

from postgres_server import cpu_seconds
from sdk_driver import PROMPT, at_once, finish, libfx_agent, timed, with_pydantic_ai

_CLONE = """
    INSERT INTO sessions (id, head, epoch, due_at, revision, info, agent, waiting_on, updated_at)
    SELECT id || n, head, epoch, due_at + n, revision, replace(info, '"z"', '"z' || n || '"'), agent, waiting_on,
        updated_at
    FROM sessions, generate_series(2, {count}) n;
    INSERT INTO records SELECT key, position, r.epoch, at, checksum, body, input, turn FROM sessions, records r
    WHERE id != 'z' ORDER BY key, position;
    SELECT count(schedule(s, date_part('epoch', now()))) FROM sessions s;
"""


async def sleep(sdk, url, dsn, count):
    """One goes to sleep by itself, and the database copies it."""
    import libfx
    from libfx.api.durability import deployment_of

    model = libfx.ScriptedModel([libfx.ScriptedModel.call("durable_wait", duration_seconds=80_000, reason="Later.")])
    durability = libfx.postgres(dsn)
    async with libfx.create_agent(model=model, built_in_tools=["durable_wait"], durability=durability) as agent:
        await anext(event async for event in agent.session("z").prompt(PROMPT) if event.type == "timer_started")
    db = await deployment_of(durability).store.server.connect()
    for sql in (_CLONE.format(count=int(count)), "VACUUM ANALYZE", "CHECKPOINT"):
        await db.execute(sql)
    return {"sleeping": await db.fetchval("SELECT count(*) FROM pgqueuer WHERE execute_after > now()")}


async def runner(sdk, url, dsn, queue="100"):
    """A worker, after one turn, and a function that runs another in this process."""
    if sdk == "libfx":
        import pgqueuer  # noqa: F401  Else the worker would import it during the measurement.

        import libfx

        agent = libfx_agent(url, libfx.postgres(dsn))
        serving = asyncio.create_task(agent.run_worker())

        async def run(session):
            assert not serving.done()
            return (await agent.session(session).prompt(PROMPT).result).text
    else:
        from dbos import DBOS

        run = await with_pydantic_ai(url, dsn, queue)
        await DBOS.register_queue_async(queue, polling_interval_sec=int(queue) / 1000)
    await run(f"warm-{os.getpid()}")
    return run


async def many(sdk, url, dsn, sessions, postmaster):
    run = await runner(sdk, url, dsn, "1000")
    await asyncio.sleep(1)
    database = cpu_seconds(int(postmaster))
    return await timed(at_once(run, sessions)) | {"database_seconds": cpu_seconds(int(postmaster)) - database}


async def work(sdk, url, dsn, queue):
    await runner(sdk, url, dsn, queue)
    await asyncio.Event().wait()


async def send(sdk, url, dsn, queue, count):
    if sdk == "libfx":
        import libfx

        agent = libfx_agent(url, libfx.postgres(dsn, run_in_request=False))

        async def ask(session):
            await agent.session(session).prompt(PROMPT).result
    else:
        from dbos import DBOSClient

        client = DBOSClient(system_database_url=dsn)

        async def ask(session):
            handle = await client.enqueue_async({"queue_name": queue, "workflow_name": "run"}, session)
            await handle.get_result(polling_interval_sec=0.1)

    began, chance = [], random.Random(1)
    for number in range(int(count)):
        # At any point of a poll's cycle.
        await asyncio.sleep(0.05 + chance.random() * (int(queue) / 1000 if queue.isdecimal() else 0.1))
        began.append(time.monotonic())
        await ask(f"handed-{number}")
    return {"began": began}


async def main(role, *arguments):
    finish(await {"sleep": sleep, "many": many, "work": work, "send": send}[role](*arguments))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
