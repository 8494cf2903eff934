"""The sandbox on a Linux without bubblewrap. Landlock can only allow, so it closes nothing inside the workspace."""

import contextlib
import ctypes
import os
import stat
import struct
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fx.execution.process import Process, Program
from fx.execution.sandbox.layout import Layout, within
from fx.execution.sandbox.mechanism import Mechanism, Unavailable
from fx.execution.sandbox.ports import listeners, served_by

_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_RULE, _PORT_RULE = 1, 2
_NO_NEW_PRIVS = 38
_EXECUTE = 1
_WRITE = 2
_READ = 4
_LIST = 8
_TRUNCATE = 1 << 14
_UNIX = 1 << 16
_BASIC_RIGHTS = (1 << 14) - 1  # All that version 2 knows.
_MAKE_DEVICES = 1 << 6 | 1 << 11
_OF_FILES = _EXECUTE | _WRITE | _READ | _TRUNCATE | _UNIX
_TCP_CONNECT, _UDP_SEND = 2, 8
_SCOPES = 3  # Abstract sockets, and signals.
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
# What is open before each version of Landlock.
_GAPS = {
    3: "files outside the workspace can be truncated",
    4: "the network is open",
    6: "other processes can be signalled",
    9: "Unix sockets can be reached",
    10: "UDP is open",
}

_libc = ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    if (result := int(_libc.syscall(*words))) < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


class Landlock(Mechanism):
    name = "landlock"
    enforcement = "landlock"

    def __init__(self) -> None:
        try:
            self._version = _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
        except OSError:
            raise Unavailable("this kernel has no Landlock") from None
        if self._version < 2:  # It would refuse to move any file to another folder.
            raise Unavailable("this kernel's Landlock is older than Linux 5.19")
        self._handled = _BASIC_RIGHTS | self._from_version(3, _TRUNCATE) | self._from_version(9, _UNIX)

    def gaps(self) -> list[str]:
        always = ["nothing inside the workspace is hidden or read-only, not even .git", "file modes can be changed"]
        return [*always, *(gap for version, gap in _GAPS.items() if self._version < version)]

    def confine(self, program: Program, layout: Layout, servers: Sequence[Process]) -> Program:
        closed = 0 if layout.network else self._from_version(4, _TCP_CONNECT) | self._from_version(10, _UDP_SEND)
        attributes = struct.pack("QQQ", self._handled, closed, self._from_version(6, _SCOPES))
        rules = _call(_CREATE_RULESET, attributes, len(attributes), 0)
        self._allow(rules, "/", _LIST)
        shown = (path for path in layout.read_only if within(path, layout.hidden))
        for path in (*_all_but("/", layout.hidden), *shown):
            self._allow(rules, path, _READ | _EXECUTE)
        for path in _DEVICES:
            self._allow(rules, path, _READ | _WRITE | _TRUNCATE)
        for path in (*layout.writable, layout.temp, "/dev/shm"):
            self._allow(rules, path, ~_MAKE_DEVICES)
        if closed and servers:
            for _, port in served_by(servers, listeners()):
                _call(_ADD_RULE, rules, _PORT_RULE, struct.pack("QQ", _TCP_CONNECT, port), 0)

        def restrict() -> None:
            _libc.prctl(_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            _call(_RESTRICT_SELF, rules, 0)

        return replace(program, environment=program.environment | {"TMPDIR": layout.temp}, prepare=restrict, fd=rules)

    def _from_version(self, version: int, rights: int) -> int:
        """The rights, or none if this kernel's Landlock is too old to know them."""
        return rights if self._version >= version else 0

    def _allow(self, rules: int, path: str, access: int) -> None:
        with contextlib.suppress(OSError):  # What cannot be allowed stays closed.
            fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            try:
                access &= self._handled & (-1 if stat.S_ISDIR(os.fstat(fd).st_mode) else _OF_FILES)
                _call(_ADD_RULE, rules, _PATH_RULE, struct.pack("=Qi", access, fd), 0)
            finally:
                os.close(fd)


def _all_but(folder: str, hidden: Sequence[str]) -> Iterator[str]:
    """The fewest paths that cover a folder, less what is hidden in it."""
    if not (inside := [path for path in hidden if within(path, [folder])]):
        yield folder
    elif folder not in inside:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                yield from _all_but(os.path.join(folder, name), inside)
