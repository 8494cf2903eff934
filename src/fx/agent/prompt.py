"""The system prompt. It holds nothing that changes by itself, such as the time, so prompt caches keep."""

import os
import sys

from fx.workspace.instructions import Loader, standing_sources
from fx.workspace.paths import Workspace

_PRECEDENCE = "Follow these instructions unless the user says otherwise. Where they differ, the later one holds."


def system_prompt(workspace: Workspace, base: str | None, loader: Loader | None, skills: str = "") -> str:
    """`base` replaces fx's own text, and leaves the rest. With no `loader`, it holds no AGENTS.md."""
    platform = {"darwin": "macOS", "linux": "Linux"}.get(sys.platform, sys.platform)
    parts = [
        _own_text() if base is None else base,
        f"The workspace is {workspace.root}, on {platform}. Relative paths start there.",
    ]
    if workspace.added:
        parts.append(f"These folders are part of it too: {', '.join(workspace.added)}.")
    parts.append(skills)
    if loader and (instructions := loader.load(standing_sources(workspace))):
        parts += [_PRECEDENCE, instructions]
    return "\n\n".join(part.strip() for part in parts if part.strip())


def _own_text() -> str:
    with open(os.path.join(os.path.dirname(__file__), "system.md"), encoding="utf-8") as file:
        return file.read()
