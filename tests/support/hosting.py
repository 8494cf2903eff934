"""An agent behind a real HTTP server, and a model that does as each message says."""

import contextlib
import json
import socket
import threading

import libfx
from support.sdk import call
from support.waiting import PATIENCE, eventually


class Desk(libfx.ScriptedModel):
    """`refund 1 2`, `ask`, `sleep`, `story`, `flaky`, `break`, `delegate TASK`; anything else is said back."""

    def __init__(self):
        super().__init__([])
        self.refunds, self._failed = [], False
        self.go_on, self.may_fail = threading.Event(), threading.Event()

    def agent(self, durability=None, **options):
        @libfx.tool(idempotent=False, requires_approval=True)
        def refund(order: str, ctx: libfx.ToolContext):
            self.refunds.append((order, ctx.context))
            return f"refunded {order}"

        options = {"built_in_tools": ["ask_user", "durable_wait"], "subagents": libfx.Subagents()} | options
        return libfx.create_agent(model=self, tools=[refund], durability=durability or libfx.memory(), **options)

    async def _reply(self, request, listener):
        last = request.messages[-1]
        verb, _, rest = last.text.partition("\n")[0].partition(" ")
        match verb if last.role == "user" else None:
            case None:
                answer = f"Done: {last.text}" if last.status == "succeeded" else f"It was {last.status}."
            case "refund":
                listener.reasoning("A refund needs approval.")
                answer = ["Refunding.", *(call("refund", order=order) for order in rest.split())]
            case "ask":
                answer = call(
                    "ask_user", question=rest or "Which colour?", choices=["red", "blue"], allows_free_text=bool(rest)
                )
            case "sleep":
                answer = call("durable_wait", duration_seconds=3600, reason="the courier")
            case "delegate":
                answer = call("subagent", action="run", task=rest)
            case "story":
                listener.text("Once upon ")
                await eventually(self.go_on.is_set)
                answer = "a time."
            case "flaky" if not self._failed:
                self._failed = True
                listener.text("False start")
                await eventually(self.may_fail.is_set)
                answer = libfx.ModelError("Overloaded.", retryable=True, retry_after=0.001)
            case "break":
                answer = libfx.ModelError("No such model.")
            case _:
                answer = f"You said: {last.text}"
        self._respond = lambda _: answer
        return await super()._reply(request, listener)


async def anyone(request, action, session_id):
    return True


@contextlib.asynccontextmanager
async def listening(app):
    """Yields the server, whose `url` is on loopback."""
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="off", access_log=False))
    server.config.load()
    server.lifespan = server.config.lifespan_class(server.config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        await server.startup([listener])
        try:
            yield server
        finally:
            drop_connections(server)
            await eventually(lambda: not server.server_state.tasks)
            for each in server.servers:
                each.close()


def drop_connections(server):
    for connection in list(server.server_state.connections):
        connection.transport.abort()


@contextlib.asynccontextmanager
async def hosted(agent, authorize=anyone, **options):
    """Yields a client of the agent's app, and closes the agent."""
    import httpx2

    app = libfx.web.app(agent, authorize=authorize, **options)
    async with agent, listening(app) as server, httpx2.AsyncClient(timeout=PATIENCE, verify=False) as client:
        client.base_url, client.server = server.url, server
        yield client


async def frames(response):
    """Each server-sent event's id, and its data."""
    id = None
    async for line in response.aiter_lines():
        if line.startswith("id: "):
            id = line[4:]
        elif line.startswith("data: ") and line != "data: [DONE]":
            yield id, json.loads(line[6:])


async def read_until(client, path, type, **headers):
    """The SSE frames of a GET, through the first of this type."""
    seen = []
    async with client.stream("GET", path, headers={"accept": "text/event-stream", **headers}) as response:
        assert response.status_code == 200, await response.aread()
        async with contextlib.aclosing(frames(response)) as stream:
            async for frame in stream:
                seen.append(frame)
                if frame[1]["type"] == type:
                    return seen
    raise AssertionError(f"the stream ended with no {type}: {seen}")


def refusal(response):
    return response.status_code, response.json()["error"]["code"]
