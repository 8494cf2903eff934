import asyncio
import logging
import os

from fx.acp.server import Server
from fx.acp.wire import Wire
from fx.agent.launch import Launch
from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.signals import Interruption
from fx.terminal.streams import Stream


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    launch = launch_from(arguments)
    if os.isatty(0):
        err.line("fx: This is for an editor to run, and waits for JSON-RPC. Ctrl+D leaves. See `fx help acp`.")
    if path := arguments.get("--log-file"):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        logging.basicConfig(filename=path, encoding="utf-8", format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("fx.acp").setLevel(logging.DEBUG)
    return asyncio.run(_serve(launch))


async def _serve(launch: Launch) -> int:
    interruption = Interruption()
    await Server(launch, Wire()).serve(interruption.event)
    return interruption.exit_code or 0
