"""Serve an agent's session page and HTTP routes, and run its due sessions.

It prints a link that holds the token, which is FX_SERVE_TOKEN or else a new one.
SIGTERM or Ctrl+C drains it, and a second one stops it at once.
"""

import argparse
import asyncio
import contextlib
import ipaddress
import os
import socket
import sys
from typing import Any

from libfx.commands import agents, worker
from libfx.core.errors import FxError
from libfx.core.extras import needs


def describe(parser: argparse.ArgumentParser) -> None:
    worker.describe(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8750, help="0 takes any free port (default: 8750)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name that browsers reach it by"
    )


def run(arguments: argparse.Namespace) -> None:
    worker.check(arguments)
    if not 0 <= arguments.port <= 65535:
        raise argparse.ArgumentError(None, "--port must be from 0 to 65535")
    asyncio.run(_serve(agents.find(arguments.agent), arguments))


async def _serve(found: Any, arguments: argparse.Namespace) -> None:
    with needs("web", "The serve command"):
        import uvicorn

        from libfx import sync, web

    agent = await agents.agent_from(found)
    served, loop = sync.async_side_of(agent) if isinstance(agent, sync.Agent) else (agent, asyncio.get_running_loop())
    routes = web.app(served, authorize=_anyone_with_the_token)
    try:
        app = web.Guard(routes, token=os.environ.get("FX_SERVE_TOKEN"), hosts=[arguments.host, *arguments.allow_host])
    except ValueError as error:
        raise FxError(f"FX_SERVE_TOKEN is not valid. {error}") from None
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))
    vars(server)["capture_signals"] = contextlib.nullcontext  # The worker drains first, and the page shows it.
    stop = worker.stop_signal()
    with _listen(arguments.host, arguments.port) as listener:
        address, port = listener.getsockname()[:2]
        host = "localhost" if ipaddress.ip_address(address).is_unspecified else arguments.host
        if ":" in host:
            host = f"[{host}]"
        link = f"http://{host}:{port}/#token={app.token}"
        sys.stderr.write(f"libfx: Serving the agent {agent.name} at {link}\n")
        if not ipaddress.ip_address(address).is_loopback:
            sys.stderr.write(
                "libfx: Other machines can connect, and the token travels in the clear. Put TLS in front.\n"
            )
        serving = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(server.serve([listener]), loop))
        serving.add_done_callback(lambda _: stop.set())
        try:
            await worker.work(agent, arguments, stop)
        finally:
            server.should_exit = True
            await serving


async def _anyone_with_the_token(*_: object) -> bool:
    return True


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise FxError(f"Could not listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
