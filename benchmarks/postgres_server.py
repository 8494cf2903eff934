"""A scratch Postgres server on loopback, for benchmarks and tests."""

import contextlib
import glob
import os
import pwd
import random
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

FAST = {
    "fsync": "off",
    "full_page_writes": "off",
    "shared_buffers": "32MB",
    "wal_level": "minimal",
    "max_wal_senders": "0",
}
"""For tests. Commits still outlive a crash of the server, though not one of the machine."""


def programs() -> Path | None:
    """The folder of `initdb`, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


def cpu_seconds(postmaster: int) -> float:
    """Of all a server's processes, including those that have ended. Linux only."""
    stat = Path(f"/proc/{postmaster}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
    for each in (postmaster, *Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()):
        try:
            seconds += int(Path(f"/proc/{each}/schedstat").read_text().split()[0]) / 1e9
        except (FileNotFoundError, ProcessLookupError):
            return cpu_seconds(postmaster)
    return seconds


def _free_port() -> int:
    """Below those that the kernel hands out, so that nothing takes it while the server is down."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class PostgresServer:
    def __init__(self, **settings: str) -> None:
        if (folder := programs()) is None:
            raise FileNotFoundError("Postgres is not installed: initdb was not found")
        self._programs = folder
        # It refuses to run as root. A user namespace that has only root has nobody else to become.
        is_root, users = os.geteuid() == 0, Path("/proc/self/uid_map")
        is_alone = is_root and users.exists() and users.read_text().split()[2:] == ["1"]
        self._prefix = ["unshare", "--map-user=65534", "--map-group=65534"] if is_alone else []
        self._owner = pwd.getpwnam("nobody") if is_root and not is_alone else None
        self.port = _free_port()
        self.dsn = f"postgresql://fx@127.0.0.1:{self.port}/postgres"
        self._settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}

    def __enter__(self) -> Self:
        # Another user may not be able to enter root's TMPDIR.
        private = self._owner and any(not os.stat(p).st_mode & 1 for p in Path(tempfile.gettempdir(), "x").parents)
        self._folder = Path(tempfile.mkdtemp(prefix="fx-postgres-", dir="/tmp" if private else None))
        if self._owner:
            os.chown(self._folder, self._owner.pw_uid, self._owner.pw_gid)
        self.run("initdb", "-D", "data", "-U", "fx", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        with open(self._folder / "data/postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if (self._folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self) -> None:
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-w")

    def stop(self, mode: str) -> None:
        """`fast` shuts it down, and `immediate` is a crash: its next start recovers from the write-ahead log."""
        self.run("pg_ctl", "stop", "-D", "data", "-m", mode, "-w")

    def sql(self, text: str, dsn: str = "") -> str:
        return self.run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", dsn or self.dsn, input=text).strip()

    def new_database(self) -> str:
        """Returns its DSN."""
        self.sql(f"CREATE DATABASE {(name := f'db_{os.urandom(6).hex()}')}")
        return f"{self.dsn.rpartition('/')[0]}/{name}"

    @property
    def pid(self) -> int:
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def run(self, program: str, *arguments: str, input: str = "") -> str:
        user = {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []} if self._owner else {}
        command, env = (
            [*self._prefix, self._programs / program, *arguments],
            {"PATH": os.defpath, "PGCLIENTENCODING": "UTF8"},
        )
        done = subprocess.run(
            command, cwd=self._folder, env=env, input=input, capture_output=True, encoding="utf-8", **user
        )
        if done.returncode:
            raise OSError(f"{program} failed: {done.stderr or done.stdout}")
        return done.stdout
