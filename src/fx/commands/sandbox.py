"""`sandbox`: what confines commands here, found by trying it."""

import contextlib
from typing import Any

from fx.agent.launch import Launch
from fx.commands.report import Report
from fx.config.saving import entry_for, save_settings
from fx.config.settings import SandboxSetting, Settings
from fx.execution.sandbox.sandbox import Sandbox

_CONFINED = "writes go only to the workspace and a private temp folder, and credentials are hidden"


def sandbox_report(settings: Settings, root: str) -> Report:
    """The report is `ok` if commands are confined as well as they can be, or the user chose that they should not be."""
    data: dict[str, Any] = {"sandbox": "none", "sandbox_setting": settings.sandbox, "sandbox_gaps": []}
    if settings.sandbox == "none" or settings.permission_mode == "yolo":
        return Report(data, "none: " + ("it is turned off" if settings.sandbox == "none" else "yolo mode skips it"))
    with contextlib.closing(Sandbox(root, lambda: settings.sandbox)) as sandbox:
        mechanism = sandbox.mechanism()
        why = " and ".join(sandbox.obstacles)
    if mechanism is None:
        effect = "No command can run" if settings.sandbox == "os" else "Only read-only commands run unreviewed"
        return Report(data, f"none: {why}. {effect}.", ok=False)
    gaps = mechanism.gaps()
    data |= {"sandbox": mechanism.name, "sandbox_gaps": gaps}
    text = f"{mechanism.name}: {_CONFINED}"
    if gaps:
        text += f"; but {'; '.join(gaps)}"
    if why:
        text += f". Only read-only commands run unreviewed, since {why}"
    return Report(data, text, ok=not why)


def set_sandbox(launch: Launch, setting: SandboxSetting) -> Report:
    """Save the setting for this workspace. It holds from the next command on."""
    root = launch.workspace.root

    save_settings(lambda data: entry_for(data, root).update(sandbox=setting))
    launch.reload()
    return sandbox_report(launch.settings(), root)
