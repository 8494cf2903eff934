"""`doctor`: local checks. It makes no request, and changes no setting or session."""

import os
import shutil
import sys
from typing import Literal

from msgspec import Struct

import libfx
from fx import __version__
from fx.agent.context import scope_of
from fx.agent.launch import Launch
from fx.agent.store import AGENT, saved_sessions
from fx.commands.report import Report
from fx.commands.sandbox import sandbox_report
from fx.commands.status import credential_line, mcp_config_error, model_facts
from fx.config.document import ConfigError
from fx.config.profile import profile_path
from fx.config.settings import ContextLimits, Settings
from fx.execution.environment import find_shell
from fx.workspace.instructions import FILE, Loader, standing_sources
from libfx.host import Archive, Query


class Check(Struct, frozen=True):
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str


async def doctor(launch: Launch) -> Report:
    settings, config = _config(launch)
    model, warnings = model_facts(launch)
    mcp_error = mcp_config_error(launch)
    possible = [
        _workspace(launch, settings),
        config,
        Check("mcp_config", "fail", mcp_error) if mcp_error else None,
        _auth(model) if settings else Check("auth", "warn", "Not checked, since the settings cannot be read."),
        *(Check("model", "warn", warning) for warning in warnings),
        Check("startup", "ok", f"fx {__version__} on Python {sys.version.split()[0]}; commands run in {find_shell()}"),
        _sandbox(settings, launch) if settings else None,
        _state(),
        *await _sessions(launch),
        _program("git", "the model cannot run git, and skills install only from folders"),
        _program("gh", "`fx pr --create` and `fx issue --create` do not work"),
    ]
    checks = [check for check in possible if check]
    counts = {status: sum(check.status == status for check in checks) for status in ("ok", "warn", "fail")}
    data: dict[str, object] = {
        "kind": "doctor",
        **{f"{status}_count": count for status, count in counts.items()},
        "workspace": launch.workspace.root,
        **{key: model[key] for key in ("model", "auth", "auth_refreshable", "team") if key in model},
        "permission_mode": settings and settings.permission_mode,
        "agent_step_limit": settings and settings.max_agent_steps,
        "checks": checks,
    }
    lines = [f"{check.status:4}  {check.name:9}  {check.detail}".replace("\n", "\n" + " " * 17) for check in checks]
    return Report(data, "\n".join(lines), ok=not counts["fail"])


def _config(launch: Launch) -> tuple[Settings | None, Check]:
    try:
        settings = launch.settings()
    except ConfigError as error:
        return None, Check("config", "fail", str(error))
    if notes := [*settings.warnings, *(f"{where}: fx has no such setting." for where in settings.unknown)]:
        return settings, Check("config", "warn", "\n".join(notes))
    path = profile_path("settings.json")
    return settings, Check("config", "ok", path if os.path.exists(path) else f"There is no {path}; defaults apply.")


def _workspace(launch: Launch, settings: Settings | None) -> Check:
    root = launch.workspace.root
    warnings: list[str] = []
    loader = Loader(settings.context_limits if settings else ContextLimits(), warnings.append)
    has_instructions = bool(loader.load(standing_sources(launch.workspace)))
    missing = [each.path for each in launch.directories() if not each.available] if settings else []
    warnings += [f"{path} was added to the workspace, but is unavailable. See `fx workspace`." for path in missing]
    if not os.access(root, os.W_OK):
        warnings.append(f"{root} is not writable, so fx cannot edit files in it.")
    if warnings:
        return Check("workspace", "warn", "\n".join(warnings))
    return Check("workspace", "ok", root + (f", with {FILE}" if has_instructions else ""))


def _auth(model: dict[str, str]) -> Check:
    if "auth_help" in model:
        return Check("auth", "fail", model["auth_help"])
    return Check("auth", "ok", f"{model['model']} at {model['base_url']}; key: {credential_line(model)}")


def _sandbox(settings: Settings, launch: Launch) -> Check:
    report = sandbox_report(settings, launch.workspace.root)
    if report.ok:
        return Check("sandbox", "ok", report.text)
    refuses_commands = settings.sandbox == "os" and report.data["sandbox"] == "none"
    return Check("sandbox", "fail" if refuses_commands else "warn", report.text)


def _state() -> Check:
    path = nearest = profile_path()
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
        return Check("state", "fail", f"{nearest} is not a writable folder. Fix that, or set FX_HOME to one.")
    if nearest == path and os.stat(path).st_mode & 0o022:
        return Check("state", "warn", f"Other users can write to {path}. Run: chmod 700 {path}")
    return Check("state", "ok", path)


async def _sessions(launch: Launch) -> list[Check]:
    try:
        async with Archive(saved_sessions()) as archive:
            problems = await archive.check()
            latest = await archive.sessions(Query(agent=AGENT, scope=scope_of(launch.workspace), limit=1))
    except libfx.FxStoreError as error:
        return [Check("sessions", "fail", str(error))]
    if latest and latest[0].unfinished:
        advice = "is running, or was cut. To finish it: fx ask --resume last --continue-recovery"
        session = Check("session", "warn", f"{latest[0].id} {advice}")
    else:
        session = Check("session", "ok", f"The latest here is {latest[0].id}." if latest else "None is saved here.")
    if problems:
        return [
            session,
            Check("sessions", "fail", "\n".join([*problems, "The store is damaged, and was left as it is."])),
        ]
    return [session, Check("sessions", "ok", "No damage was found.")]


def _program(name: str, loss: str) -> Check:
    path = shutil.which(name)
    return Check(name, "ok", path) if path else Check(name, "warn", f"It is not on PATH, so {loss}.")
