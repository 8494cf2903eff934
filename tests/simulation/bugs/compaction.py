"""Bugs in compaction."""

from msgspec.structs import replace

from libfx.core import records as r
from libfx.engine.compactor import Compactor
from libfx.engine.journal import Journal
from simulation.bugs.planting import bug, wrapped


@bug("every_compaction_ends_once", "compaction")
def a_compaction_begins_twice():
    def add(original, journal, record):
        if isinstance(record, r.CompactionBegan):
            original(journal, record)
        return original(journal, record)

    return wrapped(Journal, "add", add)


@bug("each_result_reaches_the_model_once_whole_or_summarised", "compaction")
def a_summary_is_lost():
    async def compact(original, *args, **options):
        return replace(await original(*args, **options), summary="Nothing.")

    return wrapped(Compactor, "compact", compact)
