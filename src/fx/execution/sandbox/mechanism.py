"""What each way of confining a command provides."""

from collections.abc import Sequence
from typing import ClassVar

from fx.execution.process import Process, Program
from fx.execution.sandbox.layout import Layout
from fx.execution.terms import Enforcement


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
