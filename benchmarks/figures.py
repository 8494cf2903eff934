"""What every measure shares."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sandbox import RunFailed

# A name that starts with an underscore is detail for --out, and not a column.
Figures = dict[str, Any]
# One measure's runs, by row.
Runs = dict[str, list[Figures]]
# For each row of a table, the function that makes one run.
Rows = dict[str, Callable[[], Figures]]


def folded_size(folder: Path) -> int:
    """A folder's bytes, less those of write-ahead logs, whose pages the databases also have or will have."""
    for database in folder.rglob("*.db"):
        with contextlib.closing(sqlite3.connect(database)) as connection:
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise RunFailed(f"{database.name} is still in use")
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
