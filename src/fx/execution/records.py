"""What `fx background` reads: a record and a log for each job, in the profile. Any fx can read them.

The fx that runs a job holds a lock on its log. So a job whose record says that it runs, with no lock, is dead.
"""

import contextlib
import fcntl
import os
from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec import Struct

from fx.config.private_files import replace_file
from fx.config.profile import folder_name, make_profile_folder, profile_path

MAX_LOG_BYTES = 8 << 20
KEPT_RECORDS = 50

State = Literal["running", "exited", "failed", "stopped", "dead"]


class Record(Struct, kw_only=True):
    version: Literal[1] = 1
    id: str
    started_at_ms: int
    updated_at_ms: int
    pid: int
    command: str
    cwd: str
    log_path: str
    state: State = "running"
    server_url: str | None = None
    diagnostic: str | None = None
    exit_code: int | None = None


class Log:
    """Takes the folder's next number, so that an id from an earlier run never means a new job."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, 0o700, exist_ok=True)
        numbers = _numbers(folder)
        self.number = max(numbers, default=0)
        while True:
            self.number += 1
            self.path = f"{folder}/{self.number}.log"
            with contextlib.suppress(FileExistsError):
                self._fd = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
                break
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        self._size = 0
        for old in (f"{folder}/{number}" for number in numbers[:-KEPT_RECORDS]):
            if not _is_held(f"{old}.log"):
                with contextlib.suppress(OSError):
                    os.unlink(f"{old}.log")
                    os.unlink(f"{old}.json")

    def write(self, text: str) -> None:
        """A full disk must not stop the job."""
        with contextlib.suppress(OSError):
            if self._size > MAX_LOG_BYTES:
                text = f"[... earlier output was not kept ...]\n{tail(self.path, MAX_LOG_BYTES // 8)}{text}"
                os.ftruncate(self._fd, 0)
                self._size = 0
            self._size += os.write(self._fd, text.encode())

    def save(self, record: Record) -> None:
        with contextlib.suppress(OSError):
            replace_file(self.path.removesuffix("log") + "json", msgspec.json.encode(record))

    def close(self) -> None:
        os.close(self._fd)


def open_log(workspace: str, scratch: Callable[[], str], *, keep: bool) -> Log:
    """A log that is not to be kept, or cannot be, goes when fx exits, and `fx background` does not list its job."""
    if keep:
        with contextlib.suppress(OSError):
            make_profile_folder("background")
            return Log(_folder(workspace))
    return Log(os.path.join(scratch(), "background"))


def read_records(workspace: str) -> list[Record]:
    """Oldest first."""
    folder = _folder(workspace)
    records = []
    for number in _numbers(folder):
        held = _is_held(f"{folder}/{number}.log")
        with contextlib.suppress(OSError, ValueError), open(f"{folder}/{number}.json", "rb") as file:
            record = msgspec.json.decode(file.read(), type=Record)
            records.append(record)
            if record.state == "running" and not held:
                record.state, record.diagnostic = "dead", "The fx that ran it was killed, and took it along."
    return records


def tail(path: str, size: int) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read().decode(errors="replace")
    return ""


def _folder(workspace: str) -> str:
    return profile_path("background", folder_name(workspace))


def _numbers(folder: str) -> list[int]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(int(name[:-4]) for name in names if name.endswith(".log") and name[:-4].isdecimal())


def _is_held(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
