"""A stand-in for the internet. Names are looked up in a table, and whatever is dialled, the connection goes to one
loopback server, so no test reaches anything else even if the guard is broken.

As a program, it runs fx on such an internet: `web.py PORT ARGUMENTS...`.
"""

import socket
import sys

import httpcore2

from fx.web import network

PUBLIC = "93.184.215.14"


class Internet:
    def __init__(self, port):
        self.port = port
        self.answers = {}
        """For a name, the addresses of each lookup in turn. Any other name is public."""
        self.lookups, self.dialled = [], []

    async def resolve(self, host):
        self.lookups.append(host)
        if not (addresses := self.answers[host].pop(0) if host in self.answers else [PUBLIC]):
            raise socket.gaierror("no such name")
        return addresses

    async def dial(self, address, port):
        self.dialled.append((address, port))
        return await httpcore2.AnyIOBackend().connect_tcp("127.0.0.1", self.port)

    def install(self, assign=setattr):
        assign(network, "resolve", self.resolve)
        assign(network, "dial", self.dial)


if __name__ == "__main__":
    from fx.cli.main import main

    Internet(int(sys.argv.pop(1))).install()
    sys.exit(main())
