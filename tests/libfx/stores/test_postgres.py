"""What only the Postgres store has to get right. Each store or durability stands for another process."""

import asyncio
import contextlib
import json
import subprocess
import sys
import time

import pytest

import libfx
from libfx.api.durability import deployment_of
from libfx.core import records as r
from libfx.core.ledger import Tally
from libfx.stores.base import Query
from libfx.stores.rows import checksum
from support.postgres import Relay, require_postgres
from support.sdk import scripted
from support.waiting import eventually

require_postgres()

ORIGIN = [r.Created("default")]
PROMPT = r.Prompt("m1", (r.Text("hello"),))


@contextlib.asynccontextmanager
async def stores(database, count=1, dsn=None):
    async with contextlib.AsyncExitStack() as stack:
        made = [deployment_of(database.durability(dsn, run_in_request=False)).store for _ in range(count)]
        for store in made:
            stack.push_async_callback(store.close)
        yield made


async def test_processes_that_start_at_once_make_and_migrate_the_schema_once(database, monkeypatch, tmp_path):
    from libfx.stores.postgres import schema

    async with stores(database, 8) as fleet:
        receipts = await asyncio.gather(*(store.submit("s", PROMPT, ORIGIN) for store in fleet))
        assert sorted(receipt.repeated for receipt in receipts) == [False] + [True] * 7
        assert len(await fleet[0].read("s")) == 2
        await fleet[0].fetch("UPDATE libfx_format SET pgqueuer = '1.0'")
        await fleet[0].fetch("DROP INDEX pgqueuer_ep_ea_idx")

    (later := tmp_path / "format2.sql").write_text("CREATE TABLE added AS SELECT 1 AS one")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, str(later)])
        async with stores(database, 4) as fleet:
            assert await asyncio.gather(*(store.fetch("SELECT one FROM added") for store in fleet)) == [[(1,)]] * 4
            feeds = [await store.feed("default") for store in fleet]
            assert sorted(await asyncio.gather(*(feed.take(9) for feed in feeds))) == [[], [], [], ["s"]]
            sql = "SELECT to_regclass('pgqueuer_ep_ea_idx')::text, to_regclass('pgqueuer_ep_prio_id_idx')::text"
            assert await fleet[0].fetch(sql) == [("pgqueuer_ep_ea_idx", None)]
    async with stores(database) as [older]:
        with pytest.raises(libfx.FxJournalVersionError, match="Upgrade libfx"):
            await older.read("s")


async def test_a_role_needs_only_its_schema_and_a_failed_set_up_leaves_nothing(database, postgres):
    role, name = f"{database.schema}_role", database.schema
    postgres.sql(f"CREATE ROLE {role} LOGIN")
    async with stores(database, dsn=database.dsn.replace("fx@", f"{role}@")) as [store]:
        with pytest.raises(libfx.FxStoreError, match=r"permission denied.*role's rights"):
            await store.read("s")
        postgres.sql(f"CREATE SCHEMA {name} AUTHORIZATION {role}; CREATE TABLE {name}.records (theirs int)")
        with pytest.raises(libfx.FxStoreError, match='"records" already exists'):
            await store.read("s")
        assert postgres.sql(f"SELECT tablename FROM pg_tables WHERE schemaname = '{name}'") == "records"
        postgres.sql(f"DROP TABLE {name}.records")
        assert not (await store.submit("s", PROMPT, ORIGIN)).repeated


async def test_a_lease_goes_by_the_databases_clock(database, monkeypatch):
    async with stores(database, 2) as [holder, other]:
        monkeypatch.setattr(holder._clock, "now", lambda: time.time() - 10_000)
        monkeypatch.setattr(other._clock, "now", lambda: time.time() + 10_000)
        await holder.submit("s", PROMPT, ORIGIN)
        lease = await holder.claim("s", 1000)
        look = await other.claim("s", 1000)
        assert look.held and 0 < look.at - other._clock.now() <= 1000
        await holder.renew(lease, 0)
        lease = await other.claim("s", 1000)
        assert lease.epoch == 2
        await other.release(lease, None, other._clock.now() + 1000)
        assert 0 < (await holder.claim("s", 1000)).at - holder._clock.now() <= 1000


