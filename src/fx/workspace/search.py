"""Searches file contents, in a process that can be stopped."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from subprocess import DEVNULL, PIPE

from msgspec import Struct

SEARCH_SECONDS = 30


class Found(Struct, frozen=True):
    path: str
    count: int
    """Matching lines, or -1 if the file could not be searched."""
    hits: list[list[tuple[int, str]]]
    """For each of the matches collected: its number and text, and then those of its neighbours."""


async def search(paths: list[str], pattern: str, *, ignore_case: bool, context: int, limit: int) -> list[Found]:
    """Collect up to `limit` matching lines, and count them all. Raises TimeoutError."""
    request = {"paths": paths, "pattern": pattern, "ignore_case": ignore_case, "context": context, "limit": limit}
    script = os.path.join(os.path.dirname(__file__), "scanner.py")
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-S", script, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True
    )
    try:
        output, _ = await process.communicate(json.dumps(request | {"seconds": SEARCH_SECONDS}).encode())
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode == -signal.SIGALRM:
        raise TimeoutError
    if process.returncode:
        raise OSError(0, f"the search ended with status {process.returncode}")
    return [Found(paths[index], count, hits) for index, count, hits in map(json.loads, output.splitlines())]
