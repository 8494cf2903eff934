"""What the two search tools share: choosing the files under a path."""

import asyncio
import os

import libfx
from fx.tools.bench import Bench
from fx.workspace.paths import is_within

MAX_FILES = 500_000


async def files_under(bench: Bench, ctx: libfx.ToolContext, folder: str, pattern: str | None) -> list[str]:
    from fx.workspace.listing import list_files
    from fx.workspace.patterns import compile_glob

    if pattern and pattern.startswith(folder + "/"):
        pattern = "." + pattern.removeprefix(folder)
    if pattern and (".." in pattern.split("/") or pattern.startswith(("/", "~/"))):
        raise _bad_glob("it leads out of the folder", "Put the folder in path, and make the glob relative to it.")
    try:
        glob = compile_glob(pattern + "**" * pattern.endswith("/")) if pattern else None
    except ValueError as error:
        raise _bad_glob(str(error), "Simplify it. A backslash makes the next character plain.") from None
    skip = len(folder.rstrip("/")) + 1

    def collect() -> list[str]:
        found = []
        for count, path in enumerate(list_files(folder)):
            if ctx.signal.is_set():
                break
            if count == MAX_FILES:
                raise libfx.ToolExecutionError(
                    f"There are over {MAX_FILES} files there.", suggestion="Narrow the path."
                )
            if not glob or glob.fullmatch(path[skip:]):
                found.append(path)
        return found

    return await asyncio.to_thread(collect)


def _bad_glob(problem: str, advice: str) -> libfx.ToolExecutionError:
    return libfx.ToolExecutionError(f"The glob is not valid: {problem}.", suggestion=advice, kind="invalid_pattern")


def readable(bench: Bench, session: str, paths: list[str], folder: str) -> list[str]:
    """Leave out what the gate has not been asked about: links that lead elsewhere, and files that rules hide."""
    reals = (os.path.realpath(path) if os.path.islink(path) else path for path in paths)
    return [
        path
        for path, real in zip(paths, reals, strict=True)
        if (is_within(real, folder) or bench.workspace.contains(real)) and bench.may_show(session, real)
    ]