async def test_a_session_has_one_job_until_it_is_idle_and_no_former_holder_can_take_it(database):
    async with stores(database, 2) as [first, second]:

        async def jobs():
            sql = "SELECT status::text, round(date_part('epoch', execute_after - now()) / 1000) FROM pgqueuer"
            return [tuple(job) for job in await first.fetch(sql)]

        feed = await first.feed("default")
        for id in ("m1", "m2"):
            await first.submit("s", r.Prompt(id, PROMPT.content), ORIGIN)
        assert (await feed.take(9), await feed.take(9), await jobs()) == (["s"], [], [("picked", 0)])
        await first.fetch("UPDATE pgqueuer SET heartbeat = now() - interval '16 s'")  # Its taker died.
        assert await feed.take(9) == ["s"]
        old = await first.claim("s", 0)
        assert await feed.take(9) == ["s"]
        new = await second.claim("s", 1000)
        with pytest.raises(libfx.FxFencedError):
            await first.release(old, None)
        assert await jobs() == [("queued", 1)]
        await second.release(new, 3, time.time() + 5000)
        assert await jobs() == [("queued", 5)]
        await first.submit("s", r.Cancel("c"), [])
        assert await jobs() == [("queued", 0)]
        await second.release(await second.claim("s", 1000), 4)
        assert await jobs() == []
        left = await first.fetch("SELECT count(*), current_setting('synchronous_commit') FROM pgqueuer_log")
        assert left == [(0, "on")]


async def test_a_worker_is_told_of_a_wake_and_need_not_look(database):
    async with stores(database, 2) as [worker, other]:
        feed = await worker.feed("default")
        await worker.hasten("none")  # It is listening once this is answered.
        await other.submit("s", PROMPT, ORIGIN)
        await eventually(feed._rung.is_set)
        assert await feed.take(9) == ["s"]


async def test_a_pick_reads_no_sleeping_sessions_job(database):
    async with stores(database) as [store]:
        await store.fetch(
            "INSERT INTO pgqueuer (priority, status, entrypoint, execute_after)"
            " SELECT 0, 'queued', 'default', now() + interval '1 day' FROM generate_series(1, 5000)"
        )
        feed = await store.feed("default")
        await store.submit("s", PROMPT, ORIGIN)
        assert await feed.take(9) == ["s"]
        await store.fetch("BEGIN")  # The pool has one connection, and these figures are its own.
        sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relid = 'pgqueuer'::regclass"
        [[before]] = await store.fetch(sql)
        assert await feed.take(9) == []
        assert (await store.fetch(sql))[0][0] - before < 10


async def test_writers_in_many_processes_lose_no_part_of_a_summary(database):
    async with stores(database, 4) as fleet:
        sent = [(store, f"s{s}", f"m{n}-{m}") for n, store in enumerate(fleet) for s in range(5) for m in range(5)]
        await asyncio.gather(*(store.submit(s, r.Prompt(id, PROMPT.content), ORIGIN) for store, s, id in sent[::-1]))
        assert [info.unfinished for info in await fleet[0].sessions(Query())] == [20] * 5
        await fleet[1].remove("s0")
        await fleet[0].submit("s0", PROMPT, ORIGIN)
        assert [entry.record for entry in await fleet[2].read("s0")] == [*ORIGIN, PROMPT]


