"""What every store promises. A new store joins by adding itself to `STORES`."""

import asyncio
import hashlib

import pytest

from libfx.core import records as r
from libfx.core.errors import AgentSessionFailedError, FxFencedError, FxSessionNotFoundError
from libfx.core.ledger import Charge, Statement, Tally
from libfx.core.messages import Usage
from libfx.stores.base import NextLook, Query
from libfx.stores.memory import MemoryStore
from libfx.stores.sqlite.store import SqliteStore
from support.clocks import ManualClock
from support.waiting import eventually

ORIGIN = [r.Created("agent")]
STORES = {
    "memory": lambda fixture: MemoryStore(fixture("clock")),
    "sqlite": lambda fixture: SqliteStore(str(fixture("tmp_path")), fixture("clock")),
    "postgres": lambda fixture: fixture("database").store(fixture("clock")),
}


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture(params=STORES)
def store(request):
    store = STORES[request.param](request.getfixturevalue)
    yield store
    asyncio.run(store.close())


def prompt(id, text="hello", **fields):
    return r.Prompt(id, (r.Text(text),), **fields)


async def held(store, session="s"):
    await store.submit(session, prompt("m1"), ORIGIN)
    return await store.claim(session, 15)


async def records(store, session="s"):
    return [entry.record for entry in await store.read(session)]


async def test_the_first_input_creates_the_session(store, clock):
    assert await store.describe("s") is None
    assert await store.read("s") == []
    receipt = await store.submit("s", prompt("m1"), ORIGIN)
    assert not receipt.repeated
    assert await store.read("s") == [r.Entry(1, 0, clock.time, *ORIGIN), r.Entry(2, 0, clock.time, prompt("m1"))]


async def test_an_input_is_stored_once_per_id_and_session(store):
    receipts = await asyncio.gather(*(store.submit("s", prompt("m1", f"try {n}"), ORIGIN) for n in range(5)))
    assert [receipt.repeated for receipt in receipts] == [False, True, True, True, True]
    assert {receipt.entry.record.text for receipt in receipts} == {"try 0"}
    assert len(await store.read("s")) == 2
    assert not (await store.submit("other", prompt("m1"), ORIGIN)).repeated


async def test_a_session_has_one_holder_until_its_lease_lapses(store, clock):
    first = await held(store)
    clock.advance(14)
    assert (await store.claim("s", 15)).held
    await store.renew(first, 15)
    clock.advance(14)
    assert (await store.claim("s", 15)).held
    clock.advance(2)
    assert (await store.claim("s", 15)).epoch == first.epoch + 1


async def test_an_unknown_session_cannot_be_claimed_or_cancelled(store):
    assert await store.claim("s", 15, due_only=False) == NextLook(None)
    with pytest.raises(FxSessionNotFoundError):
        await store.submit("s", r.Cancel("c"), [])


@pytest.mark.parametrize("how", ["replaced", "released"])
async def test_a_former_holder_can_write_nothing(store, clock, how):
    old = await held(store)
    if how == "replaced":
        clock.advance(16)
        await store.claim("s", 15)
    else:
        await store.release(old, 2)
    for write in (store.append(old, 2, [r.Claimed()], sync=True), store.renew(old, 15), store.release(old, None)):
        with pytest.raises(FxFencedError):
            await write
    assert len(await store.read("s")) == 2
    assert ((await store.claim("s", 15)).held) == (how == "replaced")


async def test_a_lapsed_holder_goes_on_if_nobody_replaced_it(store, clock):
    lease = await held(store)
    clock.advance(100)
    assert [entry.epoch for entry in await store.append(lease, 2, [r.Claimed()], sync=False)] == [lease.epoch]


async def test_a_refused_write_does_not_fail_those_committed_with_it(store, clock):
    stale, other = await held(store), await held(store, "other")
    clock.advance(16)
    await store.claim("s", 15)
    writes = [store.append(lease, 2, [r.Claimed()], sync=True) for lease in (stale, other)]
    refused, stored = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(refused, FxFencedError)
    assert stored == await store.read("other", 2)


