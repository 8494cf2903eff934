"""The sandbox on macOS."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from fx.execution.process import Process, Program
from fx.execution.sandbox.layout import Layout, anchors
from fx.execution.sandbox.mechanism import Mechanism, try_out

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

# No service that opens programs, sends Apple events or holds the keychain is among these.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read user-preference-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger")
  (global-name "com.apple.logd") (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.FSEvents")
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent") (global-name "com.apple.ocspd") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""
_WRITABLE = "(allow file-read* file-write* (subpath {0}))"
_READ_ONLY = "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))"
_HIDDEN = "(deny file-read* file-write* (subpath {0}))\n(allow file-read-metadata (literal {0}))"
_ANCHORED = "(deny file-write-unlink (literal {0}))"
_SOCKETS = "(allow network-bind network-inbound network-outbound (subpath {0}))"


class Seatbelt(Mechanism):
    name = "seatbelt"
    enforcement = "full"

    def __init__(self) -> None:
        trial = Layout(writable=("/a",), read_only=("/a/b/c",), hidden=("/d",), temp="/e", network=True)
        try_out("sandbox-exec", arguments(trial))

    def gaps(self) -> list[str]:
        return ["servers on this machine's loopback can be reached"]

    def confine(self, program: Program, layout: Layout, servers: Sequence[Process]) -> Program:
        environment = program.environment | {"TMPDIR": layout.temp, "TMPPREFIX": os.path.join(layout.temp, "zsh")}
        return replace(program, argv=[*arguments(layout), *program.argv], environment=environment)


def arguments(layout: Layout) -> list[str]:
    """Paths are parameters, so that none can be read as part of the profile. In a profile the last match wins."""
    rules = [(path, _WRITABLE) for path in (*layout.writable, layout.temp)]
    rules += [(path, _READ_ONLY) for path in layout.read_only] + [(path, _HIDDEN) for path in layout.hidden]
    rules.sort(key=lambda rule: len(rule[0]))
    rules += [(path, _ANCHORED) for path in (*layout.writable, *anchors(layout))] + [(layout.temp, _SOCKETS)]
    lines = [rule.format(f'(param "P{number}")') for number, (_, rule) in enumerate(rules)]
    base = [_BASE, _NETWORK] if layout.network else [_BASE]
    profile = "\n".join(base + lines)
    return [SANDBOX_EXEC, "-p", profile, *(f"-DP{number}={path}" for number, (path, _) in enumerate(rules)), "--"]
