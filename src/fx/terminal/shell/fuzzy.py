"""Ranks paths by how well a few letters name them."""

import re
from collections.abc import Callable, Iterable, Iterator


class FuzzyFinder:
    """Among equal matches, shallow and short paths lead, and hidden ones trail."""

    def __init__(self, paths: Iterable[str]) -> None:
        entries = ((path, path.lower(), path.rstrip("/").rpartition("/")[2].lower()) for path in paths)
        self._entries = sorted(entries, key=_prominence)

    def find(self, query: str) -> Iterator[str]:
        """The paths that hold the query's letters in order, whatever their case, best first. It is lazy."""
        wanted = query.lower()
        # Each gap stops at the first letter that could follow it, so no path makes the search go back.
        scattered = re.compile("".join(f"[^{re.escape(char)}]*+({re.escape(char)})" for char in wanted[:200]))
        tiers: list[Callable[[str, str], object]] = [
            lambda path, name: name == wanted,
            lambda path, name: name.startswith(wanted),
            lambda path, name: path.startswith(wanted),
            lambda path, name: wanted in name,
            lambda path, name: wanted in path,
            lambda path, name: scattered.match(name),
        ]
        seen = {query} if query.endswith("/") else set()  # The folder that is being looked into.
        for fits in tiers:
            for path, lowered, name in self._entries:
                if fits(lowered, name) and path not in seen:
                    seen.add(path)
                    yield path
        rest = ((path, scattered.match(lowered)) for path, lowered, _ in self._entries if path not in seen)
        spreads = {path: found.end() - found.start(1) for path, found in rest if found}
        yield from sorted(spreads, key=spreads.__getitem__)


def _prominence(entry: tuple[str, str, str]) -> tuple[bool, int, int, str]:
    path, _, name = entry
    return name.startswith("."), path.count("/", 0, -1), len(path), path
