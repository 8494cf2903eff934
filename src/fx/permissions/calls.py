"""What each tool's call needs permission for. Commands have a package of their own."""

from typing import Any

from fx.config.rules import PERMISSIONS
from fx.permissions.access import ON_PATHS, Access, Need
from fx.permissions.policy import Policy

_FREE = frozenset(
    {
        "ask_user_question",
        "capability_search",
        "final_output",
        "mcp_select_tool",
        "read_tool_result",
        "skill",
        "subagent",
        "web_search",
        "write_todos",
    }
)


def needs_of(tool: str, input: dict[str, Any], policy: Policy) -> list[Need]:
    """Raises ValueError or OSError if a path or an address leads nowhere."""
    permission = PERMISSIONS.get(tool, tool)
    if tool == "apply_patch":
        from fx.workspace.patches import paths_in

        return [policy.on_path(permission, path) for path in paths_in(input["input"])]
    if permission in ON_PATHS:
        return [policy.on_path(permission, input["path"])]
    if tool == "web_fetch":
        from urllib.parse import urlsplit

        domain = (urlsplit(input["url"]).hostname or "").rstrip(".")
        rule = policy.on_name(tool, domain)
        return [Need(Access(tool, domain), rule, "free")]
    if tool == "subagent" and input["action"] in ("attach", "detach"):
        access = Access(tool, f"to {input['action']} {input.get('agent')}")
        rule = "deny" if policy.on_name(tool, "") == "deny" else None
        return [Need(access, rule, "ask", "it changes which sessions belong to this one")]
    target = str(input.get("location", "")) if tool == "skill" else ""
    access, rule = Access(tool, target), policy.on_name(tool, target)
    if tool == "vision":
        return [Need(access, rule, "auto"), *(policy.on_path("read", path) for path in input.get("paths") or ())]
    return [Need(access, rule, "free" if tool in _FREE else "review", "fx cannot tell what it does")]
