"""Pydantic AI. Each step is a run of the agent, which is held open while the engine runs that step's calls."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin, get_type_hints

import pydantic_ai
from pydantic_ai import Agent, DeferredToolRequests, NativeOutput, PromptedOutput, TextOutput, ToolOutput
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelRequest as NativeRequest
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.toolsets import AbstractToolset, DeferredLoadingToolset, ExternalToolset, FunctionToolset

from libfx.adapters.base import Adapter, Step, answer_tool
from libfx.adapters.endpoints import Endpoint, client_options
from libfx.adapters.frameworks.pydantic_ai import messages
from libfx.adapters.frameworks.pydantic_ai.run import Run
from libfx.adapters.frameworks.pydantic_ai.tools import tools_of
from libfx.adapters.scene import Scene
from libfx.models.base import Listener, ModelRequest
from libfx.tools.tool import Tool


def adapt(agent: Any, deps: Any = None) -> Adapter:
    if agent is None:
        pydantic_ai.BANNER_ENABLED = False  # It would be printed over fx's screen, and ask a server for updates.
        agent = Agent(name="libfx")
    if not isinstance(agent, AbstractAgent):
        raise TypeError(f"libfx.adapters.pydantic_ai takes a pydantic_ai.Agent, not a {type(agent).__name__}.")
    return PydanticAI(agent, deps)


class PydanticAI(Adapter):
    name = "pydantic-ai"
    protocols = "openai-chat-completions", "openai-responses", "anthropic-messages"

    def __init__(self, agent: AbstractAgent[Any, Any], deps: Any) -> None:
        self._agent = agent
        self._check_features()
        types = [kind for kind in _output_types(agent.output_type) if kind is not DeferredToolRequests]
        plain = agent.output_type is str or (types == [str] and str in _listed(agent.output_type))
        toolsets = [each for each in agent.toolsets if isinstance(each, FunctionToolset)]
        are_known = len(toolsets) == len(agent.toolsets)
        names = [name for toolset in toolsets for name in toolset.tools] if are_known else None
        model = agent.model.model_name if isinstance(agent.model, Model) else agent.model
        super().__init__(model, deps, names, None if plain else answer_tool(*types))

    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> Model:
        settings = ModelSettings(max_tokens=limit) if (limit := endpoint.max_output_tokens) else ModelSettings()
        if endpoint.protocol == "anthropic-messages":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = await stack.enter_async_context(AsyncAnthropic(**client_options(endpoint)))
            settings["cache"] = True
            return AnthropicModel(
                endpoint.model, provider=AnthropicProvider(anthropic_client=anthropic), settings=settings
            )
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = await stack.enter_async_context(AsyncOpenAI(**client_options(endpoint)))
        kind = OpenAIResponsesModel if endpoint.protocol == "openai-responses" else OpenAIChatModel
        return kind(endpoint.model, provider=OpenAIProvider(openai_client=openai), settings=settings)

    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        scene.scratch["run"] = run = Run(self._agent, scene)
        scene.stack.push_async_callback(run.close)
        return tools_of(await run.open(), scene)

    async def step(self, scene: Scene, listener: Listener) -> Step:
        run: Run = scene.scratch["run"]
        return await run.step(listener)

    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        model = self._agent.model if request.model == self.model and self._agent.model else request.model
        parts = [messages.prompt_of(message, request.images) for message in request.messages]
        asked = NativeRequest(parts, instructions=request.instructions or None)
        async with model_request_stream(model, [asked], model_settings=messages.settings_of(request)) as stream:
            async for event in stream:
                messages.tell(listener, event)
        return Step(finish=messages.finish_of(stream.get()), usage=messages.usage_of(stream.get()))

    def _check_features(self) -> None:
        def check(part: AbstractToolset[Any] | AbstractCapability[Any]) -> None:
            if isinstance(part, ExternalToolset):
                self.refuse("an ExternalToolset", "Give create_agent a libfx tool that returns ToolTaskStarted.")
            tools = part.tools.values() if isinstance(part, FunctionToolset) else ()
            if isinstance(part, DeferredLoadingToolset) or any(
                getattr(each, "defer_loading", False) is True for each in (part, *tools)
            ):
                self.refuse("defer_loading", "Load those tools from the start, or offer them from a tool source.")

        for toolset in self._agent.toolsets:
            check(toolset)
            toolset.apply(check)
        self._agent.root_capability.apply(check)


def _listed(spec: Any) -> Sequence[Any]:
    return spec if isinstance(spec, list | tuple) else [spec]


def _output_types(spec: Any) -> Iterator[Any]:
    for each in _listed(spec):
        if isinstance(each, ToolOutput | NativeOutput | PromptedOutput | TextOutput):
            inner = (getattr(each, name) for name in ("output", "outputs", "output_function") if hasattr(each, name))
            yield from _output_types(next(inner))
        elif inspect.isroutine(each):
            yield from _output_types(get_type_hints(each).get("return", Any))
        elif getattr(get_origin(each), "__name__", "") in ("Union", "UnionType"):
            yield from _output_types(get_args(each))
        else:
            yield each
