"""fx's speed and size targets. Each compares medians from one run, so that it holds across machines."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from measures import FLOOR, LONG_STEPS, STEPS, Runs

Results = Mapping[str, Runs]  # By measure.


class Cell(NamedTuple):
    measure: str
    row: str
    column: str

    def median(self, results: Results) -> float | None:
        runs = results.get(self.measure, {}).get(self.row)
        return statistics.median(run[self.column] for run in runs) if runs else None


@dataclass(frozen=True)
class Target:
    """Met when `ours` is at most `limit` times `reference`."""

    name: str
    ours: Cell
    reference: Cell | float
    limit: float

    def medians(self, results: Results) -> tuple[float | None, float | None]:
        reference = self.reference.median(results) if isinstance(self.reference, Cell) else self.reference
        return self.ours.median(results), reference


TARGETS = (
    Target(
        "first request against the floor, ms",
        Cell("start", "fx", "first_request_ms"),
        Cell("start", FLOOR, "process_ms"),
        limit=1.5,
    ),
    Target(
        "read step against pi, ms",
        Cell("loop", "fx", "read_ms"),
        Cell("loop", "pi", "read_ms"),
        limit=0.6,
    ),
    Target(
        "command step against pi, ms",
        Cell("loop", "fx", "command_ms"),
        Cell("loop", "pi", "command_ms"),
        limit=0.8,
    ),
    Target(f"connections for a {STEPS}-step turn", Cell("loop", "fx", "connections"), 1, limit=1),
    Target(
        f"bytes stored per step, at {LONG_STEPS} steps against {STEPS}",
        Cell("storage", "fx", f"step_bytes_{LONG_STEPS}"),
        Cell("storage", "fx", f"step_bytes_{STEPS}"),
        limit=1.2,
    ),
)
