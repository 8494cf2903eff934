"""Finds and kills what commands started. It also runs as a script, with only the standard library.

A process belongs to a command if it is in the command's session, has its mark in its environment,
or descends from one that does. So neither `setsid` nor `env -i` alone gets one away.
"""

import os
import signal
import sys

HAS_PROC = os.path.exists("/proc/self/environ")

_Row = tuple[int, int, int, bool]  # Process id, parent, session (or group), and whether it has the mark.


def find(mark: str, sessions: set[int], known: set[int] | None = None) -> set[int]:
    """`sessions` holds the ids of running shells, and the negated ids of those that have ended."""
    rows = (_from_proc if HAS_PROC else _from_ps)(mark.encode())
    alive = {pid for pid, _, _, _ in rows}
    # If an ended shell's id is in use again, its session is someone else's.
    ours = {abs(session) for session in sessions if session > 0 or -session not in alive}
    found = {pid for pid, _, session, marked in rows if marked or session in ours or pid in (known or ())}
    # Going by a session's leader too covers an fx that died before it could report the session.
    while more := {pid for pid, parent, session, _ in rows if parent in found or session in found} - found:
        found |= more
    return found - {os.getpid()}


def send(pids: set[int], number: int) -> None:
    for pid in pids:
        try:  # noqa: SIM105  (importing contextlib would delay the kill)
            os.kill(pid, number)
        except (ProcessLookupError, PermissionError):
            pass


def kill(mark: str, sessions: set[int], known: set[int] | None = None) -> None:
    """Stop them all before killing any, so that none can fork or react in between."""
    stopped: set[int] = set()
    for _ in range(50):
        if not (new := find(mark, sessions, known) - stopped):
            break
        send(new, signal.SIGSTOP)
        stopped |= new
    send(stopped, signal.SIGKILL)


def remove(folder: str) -> None:
    if os.path.lexists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _from_proc(mark: bytes) -> list[_Row]:
    rows = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        fields = _read(f"/proc/{name}/stat").rpartition(b")")[2].split()
        if fields and fields[0] != b"Z":
            rows.append((int(name), int(fields[1]), int(fields[3]), mark in _read(f"/proc/{name}/environ")))
    return rows


def _from_ps(mark: bytes) -> list[_Row]:
    import subprocess

    command = ["ps", "axeww", "-o", "pid=,ppid=,pgid=,stat=,command="]
    # The user's variables can hide ps, or change what its options mean.
    listing = subprocess.run(command, capture_output=True, env={"PATH": os.defpath}).stdout
    lines = (line.split(None, 4) for line in listing.split(b"\n"))
    return [
        (int(line[0]), int(line[1]), int(line[2]), mark in line[4])
        for line in lines
        if len(line) == 5 and b"".join(line[:3]).isdigit() and not line[3].startswith(b"Z")
    ]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


if __name__ == "__main__":
    kill(sys.argv[1] + "=", set(map(int, sys.argv[3:])))
    remove(sys.argv[2])
