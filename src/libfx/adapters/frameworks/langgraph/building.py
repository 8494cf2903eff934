"""Builds LangChain's agent from its arguments, so that libfx can choose each request's tools and model."""

import asyncio
import copy
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain.chat_models import init_chat_model
from langchain_core.messages import SystemMessage

from libfx.adapters.scene import Scene
from libfx.tools.callbacks import call_off_loop

SCENE: ContextVar[Scene] = ContextVar("scene")
Handler = Callable[[Any], Awaitable[Any]]


def build(model: Any, *, middleware: list[Any], **arguments: Any) -> Any:
    has_tools = any(not isinstance(tool, dict) for tool in arguments.get("tools") or ())
    offering = Offering() if has_tools else OfferingWithToolNode()
    return create_agent(model, middleware=[*map(_awaitable, middleware), offering], **arguments)


def chat_model(model: Any) -> Any:
    return init_chat_model(model) if isinstance(model, str) else model


def added_tools(scene: Scene) -> list[dict[str, Any]]:
    """libfx's tools, as `bind_tools` takes them."""
    functions = [
        {"name": spec.name, "description": spec.description, "parameters": spec.input_schema}
        for spec in scene.added_tools
    ]
    return [{"type": "function", "function": function} for function in functions]


class Offering(AgentMiddleware):
    """The innermost middleware. Gives each request libfx's instructions, model and choice of tools."""

    async def awrap_model_call(self, request: ModelRequest, handler: Handler) -> Any:
        scene = SCENE.get()
        withheld = scene.own_tools - {spec.name for spec in scene.request.tools}
        tools = [tool for tool in request.tools if isinstance(tool, dict) or tool.name not in withheld]
        tools += added_tools(scene)
        system = request.system_message
        if more := scene.request.instructions:
            own = system.content if system else ""
            system = SystemMessage(f"{own}\n\n{more}".lstrip() if isinstance(own, str) else [*own, more])
        model = chat_model(scene.model or request.model)
        settings = request.model_settings | ({"reasoning_effort": scene.effort} if scene.effort else {})
        return await handler(request.override(tools=tools, system_message=system, model=model, model_settings=settings))


class OfferingWithToolNode(Offering):
    """An agent with no tools of its own gets a ToolNode only if something wraps its calls, which takes time."""

    async def awrap_tool_call(self, request: Any, handler: Handler) -> Any:
        return await handler(request)


def _awaitable(middleware: Any) -> Any:
    """LangChain refuses to await a wrapper that was written for `invoke`."""
    for name in ("wrap_model_call", "wrap_tool_call"):
        if _overrides(middleware, name) and not _overrides(middleware, f"a{name}"):
            middleware = copy.copy(middleware)
            setattr(middleware, f"a{name}", _on_thread(getattr(middleware, name)))
    return middleware


def _overrides(middleware: Any, method: str) -> bool:
    return getattr(type(middleware), method) is not getattr(AgentMiddleware, method)


def _on_thread(wrapper: Callable[..., Any]) -> Callable[[Any, Any], Awaitable[Any]]:
    async def wrap(request: Any, handler: Any) -> Any:
        loop = asyncio.get_running_loop()
        inner: list[Future[Any]] = []
        is_over = False

        def handle(request: Any) -> Any:
            if is_over:
                raise asyncio.CancelledError
            inner.append(asyncio.run_coroutine_threadsafe(handler(request), loop))
            return inner[-1].result()

        try:
            return await call_off_loop(wrapper, request, handle)
        finally:
            is_over = True
            for future in inner:
                future.cancel()

    return wrap
