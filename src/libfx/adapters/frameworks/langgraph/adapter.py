"""The LangGraph adapter."""

import contextlib
import functools
from collections.abc import Collection, Sequence
from typing import Any

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core import messages as lc
from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from libfx.adapters.base import Adapter, Step, answer_tool, own_tool
from libfx.adapters.endpoints import Endpoint, client_options
from libfx.adapters.frameworks.langgraph import building, calling, values
from libfx.adapters.frameworks.langgraph.reading import nodes_using
from libfx.adapters.frameworks.langgraph.stepping import ASK_IN_A_TOOL, TOOLS, Run, SteppedGraph
from libfx.adapters.histories import latest_results
from libfx.adapters.scene import Scene
from libfx.core.ids import new_id
from libfx.core.json_data import to_json
from libfx.core.messages import Finish, ToolCall, UserMessage
from libfx.models.base import Listener, ModelRequest
from libfx.tools.tool import Tool, ToolContext

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "content_filter": "refused",
    "refusal": "refused",
    "safety": "refused",
}
_ADDING_TOOLS = {"tools", "built_in_tools", "tool_sources", "subagents"}
_CHANGING_REQUESTS = {"model", "provider", "instructions", "output"}
_USE_A_POLICY = "Give its tools a policy with requires_approval."
_PASS_ARGUMENTS = (
    "Give libfx.adapters.langgraph the arguments of LangChain's create_agent, in place of a compiled graph."
)


