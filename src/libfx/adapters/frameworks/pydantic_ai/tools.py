"""A Pydantic AI agent's tools as libfx's. They still run through its validators, hooks and wrappers."""

from typing import Any

from pydantic import ValidationError
from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, ToolDefinition, ToolFailed
from pydantic_ai import messages as m
from pydantic_ai.tool_manager import ToolManager

from libfx.adapters.base import own_tool
from libfx.adapters.scene import Scene
from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.tools.outcomes import ApprovalNeeded, ToolResult
from libfx.tools.tool import Tool, ToolContext


def tools_of(manager: ToolManager[Any], scene: Scene) -> list[Tool]:
    def wrap(tool: ToolDefinition) -> Tool:
        always_asks = tool.kind == "unapproved"

        async def run(input: dict[str, Any], ctx: ToolContext) -> Any:
            approved = always_asks or scene.is_approved(ctx.call_id)  # One that always asks has passed the gate.
            return await _call(manager, m.ToolCallPart(tool.name, input, ctx.call_id), approved=approved)

        return own_tool(tool.name, tool.description, tool.parameters_json_schema, run, requires_approval=always_asks)

    return [wrap(tool) for tool in manager.tool_defs if tool.kind != "output"]


async def _call(manager: ToolManager[Any], call: m.ToolCallPart, *, approved: bool) -> ToolResult | ApprovalNeeded:
    try:
        try:
            validated = await manager.validate_tool_call(call, approved=approved, wrap_validation_errors=False)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            message = f"The arguments are not valid, so the tool did not run: {problems}."
            raise ToolExecutionError(message, kind="invalid_arguments") from None
        return _result(await manager.execute_tool_call(validated, wrap_validation_errors=False))
    except ApprovalRequired:
        if approved:
            raise
        return ApprovalNeeded()
    except ModelRetry as error:
        if isinstance(error.__cause__ or error.__context__, TimeoutError):  # It was stopped, so may have acted.
            raise TimeoutError(error.message) from None
        raise ToolExecutionError(error.message, suggestion="Correct that, and call it again.") from None
    except ToolFailed as error:
        raise ToolExecutionError(error.message) from None
    except CallDeferred:
        raise ToolOutcomeUnknownError("The tool deferred its result, which this application cannot wait for.") from None


def _result(value: Any) -> ToolResult:
    returned = value if isinstance(value, m.ToolReturn) else m.ToolReturn(value)
    part = m.ToolReturnPart("", returned.return_value)
    extra = [returned.content] if isinstance(returned.content, str) else returned.content or []
    texts, images = [part.model_response_str()], []
    for item in (*part.files, *extra):
        if isinstance(item, m.BinaryContent) and item.is_image:
            images.append(item.data)
        elif isinstance(item, m.BinaryContent):
            texts.append(f"[A file of the type {item.media_type} was left out.]")
        else:
            texts.append(str(getattr(item, "url", None) or getattr(item, "content", item)))
    detail = None if returned.metadata is None else {"metadata": returned.metadata}
    return ToolResult("\n".join(filter(None, texts)), detail, images)
