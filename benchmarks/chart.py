"""Draws the chart of docs/performance.md from what `run.py --out FILE` wrote.

python benchmarks/chart.py FILE > docs/performance.svg
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

AGENTS, SDKS = ("fx", "pi", "codex"), ("libfx", "langgraph", "openai-agents", "pydantic-ai")
PANELS = (
    ("Start to first request, ms", "start", "first_request_ms", AGENTS),
    ("A step that reads a file, ms", "loop", "read_ms", AGENTS),
    ("A step that runs a command, ms", "loop", "command_ms", AGENTS),
    ("Turns per CPU-second (more is better)", "sdk-many", "turns_per_cpu_s", SDKS),
    ("A step of a 500-step turn, CPU ms", "sdk-long", "step_cpu_ms", SDKS),
    ("Stored after 500 steps, KB", "sdk-long", "stored_kb", SDKS),
)
WIDTH, HEIGHT, LABEL, BAR, ROW = 290, 130, 95, 135, 22


def panel(title: str, medians: dict[str, float]) -> str:
    parts = [f'<text y="14" font-weight="bold">{title}</text>']
    for row, (name, value) in enumerate(medians.items()):
        y, length = 26 + row * ROW, max(BAR * value / max(medians.values()), 1)
        color = "#1f6feb" if name in ("fx", "libfx") else "#afb8c1"
        parts += [
            f'<text y="{y + 12}">{name}</text>',
            f'<rect x="{LABEL}" y="{y}" width="{length:.1f}" height="16" fill="{color}"/>',
            f'<text x="{LABEL + length + 5:.1f}" y="{y + 12}">{value:,.{0 if value >= 100 else 1}f}</text>',
        ]
    return "".join(parts)


def chart(runs: list[dict]) -> str:
    values = defaultdict(list)
    for run in (run for run in runs if run.get("run") and "error" not in run):  # Run 0 only warms the caches.
        for column, value in run.items():
            values[run["what"], column, run["peer"]].append(value)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {3 * WIDTH + 16} {2 * HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    ]
    for number, (title, measure, column, names) in enumerate(PANELS):
        medians = {name: statistics.median(found) for name in names if (found := values[measure, column, name])}
        place = f"{16 + number % 3 * WIDTH} {12 + number // 3 * (HEIGHT - 15)}"
        lines.append(f'<g transform="translate({place})">{panel(title, medians)}</g>')
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(chart([json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]))
