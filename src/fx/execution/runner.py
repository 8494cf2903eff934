"""Starts commands in the user's shell, and keeps those that go on in the background."""

import functools
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from fx.config.settings import SandboxSetting
from fx.execution.environment import command_environment, find_shell
from fx.execution.output import Output
from fx.execution.sandbox.sandbox import Sandbox
from fx.execution.terms import UNCHECKED, Terms

if TYPE_CHECKING:
    from fx.execution.guardian import Guardian
    from fx.execution.jobs import Job
    from fx.execution.login_shell import LoginShell
    from fx.execution.process import Program
    from fx.execution.sandbox.layout import Layout

MAX_JOBS = 64
CROWDED_OUT = f"What was still running was killed, since {MAX_JOBS} background jobs is the limit. Stop one first"
_STRAGGLER_SECONDS = 0.05


class Order(Struct, frozen=True):
    """A command, and how to run it."""

    command: str
    cwd: str
    terms: Terms = UNCHECKED
    profile: Literal["user", "clean"] = "user"
    tty: bool = False
    timeout: float | None = None
    patience: float | None = None
    """The seconds after which it goes on in the background."""
    added: tuple[str, ...] = ()
    """The workspace's additional folders."""


class Outcome(Struct, frozen=True):
    status: int | None
    """None while the shell runs, and negative for the signal that ended it."""
    timed_out: bool = False
    job: "Job | None" = None
    """Whatever is still running."""
    layout: "Layout | None" = None
    """What it was confined to."""
    crowded_out: bool = False
    """What would have gone on in the background was stopped, since `MAX_JOBS` are running."""


class Runner:
    """`on_new_shell` is called when the user's aliases and functions may have changed.

    Without `keep_logs`, background jobs leave nothing in the profile.
    """

    def __init__(
        self,
        secrets: Collection[str] = (),
        warn: Callable[[str], None] = lambda _: None,
        on_new_shell: Callable[[], None] = lambda: None,
        *,
        keep_logs: bool = True,
    ) -> None:
        self.shell = find_shell()
        self.secrets = set(secrets)
        """The variables that no command is given."""
        self._keep_logs = keep_logs
        self._warn = warn
        self._on_new_shell = on_new_shell
        self._distrusted: set[str] = set()
        self._sandboxes: dict[str, Sandbox] = {}
        self._jobs: list[Job] = []

    def sandbox(self, root: str, setting: Callable[[], SandboxSetting]) -> Sandbox:
        """A workspace has one, which all its sessions share."""
        return self._sandboxes.setdefault(root, Sandbox(root, setting))

    def distrust(self, folders: Collection[str]) -> None:
        """Commands can write to these, so nothing that runs outside a sandbox may come from there."""
        self._distrusted.update(folders)

    def jobs(self, workspace: str) -> "dict[str, Job]":
        """By id, oldest first. Those that have ended are among them."""
        return {job.record.id: job for job in self._jobs if job.sandbox.root == workspace}

    async def load_shell(self, *, again: bool = False) -> None:
        """Capture the login shell now, so that the next command need not wait for it."""
        await self._login.snapshot(reload=again)

    async def run(self, order: Order, output: Output, sandbox: Sandbox) -> Outcome:
        """Returns when the shell exits, or its patience ends. A cancel stops it. Raises OSError if it cannot start."""
        from fx.execution.process import Process

        program, layout = sandbox.confine(await self._program(order), order.terms, order.added, self._guardian.scratch)
        process = Process(program, self._guardian, output)
        if order.timeout:
            process.limit(order.timeout)
        job = None
        try:
            exited = await process.wait(order.patience)
            goes_on = not (exited and await process.ends(_STRAGGLER_SECONDS))
            if crowded_out := goes_on and sum(job.running for job in self._jobs) >= MAX_JOBS:
                await process.stop()
                exited = process.exited.done()
            elif goes_on:
                from fx.execution.jobs import Job
                from fx.execution.records import open_log

                log = open_log(sandbox.root, self._guardian.scratch, keep=self._keep_logs)
                job = Job(process, log, order, sandbox, layout)
                self._jobs.append(job)
        except BaseException:
            await process.stop()
            raise
        return Outcome(process.exited.result() if exited else None, process.timed_out, job, layout, crowded_out)

    def close(self) -> None:
        """Kill whatever commands left running."""
        if "_guardian" in vars(self):
            self._guardian.close()
        for job in self._jobs:
            job.close()
        for sandbox in self._sandboxes.values():
            sandbox.close()

    @functools.cached_property
    def _guardian(self) -> "Guardian":
        from fx.execution.guardian import Guardian

        return Guardian()

    @functools.cached_property
    def _login(self) -> "LoginShell":
        from fx.execution.login_shell import LoginShell

        return LoginShell(self.shell, self._guardian, self._distrusted, self._warn, self._on_new_shell)

    async def _program(self, order: Order) -> "Program":
        from fx.execution.process import Program, on_terminal

        snapshot = await self._login.snapshot() if order.profile == "user" else self._login.clean
        argv = order.terms.argv or [self.shell, *snapshot.arguments(order.command)]
        environment = command_environment(snapshot.environment, self.secrets) | order.terms.environment
        return Program(on_terminal(argv) if order.tty else argv, order.cwd, environment, order.tty)
