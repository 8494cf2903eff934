"""Have fx do small repository tasks on a model of your choice, and report its pass rate, steps, tokens and cost.

The model is chosen as `fx ask` chooses it, but its key must be in the environment: ANTHROPIC_API_KEY,
OPENAI_API_KEY and the like, or FX_API_KEY with --base-url. Limits are for each task. See docs/tasks.md.

The exit status is 1 if the run could not finish. A task that the model fails does not change it.
"""

import argparse
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from tasks.agent import Agent, CannotRun, Result
from tasks.scores import score_table, totals
from tasks.task import CASES, Task, all_tasks

_FOR_FX = "model", "provider", "base_url", "effort", "max_cost", "max_tokens"
_OPEN = "Only the file tools are kept from the checks here. To keep commands from them too, see docs/sandbox.md."


def main() -> int:
    tasks = all_tasks()
    options = _options(tasks)
    chosen = [tasks[name] for name in dict.fromkeys(options.tasks or tasks)]
    if options.list:
        print("\n".join(f"{task.name}: {task.prompt}" for task in chosen))
        return 0
    flags = ["--auto", "--config", f"max_agent_steps={options.max_steps}"]
    for name in _FOR_FX:
        flags += [f"--{name.replace('_', '-')}", str(value)] if (value := getattr(options, name)) else []
    agent = Agent(
        os.path.abspath(shutil.which(options.fx) or options.fx), flags, options.timeout, options.out.resolve()
    )
    results: list[Result] = []
    for number in signal.SIGTERM, signal.SIGHUP:  # fx must not go on spending after the runner has gone.
        signal.signal(number, signal.default_int_handler)
    try:
        _run(agent, chosen, options, results)
    except (CannotRun, OSError, subprocess.TimeoutExpired) as error:
        print(f"Stopped. {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
    if results:
        print(score_table(results), end="")
        print(f"The results of {len(results)} of {len(chosen)} tasks are in {agent.out}.", file=sys.stderr)
    return int(len(results) < len(chosen))


def _run(agent: Agent, tasks: list[Task], options: argparse.Namespace, results: list[Result]) -> None:
    """Adds to `results`, and saves them, after each task."""
    if agent.out.exists() and any(agent.out.iterdir()):
        raise CannotRun(f"{agent.out} is not empty. Give another folder with --out.")
    with tempfile.TemporaryDirectory() as scratch:
        status = agent.status(Path(scratch).resolve())
    setup = {name: status[name] for name in ("provider", "model", "effort", "context_window", "sandbox")}
    setup |= {"fx": status["build_revision"], "tasks": len(tasks)}
    setup |= {name: getattr(options, name) for name in ("max_steps", "max_tokens", "max_cost", "timeout")}
    print(", ".join(f"{name} {value}" for name, value in setup.items() if value), file=sys.stderr)
    if status["sandbox"] not in ("bubblewrap", "seatbelt"):
        print(_OPEN, file=sys.stderr)
    agent.out.mkdir(parents=True, exist_ok=True)
    for task in tasks:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            results.append(result := agent.attempt(task, Path(scratch).resolve()))
        print(f"{task.name}: {'pass' if result.passed else f'FAIL {result.fault}'}", file=sys.stderr)
        data = {"setup": setup, "totals": totals(results), "results": [*map(asdict, results)]}
        (agent.out / "results.json").write_text(json.dumps(data, indent=2) + "\n")


def _options(tasks: dict[str, Task]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python benchmarks/tasks", None, __doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("tasks", nargs="*", metavar="TASK", help="the default is all")
    add("--list", action="store_true", help="print the tasks, and run none")
    for flag in ("--model", "--provider", "--base-url", "--effort"):
        add(flag, help="as for `fx ask`")
    add("--max-steps", type=int, default=40, metavar="N", help="the default is 40")
    add("--max-tokens", type=int, default=500_000, metavar="N", help="in and out; the default is 500000")
    add("--max-cost", type=float, metavar="DOLLARS", help="it needs the model's prices")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="the default is 900")
    add("--out", type=Path, default=Path("task-results"), metavar="FOLDER", help="the default is task-results")
    add("--fx", default=str(CASES.parents[2] / "scripts/fx"), metavar="PROGRAM", help="the default is this checkout's")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.tasks if name not in tasks]:
        parser.error(f"there is no task {unknown[0]!r}. Choose from: {', '.join(tasks)}")
    for name in "max_steps", "max_tokens", "max_cost", "timeout":
        if (value := getattr(options, name)) is not None and not 0 < value < math.inf:
            parser.error(f"--{name.replace('_', '-')} must be more than 0, and finite")
    return options
