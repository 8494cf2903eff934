"""The Google ADK adapter."""

import contextlib
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps import App
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.events import Event
from google.adk.models import BaseLlm, LLMRegistry
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import PluginManager
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool
from google.adk.workflow import BaseNode
from google.genai import types

from libfx.adapters.base import Adapter, Step, answer_tool, own_tool
from libfx.adapters.endpoints import Endpoint, client_options
from libfx.adapters.frameworks.google_adk import calling, events
from libfx.adapters.frameworks.google_adk.invocation import (
    AGENT,
    CURRENT,
    ENTERED,
    Invocation,
    Offering,
    stepped,
    transfer_targets,
)
from libfx.adapters.histories import latest_results
from libfx.adapters.scene import Scene
from libfx.core.errors import ModelError
from libfx.core.json_data import from_json, to_json
from libfx.core.messages import Finish, ToolCall, Usage, UserMessage
from libfx.models.base import Listener, ModelRequest
from libfx.tools.tool import Tool, ToolContext

_ANSWER_TOOL = "set_model_response"
"""ADK's way to a typed answer. It does nothing else, so it runs inside the step."""


class GoogleAdk(Adapter):
    name = "google-adk"
    protocols = ("openai-chat-completions", "openai-responses", "anthropic-messages")

    def __init__(self, agent: Any = None, *, deps: Any = None) -> None:
        is_plain = agent is None
        agent = LlmAgent(name="agent") if is_plain else agent
        if isinstance(agent, BaseNode):
            agent = App(name="app", root_agent=agent)
        if not isinstance(agent, App | Runner):
            raise TypeError("google_adk takes an LlmAgent, an App or a Runner.")
        self._runner = Runner(app=agent, session_service=InMemorySessionService()) if isinstance(agent, App) else agent
        root: Any = self._runner.agent
        self._check(root)
        if self._runner.app.events_compaction_config or self._runner.context_cache_config:
            self.refuse("an App's compaction or context cache", "Remove it, and give create_agent a `compaction`.")
        self._root: LlmAgent = root
        self._plugins = PluginManager([Offering("libfx"), *self._runner.plugin_manager.plugins])
        self._trees: dict[object, LlmAgent] = {}
        self._schemas: dict[tuple[str, str], Any] = {}
        output = answer_tool(root.output_schema) if root.output_schema else None
        super().__init__(None if is_plain else root.canonical_model.model, deps, None, output)

    def _check(self, agent: Any) -> None:
        if not isinstance(agent, LlmAgent):
            self.refuse(type(agent).__name__, "Use an LlmAgent, and give it this as an AgentTool.")
        if agent.mode not in (None, "chat"):
            self.refuse(f"the mode {agent.mode} of {agent.name}", "Make it an AgentTool.")
        if agent.code_executor and not isinstance(agent.code_executor, BuiltInCodeExecutor):
            self.refuse(f"the code executor of {agent.name}", "Its runs would not be recorded. Run code in a tool.")
        for tool in agent.tools:
            if isinstance(tool, BaseTool) and tool.is_long_running:
                self.refuse(f"the long-running tool {tool.name}", "Use a libfx tool that returns ToolTaskStarted.")
        for each in agent.sub_agents:
            self._check(each)

    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> Any:
        options: dict[str, Any] = {"model": endpoint.model}
        kind: Any
        if endpoint.protocol == "anthropic-messages":
            from anthropic import AsyncAnthropic
            from google.adk.models.anthropic_llm import AnthropicLlm

            anthropic = AsyncAnthropic(**client_options(endpoint))
            options["client"] = await stack.enter_async_context(anthropic)
            kind = AnthropicLlm
        else:
            from google.adk.integrations.openai import OpenAILlm, OpenAIResponsesLlm
            from openai import AsyncOpenAI

            options["client"] = await stack.enter_async_context(AsyncOpenAI(**client_options(endpoint)))
            kind = OpenAIResponsesLlm if endpoint.protocol == "openai-responses" else OpenAILlm
        if endpoint.max_output_tokens and "max_tokens" in kind.model_fields:
            options["max_tokens"] = endpoint.max_output_tokens
        return kind(**options)

    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        invocation = self._invocation(scene)
        agent = invocation.agent
        tools = await agent.canonical_tools(ReadonlyContext(invocation.context)) if agent.tools else []
        if targets := transfer_targets(agent):
            tools = [*tools, TransferToAgentTool(targets)]
        return [own for tool in tools if (own := self._own(scene, agent.name, tool))]

    def _own(self, scene: Scene, agent: str, tool: BaseTool) -> Tool | None:
        """None for a tool that the provider runs."""
        if (key := (agent, tool.name)) not in self._schemas:
            declared = tool._get_declaration()
            self._schemas[key] = declared and (declared.parameters_json_schema or {"type": "object"})
        if (schema := self._schemas[key]) is None:
            return None

        async def run(input: dict[str, Any], ctx: ToolContext) -> Any:
            return await calling.call(self._invocation(scene, agent), tool, ctx.call_id, input, ctx.answer)

        async def needs_approval(input: dict[str, Any]) -> bool:
            return await calling.needs_confirmation(self._invocation(scene, agent), tool, input)

        own = own_tool(tool.name, tool.description, schema, run, requires_approval=needs_approval)
        if isinstance(tool, TransferToAgentTool):
            own.effect, own.writes = "read", False
        return own

    async def step(self, scene: Scene, listener: Listener) -> Step:
        if not isinstance(scene.request.messages[-1], UserMessage):
            for result in latest_results(scene):
                if (result.detail or {}).get(events.DETAIL, {}).get("is_final"):
                    listener.text(result.text)
                    return Step(native=events.native(scene, (), ()))
        invocation = self._invocation(scene)
        reply = _Reply(listener)
        before = list(invocation.session.events)
        token = CURRENT.set(invocation)
        try:
            async with contextlib.aclosing(_run(invocation)) as stream:
                async for event in stream:
                    reply.take(event)
                    if reply.calls or AGENT in invocation.changes:
                        break
        finally:
            CURRENT.reset(token)
        name = invocation.agent.name
        state = {AGENT: name, ENTERED: [scene.turn_id, name]} | invocation.changes
        if not reply.calls and state[AGENT] != name:
            reply.finish = "again"
        elif not reply.calls:
            await self._plugins.run_after_run_callback(invocation_context=invocation.context)
            if scene.wants_output and invocation.agent.output_schema:
                with contextlib.suppress(ValueError):  # The engine then asks the model again.
                    reply.calls = [scene.answer_call(from_json(reply.text))]
        native = events.native(scene, before, invocation.session.events)
        return Step(calls=reply.calls, finish=reply.finish, usage=reply.usage, native=native, state=state)

    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        model = self._root.canonical_model if request.model == self.model else LLMRegistry.new_llm(request.model)
        config = types.GenerateContentConfig(system_instruction=request.instructions or None)
        contents = [events.content(message, request) for message in request.messages]
        question = LlmRequest(model=model.model, contents=contents, config=config)
        reply = _Reply(listener)
        async for response in model.generate_content_async(question):
            reply.take(response)
        return Step(finish=reply.finish, usage=reply.usage)

    def _invocation(self, scene: Scene, agent: str | None = None) -> Invocation:
        key = id(scene.model) if isinstance(scene.model, BaseLlm) else scene.model
        if key not in self._trees:
            self._trees[key] = stepped(self._root, scene.model)
        return Invocation(scene, self._trees[key], self._runner, self._plugins, agent)


