"""What an agent's requests have used, across all the sessions of a store."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from libfx.api.durability import Durability, deployment_of, opened
from libfx.core.ledger import Statement, charges_in
from libfx.stores.base import NO_LIMIT, Ledger, Query


async def read_ledger(durability: Durability, agent: str, since: float) -> Statement:
    """From the start of the minute that holds `since`. It creates no store."""
    async with _ledger(durability) as store:
        return await store.statement(agent, since)


async def carry_charges(unsaved: Durability, into: Durability, agent: str) -> None:
    """Enter in one store's ledger what was used by the sessions of another, which is about to be dropped."""
    source = deployment_of(unsaved).store
    sessions = await source.sessions(Query(agent=agent, children=True, limit=NO_LIMIT))
    charges = [charge for info in sessions for charge in charges_in(await source.read(info.id))]
    if charges:
        async with _ledger(into) as store:
            await store.enter(agent, charges)


@asynccontextmanager
async def _ledger(durability: Durability) -> AsyncIterator[Ledger]:
    async with opened(durability) as store:
        if not isinstance(store, Ledger):
            raise TypeError("Only libfx.local(...) or libfx.postgres(...) keeps a ledger.")
        yield store
