"""Results as Markdown tables."""

import statistics
from collections.abc import Mapping

from figures import Figures, Runs
from markdown_table import table
from targets import TARGETS, Results, Target


def setup_table(setup: Mapping[str, str]) -> str:
    return table(["setup", ""], list(setup.items()))


def measure_table(measure: str, runs: Runs) -> str:
    names = (name for row in runs.values() for figures in row for name in figures)
    columns = [name for name in dict.fromkeys(names) if not name.startswith("_")]
    rows = [[name, str(len(row)), *(_summary(row, column) for column in columns)] for name, row in runs.items()]
    return table([measure, "runs", *columns], rows)


def targets_table(results: Results) -> str:
    rows = [_target_row(target, results) for target in TARGETS if target.ours.measure in results]
    return table(["target", "ours", "reference", "ratio", "wanted", "result"], rows)


def _target_row(target: Target, results: Results) -> list[str]:
    ours, reference = target.medians(results)
    if ours is None or reference is None:
        ratio, verdict = "-", "not measured"
    else:
        ratio, verdict = f"{ours / reference:.3f}", "met" if target.is_met(ours / reference) else "missed"
    return [
        target.name,
        _number(ours),
        _number(reference),
        ratio,
        f"{'at least' if target.at_least else 'at most'} {target.limit:g}",
        verdict,
    ]


def _summary(row: list[Figures], column: str) -> str:
    values = [figures[column] for figures in row if column in figures]
    if not values:
        return "-"
    if isinstance(values[0], bool):
        return "yes" if all(values) else "mixed" if any(values) else "no"
    return _number(statistics.median(values))


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