async def test_an_append_returns_the_inputs_that_came_before_it(store):
    lease = await held(store)
    await store.submit("s", r.Cancel("c1"), ORIGIN)
    entries = await store.append(lease, 2, [r.Claimed(), r.TurnStarted("m1")], sync=False)
    assert [(e.position, e.record) for e in entries] == [
        (3, r.Cancel("c1")),
        (4, r.Claimed()),
        (5, r.TurnStarted("m1")),
    ]
    assert await store.read("s", 2, limit=2) == entries[:2]


async def test_a_session_is_not_released_over_unseen_input(store):
    lease = await held(store)
    await store.submit("s", prompt("m2"), ORIGIN)
    assert not await store.release(lease, 2)
    assert (await store.claim("s", 15)).held
    assert await store.release(lease, 3)
    assert (await store.claim("s", 15)).at is None


async def test_awkward_text_and_ids_come_back_whole(store):
    odd = "nul \0, separators \u2028\u0085\r\n, emoji 😀, quote ' \" \\"
    for session in ("..", ".", "A", "a"):
        lease = await held(store, session)
        await store.append(lease, 2, [memo := r.Memo(session, {odd: [odd, 1.5, None]})], sync=False)
        assert await records(store, session) == [*ORIGIN, prompt("m1"), memo]


async def test_a_watcher_hears_of_growth_until_it_stops(store):
    lease, heads = await held(store), []
    stop = store.watch("s", lambda head, _: heads.append(head))
    await store.submit("s", prompt("m2"), ORIGIN)
    await store.append(lease, 3, [r.Claimed()], sync=False)
    await eventually(lambda: {3, 4} <= set(heads))
    stop()
    await store.submit("s", prompt("m3"), ORIGIN)
    assert 5 not in heads


async def test_a_blob_is_named_by_its_hash_and_belongs_to_its_session(store):
    name = await store.put_blob("s", b"\0data")
    assert name == hashlib.sha256(b"\0data").hexdigest() == await store.put_blob("s", b"\0data")
    assert await store.get_blob("s", name) == await store.get_blob("s", name[:12]) == b"\0data"
    assert await store.get_blob("other", name) is None
    assert await store.get_blob("s", "f" * 12) is None


async def test_the_summary_follows_the_journal(store, clock):
    began = clock.time
    await store.submit("s", prompt("m1", "Fix\nthe bug", scope="/a"), [r.Created("agent", parent="p")])
    assert (await store.describe("s")).waiting_on is None
    clock.advance(5)
    ending = [r.TurnStarted("m1"), r.TurnEnded("m1", "end_turn", Usage(7, 3))]
    await store.append(await store.claim("s", 15), 2, ending, sync=True)
    assert (await store.describe("s")).waiting_on == "user_message"
    await store.submit("s", prompt("m2", "Again", scope="/b"), ORIGIN)
    info = await store.describe("s")
    assert (info.title, info.preview, info.first_scope, info.scope) == ("Fix the bug", "Again", "/a", "/b")
    assert (info.turns, info.unfinished, info.usage, info.parent) == (1, 1, Usage(7, 3), "p")
    assert (info.created_at, info.updated_at) == (began, began + 5)


async def test_sessions_are_listed_latest_first_by_filter_and_page(store, clock):
    for n in range(6):
        clock.advance(n % 2)  # Some share a time.
        origin = r.Created("even" if n % 2 == 0 else "odd", parent="s0" if n > 3 else None)
        await store.submit(f"s{n}", prompt("m", scope="/low" if n < 3 else "/high"), [origin])
    await store.append(await store.claim("s0", 15), 2, [r.TurnEnded("m", "cancelled")], sync=False)

    async def ids(**filters):
        return " ".join(info.id for info in await store.sessions(Query(**{"children": True} | filters)))

    assert await ids() == "s5 s0 s4 s3 s2 s1"
    assert await ids(agent="odd") == "s5 s3 s1"
    assert await ids(scope="/low", agent="even") == "s0 s2"
    assert await ids(parent="s0") == "s5 s4"
    assert await ids(children=False) == "s0 s3 s2 s1"
    assert await ids(waiting_on="user_message") == "s0"
    last = (await store.sessions(Query(children=True, limit=3)))[-1]
    assert await ids(before=(last.updated_at, last.id), limit=2) == "s3 s2"


