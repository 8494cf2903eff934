"""The system prompt. It holds nothing that changes by itself, such as the time, so prompt caches keep."""

import os
import sys

from fx.agent.host import Host
from fx.workspace.instructions import Loader, standing_sources
from fx.workspace.paths import Workspace

_NO_HOST = Host()
_OF_TERMINALS = ": your reply is read in a terminal"
_PRECEDENCE = "Follow these instructions unless the user says otherwise. Where they differ, the later one holds."


def system_prompt(
    workspace: Workspace, base: str | None, loader: Loader | None, skills: str = "", host: Host = _NO_HOST
) -> str:
    """`base` replaces fx's own text, and leaves the rest. With no `loader`, it holds no AGENTS.md."""
    platform = {"darwin": "macOS", "linux": "Linux"}.get(sys.platform, sys.platform)
    parts = [
        _own_text(host) if base is None else base,
        f"The workspace is {workspace.root}, on {platform}. Relative paths start there.",
    ]
    if workspace.added:
        parts.append(f"These folders are part of it too: {', '.join(workspace.added)}.")
    parts.append(skills)
    if loader and (instructions := loader.load(standing_sources(workspace))):
        parts += [_PRECEDENCE, instructions]
    return "\n\n".join(part.strip() for part in (*parts, host.addendum) if part.strip())


def _own_text(host: Host) -> str:
    with open(os.path.join(os.path.dirname(__file__), "system.md"), encoding="utf-8") as file:
        return file.read() if host.is_terminal else file.read().replace(_OF_TERMINALS, "")