async def _run(invocation: Invocation) -> AsyncGenerator[Event]:
    """What a Runner does around an agent, each part at the step where it belongs."""
    context, scene = invocation.context, invocation.scene
    plugins, session = context.plugin_manager, invocation.session
    said = context.user_content if isinstance(scene.request.messages[-1], UserMessage) else None
    if said and (changed := await plugins.run_on_user_message_callback(invocation_context=context, user_message=said)):
        context.user_content = changed
        session.events[-1] = Event(author="user", content=changed)
    if scene.steps == 0 and (answer := await plugins.run_before_run_callback(invocation_context=context)):
        event = Event(author=invocation.agent.name, content=answer)
        invocation.take(event)
        yield event
        return
    async with contextlib.aclosing(invocation.agent.run_async(context)) as stream:
        async for event in stream:
            event = await plugins.run_on_event_callback(invocation_context=context, event=event) or event
            if not event.partial:
                invocation.take(event)
            yield event


class _Reply:
    """Gathers one reply. ADK sends it in pieces and then whole, or else only whole."""

    def __init__(self, listener: Listener) -> None:
        self.calls: list[ToolCall] = []
        self.finish: Finish = "stop"
        self.usage = Usage()
        self.text = ""
        self._listener = listener
        self._is_shown = False

    def take(self, response: Any) -> None:
        parts = events.parts_in(response)
        if response.partial or not self._is_shown:
            for part in parts:
                show = self._listener.reasoning if part.thought else self._listener.text
                show(part.text or "")
                self._is_shown |= bool(part.text)
                if part.function_call:
                    self._listener.calling()
        if response.partial:
            return
        self._is_shown = False
        self.usage += events.usage_of(response)
        self.text = "".join(part.text or "" for part in parts if not part.thought) or self.text
        if self.finish == "stop":
            self.finish = events.finish_of(response)
        calls = [part.function_call for part in parts if part.function_call]
        if any(call.name != _ANSWER_TOOL for call in calls):
            self.calls = [ToolCall(call.name or "", to_json(call.args or {}), call.id or "") for call in calls]
        elif response.error_code and self.finish == "stop":
            problem = f"{response.error_code}: {response.error_message or 'no reason was given'}"
            raise ModelError(f"The model gave no reply ({problem}).", retryable=True)
