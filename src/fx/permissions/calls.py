"""What each tool's call needs permission for. Commands have a package of their own."""

import os
from typing import Any

import libfx
from fx.config.rules import PERMISSIONS, Action
from fx.permissions.access import ON_PATHS, Access, Need
from fx.permissions.policy import Policy, strictest
from libfx.host import needs_approval

_FREE = frozenset(
    {
        "ask_user_question",
        "capability_search",
        "final_output",
        "mcp_select_tool",
        "read_tool_result",
        "subagent",
        "web_search",
        "write_todos",
    }
)


def rule_for_skill(name: str, location: str, policy: Policy) -> Action | None:
    """A rule matches a skill by its name. One with a slash in it can also restrict skills by their location."""
    by_name = policy.on_name("skill", name)
    by_place = policy.on_name("skill", policy.workspace.name(location))
    is_placed = any("/" in rule.pattern for rule in policy.rules("skill"))
    return strictest([by_name, by_place if is_placed else None], unmatched=by_name)


async def need_of_hosted(request: libfx.PermissionRequest, policy: Policy) -> Need:
    """For a tool of a program that embeds fx."""
    tool = request.tool
    access = Access(request.name)
    rule = policy.on_name(request.name, "")
    if await needs_approval(tool, request.input):
        return Need(access, rule, "required")
    is_free = tool.effect == "read" or tool.requires_approval is False
    return Need(access, rule, "free" if is_free else "auto")


def need_of_connector(tool: libfx.Tool, policy: Policy) -> Need:
    """No rewind takes back a change to another service, so that is never left to a review."""
    reason = "its manifest asks for approval" if tool.effect == "read" else "it changes something in another service"
    is_free = tool.effect == "read" and not tool.requires_approval
    return Need(Access(tool.name), policy.on_name(tool.name, ""), "free" if is_free else "ask", reason)


def needs_of_job(input: dict[str, Any], policy: Policy) -> list[Need]:
    """For `shell` on a background command. Waiting for it, stopping it and the keys that end it are free."""
    chars = input.get("chars") or ""
    if input["action"] == "stop" or chars.strip("\x03\x04\x1b\r\n ") in ("", "q"):
        return []
    reason = "it types this into a program that is running"
    return [Need(Access("bash", chars), policy.on_fragments(chars), "review", reason)]


def needs_of(tool: str, input: dict[str, Any], policy: Policy) -> list[Need]:
    """Raises ValueError or OSError if a path or an address leads nowhere."""
    permission = PERMISSIONS.get(tool, tool)
    if tool == "apply_patch":
        from fx.workspace.patches import paths_in

        return [need for path in paths_in(input["input"]) for need in _needs_of_edit(path, policy)]
    if tool == "edit_file":
        return _needs_of_edit(input["path"], policy)
    if permission in ON_PATHS:
        return [policy.need_for_path(permission, input["path"])]
    if tool == "web_fetch":
        from urllib.parse import urlsplit

        domain = (urlsplit(input["url"]).hostname or "").rstrip(".")
        rule = policy.on_name(tool, domain)
        return [Need(Access(tool, domain), rule, "free")]
    if tool == "subagent" and input["action"] in ("attach", "detach"):
        access = Access(tool, f"to {input['action']} {input.get('agent')}")
        rule = "deny" if policy.on_name(tool, "") == "deny" else None
        return [Need(access, rule, "ask", "it changes which sessions belong to this one")]
    if tool == "skill":
        file = os.path.realpath(os.path.join(input["location"], input.get("resource") or ""))
        need = Need(Access(tool, input["name"]), rule_for_skill(input["name"], input["location"], policy), "free")
        is_open = not input.get("resource") or policy.may_read(file)
        return [need] if is_open else [need, policy.need_for_path("read", file)]
    if tool == "install_skill":
        reason = "a skill that is installed instructs the model in every project"
        return [Need(Access(tool, input["source"]), policy.on_name(tool, input["source"]), "review", reason)]
    access = Access(tool)
    rule = policy.on_name(tool, "")
    if tool == "vision":
        return [Need(access, rule, "auto"), *(policy.need_for_path("read", path) for path in input.get("paths") or ())]
    return [Need(access, rule, "free" if tool in _FREE else "review", "fx cannot tell what it does")]


def _needs_of_edit(path: str, policy: Policy) -> list[Need]:
    """Whether an edit matches reveals what a file holds, so a file that may not be read may not be edited."""
    edit, read = policy.need_for_path("edit", path), policy.need_for_path("read", path)
    return [edit, read] if read.rule == "deny" and os.path.exists(policy.workspace.spell_out(path)) else [edit]
