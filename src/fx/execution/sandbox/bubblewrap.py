"""The sandbox on Linux.

A workspace's commands share one set of processes and one private network, which a keeper holds open. So a
command can reach, and kill, a server that an earlier one started. Each gets a view of the files of its own.
"""

import json
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
from collections.abc import Sequence

from msgspec.structs import replace

from fx.execution.process import PYTHON, Process, Program
from fx.execution.sandbox.layout import Layout, anchors, innermost, within
from fx.execution.sandbox.mechanism import SECONDS, Mechanism, Unavailable, try_out
from fx.execution.sandbox.ports import Bridge

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")
_SYSTEM = ("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin")
_REPLACED = ("/tmp", "/run", "/dev")  # Most of a machine's sockets are in these.
_KEPT = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
_ISOLATION = ("--unshare-user", "--cap-drop", "ALL")


class Bubblewrap(Mechanism):
    name = "bubblewrap"
    enforcement = "full"

    def __init__(self) -> None:
        self._bwrap = _program("bwrap", "bubblewrap")
        self._nsenter = _program("nsenter", "util-linux")
        self._bridge: Bridge | None = None
        self._start_keeper()
        mounts = "--ro-bind", "/", "/", "--perms", "0111", "--tmpfs", "/tmp", "--dev", "/dev"
        try:
            try_out("bubblewrap", [*self._enter(network=False), *mounts])
        except Unavailable:
            self.close()
            raise

    def confine(self, program: Program, layout: Layout, servers: Sequence[Process]) -> Program:
        if self._keeper.poll() is not None:
            self.close()
            self._start_keeper()
        self.link(servers)
        path = program.environment.get("PATH", "").split(os.pathsep)
        wanted = [program.cwd, os.path.expanduser("~"), PYTHON, *path]
        options = [*_mounts(layout, wanted), "--chdir", program.cwd, "--setenv", "TMPDIR", "/tmp"]
        # These are set only inside, or the programs that make the sandbox could load a library from the workspace.
        environment = dict(program.environment)
        for name in [name for name in environment if name.startswith(("LD_", "GCONV_"))]:
            options += "--setenv", name, environment.pop(name)
        argv = [*self._enter(network=layout.network), *options, "--", *program.argv]
        return replace(program, argv=argv, environment=environment, own_network=not layout.network)

    def link(self, servers: Sequence[Process]) -> dict[int, int]:
        if not (servers or self._bridge):
            return {}
        self._bridge = self._bridge or Bridge(self._pid, self._socket)
        return self._bridge.update(servers)

    def close(self) -> None:
        if self._bridge:
            self._bridge.close()
            self._bridge = None
        self._to_keeper.close()
        self._keeper.kill()
        self._keeper.communicate()

    def _enter(self, *, network: bool) -> list[str]:
        """The start of a command line that joins the keeper's namespaces."""
        namespaces = ["-U", "-m", "-p", "-i"]
        if not network:
            namespaces.append("-n")
        return [self._nsenter, "-t", str(self._pid), *namespaces, "--preserve-credentials", self._bwrap, *_ISOLATION]

    def _start_keeper(self) -> None:
        self._to_keeper, theirs = socket.socketpair()
        self._to_keeper.settimeout(SECONDS)
        namespaces = *_ISOLATION, "--unshare-pid", "--unshare-ipc", "--unshare-net", "--as-pid-1"
        mounts = "--dev-bind", "/", "/", "--proc", "/proc"
        info, inlet = os.pipe()
        with theirs, open(info, "rb") as about, open(inlet, "wb") as told:
            self._keeper = subprocess.Popen(
                [self._bwrap, *namespaces, *mounts, "--info-fd", str(inlet), sys.executable, "-I", "-S", _KEEPER],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[inlet],
                cwd="/",
                env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
                start_new_session=True,
            )
            theirs.close()
            told.close()
            try:
                self._pid = int(json.loads(about.read() if self._to_keeper.recv(1) else "")["child-pid"])
            except (OSError, ValueError):
                self._to_keeper.close()
                self._keeper.kill()
                reason = self._keeper.communicate()[1].decode(errors="replace").strip()
                raise Unavailable(f"bubblewrap does not work here ({reason or 'it did not answer'})") from None

    def _socket(self, family: int) -> socket.socket:
        self._to_keeper.send(bytes([family]))
        if not (fds := socket.recv_fds(self._to_keeper, 1, 1)[1]):
            raise OSError("the sandbox gave no socket")
        os.set_inheritable(fds[0], False)
        return socket.socket(fileno=fds[0])


def _program(name: str, package: str) -> str:
    """A program's path. It is never looked up on PATH, which may lead into a workspace."""
    if path := shutil.which(name, path=os.pathsep.join(_SYSTEM)):
        return path
    raise Unavailable(f"{name} is not installed (its package is {package})")


def _mounts(layout: Layout, wanted: Sequence[str]) -> list[str]:
    """bwrap's options for a layout. `wanted` paths stay readable, even in a folder that is replaced."""
    kept = _kept([*wanted, *layout.writable, *layout.read_only])
    shown = [*kept, *layout.writable]
    hidden = [
        path
        for path in (*layout.hidden, *(path for path in _sockets() if not within(path, layout.hidden)))
        if within(path, shown) or not within(path, _REPLACED)
    ]
    exposed = (*layout.writable, *hidden)
    mounts = {"/": ["--ro-bind", "/"], "/dev": ["--dev"], "/run": ["--tmpfs"], "/tmp": ["--bind", layout.temp]}
    mounts |= {path: ["--ro-bind", path] for path in kept}
    mounts |= {path: ["--bind", path] for path in (*layout.writable, *anchors(layout))}
    for path in sorted(layout.read_only, key=len):
        above = innermost(path, {*mounts, *hidden}) or "/"
        if within(path, exposed) and (above in hidden or mounts[above][0] != "--ro-bind"):
            mounts[path] = ["--ro-bind", path]
    folders = [path for path in hidden if os.path.isdir(path)]
    # A device on such a mount cannot be opened, so a hidden file is never mistaken for an empty one.
    mounts |= {
        path: ["--perms", "0111", "--tmpfs"] if path in folders else ["--ro-bind", os.devnull] for path in hidden
    }
    words = [word for path in sorted(mounts, key=len) for word in (*mounts[path], path)]
    return [*words, *(word for path in folders for word in ("--remount-ro", path))]


def _kept(wanted: Sequence[str]) -> set[str]:
    tops = {top[0] for path in wanted if (top := re.match(r"/tmp/[^/.][^/]*|/tmp/\.[^/.]+|/run/media", path))}
    in_run = {real for real in map(os.path.realpath, filter(os.path.islink, _KEPT)) if real.startswith("/run/")}
    return {path for path in (*tops, *in_run, *_KEPT[1:]) if os.access(path, os.F_OK)}


def _sockets() -> set[str]:
    """The Unix sockets that this machine's programs listen on. A read-only mount would not keep anyone from them."""
    with open("/proc/net/unix", "rb") as table:
        paths = {os.fsdecode(path) for path in re.findall(rb"(?m)^\S+(?: +\w+){6} (/.*)$", table.read())}
    found = set()
    for path in paths:
        try:
            if stat.S_ISSOCK(os.stat(path).st_mode):
                found.add(os.path.realpath(path))
        except OSError:
            continue
    return found