async def test_a_write_whose_reply_is_lost_is_stored_once(database):
    async with Relay(database.dsn) as relay, stores(database, dsn=relay.dsn) as [store]:
        relay.lose_reply_to = b'"submit"'
        assert not (await store.submit("s", PROMPT, ORIGIN)).repeated
        assert relay.lose_reply_to is None
        relay.lose_reply_to = b'"claim"'
        lease, usage = await store.claim("s", 1000), libfx.Usage(7, 3, cost=0.5)
        assert relay.lose_reply_to is None
        records, relay.lose_reply_to = [r.TurnStarted("m1"), r.Replied(origin="a/\0", usage=usage)], b'"append"'
        assert [entry.record for entry in await store.append(lease, 2, records, sync=True)] == records
        assert (relay.lose_reply_to, len(await store.read("s")), (await store.describe("s")).turns) == (None, 4, 1)
        assert (await store.statement("default", 0)).models == {"a/\ufffd": Tally(1, 0, 0, 7, 3, known_cost=0.5)}
        relay.lose_reply_to = b'"release"'
        assert await store.release(lease, 4) and relay.lose_reply_to is None


async def test_a_claim_that_a_crash_undoes_is_fenced_though_its_epoch_is_given_out_again(database):
    async with stores(database) as [store]:
        await store.submit("s", PROMPT, ORIGIN)
        undone = await store.claim("s", 1000)
        await store.fetch("UPDATE sessions SET epoch = 0, nonce = 0, held_until = NULL")
        lease = await store.claim("s", 1000)
        assert lease.epoch == undone.epoch
        with pytest.raises(libfx.FxFencedError):
            await store.append(undone, 2, [r.Claimed()], sync=False)
        assert len(await store.append(lease, 2, [r.Claimed()], sync=False)) == 1


async def test_a_batch_waits_for_the_disk_unless_it_holds_only_claims(database):
    async with stores(database, dsn=f"{database.dsn}?synchronous_commit=off") as [store]:
        sql = "SELECT apply($1, NULL), current_setting('synchronous_commit')"
        for kinds, expected in ((["claim", "claim"], "off"), (["remove", "claim"], "on"), (["claim", "remove"], "on")):
            [[_, setting]] = await store.fetch(sql, json.dumps([{"do": kind, "session": "s"} for kind in kinds]))
            assert setting == expected


async def test_a_watcher_hears_of_what_was_written_while_it_was_cut_off(database):
    async with Relay(database.dsn) as relay, stores(database) as [writer], stores(database, 1, relay.dsn) as [reader]:
        heads = []
        await writer.submit("s", PROMPT, ORIGIN)
        reader.watch("s", lambda head, _: heads.append(head))
        await eventually(lambda: heads == [2])
        relay.cut(for_good=True)
        await writer.submit("s", r.Cancel("c"), [])
        relay.down = False
        await eventually(lambda: heads == [2, 3])
        await writer.remove("s")
        await eventually(lambda: heads[-1] == 0)


async def test_a_connection_that_falls_silent_is_replaced(database, monkeypatch):
    monkeypatch.setattr("libfx.stores.postgres.line.PING_SECONDS", 0.2)
    async with Relay(database.dsn) as relay, stores(database) as [writer], stores(database, 1, relay.dsn) as [reader]:
        heads = []
        await writer.submit("s", PROMPT, ORIGIN)
        reader.watch("s", lambda head, _: heads.append(head))
        await eventually(lambda: heads)
        await reader.read("s")
        relay.mute()
        await writer.submit("s", r.Cancel("c"), [])
        await eventually(lambda: heads[-1] == 3)
        monkeypatch.setattr("libfx.stores.postgres.server.ANSWER_SECONDS", 0.5)
        monkeypatch.setattr("libfx.stores.postgres.store.CALLER_SECONDS", 15)
        assert len(await reader.read("s")) == 3


