"""Copy the sessions of a local store into Postgres.

Stop the processes that use the folder first. It is only read, and a second run finishes one that was cut.
"""

import argparse
import asyncio
import os
import sys
from collections import Counter

from libfx.api.durability import deployment_of, postgres
from libfx.core.errors import FxError


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="as given to libfx.local")
    parser.add_argument("dsn", metavar="DSN", help="as given to libfx.postgres; a password may be in PGPASSWORD")
    parser.add_argument("--schema", default="libfx", metavar="NAME", help="(default: libfx)")


def run(arguments: argparse.Namespace) -> None:
    if not asyncio.run(_copy(arguments.folder, arguments.dsn, arguments.schema)):
        sys.exit(1)


async def _copy(folder: str, dsn: str, schema: str) -> bool:
    """False if any session could not be copied."""
    folder = os.path.abspath(os.path.expanduser(folder))
    if not os.path.isfile(os.path.join(folder, "sessions.db")):
        raise FxError(f"There is no sessions.db in {folder}. Give the folder that libfx.local(...) was given.")
    try:
        target = deployment_of(postgres(dsn, schema=schema)).store
    except ValueError as error:
        raise FxError(str(error)) from None
    from libfx.stores.postgres.copying import copy_store
    from libfx.stores.postgres.store import PostgresStore
    from libfx.stores.sqlite.store import SqliteStore

    assert isinstance(target, PostgresStore)
    source = SqliteStore(folder)
    counts = Counter({"copied": 0, "there already": 0, "left": 0})
    try:
        async for session, outcome, reason in copy_store(source, target):
            counts[outcome] += 1
            if reason:
                sys.stderr.write(f"libfx: The session {session} was not copied: {reason.rstrip('.')}.\n")
    finally:
        await source.close()
        await target.close()
    sys.stdout.write(f"Sessions: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}.\n")
    return not counts["left"]
