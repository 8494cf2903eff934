"""Carries TCP connections between the sandbox's private network and this machine's loopback."""

import asyncio
import contextlib
import os
import socket
import struct
from collections.abc import Callable, Iterable, Sequence

from fx.execution.process import Process

Address = tuple[str, int]
MakeSocket = Callable[[int], socket.socket]
MAX_PORTS = 64
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listeners(pid: int | str = "self") -> dict[str, Address]:
    """The addresses that are listened on in a process's network, by the socket's inode."""
    found = {}
    for table, family in (("tcp6", socket.AF_INET6), ("tcp", socket.AF_INET)):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as lines:
            for fields in (line.split() for line in lines if " 0A " in line):
                words = bytes.fromhex(fields[1][:-5])
                port = int(fields[1][-4:], 16)
                count = len(words) // 4
                host = socket.inet_ntop(family, struct.pack(f"={count}I", *struct.unpack(f">{count}I", words)))
                found[fields[9]] = _LOOPBACK.get(host, host), port
    return found


def served_by(processes: Iterable[Process], among: dict[str, Address]) -> set[Address]:
    """Which of the `listeners` these processes, or those that they started, hold."""
    found = set()
    for pid in (pid for process in processes for pid in process.family()):
        with contextlib.suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(OSError, KeyError):
                    found.add(among[os.readlink(f"/proc/{pid}/fd/{fd}").removeprefix("socket:[").removesuffix("]")])
    return found


class Bridge:
    """Outward, it offers whatever listens in the sandbox. Inward, only the servers that fx's own jobs run."""

    def __init__(self, keeper: int, inside: MakeSocket) -> None:
        self._keeper = keeper
        self._inside = inside
        self._outward: dict[int, _Relay] = {}
        self._inward: dict[int, _Relay] = {}
        self._seen: tuple[dict[str, Address], list[Process]] | None = None

    def update(self, servers: Sequence[Process]) -> dict[int, int]:
        """Returns the ports that were taken outside, each with the one that stands in for it."""
        inner = listeners(self._keeper).values() if any(server.own_network for server in servers) else ()
        own = {relay.port for relay in self._inward.values()}
        _sync_relays(
            self._outward, [address for address in inner if address[1] not in own], socket.socket, self._inside
        )
        outer = [server for server in servers if not server.own_network]
        listening = listeners() if outer else {}
        if (listening, outer) != self._seen:  # To find a socket's owner is slow.
            self._seen = listening, outer
            _sync_relays(self._inward, served_by(outer, listening), self._inside, socket.socket)
        return {port: relay.port for port, relay in self._outward.items() if relay.port != port}

    def close(self) -> None:
        for relay in (*self._outward.values(), *self._inward.values()):
            relay.close()


def _sync_relays(relays: "dict[int, _Relay]", targets: Iterable[Address], near: MakeSocket, far: MakeSocket) -> None:
    """Open and close relays until there is one for each target. Each listens on the `near` side."""
    wanted = {port: host for host, port in targets}
    for port in [port for port, relay in relays.items() if wanted.get(port) != relay.target[0]]:
        relays.pop(port).close()
    for port in sorted(wanted.keys() - relays.keys())[: MAX_PORTS - len(relays)]:
        with contextlib.suppress(OSError):
            relays[port] = _Relay((wanted[port], port), near, far)


class _Relay:
    """Listens on loopback only, even for a server that asked for every address."""

    def __init__(self, target: Address, near: MakeSocket, far: MakeSocket) -> None:
        self.target = target
        self._far = far
        self._loop = asyncio.get_running_loop()
        self._connections: set[asyncio.Task[None]] = set()
        self._listener = near(socket.AF_INET)
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._listener.bind(("127.0.0.1", target[1]))
        except OSError:
            self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(128)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._loop.add_reader(self._listener, self._accept)

    def close(self) -> None:
        self._loop.remove_reader(self._listener)
        self._listener.close()
        for connection in self._connections:
            connection.cancel()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            task = self._loop.create_task(self._carry(self._listener.accept()[0]))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

    async def _carry(self, client: socket.socket) -> None:
        family = socket.AF_INET6 if ":" in self.target[0] else socket.AF_INET
        with contextlib.suppress(OSError), client, self._far(family) as server:
            for end in (client, server):
                end.setblocking(False)
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.sock_connect(server, self.target)
            await asyncio.gather(self._copy(client, server), self._copy(server, client))

    async def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := await self._loop.sock_recv(source, 65_536):
                await self._loop.sock_sendall(sink, data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
