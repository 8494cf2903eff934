"""An agent's function tools and handoffs as libfx's tools, and their stand-ins for the SDK's runner."""

import base64
import copy
import inspect
from functools import partial
from typing import Any

from agents import (
    FunctionTool,
    Handoff,
    ItemHelpers,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    ToolInputGuardrailData,
    ToolOutputGuardrailData,
)
from agents import Tool as NativeTool
from agents import tool as native
from agents.tool_context import ToolContext as NativeContext
from openai.types.responses import ResponseFunctionToolCall

from libfx.adapters.base import ToolError, own_tool
from libfx.adapters.frameworks.openai_sdk.run import GUARDRAIL
from libfx.adapters.frameworks.openai_sdk.team import Team
from libfx.adapters.scene import Scene
from libfx.core.errors import FxError, ToolExecutionError
from libfx.core.json_data import to_json
from libfx.core.messages import ToolSpec
from libfx.tools.outcomes import ApprovalNeeded, Halt, ToolResult
from libfx.tools.tool import Tool, ToolContext


class AgentTools:
    """The tools of the agent in charge, for one step."""

    def __init__(self, team: Team, scene: Scene, config: RunConfig) -> None:
        self.agent = team.in_charge(scene)
        self.config = config
        self._handoffs = team.handoffs[self.agent.name]
        self._scene = scene
        self._hosted: list[NativeTool] = []
        self._strict: set[str] = set()

    async def list_tools(self, context: RunContextWrapper[Any]) -> list[Tool]:
        tools = []
        for tool in await self.agent.get_all_tools(context):
            if isinstance(tool, FunctionTool):
                tools.append(self._function_tool(tool))
            else:
                self._hosted.append(tool)
        for each in self._handoffs:
            if await _awaited(each.is_enabled(context, self.agent) if callable(each.is_enabled) else each.is_enabled):
                tools.append(self._handoff_tool(each))
        return tools

    def _function_tool(self, tool: FunctionTool) -> Tool:
        if tool.strict_json_schema:
            self._strict.add(tool.name)
        run = partial(self._call, tool)
        asks = tool.needs_approval is True  # A function decides in `_call`, where it has the SDK's context.
        return own_tool(tool.name, tool.description, tool.params_json_schema, run, requires_approval=asks)

    def _handoff_tool(self, handoff: Handoff[Any, Any]) -> Tool:
        name = handoff.tool_name
        if handoff.strict_json_schema:
            self._strict.add(name)
        run = partial(self._hand_off, handoff)
        return own_tool(name, handoff.tool_description, handoff.input_json_schema, run, requires_approval=False)

    def offered(self) -> Any:
        """The tools that the SDK's runner gets. Each is a stand-in that needs approval, which stops the runner."""
        known: dict[str, tuple[ToolSpec, FunctionTool]] = self._scene.scratch.setdefault("stand-ins", {})
        for spec in self._scene.request.tools:
            if spec.name not in known or known[spec.name][0] != spec:
                is_strict = spec.name in self._strict
                stand_in = FunctionTool(
                    spec.name, spec.description, spec.input_schema, _never, is_strict, needs_approval=True
                )
                known[spec.name] = spec, stand_in
        return [*(known[spec.name][1] for spec in self._scene.request.tools), *self._hosted]

    async def _call(self, tool: FunctionTool, input: dict[str, Any], ctx: ToolContext) -> Any:
        agent, scene = self.agent, self._scene
        arguments = to_json(input)
        call = ResponseFunctionToolCall(type="function_call", call_id=ctx.call_id, name=tool.name, arguments=arguments)
        named = {"tool_name": tool.name, "tool_call_id": ctx.call_id, "tool_arguments": arguments, "tool_call": call}
        context = NativeContext(scene.deps, agent=agent, run_config=self.config, **named)  # type: ignore[arg-type]
        rule = tool.needs_approval
        if callable(rule) and not scene.is_approved(ctx.call_id) and await _awaited(rule(context, input, ctx.call_id)):
            return ApprovalNeeded()
        if verdict := await _guardrail_verdict(tool.tool_input_guardrails, ToolInputGuardrailData(context, agent)):
            if isinstance(verdict, Halt):
                return verdict
            raise ToolExecutionError(verdict.text, kind="rejected")
        if agent.hooks:
            await agent.hooks.on_tool_start(context, agent, tool)
        output = await native.invoke_function_tool(function_tool=_raising(tool), context=context, arguments=arguments)
        verdict = await _guardrail_verdict(tool.tool_output_guardrails, ToolOutputGuardrailData(context, agent, output))
        if agent.hooks and not isinstance(verdict, Halt):
            await agent.hooks.on_tool_end(context, agent, tool, verdict.text if verdict else output)
        return verdict or _result(ItemHelpers.tool_call_output_item(call, output)["output"])

    async def _hand_off(self, handoff: Handoff[Any, Any], input: dict[str, Any], _: ToolContext) -> ToolResult:
        if taken := self._scene.state.get("next"):
            raise ToolExecutionError(f"This reply has already handed off, to {taken}.")
        context = RunContextWrapper(self._scene.deps)
        try:
            target = await handoff.on_invoke_handoff(context, to_json(input))
        except ModelBehaviorError as error:
            raise ToolExecutionError(str(error), kind="invalid_arguments") from None
        if self.agent.hooks:
            await self.agent.hooks.on_handoff(context, target, self.agent)
        return ToolResult(handoff.get_transfer_message(target), self._scene.state_detail({"next": target.name}))


def _raising(tool: FunctionTool) -> FunctionTool:
    """The SDK makes a plain result of an error or a timeout, but after either a write's outcome is unknown."""

    async def fail(context: RunContextWrapper[Any], error: Exception) -> str:
        if isinstance(error, FxError):
            raise error
        if isinstance(error, ModelBehaviorError) and str(error).startswith("Invalid JSON input"):
            advice = f"Send a JSON object that fits this schema: {to_json(tool.params_json_schema)}"
            raise ToolExecutionError(str(error), suggestion=advice, kind="invalid_arguments")
        explain = native.resolve_function_tool_failure_error_function(tool, context)
        if not explain:
            raise error
        raise ToolError(await _awaited(explain(context, error)))

    raising = native.set_function_tool_failure_error_function(copy.copy(tool), fail)
    raising.timeout_behavior = "raise_exception"
    return raising


async def _guardrail_verdict(guardrails: Any, data: ToolInputGuardrailData) -> ToolResult | Halt | None:
    for guardrail in guardrails or ():
        behavior = (await guardrail.run(data)).behavior
        if behavior["type"] == "raise_exception":
            return Halt(FxError(f"The guardrail {guardrail.get_name()} stopped the turn.", code=GUARDRAIL).info)
        if behavior["type"] == "reject_content":
            return ToolResult(behavior["message"])
    return None


def _result(output: Any) -> ToolResult:
    if isinstance(output, str):
        return ToolResult(output)
    texts, images = [], []
    for part in output:
        url = part.get("image_url") or part.get("file_url") or ""
        _, is_inline, data = url.partition(";base64,")
        if is_inline:
            images.append(base64.b64decode(data))
        else:
            texts.append(part.get("text") or url or "[A file was left out.]")
    return ToolResult("\n".join(texts), images=images)


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def _never(*_: object) -> str:
    raise AssertionError("A stand-in is never approved.")
