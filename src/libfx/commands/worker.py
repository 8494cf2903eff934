"""Run an agent's due sessions.

SIGTERM or Ctrl+C drains it, and a second one stops it at once.
"""

import argparse
import asyncio
import functools
import signal
import sys
from typing import Any

from libfx.commands import agents
from libfx.engine.tasks import first_of
from libfx.tools.callbacks import call_off_loop


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="module:agent", help="an agent, or a function that returns one")
    parser.add_argument("--concurrency", type=int, default=64, metavar="N", help="sessions at once (default: 64)")
    parser.add_argument(
        "--drain", type=float, default=25, metavar="SECS", help="how long turns get to end or yield (default: 25)"
    )


def run(arguments: argparse.Namespace) -> None:
    check(arguments)
    found = agents.find(arguments.agent)

    async def main() -> None:
        agent = await agents.agent_from(found)
        stop = stop_signal()
        sys.stderr.write(f"libfx: Serving the agent {agent.name}.\n")
        await work(agent, arguments, stop)

    asyncio.run(main())


def check(arguments: argparse.Namespace) -> None:
    if arguments.concurrency < 1 or not arguments.drain >= 0:
        raise argparse.ArgumentError(None, "--concurrency must be positive, and --drain not negative")


def stop_signal() -> asyncio.Event:
    """Set by the first SIGINT or SIGTERM. The second ends the process."""
    stop = asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
        signal.signal(number, on_signal)  # The loop still hears of it. This runs even while a tool blocks the loop.
    return stop


async def work(agent: Any, arguments: argparse.Namespace, stop: asyncio.Event) -> None:
    """Serve until `stop` is set, then drain and close the agent."""
    serving = asyncio.create_task(_call(agent.run_worker, concurrency=arguments.concurrency))
    await first_of(asyncio.shield(serving), stop.wait())
    if stop.is_set():
        sys.stderr.write(f"libfx: Draining, for up to {arguments.drain:g} s.\n")
    await _call(agent.close, timeout=arguments.drain)
    await serving


async def _call(method: Any, **options: Any) -> None:
    """A blocking agent stays on its own loop, where its tools may use it too."""
    await call_off_loop(functools.partial(method, **options))
