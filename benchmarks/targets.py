"""fx's speed and size targets. Each compares medians from one run, so that it holds across machines."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from figures import Runs
from measures.adapters import FRAMEWORKS
from measures.agents import BUBBLEWRAP, FLOOR, PYTHON
from measures.growth import BLOCKS
from measures.mcp import WITH_SERVERS
from measures.postgres import SLEEPING
from measures.sdk import CHAT, OTHER_PROTOCOLS, WINDOW_TOKENS, WIRE_STEPS
from measures.tenfold import SCALES, TENFOLD, USUAL
from peers import OTHER_SDKS
from turns import LONG_STEPS, STEPS

Results = Mapping[str, Runs]  # By measure.


class Cell(NamedTuple):
    measure: str
    row: str
    column: str

    def median(self, results: Results) -> float | None:
        runs = results.get(self.measure, {}).get(self.row)
        return statistics.median(run[self.column] for run in runs) if runs else None


class BestSdk(NamedTuple):
    """The highest median among the other SDKs. It needs all of them."""

    measure: str
    column: str

    def median(self, results: Results) -> float | None:
        medians = [Cell(self.measure, sdk.name, self.column).median(results) for sdk in OTHER_SDKS]
        return None if None in medians else max(filter(None, medians))


class Sum(NamedTuple):
    first: Cell
    second: Cell | float

    def median(self, results: Results) -> float | None:
        first = self.first.median(results)
        second = self.second.median(results) if isinstance(self.second, Cell) else self.second
        return None if first is None or second is None else first + second


@dataclass(frozen=True)
class Target:
    """Met when `ours` is at most, or `at_least`, `limit` times `reference`."""

    name: str
    ours: Cell
    reference: Cell | BestSdk | Sum | float
    limit: float
    at_least: bool = False

    def is_met(self, ratio: float) -> bool:
        return ratio >= self.limit if self.at_least else ratio <= self.limit

    def medians(self, results: Results) -> tuple[float | None, float | None]:
        reference = self.reference if isinstance(self.reference, int | float) else self.reference.median(results)
        return self.ours.median(results), reference


TARGETS = (
    Target(
        "first request against the floor, ms",
        Cell("start", "fx", "first_request_ms"),
        Cell("start", FLOOR, "process_ms"),
        limit=1.3,
    ),
    Target(
        "first request against codex, ms",
        Cell("start", "fx", "first_request_ms"),
        Cell("start", "codex", "first_request_ms"),
        limit=1,
    ),
    Target(
        "--version against Python's start, ms",
        Cell("start", "fx", "version_ms"),
        Cell("start", PYTHON, "process_ms"),
        limit=2,
    ),
    Target("first request against 10 KB, bytes", Cell("start", "fx", "request_bytes"), 10_000, limit=1),
    *(
        Target(f"{what} against Python's start, ms", Cell("tui", "fx", column), Cell("tui", PYTHON, "process_ms"), 2.5)
        for what, column in (("first frame", "frame_ms"), ("first key", "key_ms"))
    ),
    Target("idle memory against pi, MB", Cell("tui", "fx", "idle_mb"), Cell("tui", "pi", "idle_mb"), limit=0.5),
    Target(
        "first request with 500 MCP tools against none, ms",
        Cell("mcp", WITH_SERVERS, "first_request_ms"),
        Cell("mcp", "fx", "first_request_ms"),
        limit=1.1,
    ),
    Target(
        "first request with 500 MCP tools against none plus 1,000, bytes",
        Cell("mcp", WITH_SERVERS, "request_bytes"),
        Sum(Cell("mcp", "fx", "request_bytes"), 1000),
        limit=1,
    ),
    Target("wakes in an idle second", Cell("tui", "fx", "idle_wakes_per_s"), 1, limit=0),
    Target(
        "read step against pi, ms",
        Cell("loop", "fx", "read_ms"),
        Cell("loop", "pi", "read_ms"),
        limit=0.4,
    ),
    Target(
        "command step against pi, ms",
        Cell("loop", "fx", "command_ms"),
        Cell("loop", "pi", "command_ms"),
        limit=0.6,
    ),
    Target("peak memory against pi, MB", Cell("loop", "fx", "peak_mb"), Cell("loop", "pi", "peak_mb"), limit=0.45),
    Target(
        "sandboxed command step against pi's plus the sandbox's bare start, ms",
        Cell("loop", "fx-auto", "command_ms"),
        Sum(Cell("loop", "pi", "command_ms"), Cell("loop", BUBBLEWRAP, "command_ms")),
        limit=1,
    ),
    Target(f"connections for a {STEPS}-step turn", Cell("loop", "fx", "connections"), 1, limit=1),
    Target(
        f"bytes stored per step, at {LONG_STEPS} steps against {STEPS}",
        Cell("storage", "fx", f"step_bytes_{LONG_STEPS}"),
        Cell("storage", "fx", f"step_bytes_{STEPS}"),
        limit=1.2,
    ),
    *(
        Target(
            f"{kind} listing against git, CPU ms",
            Cell("index", "fx", f"{kind}_ms"),
            Cell("index", "git", "warm_ms"),
            limit,
        )
        for kind, limit in (("warm", 1), ("saved", 1), ("cold", 5))
    ),
    *(
        Target(
            f"search for {what} against rg, CPU ms", Cell("index", "fx", column), Cell("index", "rg", column), limit=1.5
        )
        for what, column in (
            ("a rare word", "grep_ms"),
            ("a regex", "grep_regex_ms"),
            ("a count of a common word", "count_common_ms"),
            ("a count in three files of ten", "count_some_ms"),
        )
    ),
    *(
        Target(
            f"warm snapshot at a turn's {moment} against git status, CPU ms",
            Cell("snapshot", "fx", column),
            Cell("snapshot", "git", "begin_ms"),
            limit=2,
        )
        for moment, column in (("first write", "begin_ms"), ("end", "end_ms"))
    ),
    *(
        Target(
            f"delta at line 5,000 of a {block} against line 5, CPU us",
            Cell("delta", "fx", f"{block}_us_5000"),
            Cell("delta", "fx", f"{block}_us_5"),
            limit=1.2,
        )
        for block in BLOCKS
    ),
    Target(
        "resuming 1,000 turns against 10, ms",
        Cell("resume", "fx", "resume_ms_1000"),
        Cell("resume", "fx", "resume_ms_10"),
        limit=2,
    ),
    Target(
        "first request with 200 skills against none, ms",
        Cell("skills", "fx", "first_request_ms_200"),
        Cell("skills", "fx", "first_request_ms_0"),
        limit=1.1,
    ),
    Target(
        "listing 10,000 sessions against 10, ms",
        Cell("listing", "fx", "list_ms_10000"),
        Cell("listing", "fx", "list_ms_10"),
        limit=2,
    ),
    Target(
        "turns per CPU-second against the best other SDK",
        Cell("sdk-many", "libfx", "turns_per_cpu_s"),
        BestSdk("sdk-many", "turns_per_cpu_s"),
        limit=10,
        at_least=True,
    ),
    Target(
        "step of a 500-step turn against LangGraph, CPU ms",
        Cell("sdk-long", "libfx", "step_cpu_ms"),
        Cell("sdk-long", "langgraph", "step_cpu_ms"),
        limit=0.075,
    ),
    *(
        Target(f"{what} on Postgres, {against}", Cell("postgres", ours, column), Cell("postgres", row, column), *limit)
        for what, column, against, ours, row, limit in (
            ("turns per CPU-second", "turns_per_cpu_s", "against pydantic-ai", "libfx", "pydantic-ai", (5, True)),
            ("handover", "handover_ms", "against pydantic-ai, ms", "libfx", "pydantic-ai", (0.25,)),
            ("CPU per turn", "turn_cpu_ms", "with 100,000 asleep against none, ms", SLEEPING, "libfx", (1.2,)),
            ("handover", "handover_ms", "with 100,000 asleep against none, ms", SLEEPING, "libfx", (1.2,)),
        )
    ),
    Target(
        "stored after 500 steps against the history, KB",
        Cell("sdk-long", "libfx", "stored_kb"),
        Cell("sdk-long", "libfx", "history_kb"),
        limit=3,
    ),
    Target("tasks kept for 10,000 idle or waiting sessions", Cell("sdk-idle", "libfx", "tasks"), 1, limit=0),
    Target(
        "largest request of a 2,000-step turn against its window, tokens",
        Cell("sdk-compact", "libfx", "largest_request_tokens"),
        WINDOW_TOKENS,
        limit=1,
    ),
    *(
        Target(
            f"{what}, late in a 2,000-step turn against early",
            Cell("sdk-compact", "libfx", f"late_{column}"),
            Cell("sdk-compact", "libfx", f"early_{column}"),
            limit,
        )
        for what, column, limit in (("step CPU ms", "step_cpu_ms", 1.2), ("memory in MB", "mb", 1.1))
    ),
    *(
        Target(
            f"step on {protocol} against Chat Completions at {steps} steps, ms",
            Cell("wires", protocol, f"step_ms_{steps}"),
            Cell("wires", CHAT, f"step_ms_{steps}"),
            limit=1.2,
        )
        for protocol in OTHER_PROTOCOLS
        for steps in WIRE_STEPS
    ),
    *(
        Target(
            f"step through the {name} adapter against its own stop and resume, CPU ms",
            Cell("adapters", name, "adapter_cpu_ms"),
            Cell("adapters", name, "resumed_cpu_ms"),
            limit=1.25,
        )
        for name in FRAMEWORKS
    ),
    *(
        Target(f"{name}: {column} against the usual size", Cell(name, TENFOLD, column), Cell(name, USUAL, column), 1.25)
        for name, scale in SCALES.items()
        for column in scale.flat
    ),
)
