"""What the two search tools share: choosing the files under a path."""

import asyncio
import os
from typing import TYPE_CHECKING

import libfx
from fx.tools.bench import Bench
from fx.workspace.paths import is_within

if TYPE_CHECKING:
    from fx.workspace.listing import Listing


async def files_under(ctx: libfx.ToolContext, folder: str, pattern: str | None) -> "Listing":
    """Relative to `folder`. Its links are those that lead to files."""
    from fx.workspace.listing import MAX_ENTRIES, Listing, Stopped, TooManyFiles, list_files
    from fx.workspace.patterns import compile_glob

    if pattern and pattern.startswith(folder + "/"):
        pattern = "." + pattern.removeprefix(folder)
    if pattern and (".." in pattern.split("/") or pattern.startswith(("/", "~/"))):
        raise _bad_glob("it leads out of the folder", "Put the folder in path, and make the glob relative to it.")
    try:
        glob = compile_glob(f"{pattern}**" if pattern.endswith("/") else pattern) if pattern else None
    except ValueError as error:
        raise _bad_glob(str(error), "Simplify it. A backslash makes the next character plain.") from None

    def collect() -> Listing:
        found = list_files(folder, ctx.signal.is_set)
        if glob:
            found = Listing(list(filter(glob.fullmatch, found.files)), list(filter(glob.fullmatch, found.links)))
        return Listing(found.files, [link for link in found.links if os.path.isfile(os.path.join(folder, link))])

    try:
        return await asyncio.to_thread(collect)
    except Stopped:
        raise libfx.ToolExecutionError("The listing was cancelled.") from None
    except TooManyFiles:
        message = f"There are over {MAX_ENTRIES} files there."
        raise libfx.ToolExecutionError(message, suggestion="Narrow the path.") from None


def _bad_glob(problem: str, advice: str) -> libfx.ToolExecutionError:
    return libfx.ToolExecutionError(f"The glob is not valid: {problem}.", suggestion=advice, kind="invalid_pattern")


def readable(bench: Bench, session: str, folder: str, listing: "Listing") -> list[str]:
    """Leave out what the gate has not been asked about: links that lead elsewhere, and files that rules hide."""
    withheld = bench.withheld(session, folder, listing.files)
    paths = [path for path in listing.files if path not in withheld]
    for link in listing.links:
        real = os.path.realpath(spelled := os.path.join(folder, link))
        within = is_within(real, folder) or bench.workspace.contains(real)
        if within and bench.may_show(session, real) and bench.may_show(session, spelled):
            paths.append(link)
    return paths
