"""`status`: the settings that a run here would use."""

from typing import Any

from fx import __version__
from fx.agent.launch import Launch
from fx.commands.report import Report, table
from fx.config.choice import choose_model
from fx.config.document import ConfigError


def status(launch: Launch) -> Report:
    settings, model = launch.settings(), model_facts(launch)
    data = {
        "kind": "status",
        **model,
        "update_channel": "stable",
        "build_channel": "stable",
        "build_revision": __version__,
        "permission_mode": settings.permission_mode,
        "sandbox": "none",
        "workspace": launch.workspace.root,
        "history_turns": 0,
        "session_permission_grants": 0,
        "agent_step_limit": settings.max_agent_steps,
    }
    rows = {
        "model": f"{model['model']} (from the {model['model_source']})" if model["model"] else "none",
        "server": model.get("base_url", "none"),
        "key": model["auth"],
        "permissions": settings.permission_mode,
        "sandbox": "none",
        "step limit": settings.max_agent_steps or "none",
        "workspace": launch.workspace.root,
    }
    return Report(data, "\n\n".join(filter(None, [table(rows), *settings.warnings, model.get("auth_help")])))


def model_facts(launch: Launch) -> dict[str, Any]:
    """The model and its credential, or under `auth_help` what keeps fx from having one."""
    facts = {"model": "", "auth": "missing", "auth_refreshable": False}
    try:
        choice = choose_model(launch.settings())
        facts |= {"model": choice.model.id, "model_source": choice.model_source}
        facts |= {"provider": choice.provider.name, "base_url": choice.provider.base_url}
        choice.require_key()
    except ConfigError as error:
        return facts | {"auth_help": str(error)}
    return facts | {"auth": choice.key_variable or "none"}
