"""Finds what the first request leaves out: skills, and tools that are seldom needed.

A tool that is found is named in the result's detail, and is in each request for as long as that result is.
"""

import re
from collections.abc import Iterator, Sequence
from math import log
from typing import Annotated

from msgspec import Struct

import libfx
from fx.tools.bench import Bench
from libfx.host import LOADED_TOOLS, deferred_among, one_line

MOST = 8


class Capability(Struct, frozen=True):
    name: str
    description: str
    location: str | None = None
    """A skill has one, and a tool has none."""


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read")
    def capability_search(query: Annotated[str, "Keywords"]) -> libfx.ToolResult:
        """Find skills, and load unlisted tools, such as the skill installer."""
        known = list(capabilities(bench))
        return describe(ranked(query, known)[:MOST], known)

    return capability_search


def describe(found: Sequence[Capability], known: Sequence[Capability]) -> libfx.ToolResult:
    if not found:
        names = one_line(", ".join(each.name for each in known), 1000)
        return libfx.ToolResult(f"Nothing matches. Go on with the tools that you have. All there is: {names}")
    lines = []
    if skills := [each for each in found if each.location]:
        lines += ["Skills. To use one, give its location to the skill tool:"]
        lines += [f"- {each.name} ({each.location}): {one_line(each.description, 1024)}" for each in skills]
    if tools := [each for each in found if not each.location]:
        lines += ["Tools that you can now call:", *(f"- {each.name}: {each.description}" for each in tools)]
    return libfx.ToolResult("\n".join(lines), {LOADED_TOOLS: [each.name for each in tools]})


def capabilities(bench: Bench) -> Iterator[Capability]:
    yield from (Capability(skill.name, skill.description, skill.location) for skill in bench.skills.skills)
    yield from (Capability(tool.name, tool.description) for tool in deferred_among(bench.offered()).values())


def ranked(query: str, among: Sequence[Capability]) -> list[Capability]:
    """What shares a word with the query, best first. A rare word counts for more, and so does one in a name."""
    texts = [(_stems(each.name), _stems(each.description)) for each in among]
    scores = [0.0] * len(texts)
    for stem in _stems(query[:1000]):
        weights = [(3 if stem in name else 0) + (1 if stem in description else 0) for name, description in texts]
        rarity = log(1 + len(texts) / max(sum(map(bool, weights)), 1))
        scores = [score + weight * rarity for score, weight in zip(scores, weights, strict=True)]
    order = sorted(range(len(scores)), key=lambda index: -scores[index])
    return [among[index] for index in order if scores[index]]


def _stems(text: str) -> set[str]:
    """Chinese and Japanese have no spaces, so each of their characters is a word."""
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text.lower())
    return {word.removesuffix("s")[:6] for word in words if word not in ("a", "an", "the", "to", "of", "for", "and")}
