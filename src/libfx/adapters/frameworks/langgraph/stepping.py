"""Runs a graph for one step."""

import asyncio
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable
from langgraph.channels import BinaryOperatorAggregate, EphemeralValue, UntrackedValue
from langgraph.errors import GraphInterrupt
from langgraph.graph import START
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Overwrite

from libfx.core.errors import FxError
from libfx.core.messages import Usage
from libfx.models.base import Listener

TOOLS = "libfx_tools"
"""The key of `configurable` under which a node finds the tools that libfx adds."""
ASK_IN_A_TOOL = "Call it from a tool, or give the tool that it guards a policy with requires_approval."


class Run(BaseCallbackHandler):
    """What a graph did in a step. It counts the tokens of every model that was called."""

    run_inline = True
    ignore_chain = True

    def __init__(self, listener: Listener, tools: Sequence[Any] = ()) -> None:
        self.tools = list(tools)
        self.values: dict[str, Any] = {}
        self.usage = Usage()
        self.text = ""
        self.stopped_at: str | None = None
        self._listener = listener
        self._task = asyncio.current_task()

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        # LangChain awaits each chunk with `wait_for`, which on Python 3.11 loses a cancel that comes along with one.
        if self._task and self._task.cancelling():
            raise asyncio.CancelledError

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        if used := getattr(getattr(response.generations[0][0], "message", None), "usage_metadata", None):
            given, written = used.get("input_token_details") or {}, used.get("output_token_details") or {}
            self.usage += Usage(
                input_tokens=used["input_tokens"],
                output_tokens=used["output_tokens"],
                cache_read_tokens=given.get("cache_read") or 0,
                cache_write_tokens=given.get("cache_creation") or 0,
                reasoning_tokens=written.get("reasoning") or 0,
            )

    def show(self, message: BaseMessage) -> None:
        if not isinstance(message.content, str) or message.additional_kwargs.get("reasoning_content"):
            for block in message.content_blocks:
                if block["type"] == "reasoning":
                    self._listener.reasoning(block.get("reasoning", ""))
        text = str(message.text)
        self.text += text
        self._listener.text(text)
        if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
            self._listener.calling()


_RUN: ContextVar[Run] = ContextVar("run")


class SteppedGraph:
    """A copy of a graph, with no checkpointer, and with a stop in the place of each ToolNode."""

    def __init__(self, graph: Any) -> None:
        self.tool_nodes = {name: node.bound for name, node in graph.nodes.items() if isinstance(node.bound, ToolNode)}
        stops = {name: graph.nodes[name].copy({"bound": _Stop(name), "cache_policy": None}) for name in self.tool_nodes}
        self._from = {name: _starting_after(name, graph, stops) for name in (START, *stops)} if stops else {}
        self._channels = {key: graph.channels[key] for key in graph.stream_channels_list}
        others = [name for name in graph.nodes if name not in (START, *stops)]
        late = [name for name in others if not name.endswith((".before_agent", ".before_model"))]
        # What is shown cannot be taken back, and a second node may be there to check or replace the reply.
        self._streamed_node = late[0] if len(late) == 1 else None

    def lasting(self, values: dict[str, Any], *, across_turns: bool = False) -> dict[str, Any]:
        """The values that outlast a step, or with `across_turns` a turn."""
        passing = (EphemeralValue, UntrackedValue) if across_turns else EphemeralValue
        kept = (key for key, channel in self._channels.items() if not isinstance(channel, passing))
        return {key: values[key] for key in kept if key in values}

    def update(self, values: dict[str, Any], key: str, value: Any) -> None:
        """Write a value through its reducer."""
        if (channel := self._channels.get(key)) is not None:
            channel = channel.from_checkpoint(values[key]) if key in values else channel.copy()
            channel.update([value])
            values[key] = channel.get()

    async def run(
        self, run: Run, values: dict[str, Any], context: Any, thread: str, after: str = START, goto: Sequence[Any] = ()
    ) -> None:
        """As if the node `after` had just run, and left these values."""
        reduced = (key for key in values if isinstance(self._channels[key], BinaryOperatorAggregate))
        start = [Command(update=values | {key: Overwrite(values[key]) for key in reduced}, goto=goto)]
        config = {"callbacks": [run], "configurable": {"thread_id": thread, TOOLS: run.tools}}
        modes = ["values", "messages"] if self._streamed_node else ["values"]
        run.values = values
        token = _RUN.set(run)
        try:
            async for mode, item in self._from[after].astream(start, config, context=context, stream_mode=modes):
                if mode == "messages":
                    message, metadata = item
                    if metadata.get("langgraph_node") == self._streamed_node and isinstance(message, AIMessage):
                        run.show(message)
                elif item.get("__interrupt__"):
                    raise FxError(f"A node called interrupt(). {ASK_IN_A_TOOL}", code="FX_ADAPTER_UNSUPPORTED")
                elif "messages" in item:
                    run.values = item
        finally:
            _RUN.reset(token)


def _starting_after(name: str, graph: Any, stops: dict[str, Any]) -> Any:
    """A node's first writer sets the state, which from START only the input may. The others are its edges."""
    writers = [next(iter(stops.values())).writers[0], *graph.nodes[name].writers[1:]]
    start = graph.nodes[START].copy({"writers": writers})
    return graph.copy({"nodes": graph.nodes | stops | {START: start}, "checkpointer": None})


class _Stop(Runnable[Any, None]):
    def __init__(self, name: str) -> None:
        self.name = name

    def invoke(self, input: Any, config: Any = None, **_: Any) -> None:
        _RUN.get().stopped_at = self.name
        raise GraphInterrupt

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> None:
        self.invoke(input)
