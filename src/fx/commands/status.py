"""`status`: the settings that a run here would use."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fx import __version__
from fx.agent.launch import Launch, has_mcp_file
from fx.commands.report import Report, table
from fx.commands.sandbox import sandbox_report
from fx.config.choice import choose_model, window_advice
from fx.config.credentials import has_credentials
from fx.config.document import ConfigError
from fx.config.routes import choose_route
from fx.config.settings import Mode
from libfx.host import PRESETS


class SessionFacts(Struct, frozen=True):
    """What only a front end that has a session open can say."""

    id: str
    mode: Mode
    turns: int
    grants: int


def status(launch: Launch, session: SessionFacts | None = None) -> Report:
    settings = launch.settings()
    (model, warnings) = model_facts(launch)
    settings = replace(settings, permission_mode=session.mode) if session else settings
    sandbox = sandbox_report(settings, launch.workspace.root)
    data = {
        "kind": "status",
        **model,
        "update_channel": "stable",
        "build_channel": "stable",
        "build_revision": __version__,
        "permission_mode": settings.permission_mode,
        **sandbox.data,
        "workspace": launch.workspace.root,
        "history_turns": session.turns if session else 0,
        "session_permission_grants": session.grants if session else 0,
        "agent_step_limit": settings.max_agent_steps,
    }
    if mcp_error := mcp_config_error(launch):
        data["mcp_config_error"] = mcp_error
    rows = {
        "model": _model_line(model),
        "provider": model.get("provider", "none"),
        "server": model.get("base_url", "none"),
        "key": credential_line(model),
        "permissions": settings.permission_mode,
        "sandbox": sandbox.text,
        "step limit": settings.max_agent_steps or "none",
        "workspace": launch.workspace.root,
    }
    if session:
        rows |= {"session": session.id, "turns": session.turns, "grants": session.grants}
    notes = [*settings.warnings, *warnings, mcp_error, model.get("auth_help")]
    return Report(data, "\n\n".join(filter(None, [table(rows), *notes])))


def mcp_config_error(launch: Launch) -> str:
    if not has_mcp_file(launch.workspace.root):
        return ""
    from fx.mcp.entries import config_errors

    return "\n".join(config_errors(launch.workspace.root))


def model_facts(launch: Launch) -> tuple[dict[str, Any], list[str]]:
    """The model and its credential, or under `auth_help` what keeps fx from having one. Then any warnings."""
    facts: dict[str, Any] = {"model": "", "auth": "missing", "auth_refreshable": False}
    if connected := [name for name in PRESETS if has_credentials(name)]:
        facts["connected_providers"] = connected
    try:
        settings = launch.settings()
        route = choose_route(settings)
        facts |= {"provider": route.provider.name, "base_url": route.provider.base_url}
        facts |= route.authorized.facts()
        facts["auth"] = route.credential or ("missing" if route.needs_credential else "none")
        choice = choose_model(settings, route)
        facts |= {
            "model": choice.model.id,
            "model_source": choice.model_source,
            "effort": choice.model.effort or "auto",
            "fast_mode": choice.model.fast,
            "ultrafast_mode": choice.model.ultrafast,
            "context_window": route.provider.context_window(choice.model.id),
        }
        route.require_credential()
        route.authorized.require_alive()
    except ConfigError as error:
        return facts | {"auth_help": str(error)}, []
    return facts, [*choice.warnings, *filter(None, [window_advice(choice, settings)])]


def credential_line(model: dict[str, Any]) -> str:
    line = {"fx_login": "a sign-in", "stored_key": "kept by fx"}.get(model["auth"], str(model["auth"]))
    if model.get("auth_expired"):
        line += ", renewed at the next request" if model["auth_refreshable"] else ", expired"
    return line + (f", team {model['team']}" if "team" in model else "")


def _model_line(model: dict[str, Any]) -> str:
    if not model["model"]:
        return "none"
    named = {"default": "the default", "session": "chosen here"}
    source = named.get(model["model_source"], f"from the {model['model_source']}")
    asked = {
        f"effort {model['effort']}": model["effort"] != "auto",
        "fast": model["fast_mode"],
        "ultrafast": model["ultrafast_mode"],
    }
    return ", ".join([f"{model['model']} ({source})", *(text for text, is_on in asked.items() if is_on)])
