"""Tells the model when the sandbox is the likely cause of a failure, and how to ask for more."""

import os
import re

from fx.execution.sandbox.layout import Layout

_OFFLINE = (
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|[Cc]ould(?:n't| not) resolve (?:host|proxy)"
    r"|dial (?:tcp|udp)|[Ff]ailure in name resolution|Name or service not known|nodename nor servname"
    r"|UnknownHostException"
)
_REFUSED = (
    r"Connection refused|ECONNREFUSED|Failed to (?:connect|establish)|Could(?:n't| not) connect|connect E(?:ACCES|PERM)"
)
_READ_ONLY = r"Read-only file system|EROFS|Device or resource busy|could not (?:lock|write) config file"
_DENIED = r"[Pp]ermission denied|Operation not permitted|EACCES|EPERM"
_MISSING = r"No such file|ENOENT|[Cc]an(?:not|'t) (?:open|find|connect)"
_UNSTAGEABLE = r"can only add regular files|unsupported file type"

_LEAVE = "If the task needs that, run it again with sandbox=false, which needs approval."
_CONNECT = "If the task needs it, run it again with network=true, which needs approval."


def explain(output: str, layout: Layout, *, failed: bool) -> str | None:
    """The kernel does not say what it refused, so this goes by what the command printed."""
    output = _ends(output)
    if not (lines := re.findall(rf"(?m)^.*(?:{_OFFLINE}|{_READ_ONLY}).*", output)) and not failed:
        return None
    if not layout.network and re.search(f"{_OFFLINE}|{_REFUSED}", output):
        return f"The network is off, and that includes servers which your commands did not start. {_CONNECT}"
    lines += re.findall(rf"(?m)^.*(?:{_DENIED}|{_MISSING}|{_UNSTAGEABLE}).*", output)
    text = "\n".join(lines)
    if hidden := [path for path in layout.hidden if _names(text, path)]:
        named = f"{' and '.join(hidden[:3])} {'are' if hidden[1:] else 'is'} hidden from commands"
        if re.search(_UNSTAGEABLE, text):
            return f"{named}, and git cannot add what is hidden. Name the files to add, one by one."
        return (
            f"{named}. Do not look for another way to read what is hidden. "
            "If a program needs it for its own work, as ssh needs a key, ask for sandbox=false."
        )
    if re.search(f"{_READ_ONLY}|{_DENIED}", text):
        if re.search(r"\.git\b|\.lock'|config file", text):
            return (
                ".git is read-only, except to a command of plain git alone, such as `git add -A && git commit -m x`. "
                "Changing git's hooks or config takes sandbox=false, which needs approval."
            )
        offline = "" if layout.network else " The network is off unless you pass network=true."
        return f"Only the workspace and $TMPDIR can be written, and sockets are closed.{offline} {_LEAVE}"
    if outside := next(filter(os.path.lexists, re.findall(r"(?<![\w/])/(?:tmp|run|var/run)/[\w./-]*\w", text)), None):
        apart = f"Commands have a /tmp and a /run of their own, so {outside} is not there."
        return f"{apart} Put a file of yours in the workspace instead. For anything else: {_LEAVE}"
    return None


def _ends(output: str) -> str:
    """Short lines from its start and end, so that a flood costs no time."""
    text = output if len(output) < 16_000 else f"{output[:4000]}\n{output[-12_000:]}"
    return "\n".join(line[:400] for line in text.split("\n"))


def _names(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(os.path.basename(path))}(?![\w.-])", text))
