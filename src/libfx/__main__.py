"""`python -m libfx worker module:agent`"""

import argparse
import asyncio
import functools
import importlib
import inspect
import operator
import signal
import sys
from typing import Any, NoReturn

import libfx
from libfx.engine.tasks import first_of
from libfx.tools.threads import call_off_loop


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m libfx")
    worker = parser.add_subparsers(dest="command", required=True).add_parser(
        "worker",
        help="run an agent's due sessions",
        description="Run an agent's due sessions. SIGTERM or Ctrl+C drains it, and a second one stops it at once.",
    )
    worker.add_argument("agent", metavar="module:agent", help="an agent, or a function that returns one")
    worker.add_argument("--concurrency", type=int, default=64, metavar="N", help="sessions at once (default: 64)")
    worker.add_argument(
        "--drain", type=float, default=25, metavar="SECS", help="how long turns get to end or yield (default: 25)"
    )
    arguments = parser.parse_args()
    if arguments.concurrency < 1 or not arguments.drain >= 0:
        worker.error("--concurrency must be positive, and --drain not negative")
    try:
        asyncio.run(_work(_find(arguments.agent), arguments.concurrency, arguments.drain))
    except libfx.FxError as error:
        _fail(str(error))


def _find(target: str) -> object:
    module, _, name = target.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in f"{module}.{name}".split(".")):
        _fail(f"Name the agent as module:attribute, such as app:agent, not {target!r}.")
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        _fail(f"{error}. Run this in the folder that holds your module, with its dependencies installed.")
    try:
        return operator.attrgetter(name)(found)
    except AttributeError:
        _fail(f"The module {module} has no {name}.")


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


async def _work(found: Any, concurrency: int, drain: float) -> None:
    agent = found() if _takes_nothing(found) else found
    agent = await agent if inspect.isawaitable(agent) else agent
    if not isinstance(getattr(agent, "_inner", agent), libfx.Agent):  # One from libfx.sync wraps it.
        _fail(f"Name an agent, or a function of no arguments that returns one. That gave a {type(agent).__name__}.")
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal() -> None:
        stop.set()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, on_signal)
    sys.stderr.write(f"libfx: Serving the agent {agent.name}.\n")
    serving = asyncio.create_task(_call(agent.run_worker, concurrency=concurrency))
    await first_of(asyncio.shield(serving), stop.wait())
    if stop.is_set():
        sys.stderr.write(f"libfx: Draining, for up to {drain:g} s.\n")
    await _call(agent.close, timeout=drain)
    await serving


async def _call(method: Any, **options: Any) -> None:
    """A blocking agent stays on its own loop, where its tools may use it too."""
    await call_off_loop(functools.partial(method, **options))


def _fail(message: str) -> NoReturn:
    sys.exit(f"libfx: {message}")


if __name__ == "__main__":
    main()
