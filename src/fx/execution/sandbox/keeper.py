"""The first process in a workspace's namespaces. It runs as a script, with only the standard library.

It makes sockets in the private network for fx. When fx is gone it exits, and the kernel then kills every
process in the sandbox. As process 1, it cannot be killed from inside.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` would double the time to start.
import _socket
import sys


def serve() -> None:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)  # So the kernel reaps orphans.
    line = _socket.socket(fileno=0)
    line.send(b".")
    while family := line.recv(1):
        try:
            made = _socket.socket(family[0])
        except OSError:
            line.send(b".")
            continue
        line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))])
        made.close()


if __name__ == "__main__":
    serve()
