"""Searches file contents, in processes that can be stopped.

The scanner decides what matches. ripgrep, where there is one, first rules out the files that cannot.
"""

import asyncio
import contextlib
import itertools
import marshal
import os
import random
import signal
import sys
from collections.abc import Iterator, Sequence
from subprocess import DEVNULL, PIPE

from msgspec import Struct, structs

from fx.workspace.dialect import for_ripgrep

SEARCH_SECONDS = 30
RIPGREP_SECONDS = 10
"""For one batch. ripgrep reads a named binary file to its end, however large, where the scanner stops at once."""
_BATCH_BYTES = 128 << 10
_SAMPLE_FILES = 100
_RIPGREP_OPTIONS = "--no-config", "--no-ignore", "--no-mmap", "--files-with-matches", "--null"
_NOT_ASCII = r"(?-u:[\x80-\xff])"


class Query(Struct, frozen=True, kw_only=True):
    pattern: str
    ignore_case: bool = False
    context: int = 0
    limit: int = 0
    """How many matching lines to collect. The others are only counted."""
    max_lines: int = 0
    max_files: int = 0
    """If either is set, the search ends with the file that takes it past so many matches.

    That file's count may then be too low, and with `max_files` so may any.
    """
    names_legacy: bool = False
    """Whether to report the files with no match that are not UTF-8."""


class Found(Struct, frozen=True, gc=False):
    path: str
    count: int
    """Matching lines, or the scanner's `UNREADABLE` or `NOT_UTF8`."""
    hits: Sequence[list[tuple[int, str]]]
    """For each of the matches collected: its number and text, and then those of its neighbours."""


async def search(folder: str, paths: list[str], query: Query, ripgrep: str | None) -> list[Found]:
    """`paths` are relative to `folder`. Raises TimeoutError or OSError."""
    async with asyncio.timeout(SEARCH_SECONDS):
        if ripgrep and paths and (pattern := for_ripgrep(query.pattern, ignore_case=query.ignore_case)):
            pattern = f"(?:{pattern})|{_NOT_ASCII}" if query.names_legacy else pattern
            if not await _is_common(ripgrep, pattern, folder, paths):
                paths = await _screen(ripgrep, pattern, folder, paths)
        return await _scan(folder, paths, query) if paths else []


async def _is_common(ripgrep: str, pattern: str, folder: str, paths: list[str]) -> bool:
    """Whether over a third of a great many files may match, so that reading them twice costs more than it saves."""
    if len(paths) < 10 * _SAMPLE_FILES:
        return False
    # A fixed step could keep time with the tree, and take the same file of every folder.
    sample = random.Random(0).sample(paths, _SAMPLE_FILES)
    return 3 * len(await _screen(ripgrep, pattern, folder, sample)) > len(sample)


async def _screen(ripgrep: str, pattern: str, folder: str, paths: list[str]) -> list[str]:
    """The paths that may match. A batch on which ripgrep fails in any way is kept whole."""
    kept: list[bytes] = []
    for batch in _batches(paths):
        status, output = None, b""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(RIPGREP_SECONDS):
                status, output = await _run([ripgrep, *_RIPGREP_OPTIONS, "-e", pattern, "--", *batch], folder, {})
        matching = {b"-", *output.split(b"\0")}  # To ripgrep that name means stdin.
        kept += filter(matching.__contains__, batch) if status in (0, 1) else batch
    return os.fsdecode(b"\0".join(kept)).split("\0") if kept else []


def _batches(paths: list[str]) -> Iterator[list[bytes]]:
    """As many as fit on a command line."""
    names, start = os.fsencode("\0".join(paths)) + b"\0", 0
    while start < len(names):
        end = names.index(0, min(start + _BATCH_BYTES, len(names) - 1))
        yield names[start:end].split(b"\0")
        start = end + 1


async def _scan(folder: str, paths: list[str], query: Query) -> list[Found]:
    request = structs.asdict(query) | {"folder": folder, "paths": paths, "seconds": SEARCH_SECONDS}
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "scanner.py")
    status, output = await _run([sys.executable, "-I", "-S", script], "/", None, marshal.dumps(request))
    if status == -signal.SIGALRM:
        raise TimeoutError
    if status:
        raise OSError(0, f"the search ended with status {status}")
    return list(itertools.starmap(Found, marshal.loads(output)))


async def _run(
    command: list[str | bytes], folder: str, env: dict[str, str] | None, request: bytes | None = None
) -> tuple[int | None, bytes]:
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=env,
        stdin=PIPE if request else DEVNULL,
        stdout=PIPE,
        stderr=DEVNULL,
        start_new_session=True,
    )
    try:
        output, _ = await process.communicate(request)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    return process.returncode, output
