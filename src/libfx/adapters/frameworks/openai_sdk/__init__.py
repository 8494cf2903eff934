"""The OpenAI Agents SDK. Each step is a run of one turn, by a copy of the agent whose tools stop it."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from agents import Agent, AgentOutputSchemaBase, Model, ModelSettings, RunConfig, RunContextWrapper
from agents.models.openai_chatcompletions import OpenAIChatCompletionsModel
from agents.models.openai_responses import OpenAIResponsesModel
from openai import AsyncOpenAI

from libfx.adapters.base import Adapter, Step, answer_tool
from libfx.adapters.endpoints import Endpoint, client_options
from libfx.adapters.frameworks.openai_sdk import items, run
from libfx.adapters.frameworks.openai_sdk.team import Team
from libfx.adapters.frameworks.openai_sdk.tools import AgentTools
from libfx.adapters.scene import Scene
from libfx.models.base import Listener, ModelRequest
from libfx.tools.tool import Tool


def adapt(agent: Any, deps: Any = None, run_config: Any = None) -> Adapter:
    if not isinstance(agent, Agent | None):
        raise TypeError(f"libfx.adapters.openai_sdk takes an agents.Agent, not a {type(agent).__name__}.")
    if not isinstance(run_config, RunConfig | None):
        raise TypeError("run_config must be an agents.RunConfig.")
    # The SDK sends traces to OpenAI unless told not to, which is for an agent's own team to choose.
    return OpenAIAgents(agent, deps, run_config or RunConfig(tracing_disabled=agent is None))


class OpenAIAgents(Adapter):
    name = "openai-sdk"
    protocols = "openai-chat-completions", "openai-responses"

    def __init__(self, agent: Agent[Any] | None, deps: Any, config: RunConfig) -> None:
        self._team = team = Team(agent or Agent("libfx"), config, self.refuse)
        self._config = dataclasses.replace(config, tool_not_found_behavior="return_error_to_model")
        types = [_output_type(each) for each in team.agents.values()]
        model = config.model or team.first.model
        name = model if isinstance(model, str) else str(getattr(model, "model", "default"))
        output = answer_tool(*types) if any(kind is not str for kind in types) else None
        super().__init__(name if agent else None, deps, team.tool_names, output)

    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> tuple[Model, ModelSettings]:
        client = await stack.enter_async_context(AsyncOpenAI(**client_options(endpoint)))
        kind = OpenAIResponsesModel if endpoint.protocol == "openai-responses" else OpenAIChatCompletionsModel
        return kind(endpoint.model, client), ModelSettings(max_tokens=endpoint.max_output_tokens)

    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        config = run.configured(self._config, scene.model, scene.request)
        scene.scratch["agent_tools"] = agent_tools = AgentTools(self._team, scene, config)
        return await agent_tools.list_tools(RunContextWrapper(scene.deps))

    async def step(self, scene: Scene, listener: Listener) -> Step:
        return await run.step(self._team, scene.scratch["agent_tools"], scene, listener)

    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        agent: Agent[Any] = Agent("libfx", instructions=request.instructions or None, model=self._team.first.model)
        config = dataclasses.replace(
            self._config, input_guardrails=None, output_guardrails=None, call_model_input_filter=None
        )
        config = run.configured(config, None if request.model == self.model else request.model, request)
        input = [items.prompt_of(message, request.images) for message in request.messages]
        step, _ = await run.once(agent, input, None, config, listener)
        return step


def _output_type(agent: Agent[Any]) -> Any:
    kind = agent.output_type or str
    return getattr(kind, "output_type", Any) if isinstance(kind, AgentOutputSchemaBase) else kind
