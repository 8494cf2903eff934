"""The SDK's runner, stopped after one model call."""

import dataclasses
from itertools import takewhile
from typing import TYPE_CHECKING, Any, cast

from agents import Agent, AgentHooks, ModelResponse, ModelSettings, RunConfig, RunContextWrapper, RunHooks, Runner
from agents import exceptions as errors
from msgspec.structs import replace
from openai.types.shared import Reasoning

from libfx.adapters.base import Step
from libfx.adapters.frameworks.openai_sdk import items
from libfx.adapters.frameworks.openai_sdk.team import Team
from libfx.adapters.scene import Scene
from libfx.core.errors import ModelError
from libfx.core.messages import Finish, ToolMessage
from libfx.models.base import Listener, ModelRequest

if TYPE_CHECKING:
    from libfx.adapters.frameworks.openai_sdk.tools import AgentTools

GUARDRAIL = "FX_GUARDRAIL_TRIPPED"
_REASONING = "response.reasoning_text.delta", "response.reasoning_summary_text.delta"


def configured(config: RunConfig, model: Any, request: ModelRequest) -> RunConfig:
    """`model` is a name, or what `connect` gave. The group gives a session's steps one prompt cache key."""
    model, settings = model if isinstance(model, tuple) else (model, None)
    settings = ModelSettings(include_usage=True).resolve(settings).resolve(config.model_settings)
    if request.effort not in (None, "auto", "default"):
        settings.reasoning = Reasoning.model_construct(effort=request.effort)
    group = config.group_id or request.session_id or None
    return dataclasses.replace(config, model=model or config.model, model_settings=settings, group_id=group)


async def step(team: Team, agent_tools: "AgentTools", scene: Scene, listener: Listener) -> Step:
    agent, config = agent_tools.agent, agent_tools.config
    is_new = not scene.steps or bool(scene.state.get("next"))
    state = team.state_after_step(agent, scene)
    if not is_new and (result := _stops_at(agent, scene)):
        listener.text(result.text)
        return Step(calls=[scene.answer_call(result.text)] if scene.wants_output else [], state=state)

    async def instructions(context: RunContextWrapper[Any], _: Agent[Any]) -> str:
        return "\n\n".join(filter(None, [await agent.get_system_prompt(context), scene.request.instructions]))

    # Input guardrails judge what a user has said, steers too, before anything is spent on it.
    is_prompted = scene.request.messages[-1].role == "user"
    guardrails = [*team.first.input_guardrails, *(config.input_guardrails or ())] if is_prompted else []
    copy = agent.clone(
        instructions=instructions,
        tools=agent_tools.offered(),
        handoffs=[],
        mcp_servers=[],
        input_guardrails=[dataclasses.replace(each, run_in_parallel=False) for each in guardrails],
        hooks=agent.hooks if is_new or agent.hooks is None else cast(Any, _HooksAfterStart(agent.hooks)),
        tool_use_behavior="run_llm_again",
    )
    config = dataclasses.replace(config, input_guardrails=None)
    if agent.reset_tool_choice and not is_new:
        copy.model_settings = dataclasses.replace(copy.model_settings, tool_choice=None)
        config.model_settings = config.model_settings and dataclasses.replace(config.model_settings, tool_choice=None)
    taken, output = await once(copy, items.input_of(scene), scene.deps, config, listener)
    is_answer = scene.wants_output and taken.finish == "stop" and not taken.calls
    return replace(taken, calls=[scene.answer_call(output)] if is_answer else taken.calls, state=state)


async def once(
    agent: Agent[Any], input: list[Any], deps: Any, config: RunConfig, listener: Listener
) -> tuple[Step, Any]:
    """The step, and the run's final output if it came to one."""
    hooks = _Watcher()
    finish: Finish = "stop"
    result = Runner.run_streamed(agent, input, deps, max_turns=1, hooks=hooks, run_config=config)
    try:
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                finish = _tell(listener, event.data) or finish
    except (errors.InputGuardrailTripwireTriggered, errors.OutputGuardrailTripwireTriggered) as error:
        name = error.guardrail_result.guardrail.get_name()
        raise ModelError(f"The guardrail {name} stopped the turn.", code=GUARDRAIL) from None
    except errors.ModelRefusalError:
        finish = "refused"
    except (errors.MaxTurnsExceeded, errors.ModelBehaviorError) as error:
        # The engine answers a call that the SDK could not place, as it does any other.
        has_calls = hooks.response and items.step_of(hooks.response, finish).calls
        if finish == "stop" and not has_calls:
            if isinstance(error, errors.ModelBehaviorError):
                raise
            finish = "again"
    finally:
        if not result.is_complete:
            result.cancel()
    taken = items.step_of(hooks.response, finish) if hooks.response else Step(finish=finish)
    return taken, result.final_output


def _tell(listener: Listener, event: Any) -> Finish | None:
    if event.type in ("response.output_text.delta", "response.refusal.delta"):
        listener.text(event.delta)
    elif event.type in _REASONING:
        listener.reasoning(event.delta)
    elif event.type == "response.output_item.added" and event.item.type == "function_call":
        listener.calling()
    elif details := getattr(getattr(event, "response", None), "incomplete_details", None):
        return "refused" if details.reason == "content_filter" else "length"
    return None


def _stops_at(agent: Agent[Any], scene: Scene) -> ToolMessage | None:
    """The result that is the agent's answer, by its `tool_use_behavior`."""
    if (rule := agent.tool_use_behavior) == "run_llm_again":
        return None
    latest = [*takewhile(lambda message: message.role == "tool", reversed(scene.request.messages))]
    for result in reversed(latest):
        assert isinstance(result, ToolMessage)
        if result.status == "succeeded" and (not isinstance(rule, dict) or result.name in rule["stop_at_tool_names"]):
            return result
    return None


class _Watcher(RunHooks[Any]):
    response: ModelResponse | None = None

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        self.response = response


class _HooksAfterStart(AgentHooks[Any]):
    """An agent's hooks, less `on_start`, which the SDK would call again at each step."""

    def __init__(self, hooks: AgentHooks[Any]) -> None:
        vars(self).update({name: getattr(hooks, name) for name in ("on_llm_start", "on_llm_end", "on_end")})
