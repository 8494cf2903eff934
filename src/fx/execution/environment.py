"""The shell that runs commands, and the environment that they get."""

import os
from collections.abc import Collection, Mapping

# Nobody can answer a command, so nothing may page, open an editor or ask.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # A bare commit stops at its empty message, and a merge keeps its own.
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",  # Else what a script printed would be lost with it when it is stopped.
}


def command_environment(users: Mapping[str, str], secrets: Collection[str]) -> dict[str, str]:
    """The user's own, less the variables named in `secrets`."""
    return {name: value for name, value in users.items() if name not in secrets} | _UNATTENDED


def find_shell() -> str:
    """The user's shell if it is bash or zsh, whose syntax models write; else bash; else sh."""
    user = os.environ.get("SHELL", "")
    candidates = [user] if os.path.basename(user) in ("bash", "zsh") else []
    candidates += (os.path.join(folder, "bash") for folder in (*os.get_exec_path(), "/bin"))
    return next((path for path in candidates if os.path.isabs(path) and os.access(path, os.X_OK)), "/bin/sh")
