"""The system prompt. It holds nothing that changes by itself, such as the time, so prompt caches keep."""

import os
import sys
from collections.abc import Callable

from fx.workspace.instructions import FILE, project_instructions
from fx.workspace.paths import Workspace


def system_prompt(workspace: Workspace, base: str | None, *, with_project: bool, warn: Callable[[str], None]) -> str:
    """`base` replaces fx's own text, and leaves the rest."""
    platform = {"darwin": "macOS", "linux": "Linux"}.get(sys.platform, sys.platform)
    parts = [
        _own_text() if base is None else base,
        f"The workspace is {workspace.root}, on {platform}. Relative paths start there.",
    ]
    if with_project and (instructions := project_instructions(workspace, warn)):
        parts.append(f"The project's {FILE} follows. Do as it says, unless the user says otherwise.\n\n{instructions}")
    return "\n\n".join(part.strip() for part in parts if part.strip())


def _own_text() -> str:
    with open(os.path.join(os.path.dirname(__file__), "system.md"), encoding="utf-8") as file:
        return file.read()
