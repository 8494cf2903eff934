"""Serves a host over stdin and stdout, and ends the moment that the host does."""

import asyncio
import os
import threading
from collections.abc import Callable

from libfx.host_js.peer import Peer


def serve(attach: Callable[[Peer], object]) -> None:
    # What else prints, or reads, must not touch the messages.
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    asyncio.run(_serve(attach, incoming, outgoing))


async def _serve(attach: Callable[[Peer], object], incoming: int, outgoing: int) -> None:
    loop = asyncio.get_running_loop()
    pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(outgoing, "wb", 0))
    pipe.write(b"\n")  # A wrapper script may have left a line unfinished.
    peer = Peer(lambda line: pipe.write(f"{line}\n".encode()))
    attach(peer)

    def listen() -> None:
        """On a thread, so that a busy loop cannot outlive the host. The journal needs no orderly exit."""
        try:
            with open(incoming, "rb") as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        loop.call_soon_threadsafe(peer.receive, line.decode())
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    await asyncio.Event().wait()