class LangGraph(Adapter):
    name = "langgraph"
    protocols = ("openai-chat-completions", "openai-responses", "anthropic-messages")

    def __init__(self, agent: Any = None, *, deps: Any = None, **arguments: Any) -> None:
        self._need_approval: set[str] = set()
        self._model: Any = None
        self._is_compiled = isinstance(agent, CompiledStateGraph)
        response_format = arguments.get("response_format")
        if self._is_compiled and not arguments:
            graph, model = agent, agent.name
        elif agent is None or (isinstance(agent, str | BaseChatModel) and "model" not in arguments):
            self._model = building.chat_model(agent or arguments.pop("model", None))
            graph = self._built(arguments)
            model = self._model and _name_of(self._model)
        else:
            raise TypeError("langgraph takes a compiled StateGraph, or the arguments of LangChain's create_agent.")
        self._original = graph
        self._graph = SteppedGraph(graph)
        tools = [tool for node in self._graph.tool_nodes.values() for tool in node.tools_by_name.values()]
        self._check(graph, tools)
        self._takes_tools = not self._is_compiled or bool(nodes_using(graph, TOOLS, tools))
        self._tools = {
            name: (node, convert_to_openai_function(tool))
            for node in self._graph.tool_nodes.values()
            for name, tool in node.tools_by_name.items()
        }
        output = None
        if response_format is not None:  # It is a type, or a strategy that holds one as its `schema`.
            output = answer_tool(getattr(response_format, "__dict__", {}).get("schema", response_format))
        super().__init__(model, deps, self._tools.keys(), output)

    def _built(self, arguments: dict[str, Any]) -> Any:
        middleware = []
        for each in arguments.pop("middleware", ()):
            if not isinstance(each, HumanInTheLoopMiddleware):
                middleware.append(each)
            elif any("when" in config for config in each.interrupt_on.values()):
                self.refuse("`when` in HumanInTheLoopMiddleware", _USE_A_POLICY)
            else:
                self._need_approval.update(each.interrupt_on)
        model = self._model or GenericFakeChatModel(messages=iter(()))  # Each request replaces it.
        return building.build(model, middleware=middleware, **arguments)

    def _check(self, graph: Any, tools: list[Any]) -> None:
        if "messages" not in graph.stream_channels_list:
            self.refuse("a graph with no `messages` in its state", "Base the state on MessagesState.")
        if subgraph := next(iter(graph.get_subgraphs()), None):
            self.refuse(f"the subgraph in node {subgraph[0]}", "Its calls would not be recorded. Call it from a tool.")
        if not self._graph.tool_nodes:
            self.refuse("a compiled graph with no ToolNode", f"Run its tools in one. Or: {_PASS_ARGUMENTS}")
        if graph.interrupt_before_nodes or graph.interrupt_after_nodes:
            self.refuse("interrupt_before or interrupt_after", _USE_A_POLICY)
        if any(name.startswith("HumanInTheLoopMiddleware.") for name in graph.nodes):
            self.refuse("HumanInTheLoopMiddleware in a compiled graph", _PASS_ARGUMENTS)
        if asking := nodes_using(graph, interrupt, tools):
            self.refuse(f"interrupt() in the node {asking[0]}", ASK_IN_A_TOOL)
        if graph.builder.waiting_edges or any(node.defer for node in graph.builder.nodes.values()):
            self.refuse("a node that waits for parallel branches", "Run those branches inside one node.")

    def admit(self, options: Collection[str]) -> None:
        if not self._takes_tools and (refused := _ADDING_TOOLS.intersection(options)):
            advice = f'Have a node add config["configurable"]["{TOOLS}"] to its bind_tools. Or: {_PASS_ARGUMENTS}'
            self.refuse(f"{', '.join(sorted(refused))} with a compiled graph that would not offer them", advice)
        if self._is_compiled and (refused := _CHANGING_REQUESTS.intersection(options)):
            self.refuse(
                f"{', '.join(sorted(refused))} with a compiled graph, which makes its own requests", _PASS_ARGUMENTS
            )

    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> Any:
        options: dict[str, Any] = client_options(endpoint) | {"model": endpoint.model, "stream_usage": True}
        if endpoint.protocol == "anthropic-messages":
            import anthropic
            from langchain_anthropic import ChatAnthropic

            options["http_async_client"] = await stack.enter_async_context(anthropic.DefaultAsyncHttpxClient())
            options["max_tokens"] = endpoint.max_output_tokens
            return ChatAnthropic(**options)
        from langchain_openai import ChatOpenAI
        from openai import DefaultAsyncHttpxClient

        options["http_async_client"] = await stack.enter_async_context(DefaultAsyncHttpxClient())
        responses = endpoint.protocol == "openai-responses"
        return ChatOpenAI(use_responses_api=responses, **options)

    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        if "tools" not in scene.scratch:
            scene.scratch["tools"] = [self._tool(scene, name) for name in self._tools]
        return list(scene.scratch["tools"])

    def _tool(self, scene: Scene, name: str) -> Tool:
        _, spec = self._tools[name]
        run = functools.partial(self._call, scene, name)
        asks = name in self._need_approval
        return own_tool(name, spec.get("description"), spec.get("parameters", {}), run, requires_approval=asks)

    async def step(self, scene: Scene, listener: Listener) -> Step:
        changes = {"tools": scene.added_tools, "instructions": scene.request.instructions, "model": scene.model}
        self.admit([name for name, change in changes.items() if change])  # A prompt has options of its own.
        run = Run(listener, building.added_tools(scene))
        state = self._state(scene, is_new=scene.steps == 0)
        before = list(state["messages"])
        # Tools may have returned Commands, which were stored with their results.
        goto = []
        for result in latest_results(scene):
            extras = _extras(result.detail)
            goto += extras.get("goto", ())
            for key, value in extras.get("updates", ()):
                self._graph.update(state, key, value)
        if isinstance(scene.request.messages[-1], UserMessage):
            after, goto = START, []
        else:
            after = self._tool_node(scene)
        token = building.SCENE.set(scene)
        try:
            await self._graph.run(run, state, self._context(scene), scene.session_id, after, goto)
        finally:
            building.SCENE.reset(token)
        return self._outcome(scene, run, before, listener)

    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        run = Run(listener)
        question = [lc.HumanMessage(values.content(message, request)) for message in request.messages]
        if self._is_compiled:  # Its model is out of reach, so the whole graph is asked.
            question.insert(0, lc.HumanMessage(f"Call no tool.\n\n{request.instructions}"))
            await self._graph.run(run, {"messages": question}, None, new_id())
            reply = run.values["messages"][-1]
        else:
            model = self._model if request.model == self.model else building.chat_model(request.model)
            system = [lc.SystemMessage(request.instructions)] if request.instructions else []
            reply = await model.ainvoke([*system, *question], {"callbacks": [run]})
        if not run.text:
            run.show(reply)
        return Step(finish=_finish(reply), usage=run.usage)

    def _outcome(self, scene: Scene, run: Run, before: list[lc.BaseMessage], listener: Listener) -> Step:
        state = self._graph.lasting(run.values)
        messages = state.pop("messages")
        answer = state.pop("structured_response", None)
        reply, asked = _open_calls(messages)
        if not run.stopped_at and not (reply and reply.invalid_tool_calls):
            asked = []
        calls = [ToolCall(call["name"] or "", _arguments(call), call["id"]) for call in asked]
        is_new = reply is not None and not any(reply is message for message in before)
        if not run.text and reply and is_new:
            run.show(reply)
        elif not (run.text or run.stopped_at) and isinstance(messages[-1], lc.ToolMessage):  # A `return_direct`.
            run.show(messages[-1])
        native = values.native(scene, before, messages) | {"calls": [call.id for call in calls], "node": run.stopped_at}
        if answer is not None and not calls:
            if scene.wants_output:
                calls = [scene.answer_call(answer)]
            elif not run.text:
                listener.text(to_json(answer))
        finish: Finish = "stop"
        if run.stopped_at and not calls:
            finish = "again"
        elif reply and is_new:
            finish = _finish(reply)
        names = {"langgraph": sorted(state)}  # A key that is not named has been cleared.
        packed = {f"langgraph.{key}": values.packed(value) for key, value in state.items()}
        return Step(calls=calls, finish=finish, usage=run.usage, native=native, state=names | packed)

    def _state(self, scene: Scene, *, is_new: bool = False) -> dict[str, Any]:
        stored = scene.state
        state = {key: values.unpacked(stored[f"langgraph.{key}"]) for key in stored.get("langgraph", ())}
        return self._graph.lasting(state, across_turns=is_new) | {"messages": values.history(scene)}

    def _tool_node(self, scene: Scene) -> str:
        """The name of the ToolNode at which the last step stopped."""
        replies = (message for message in reversed(scene.request.messages) if message.role == "assistant")
        native = next((scene.native(reply) for reply in replies), None) or {}
        nodes = self._graph.tool_nodes
        return str(native["node"] if native.get("node") in nodes else next(iter(nodes)))

    def _context(self, scene: Scene) -> Any:
        schema = self._original.context_schema
        return schema(**scene.deps) if schema and isinstance(scene.deps, dict) else scene.deps

    async def _call(self, scene: Scene, name: str, input: dict[str, Any], ctx: ToolContext) -> Any:
        node = self._graph.tool_nodes[self._tool_node(scene)]
        if name not in node.tools_by_name:
            node, _ = self._tools[name]
        state = self._state(scene)
        asked = {"name": name, "args": input, "id": values.graph_id(scene, ctx.call_id) or ctx.call_id}
        runtime = Runtime(context=self._context(scene), store=self._original.store)
        return await calling.call(node, asked, state, runtime, ctx)


def _extras(detail: dict[str, Any] | None) -> Any:
    return values.unpacked((detail or {}).get(values.DETAIL, {}))


def _open_calls(messages: list[lc.BaseMessage]) -> tuple[lc.AIMessage | None, list[Any]]:
    """The last reply, and those of its calls that no middleware has answered."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, lc.AIMessage):
            calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
            for call in calls:
                call["id"] = call.get("id") or f"call_{new_id()}"
            return message, [call for call in calls if call["id"] not in answered]
        answered.add(getattr(message, "tool_call_id", None))
    return None, []


def _arguments(call: Any) -> str:
    return call["args"] if isinstance(call["args"], str) else to_json(call["args"])


def _finish(reply: lc.BaseMessage) -> Finish:
    about = reply.response_metadata
    reason = (
        about.get("finish_reason") or about.get("stop_reason") or (about.get("incomplete_details") or {}).get("reason")
    )
    return _FINISHES.get(str(reason).lower(), "stop")


def _name_of(model: Any) -> str:
    return str(getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__)
