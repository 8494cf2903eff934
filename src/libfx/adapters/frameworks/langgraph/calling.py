"""Runs one call in its ToolNode, with that node's middleware and injected arguments."""

from base64 import b64decode
from typing import Any

from langchain_core import messages as lc
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command

from libfx.adapters.frameworks.langgraph.values import DETAIL, packed
from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.text import to_json
from libfx.tools.outcomes import ToolResult


async def call(node: ToolNode, asked: dict[str, Any], state: Any, runtime: Runtime[Any], thread: str) -> ToolResult:
    """A Command is stored with the result. The next step applies it, so that reducers see the calls in order."""
    request = {"__type": "tool_call_with_context", "tool_call": asked | {"type": "tool_call"}, "state": state}
    try:
        output = await node.ainvoke(request, {"configurable": {"thread_id": thread}}, runtime=runtime)
    except GraphInterrupt:
        raise ToolOutcomeUnknownError("The tool called interrupt(), which libfx cannot resume.") from None
    result: Any = lc.ToolMessage("", tool_call_id=asked["id"])
    updates, goto = [], list[Any]()
    for each in output if isinstance(output, list) else [output]:
        command = each if isinstance(each, Command) else Command(update=each)
        goto += command.goto if isinstance(command.goto, list | tuple) else [command.goto]
        for key, value in dict(command.update or {}).items():
            if key == "messages":
                value = lc.convert_to_messages(value)
                own = [message for message in value if getattr(message, "tool_call_id", None) == asked["id"]]
                result, value = own[0] if own else result, [message for message in value if message not in own]
            if key != "messages" or value:
                updates.append([key, value])
    text, images = _content(result)
    if result.status == "error":
        raise ToolExecutionError(text)
    extras = {"updates": updates, "goto": goto, "artifact": result.artifact}
    kept = {name: value for name, value in extras.items() if value is not None and (name == "artifact" or value)}
    try:
        return ToolResult(text, {DETAIL: packed(kept)} if kept else None, images)
    except TypeError as error:  # The tool has done its work, so it must not seem to have failed.
        return ToolResult(f"{text}\n[Its artifact or state update could not be stored: {error}]", None, images)


def _content(result: lc.ToolMessage) -> tuple[str, list[bytes]]:
    if isinstance(result.content, str):
        return result.content, []
    texts, images = [], []
    for block in result.content_blocks:
        if block["type"] == "image" and "base64" in block:
            images.append(b64decode(block["base64"]))
        else:
            texts.append(block["text"] if block["type"] == "text" else to_json(block))
    return "\n".join(texts), images
