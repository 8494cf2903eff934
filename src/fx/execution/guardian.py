"""Kills commands when fx is gone, however it went.

A `kill -9` runs none of our code, so the guardian is another process: a shell that waits on a pipe
from fx. The kernel closes the pipe when fx dies, and the shell then runs the sweep.
"""

import contextlib
import os
import subprocess
import sys

from fx.execution import sweep

_SCRIPT = 'while read -r line; do sessions=$line; done; exec "$@" $sessions'


class Guardian:
    """The guardian's process starts with the first command, so a run without one pays nothing."""

    def __init__(self) -> None:
        self._variable = f"FX_COMMAND_{os.urandom(6).hex()}"
        self._scratch = os.path.join(os.path.realpath(_temp_folder()), f"fx-{os.urandom(6).hex()}")
        self._count = 0
        self._sessions: set[int] = set()
        """The process sessions of commands. An id is negated once its shell has exited."""
        self._process: subprocess.Popen[bytes] | None = None

    def mark(self) -> tuple[str, str]:
        """A variable for the next command's environment. Any process that has it is killed when fx is gone."""
        if self._process is None or self._process.poll() is not None:
            self._stop()
            sweep_command = sys.executable, "-I", "-S", sweep.__file__, self._variable, self._scratch
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "fx-guardian", *sweep_command],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                bufsize=0,
                start_new_session=True,
            )
        self._count += 1
        return self._variable, f"{self._count}."

    def scratch(self) -> str:
        """A private folder, which goes when the commands do."""
        if not os.path.lexists(self._scratch):
            os.mkdir(self._scratch, 0o700)
        if os.lstat(self._scratch).st_uid != os.geteuid():  # It was cleaned away, and another user took its name.
            raise PermissionError(f"{self._scratch} belongs to another user")
        return self._scratch

    def started(self, session: int) -> None:
        self._sessions.add(session)
        self._report()

    def ended(self, session: int) -> None:
        """The session's shell has exited. Jobs that it left behind run on until fx exits."""
        sessions = self._sessions - {session} | {-session}
        # An id that nothing holds any more may be given to a stranger, so it is forgotten.
        self._sessions = {each for each in sessions if each > 0 or _has_members(-each)}
        self._report()

    def close(self) -> None:
        if self._process:
            sweep.kill(f"{self._variable}=", self._sessions)
            self._stop()
        sweep.remove(self._scratch)

    def _report(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):  # Someone killed it. The next command starts another.
                self._process.stdin.write(" ".join(map(str, self._sessions)).encode() + b"\n")

    def _stop(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None


def _temp_folder() -> str:
    folder = os.environ.get("TMPDIR", "")
    return folder if os.path.isabs(folder) and os.access(folder, os.W_OK) else "/tmp"


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True
