"""Runs one call in its ToolNode, with that node's middleware and injected arguments."""

import itertools
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core import messages as lc
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import ToolException
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINT_NS, CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND
from langgraph._internal._scratchpad import PregelScratchpad
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import ValidationError

from libfx.adapters.base import ToolError
from libfx.adapters.frameworks.langgraph.values import DETAIL, packed
from libfx.core.errors import ToolExecutionError
from libfx.core.json_data import from_json, to_json
from libfx.tools.outcomes import ToolInputRequested, ToolResult
from libfx.tools.tool import ToolContext


class _Watcher(BaseCallbackHandler):
    """Hears of a tool's exception before a ToolNode or middleware makes a message of it."""

    run_inline = ignore_chain = True
    error: BaseException | None = None

    def on_tool_error(self, error: BaseException, **_: Any) -> None:
        self.error = error


async def call(
    node: ToolNode, asked: dict[str, Any], state: Any, runtime: Runtime[Any], ctx: ToolContext
) -> ToolResult | ToolInputRequested:
    """A Command is stored with the result. The next step applies it, so that reducers see the calls in order."""
    request = {"__type": "tool_call_with_context", "tool_call": asked | {"type": "tool_call"}, "state": state}
    watcher = _Watcher()
    configurable = {"thread_id": ctx.session_id} | _resuming(ctx.answers)
    try:
        output = await node.ainvoke(request, {"configurable": configurable, "callbacks": [watcher]}, runtime=runtime)
    except GraphInterrupt as stop:
        question = stop.args[0][0].value
        return ToolInputRequested(question if isinstance(question, str) else to_json(question))
    result, updates, goto = _taken_apart(output, asked["id"])
    text, images = _content(result)
    if result.status == "error":
        raise (ToolError if _may_have_acted(watcher.error, node, asked["name"]) else ToolExecutionError)(text)
    kept: dict[str, Any] = {name: value for name, value in (("updates", updates), ("goto", goto)) if value}
    if result.artifact is not None:
        kept["artifact"] = result.artifact
    try:
        return ToolResult(text, {DETAIL: packed(kept)} if kept else None, images)
    except TypeError as error:  # The tool has done its work, so it must not seem to have failed.
        return ToolResult(f"{text}\n[Its artifact or state update could not be stored: {error}]", None, images)


def _taken_apart(output: Any, call_id: str) -> tuple[Any, list[Any], list[Any]]:
    """From a ToolNode's output: the call's result, the other updates as `[key, value]`, and the nodes to go to."""
    result: Any = lc.ToolMessage("", tool_call_id=call_id)
    updates: list[Any] = []
    goto: list[Any] = []
    for each in output if isinstance(output, list) else [output]:
        command = each if isinstance(each, Command) else Command(update=each)
        goto += command.goto if isinstance(command.goto, list | tuple) else [command.goto]
        for key, value in dict(command.update or {}).items():
            if key != "messages":
                updates.append([key, value])
                continue
            messages = lc.convert_to_messages(value)
            own = [message for message in messages if getattr(message, "tool_call_id", None) == call_id]
            if own:
                result = own[0]
            if others := [message for message in messages if message not in own]:
                updates.append([key, others])
    return result, updates, goto


def _resuming(answers: Sequence[str]) -> dict[str, Any]:
    """What `interrupt()` looks for. The tool runs from its start, and each of those calls returns its answer."""
    pad = PregelScratchpad(
        step=0,
        stop=0,
        call_counter=itertools.count().__next__,
        interrupt_counter=itertools.count().__next__,
        subgraph_counter=itertools.count().__next__,
        get_null_resume=lambda _: None,
        resume=[_resume_value(answer) for answer in answers],
    )
    return {CONFIG_KEY_SCRATCHPAD: pad, CONFIG_KEY_SEND: lambda _: None, CONFIG_KEY_CHECKPOINT_NS: ""}


def _resume_value(answer: str) -> Any:
    with suppress(ValueError):
        if isinstance(value := from_json(answer), dict | list | bool):
            return value
    return answer


def _may_have_acted(error: BaseException | None, node: ToolNode, name: str) -> bool:
    """Whether a tool that failed may have taken effect: not if it raised on purpose, or its arguments were refused."""
    if isinstance(error, ValidationError):
        return error.title != node.tools_by_name[name].get_input_schema().__name__
    return not isinstance(error, ToolException | ToolExecutionError | None)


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
