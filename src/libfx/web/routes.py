"""The ASGI application."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from libfx.api.agent import Agent, link_of_agent
from libfx.core.graph import render_session_graph
from libfx.web import actions, bodies, chat, events, views
from libfx.web import page as session_page
from libfx.web.access import Access, Authorize
from libfx.web.refusals import Refusal, refusal_for

_ROUTES: dict[str, Callable[..., Awaitable[Response]]] = {
    "GET /sessions": views.listing,
    "GET /sessions/{id}": views.snapshot,
    "GET /sessions/{id}/events": events.follow,
    "POST /sessions/{id}/prompt": actions.prompt,
    "POST /sessions/{id}/steer": actions.steer,
    "POST /sessions/{id}/cancel": actions.cancel,
    "POST /sessions/{id}/approve": actions.approve,
    "POST /sessions/{id}/answer": actions.answer,
    "POST /chat": chat.send,
    "GET /chat/{id}/stream": chat.reconnect,
    "POST /wake": actions.wake,
}
_CUT_SHORT = Refusal(
    503, "FX_AGENT_CLOSED", "The server stopped the request. Try again, with the same message id.", {"retry-after": "1"}
)


def app(agent: Agent, *, authorize: Authorize, page: bool = True, max_body_bytes: int | None = None) -> ASGIApp:
    """An agent's sessions over HTTP, to mount or to serve. It neither closes the agent nor runs its worker.

    `authorize(request, action, session_id)` is asked before each action, and gives True, False or a `Grant`.
    By default a body may be as large as the agent's `Limits` let a prompt be.
    """
    if not isinstance(agent, Agent):
        raise TypeError("Give an agent from libfx.create_agent. One from libfx.sync runs on another event loop.")
    if not callable(authorize):
        raise TypeError("authorize must be a function of the request, the action and the session's id.")
    if not (max_body_bytes is None or (type(max_body_bytes) is int and max_body_bytes > 0)):
        raise ValueError("max_body_bytes must be a positive integer.")
    limits = link_of_agent(agent).runtime.limits
    most = max_body_bytes or limits.input_bytes + limits.prompt_image_bytes * 4 / 3  # Images come as base64.

    def route(line: str, handle: Callable[..., Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            # The path that it is mounted on may have parameters too.
            session = [request.path_params["id"]] if "{id}" in line else []
            try:
                return await handle(Access(agent, authorize, bodies.bounded(request, most)), *session)
            except ClientDisconnect:
                return Response(status_code=400)
            except asyncio.CancelledError:  # A server that shuts down would answer 500, and log a traceback.
                return _CUT_SHORT.response()
            except Exception as error:
                return refusal_for(error).response()

        method, path = line.split()
        return Route(path, endpoint, methods=[method])

    routes = [*(route(*each) for each in _ROUTES.items()), Route("/graph", _graph)]
    if page:
        routes += [Route("/", session_page.serve), Route("/static/{file}", session_page.serve)]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refuse})


async def _graph(_: Request) -> Response:
    return JSONResponse(render_session_graph())


async def _refuse(_: Request, error: Exception) -> Response:
    return refusal_for(error).response()
