"""Retention: erases the text of summarised records. Doing it twice does no harm, so a crash only delays it."""

import msgspec

from libfx.core import records as r
from libfx.core.conversation import placed_input
from libfx.core.retention import erased
from libfx.engine import recall
from libfx.engine.journal import Journal
from libfx.engine.results import blobs_named_in
from libfx.stores.base import Lease, Store

PAGE = 512


async def erase(store: Store, lease: Lease, journal: Journal, limit: int) -> None:
    """Call it after a compaction. The newest `limit` messages stay, and so do inputs that are still in use."""
    state, compacted = journal.state, journal.conversation.compacted
    _, older = await recall.page(store, lease.session, state.position, limit)
    done = state.erased
    if compacted is None or (through := min(older, compacted.through)) <= done.through:
        return
    in_use = {journal.turn.position, *(queued.position for queued in state.queue)}
    # An input is stored before it joins the conversation, perhaps long before.
    later = await store.read(lease.session, through)
    for id in filter(None, (placed_input(entry.record) for entry in later)):
        if found := await store.find_input(lease.session, id):
            in_use.add(found.position)

    still_named = msgspec.json.encode([compacted, later]).decode()

    async def blank(entries: list[r.Entry]) -> None:
        results = (entry.record.content for entry in entries if isinstance(entry.record, r.CallEnded))
        blobs = [name for text in results for name in blobs_named_in(text) if name not in still_named]
        await store.rewrite(lease, [entry for entry in erased(entries) if entry.position not in in_use], blobs)

    for position in done.spared:
        await blank(await store.read(lease.session, position - 1, 1))
    draft: list[r.Entry] = []
    for after in range(done.through, through, PAGE):
        entries = draft + await store.read(lease.session, after, min(PAGE, through - after))
        await blank(entries)
        ends = [at for at, entry in enumerate(entries) if isinstance(entry.record, r.Replied)]
        draft = entries[ends[-1] + 1 :] if ends else entries  # What becomes of a reply's text depends on its end.
    journal.add(r.Erased(through, tuple(sorted(position for position in in_use if position <= through))))
