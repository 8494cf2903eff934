"""Measuring and ending the processes that this one started. Linux only."""

import contextlib
import ctypes
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float  # User and system time, with that of children already reaped.
    peak_bytes: int  # The sum of each living process's peak resident size.


@dataclass(frozen=True)
class Activity:
    switches: int  # How often the living threads have left the CPU. One that sleeps undisturbed adds none.
    resident_bytes: int


def adopt_orphans() -> None:
    """Keep a killed agent's commands among our descendants, where they can be found and ended."""
    if not Path("/proc/thread-self/children").exists():
        raise OSError("this kernel does not list a process's children under /proc")
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def descendants(pid: int) -> list[int]:
    found = []
    with contextlib.suppress(OSError):  # A process or a thread may end at any point.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                for child in map(int, (thread / "children").read_text().split()):
                    found += [child, *descendants(child)]
    return found


def descendants_usage() -> Usage:
    ticks = peak_kib = 0
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, after_name[11:15]))  # utime, stime, cutime, cstime
            if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
                peak_kib += int(peak[1])
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), peak_kib * 1024)


def descendants_activity() -> Activity:
    switches = resident_kib = 0
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            resident_kib += sum(map(int, re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())))
            for status in Path(f"/proc/{pid}/task").glob("*/status"):
                switches += sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status.read_text())))
    return Activity(switches, resident_kib * 1024)


def end_descendants() -> None:
    while pids := descendants(os.getpid()):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in pids:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)
