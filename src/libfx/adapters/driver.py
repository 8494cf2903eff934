"""Puts an adapter in the engine's model step."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from libfx.adapters.base import Adapter, Step
from libfx.adapters.endpoints import Endpoint, endpoint_of
from libfx.adapters.failures import failure_of
from libfx.adapters.scene import Scene
from libfx.core.json_data import plain
from libfx.core.messages import ToolCall
from libfx.core.text import well_formed
from libfx.engine.journal import Journal
from libfx.models.base import Listener, ModelClient, ModelRequest, Reply
from libfx.models.provider import ModelInfo, Provider, priced
from libfx.models.vetting import served_id
from libfx.net.transport import Transport
from libfx.tools.callbacks import call_off_loop, contained
from libfx.tools.tool import Tool


class Driver:
    """An adapter's `Harness`.

    If `create_agent` was given a model, `served` holds its provider and libfx's own client for it.
    """

    def __init__(self, adapter: Adapter, served: tuple[Provider, ModelClient] | None, transport: Transport) -> None:
        self.adapter = adapter
        self.model = adapter.model or ""
        self.tool_names = adapter.tool_names
        self.output = adapter.output
        self._provider = served[0] if served else None
        self._client = served[1] if served else None
        self._transport = transport
        self._models: dict[Endpoint, Any] = {}
        self._stack = contextlib.AsyncExitStack()
        if self._provider:
            adapter.check(self._provider)
        elif adapter.model is None:
            raise TypeError("The adapter's agent has no model. Give it one, or give `model` to create_agent.")

    def join(self, journal: Journal) -> "Stepper":
        return Stepper(self, journal)

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        """Answer a side request, such as a summary, which the agent's tools and hooks have no part in."""
        if self._client:
            return await self._client.reply(request, listener, cache)
        with self.as_model_errors():
            return self.reply_of(await self.adapter.ask(request, _WellFormed(listener)), request.model, {})

    async def close(self) -> None:
        await self._stack.aclose()

    async def model_for(self, request: ModelRequest) -> Any:
        """What replaces the agent's own model in this request, if anything. See `Scene.model`."""
        if self._provider is None:
            return None if request.model == self.model else request.model
        endpoint = await endpoint_of(self._provider, request.model, self._transport, request.session_id)
        if endpoint not in self._models:
            self._models[endpoint] = await self.adapter.connect(endpoint, self._stack)
        return self._models[endpoint]

    def fitted(self, request: ModelRequest) -> ModelRequest:
        """The request without the tools and images that its model is known not to take."""
        info = self._provider.info(served_id(self._provider, request.model)) if self._provider else ModelInfo()
        tools = tuple(tool for tool in request.tools if info.supports_tool_use and not tool.search)
        return replace(request, tools=tools, images={} if info.supports_vision is False else request.images)

    def reply_of(self, step: Step, model: str, state_changes: dict[str, Any]) -> Reply:
        usage, origin = step.usage, model
        if provider := self._provider:
            model = served_id(provider, model)
            usage = priced(usage, provider.info(model).prices)
            origin = f"{provider.name}/{model}"
        calls = tuple(ToolCall(*map(well_formed, (call.name, call.arguments, call.id))) for call in step.calls)
        replay = ({self.adapter.name: plain(step.native)} if step.native else {}) | state_changes
        return Reply(calls, step.finish, usage, origin, replay or None)

    @contextlib.contextmanager
    def as_model_errors(self) -> Iterator[None]:
        """Turn whatever the framework raises into an FxError."""
        try:
            with contained():
                yield
        except Exception as error:
            raise failure_of(self.adapter.name, error) from None


class Stepper:
    """Takes the adapter's steps for one session, while one worker holds it."""

    def __init__(self, driver: Driver, journal: Journal) -> None:
        self._driver = driver
        self._journal = journal
        self._scene = Scene(driver.adapter.name, journal)
        self._prompt: object = None

    async def list_tools(self, request: ModelRequest) -> Sequence[Tool]:
        await self.close()
        driver, scene = self._driver, self._scene
        prompt = self._journal.conversation.prompt
        with driver.as_model_errors():
            if prompt is not self._prompt:
                deps = prompt.context if driver.adapter.deps is None else driver.adapter.deps
                scene.deps = await call_off_loop(deps, prompt.context) if callable(deps) else deps
                self._prompt = prompt
            is_adapters_output = driver.output is not None and prompt.output_schema == driver.output.input_schema
            scene.wants_output = is_adapters_output and self._journal.turn.wants_output
            scene.request = driver.fitted(request)
            scene.model = await driver.model_for(request)
            tools = await driver.adapter.list_tools(scene)
        scene.own_tools = {tool.name for tool in tools}
        return tools

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        driver, scene = self._driver, self._scene
        # The framework has its own way to ask for a typed answer, so the model is not offered ours.
        hidden = driver.output.name if driver.output and scene.wants_output else None
        scene.request = driver.fitted(replace(request, tools=tuple(t for t in request.tools if t.name != hidden)))
        if request.speed != "standard":
            listener.notice(
                f"{driver.adapter.name} cannot ask for the {request.speed} tier, so this runs at the standard one."
            )
        with driver.as_model_errors():
            step = await driver.adapter.step(scene, _WellFormed(listener))
            return driver.reply_of(step, request.model, scene.state_detail(step.state))

    async def close(self) -> None:
        try:
            await self._scene.stack.aclose()
        except Exception:  # The step is recorded, and nothing may undo that.
            logging.getLogger("libfx").exception("A step of %s was not closed cleanly.", self._driver.adapter.name)


class _WellFormed:
    """A listener that drops empty deltas, and mends lone surrogates in the rest."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def text(self, delta: str) -> None:
        if delta:
            self._listener.text(well_formed(delta))

    def reasoning(self, delta: str) -> None:
        if delta:
            self._listener.reasoning(well_formed(delta))

    def calling(self) -> None:
        self._listener.calling()

    def notice(self, text: str) -> None:
        self._listener.notice(text)
