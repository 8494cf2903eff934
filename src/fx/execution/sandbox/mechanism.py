"""What each way of confining a command provides."""

import subprocess
from collections.abc import Sequence
from typing import ClassVar

from fx.execution.process import Process, Program
from fx.execution.sandbox.layout import Layout
from fx.execution.terms import Enforcement

SECONDS = 20


class Unavailable(Exception):
    """This machine cannot use the mechanism. The message says why."""


class Mechanism:
    """Making one proves that it works here, or raises Unavailable."""

    name: ClassVar[str]
    enforcement: ClassVar[Enforcement]

    def gaps(self) -> list[str]:
        """What it cannot enforce here."""
        return []

    def confine(self, program: Program, layout: Layout, servers: Sequence[Process]) -> Program:
        """`servers` are the workspace's background jobs, whose ports the program may connect to."""
        raise NotImplementedError

    def link(self, servers: Sequence[Process]) -> dict[int, int]:
        """Let the user and later commands reach these jobs. Returns the ports that have another number outside."""
        return {}

    def close(self) -> None:
        pass


def try_out(name: str, prefix: Sequence[str]) -> None:
    """Run a shell that does nothing, after the `prefix` that confines it. Raises Unavailable."""
    command = [*prefix, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env={}, timeout=SECONDS)
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip())
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"{name} does not work here ({error})") from None
