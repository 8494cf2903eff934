"""Runs one call as ADK's flow would, with the agent's callbacks and the app's plugins."""

from typing import Any

from google.adk.flows.llm_flows.functions import handle_function_call_list_async
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from libfx.adapters.base import ToolError
from libfx.adapters.frameworks.google_adk.events import DETAIL
from libfx.adapters.frameworks.google_adk.invocation import RAISED, Invocation
from libfx.core.errors import ToolExecutionError
from libfx.core.json_data import to_json
from libfx.tools.outcomes import ToolInputRequested, ToolResult


async def needs_confirmation(invocation: Invocation, tool: BaseTool, input: dict[str, Any]) -> bool:
    return await tool.check_require_confirmation(input, ToolContext(invocation.context))


async def call(
    invocation: Invocation, tool: BaseTool, id: str, input: dict[str, Any], answer: str | None
) -> ToolResult | ToolInputRequested:
    """`answer` is the user's, if the tool has itself requested a confirmation."""
    confirmations = {}
    if answer is not None or await needs_confirmation(invocation, tool, input):  # The second has passed the gate.
        confirmations[id] = ToolConfirmation(confirmed=answer in (None, "yes"))
    asked = types.FunctionCall(id=id, name=tool.name, args=input)
    context = invocation.context
    raised: set[str] = set()
    RAISED.set(raised)
    event = await handle_function_call_list_async(context, [asked], {tool.name: tool}, None, confirmations)
    if event is None:
        return ToolResult("")
    event = await context.plugin_manager.run_on_event_callback(invocation_context=context, event=event) or event
    if requested := event.actions.requested_tool_confirmations.get(id):
        return ToolInputRequested(requested.hint or f"Allow {tool.name}?", ("yes", "no"), allows_free_text=False)
    if event.actions.requested_auth_configs:
        raise ToolExecutionError("The tool asked for the user to sign in, which cannot be done here.")
    try:
        invocation.take(event)
    except ValueError as error:
        raise ToolExecutionError(f"{error}.") from None
    returned = event.get_function_responses()[0]
    response = returned.response or {}
    is_text = response.keys() == {"result"} and isinstance(response["result"], str)
    text = response["result"] if is_text else to_json(response)
    if response.keys() == {"error"} and not invocation.changes:
        raise (ToolError if id in raised else ToolExecutionError)(str(response["error"]))
    marks = {"is_object": not is_text, "is_final": event.actions.skip_summarization}
    detail: dict[str, Any] = {DETAIL: marks} if any(marks.values()) else {}
    try:
        detail |= invocation.scene.state_detail(invocation.changes)
    except TypeError as error:  # The tool has done its work, so it must not seem to have failed.
        text += f"\n[Its change of state could not be stored: {error}]"
    images = [part.inline_data.data for part in returned.parts or () if part.inline_data and part.inline_data.data]
    return ToolResult(text, detail or None, images)
