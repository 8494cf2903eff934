"""Results, added up and laid out."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from markdown_table import table
from tasks.agent import Result

_COUNTS = "steps", "tool_calls", "input_tokens", "output_tokens", "seconds"


def totals(results: Sequence[Result]) -> dict[str, Any]:
    passed, costs = sum(result.passed for result in results), [result.cost for result in results]
    return {
        "tasks": len(results),
        "passed": passed,
        "pass_rate": passed / len(results),
        **{name: round(sum(getattr(result, name) for result in results), 1) for name in _COUNTS},
        "cost": None if None in costs else round(sum(costs), 9),
    }


def score_table(results: Sequence[Result]) -> str:
    total = totals(results)
    rows = [[each.task, "pass" if each.passed else "FAIL", *_figures(asdict(each)), each.ended] for each in results]
    rows.append(["all", f"{total['passed']}/{total['tasks']} ({total['pass_rate']:.0%})", *_figures(total), ""])
    return table(["task", "result", *(name.replace("_", " ") for name in _COUNTS), "cost", "ended"], rows)


def _figures(row: dict[str, Any]) -> list[str]:
    return [*(f"{row[name]:,.0f}" for name in _COUNTS), "unknown" if row["cost"] is None else f"${row['cost']:.4f}"]
