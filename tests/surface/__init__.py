"""Lists what programs may rely on, a line for each thing. `python -m surface`, in tests/, adds to surface.txt.

A line is a name, a call as in `f(a, b=, *, c=)`, or a set as in `name: a, b`, which may gain members and lose none.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SNAPSHOT = ROOT / "tests/surface.txt"


def set_of(name, members):
    return f"{name}: {', '.join(sorted(set(members)))}"


def broken(before, now):
    """The lines of `before` that a program can no longer rely on."""
    present = dict(map(_split, now))
    return [line for line in before if (name := _split(line)[0]) not in present or not _keeps(line, present[name])]


def _split(line):
    """Its name, with the mark of its kind, and what it lists."""
    name, rest = re.fullmatch(r"(.*?(?:\(|: |$))(.*)", line).groups()
    rest = rest.removesuffix(")") if name.endswith("(") else rest
    return name, [each for each in rest.split(", ") if each]


def _keeps(line, now):
    """A call keeps working if what it passed by position is where it was, and all that is new is optional."""
    name, before = _split(line)
    if not name.endswith("("):
        return set(before) <= set(now)
    named = next((index for index, each in enumerate(before) if each == "*" or each.startswith("**")), len(before))
    placed = [each.rstrip("=") for each in before[:named]]
    kept = all(each in now or f"{each}=" in now for each in before if each != "*")
    optional = all(each in before or each.endswith("=") or each.startswith("*") for each in now)
    return kept and optional and [each.rstrip("=") for each in now[: len(placed)]] == placed
