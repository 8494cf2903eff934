"""`python -m libfx copy FOLDER DSN`"""

import os
import sys
from collections import Counter

from libfx.api.durability import postgres
from libfx.core.errors import FxError


async def copy_sessions(folder: str, dsn: str, schema: str) -> bool:
    """Says what it did on the standard streams. False if a session was left."""
    if not os.path.isfile(os.path.join(folder := os.path.abspath(os.path.expanduser(folder)), "sessions.db")):
        raise FxError(f"There is no sessions.db in {folder}. Give the folder that libfx.local(...) was given.")
    try:
        target = postgres(dsn, schema=schema)._store
    except ValueError as error:
        raise FxError(str(error)) from None
    from libfx.stores.postgres.copying import copy_store
    from libfx.stores.postgres.store import PostgresStore
    from libfx.stores.sqlite.store import SqliteStore

    assert isinstance(target, PostgresStore)
    source, counts = SqliteStore(folder), Counter({"copied": 0, "there already": 0, "left": 0})
    try:
        async for session, outcome, reason in copy_store(source, target, os.path.realpath(folder)):
            counts[outcome] += 1
            if reason:
                sys.stderr.write(f"libfx: The session {session} was not copied: {reason.rstrip('.')}.\n")
    finally:
        await source.close()
        await target.close()
    sys.stdout.write(f"Sessions: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}.\n")
    return not counts["left"]
