"""Where an agent runs: no network but loopback, a scratch HOME and none of the caller's environment."""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import WORKSPACE, Peer, Sdk

HERE = Path(__file__).resolve().parent
_ISOLATED = "FX_BENCHMARK_ISOLATED"


class RunFailed(Exception):
    """A run did not do the work asked of it, so its figures don't count."""


def isolate_network() -> None:
    """Start this program again in a new network namespace; once there, bring loopback up."""
    if _ISOLATED not in os.environ:
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        command = ["unshare", "--net", *user, sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, {**os.environ, _ISOLATED: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise OSError("the network namespace has interfaces other than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@dataclass(frozen=True, eq=False)
class Site:
    """The folders of one benchmark run, and who takes part in it."""

    installs: Path
    scratch: Path
    peers: Sequence[Peer | Sdk] = ()

    @property
    def python(self) -> Path:
        """The interpreter that runs fx."""
        return self.installs / "libfx/bin/python"

    @property
    def node(self) -> Path | None:
        found = shutil.which("node", path=os.pathsep.join([str(self.installs / "node/bin"), *os.get_exec_path()]))
        return Path(found) if found else None


@dataclass(frozen=True)
class Finished:
    started: float  # time.monotonic()
    seconds: float
    output: str


class Sandbox:
    """One program's HOME, and an empty git repository for it to work in."""

    def __init__(self, site: Site, program: Path) -> None:
        root = Path(tempfile.mkdtemp(dir=site.scratch))
        self.home = root / "home"
        self.workspace = self.home / "work"
        self.workspace.mkdir(parents=True)
        (root / "tmp").mkdir()
        self.seconds = 240
        """How long a run may take."""
        self._program = program
        self._log = root / "output.txt"
        node = site.node
        self._env = {
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PATH": f"{node.parent}{os.pathsep}{os.defpath}" if node else os.defpath,
            "SHELL": shutil.which("bash") or "/bin/sh",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }
        subprocess.run(["git", "init", "--quiet"], cwd=self.workspace, env=self._env, check=True)

    @classmethod
    def for_peer(cls, site: Site, peer: Peer | Sdk) -> "Sandbox":
        program = peer.locate(site.installs)
        if program is None:
            raise RunFailed(f"{peer.name} is not installed in {site.installs}")
        box = cls(site, program)
        box._env.update(peer.env)
        for name, text in peer.files.items() if isinstance(peer, Peer) else ():
            path = box.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(WORKSPACE, str(box.workspace)))
        return box

    @contextlib.contextmanager
    def start(self, *arguments: str, terminal: int | None = None) -> Iterator[subprocess.Popen[bytes]]:
        """Start the program. Leaving the block sends SIGKILL to it alone, and not to its children."""
        with self._log.open("wb") as log:
            process = subprocess.Popen(
                [*(("setsid", "--ctty") if terminal else ()), self._program, *arguments],
                cwd=self.workspace,
                env=self._env,
                stdin=terminal or subprocess.DEVNULL,
                stdout=terminal or log,
                stderr=terminal or log,
                start_new_session=not terminal,
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def run(self, *arguments: str) -> Finished:
        """Run the program to a successful end."""
        started = time.monotonic()
        # Popen.wait(timeout) polls, which would add up to 50 ms to the time.
        with self.start(*arguments) as process, open(os.pidfd_open(process.pid), "rb") as exited:
            if not select.select([exited], [], [], self.seconds)[0]:
                raise self.failure(f"no exit in {self.seconds} s")
            seconds = time.monotonic() - started
            if status := process.wait():
                raise self.failure(f"exit status {status}")
        return Finished(started, seconds, self._output())

    def drive(self, driver: str, *arguments: object) -> dict[str, Any]:
        """Have the program, an interpreter, run one of the drivers here. Returns the line of JSON that it prints."""
        lines = self.run(str(HERE / driver), *map(str, arguments)).output.splitlines()
        if not (reports := [line for line in lines if line.startswith("{")]):
            raise self.failure(f"{driver} printed no figures")
        return dict(json.loads(reports[-1]))

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.home))

    def failure(self, reason: str) -> RunFailed:
        return RunFailed(f"{reason}; its output ends: {self._output()[-600:]!r}")

    def _output(self) -> str:
        return self._log.read_text(errors="replace")
