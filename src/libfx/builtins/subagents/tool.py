"""The tool as the model sees it."""

from typing import Any

from libfx.builtins.subagents.family import Family
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import Tool, ToolContext

_ACTIONS = "run", "message", "inspect", "configure", "cancel", "resume", "close", "reopen", "attach", "detach"
_DESCRIPTION = (
    "Delegate to a subagent, which has your tools but not your context. run: one task. "
    "message: a named agent that remembers, made on first use. Calls run in parallel. Omit model to use yours."
)


def subagent_tool(family: Family) -> Tool:
    async def execute(input: dict[str, Any], ctx: ToolContext) -> ToolResult:
        from libfx.builtins.subagents.actions import act

        return await act(family.minders[ctx.session_id], input, ctx)

    text = {"type": "string"}
    properties = {
        "action": text | {"enum": _ACTIONS},
        **dict.fromkeys(("agent", "task", "message", "model", "effort"), text),
        "permission_mode": text | {"enum": family.modes},
        "background": {"type": "boolean", "description": "Return at once; get its reply later"},
    }
    schema = {"type": "object", "properties": properties, "required": ["action"]}
    # The call itself only delegates, and can be repeated. What the child does passes the gate call by call.
    return Tool("subagent", _DESCRIPTION, schema, execute, effect="read", requires_approval=_moves_a_session)


def _moves_a_session(input: dict[str, Any]) -> bool:
    """To attach one is to read it, and it may be somebody else's. To detach one puts it out of reach."""
    return input["action"] in ("attach", "detach")