async def test_what_postgres_refuses_or_has_lost_harms_nothing_else(database):
    async with stores(database) as [store]:
        odd = r.Prompt("m1", (r.Text("\0"),), scope="\0" + "long" * 5000)
        writes = store.submit("s", odd, ORIGIN), store.submit("t", PROMPT, [r.Created("default", parent="\0")])
        stored, refused = await asyncio.gather(*writes, return_exceptions=True)
        assert stored.entry.record == odd and isinstance(refused, libfx.FxStoreError)
        assert [info.id for info in await store.sessions(Query(scope=odd.scope))] == ["s"]
        for query in (Query(parent=""), Query(agent="\0"), Query(before=(0, "\0"))):
            assert await store.sessions(query) == []
        await store.append(await store.claim("s", 1e300), 2, [r.Claimed()] * 3, sync=False)
        await store.fetch("DELETE FROM records WHERE position = 5")
        await store.fetch("UPDATE records SET body = '{' WHERE position = 3")
        await store.fetch("UPDATE records SET body = replace(body, 'long', 'lung') WHERE position = 2")
        assert await store.check() == ["session s has unreadable records: 3 of 5"]
        later = '{"type":"yet_to_come"}'
        sql = "UPDATE records SET epoch = 0, at = 0, body = $1, checksum = $2 WHERE position = 3"
        await store.fetch(sql, later, checksum(0, 0, 0, later.encode()))
        with pytest.raises(libfx.FxJournalVersionError):
            await store.read("s")
        name = await store.put_blob("s", b"data")
        await store.fetch("UPDATE blobs SET data = 'other'")
        with pytest.raises(libfx.FxJournalInvalidError):
            await store.get_blob("s", name)


@pytest.mark.parametrize(
    ("dsn", "options", "problem"),
    [
        ("host=db password=secret", {}, "must be a URL"),
        ("postgresql://me:secret/1@db/app", {}, "quote"),
        ("postgresql://me:secret?1@db/app", {}, "quote"),
        ("postgresql://me:[secret]@db/app", {}, "quote"),
        ("postgresql://me:1@secret@db/app", {}, "quote"),
        ("postgresql://db/app", {"schema": 'a"; DROP'}, "schema must be"),
        ("postgresql://db/app", {"lease": 0}, "lease must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(dsn, options, problem):
    with pytest.raises(ValueError, match=problem) as caught:
        libfx.postgres(dsn, **options)
    assert "secret" not in str(caught.value)


async def test_a_wrong_database_is_named_without_its_password(database):
    agent, _ = scripted([], database.durability(database.dsn.replace("fx@", "fx:secret@") + "_typo"))
    async with agent:
        for attempt in (agent.session("s").prompt("Go.").accepted, agent.run_worker()):
            with pytest.raises(libfx.FxStoreError, match='"postgres_typo" does not exist') as caught:
                await attempt
            assert "secret" not in str(caught.value)


def test_one_agent_serves_loop_after_loop_and_a_caller_never_imports_pgqueuer(database):
    asyncio.run(database.store().read("s"))
    script = f"""
import asyncio, sys, libfx
agent = libfx.create_agent(
    model=libfx.ScriptedModel(["One.", "Two."]), durability=libfx.postgres({database.dsn!r}, schema={database.schema!r})
)
async def ask():
    print((await agent.session("s").prompt("Go.").result).text)
asyncio.run(ask())
asyncio.run(ask())
print("pgqueuer" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("One.\nTwo.\nFalse\n", "")


def test_a_missing_extra_names_its_install_command():
    script = "import sys, libfx; sys.modules['asyncpg'] = None; libfx.postgres('postgresql:///app')"
    assert "pip install" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


async def test_a_notification_that_is_heard_after_its_connection_dropped_still_counts(database):
    async with stores(database) as [store]:
        heard = []
        stop = store.watch("s", lambda head, _: heard.append(head))
        await store.submit("s", PROMPT, ORIGIN)
        line = store._here.line
        (db := line._db).terminate()
        line._hear(db, -1, database.schema, "s 99")  # asyncpg calls it one round of the loop after it has read it.
        await eventually(lambda: 99 in heard)
        stop()
