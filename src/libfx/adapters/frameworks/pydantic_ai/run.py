"""One step's run of the agent. It pauses once its tools are known, and again once the model has replied."""

import asyncio
import dataclasses
from collections.abc import AsyncIterable
from typing import Any

from pydantic_ai import Agent, RunContext, ToolDefinition
from pydantic_ai import messages as m
from pydantic_ai.agent import AbstractAgent, AgentRun
from pydantic_ai.capabilities import AbstractCapability, ProcessEventStream
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tool_manager import ToolManager

from libfx.adapters.base import Step
from libfx.adapters.frameworks.pydantic_ai import messages
from libfx.adapters.scene import Scene
from libfx.core.errors import ModelError
from libfx.core.json_data import to_json
from libfx.core.messages import Finish
from libfx.models.base import Listener


class Run(AbstractCapability[Any]):
    """It has a task of its own, since the framework's cancel scopes must be left by the task that entered them."""

    def __init__(self, agent: AbstractAgent[Any, Any], scene: Scene) -> None:
        self._agent = agent
        self._scene = scene
        loop = asyncio.get_running_loop()
        self._tools: asyncio.Future[ToolManager[Any]] = loop.create_future()
        self._listener: asyncio.Future[Listener] = loop.create_future()
        self._step: asyncio.Future[Step] = loop.create_future()
        self._closing = asyncio.Event()
        self._task = loop.create_task(self._run())

    async def open(self) -> ToolManager[Any]:
        await self._until(self._tools)
        return self._tools.result()

    async def step(self, listener: Listener) -> Step:
        self._listener.set_result(listener)
        try:
            await self._until(self._step)
        except asyncio.CancelledError:
            await self.close()  # Or else it would go on writing.
            raise
        return self._step.result()

    async def close(self) -> None:
        self._closing.set()
        if not self._step.done():
            self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._pause(ctx.tool_manager)
        offered = {spec.name for spec in self._scene.request.tools}
        parameters = request_context.model_request_parameters
        tools = [tool for tool in parameters.function_tools if tool.name in offered]
        tools += [
            ToolDefinition(
                name=spec.name, description=spec.description, parameters_json_schema=spec.input_schema, strict=False
            )
            for spec in self._scene.added_tools
        ]
        request_context.model_request_parameters = dataclasses.replace(parameters, function_tools=tools)
        return request_context

    async def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[m.AgentStreamEvent]
    ) -> AsyncIterable[m.AgentStreamEvent]:
        async for event in stream:
            messages.tell(await self._pause(ctx.tool_manager), event)
            yield event

    async def _until(self, reached: asyncio.Future[Any]) -> None:
        """Raises the run's error, if that comes first."""
        await asyncio.wait([reached, self._task], return_when=asyncio.FIRST_COMPLETED)
        if not reached.done():
            self._task.result()

    async def _pause(self, tools: ToolManager[Any] | None) -> Listener:
        """Comes before the request, or later if a hook has answered in the model's place."""
        if tools and not self._tools.done():
            self._tools.set_result(tools)
        return await self._listener

    async def _run(self) -> None:
        agent, scene = self._agent, self._scene
        handler = agent.event_stream_handler
        async with agent.iter(
            message_history=await self._history(),
            conversation_id=scene.session_id,
            model=scene.model,
            instructions=scene.request.instructions or None,
            deps=scene.deps,
            model_settings=messages.settings_of(scene.request),
            infer_name=False,
            capabilities=[self, ProcessEventStream(handler)] if handler else [self],
        ) as run:
            request_node = await run.next(run.next_node)  # type: ignore[arg-type]
            node = await run.next(request_node)  # type: ignore[arg-type]
            listener = await self._pause(run.ctx.deps.tool_manager)
            response = node.model_response if Agent.is_call_tools_node(node) else m.ModelResponse([])
            if step := self._step_with_calls(run, response):
                self._step.set_result(step)
                await self._closing.wait()
                return
            if Agent.is_call_tools_node(node):
                node = await run.next(node)
        retry = node.request if Agent.is_model_request_node(node) else None
        self._step.set_result(self._final_step(run, listener, response, retry))

    async def _history(self) -> list[m.ModelMessage]:
        """The framework adds its system prompts only to an empty history."""
        scene = self._scene
        history = messages.history_of(scene)
        turn, parts = scene.scratch.get("system") or (None, [])
        if turn != scene.turn_id:
            parts = await self._agent.system_prompt_parts(deps=scene.deps, model=scene.model, message_history=history)
            scene.scratch["system"] = scene.turn_id, parts
        return [m.ModelRequest(parts), *history] if parts else history

    @property
    def _retries(self) -> int:
        """How often this turn has asked again for a valid output. The framework counts only within one run."""
        turn, count = self._scene.state.get("retries") or (None, 0)
        return count if turn == self._scene.turn_id else 0

    def _step_with_calls(self, run: AgentRun[Any, Any], response: m.ModelResponse) -> Step | None:
        """An answer that comes with calls is dropped, so that the model gives it once it has seen their results."""
        answers = {tool.name for tool in run.ctx.deps.tool_manager.tool_defs if tool.kind == "output"}
        parts = [
            part for part in response.parts if not (isinstance(part, m.ToolCallPart) and part.tool_name in answers)
        ]
        finish = messages.finish_of(response)
        response = dataclasses.replace(response, parts=parts)
        if not response.tool_calls and finish == "stop":
            return None
        calls = [messages.call_of(part) for part in response.tool_calls]
        return Step(
            calls=calls, finish=finish, usage=messages.usage_of(response), native=messages.native_of([response])
        )

    def _final_step(
        self, run: AgentRun[Any, Any], listener: Listener, response: m.ModelResponse, retry: m.ModelRequest | None
    ) -> Step:
        """The step for a reply without calls. The framework has taken it as its output, or else wants a `retry`."""
        scene = self._scene
        history = run.all_messages()
        start = next((at for at in reversed(range(len(history))) if history[at] is response), len(history))
        native = messages.native_of([*history[start:], *filter(None, [retry])])
        if retry and self._retries >= (limit := run.ctx.deps.max_output_retries):
            raise ModelError(f"The model gave no valid output in {limit + 1} tries.", code="FX_OUTPUT_INVALID")
        finish: Finish = "again" if retry else "stop"
        state = {"retries": [scene.turn_id, self._retries + 1]} if retry else {}
        calls = [scene.answer_call(run.result.output)] if run.result and scene.wants_output else []
        if run.result and not calls and not response.text:  # As in a subagent's turn, whose report is its text.
            listener.text(to_json(run.result.output))
        return Step(calls=calls, finish=finish, usage=messages.usage_of(response), native=native, state=state)