async def test_a_closed_store_opens_again_on_use(store):
    await store.submit("s", prompt("m1"), ORIGIN)
    await store.close()
    assert await records(store) == [*ORIGIN, prompt("m1")]
    assert await store.check() == []


async def test_a_session_is_due_from_an_input_until_it_is_released(store, clock):
    lease = await held(store)
    await store.submit("theirs", prompt("m1"), [r.Created("other")])
    assert await store.due("agent", 10) == []
    clock.advance(16)
    assert await store.due("agent", 10) == ["s"]
    await store.release(lease, 2, alarm := clock.time + 60)
    assert (await store.due("agent", 10), await store.claim("s", 15)) == ([], NextLook(alarm, epoch=1))
    clock.advance(60)
    await store.submit("later", prompt("m1"), ORIGIN)
    clock.advance(1)
    await store.submit("last", prompt("m1"), ORIGIN)
    assert set(await store.due("agent", 2)) == {"s", "later"}
    await store.release(await store.claim("s", 15), 2)
    assert "s" not in await store.due("agent", 10)
    await store.submit("s", r.Cancel("c"), [])
    assert "s" in await store.due("agent", 10)


async def test_only_the_same_delivery_takes_over_from_a_live_holder(store):
    await store.submit("s", prompt("m1"), ORIGIN)
    first = await store.claim("s", 15, delivery="a")
    assert (await store.claim("s", 15, delivery="b")).held and (await store.claim("s", 15)).held
    assert (await store.claim("s", 15, delivery="a")).epoch == first.epoch + 1


async def test_a_noted_wake_counts_until_the_session_is_released_or_claimed(store, clock):
    lease = await held(store)
    for epoch, rank in ((lease.epoch, 2), (lease.epoch, 1), (lease.epoch - 1, 3)):
        await store.note_wake("s", epoch, rank)
    assert await store.claim("s", 15) == NextLook(clock.now() + 15, True, lease.epoch, 2)
    await store.release(lease, None, alarm := clock.now() + 60)
    assert await store.claim("s", 15) == NextLook(alarm, False, lease.epoch, 0)
    await store.note_wake("s", lease.epoch, 3)
    await store.claim("s", 15, due_only=False)
    assert (await store.claim("s", 15)).rank == 0


async def test_opening_gives_the_checkpoint_and_only_what_follows(store, clock):
    lease = await held(store)
    assert await store.open("s") == (None, await store.read("s"))
    await store.save_checkpoint(lease, 1, b"old")
    await store.save_checkpoint(lease, 2, b"new")
    assert await store.open("s") == (b"new", [])
    later = await store.append(lease, 2, [r.Claimed()], sync=False)
    assert await store.open("s") == (b"new", later)
    clock.advance(16)
    await store.claim("s", 15)
    with pytest.raises(FxFencedError):
        await store.save_checkpoint(lease, 3, b"stale")


async def test_inputs_and_turns_are_found_without_reading_the_log(store):
    lease = await held(store)
    await store.append(lease, 2, [r.TurnStarted("m1"), r.Claimed(), r.TurnStarted("m2")], sync=False)
    assert [await store.turn_at("s", position) for position in (2, 3, 4, 5, 99)] == [None, "m1", "m1", "m2", "m2"]
    assert (await store.find_input("s", "m1")).position == 2
    assert await store.find_input("s", "m2") is None and await store.find_input("other", "m1") is None


async def test_a_failed_session_takes_no_new_prompt(store):
    await store.append(await held(store), 2, [r.SessionFailed("too large")], sync=False)
    with pytest.raises(AgentSessionFailedError, match="too large"):
        await store.submit("s", prompt("m2"), ORIGIN)
    assert (await store.submit("s", prompt("m1"), ORIGIN)).repeated
    assert not (await store.submit("s", r.Cancel("c"), [])).repeated


