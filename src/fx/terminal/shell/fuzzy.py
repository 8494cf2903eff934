"""Ranks paths by how well a few letters name them."""

import re
from collections.abc import Iterable


def best_matches(query: str, paths: Iterable[str]) -> list[str]:
    """Those that hold the query's letters in order, whatever their case. Among equals, shallow and short ones lead."""
    wanted = query.lower()
    # Each gap stops at the first letter that could follow it, so no path makes the search go back.
    scattered = re.compile("".join(f"[^{re.escape(char)}]*+({re.escape(char)})" for char in wanted[:200]))
    ranked = []
    for path in paths:
        lowered = path.lower()
        if (found := scattered.match(lowered)) and not (lowered == wanted and path.endswith("/")):
            name = lowered.rstrip("/").rpartition("/")[2]
            signs = (
                name == wanted,
                name.startswith(wanted),
                lowered.startswith(wanted),
                wanted in name,
                wanted in lowered,
            )
            tier = (*signs, scattered.match(name) is not None, True).index(True)
            spread = found.end() - found.start(1) if tier > len(signs) else 0
            ranked.append((tier, spread, name[:1] == ".", path.count("/", 0, -1), len(path) * bool(wanted), path))
    return [rank[-1] for rank in sorted(ranked)]