async def test_a_confined_input_goes_only_to_a_session_of_its_scope(store):
    sent = [prompt("m1", scope=user, confined=True) for user in ("ann", "bob")]
    outcomes = await asyncio.gather(*(store.submit("s", each, ORIGIN) for each in sent), return_exceptions=True)
    owner = (await store.describe("s")).first_scope
    assert [getattr(each, "code", None) for each in outcomes] == [
        None if each.scope == owner else "FX_FORBIDDEN" for each in sent
    ]
    await store.submit("s", prompt("m2", scope="eve"), ORIGIN)
    await store.submit("s", prompt("m3", scope=owner, confined=True), ORIGIN)
    await store.submit("unowned", prompt("m1"), ORIGIN)
    for session in ("s", "unowned"):
        with pytest.raises(Exception, match="another user's"):
            await store.submit(session, prompt("m4", scope="eve", confined=True), ORIGIN)
        assert await store.find_input(session, "m4") is None


async def test_removal_leaves_nothing_but_the_fence(store):
    old, heads = await held(store), []
    own, shared = await store.put_blob("s", b"own"), await store.put_blob("s", b"shared")
    await store.put_blob("other", b"shared")
    stop = store.watch("s", lambda head, _: heads.append(head))
    await store.remove("s")
    stop()
    assert 0 in heads
    assert (await store.read("s"), await store.sessions(Query()), await store.due("agent", 9)) == ([], [], [])
    assert (await store.get_blob("s", own), await store.get_blob("other", shared)) == (None, b"shared")
    assert (await held(store)).epoch > old.epoch
    with pytest.raises(FxFencedError):
        await store.append(old, 2, [r.Claimed()], sync=False)


async def test_a_summary_counts_what_a_session_began_with(store):
    await store.submit("s", prompt("m"), [r.Created("agent", parent="p"), r.Memo("title", "Named")])
    await store.submit("s", r.Memo("parent", "q"), [])
    assert [(info.title, info.unfinished) for info in await store.sessions(Query(parent="q"))] == [("Named", 1)]


async def test_a_name_that_no_session_or_input_can_have_finds_nothing(store):
    await held(store)
    assert (await store.describe("s\0"), await store.find_input("s", "m1\0")) == (None, None)


async def test_a_rewrite_replaces_entries_and_gives_up_blobs(store):
    lease, kept, dropped = await held(store), await store.put_blob("s", b"kept"), await store.put_blob("s", b"dropped")
    first, second = await store.read("s")
    await store.rewrite(lease, [blank := r.Entry(2, 0, second.at, prompt("m1", ""))], [dropped[:12]])
    assert (await store.read("s"), await store.find_input("s", "m1")) == ([first, blank], blank)
    assert (await store.get_blob("s", kept), await store.get_blob("s", dropped)) == (b"kept", None)
    await store.release(lease, None)
    with pytest.raises(FxFencedError):
        await store.rewrite(lease, [second])


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
async def test_a_ledger_sums_charges_and_outlives_their_session(store, clock):
    lease, began = await held(store), clock.time
    await store.append(lease, 2, [r.Replied(origin="a/m", usage=Usage(7, 3, cost=0.5))] * 2, sync=False)
    clock.advance(120)
    await store.enter("agent", [Charge(clock.time, "a/m", Usage(10**30, -1))])
    await store.remove("s")
    whole = Tally(requests=3, unpriced=1, input_tokens=14 + 2**32, output_tokens=6, known_cost=1)
    assert await store.statement("agent", 0) == Statement({"a/m": whole}, began // 60 * 60)
    assert (await store.statement("agent", clock.time)).models["a/m"].requests == 1
    assert await store.statement("other", 0) == Statement({}, None)


async def test_a_skim_gives_the_records_of_some_kinds_in_order(store):
    kinds, pieces = (r.TextWritten, r.Prompt), [r.TextWritten(text) for text in ('z"}\0', "你", "a")]
    assert await store.skim("s", kinds) == []
    await store.append(await held(store), 2, [pieces[0], r.ReasoningWritten("wrote"), *pieces[1:]], sync=False)
    assert await store.skim("s", kinds) == [prompt("m1"), *pieces]
    assert await store.skim("s", (r.Steer,)) == []
