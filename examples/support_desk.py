"""A FastAPI service with an agent in it. Customers ask for refunds, and only the manager approves them.

    pip install fastapi    # with libfx's web extra
    python examples/support_desk.py [PORT]

It prints a link to the session page for each user. Open the customer's, and send "Refund order 17". Then open the
manager's. Sessions are kept in ./support-desk. The model is scripted, so it needs no key.
"""

import asyncio
import contextlib
import secrets
import socket
import sys

import uvicorn
from fastapi import FastAPI, HTTPException, Request

import libfx.web

# Your application has its own way to know who is asking.
USERS = {secrets.token_urlsafe(): name for name in ("customer", "manager")}


@libfx.tool(idempotent=False, requires_approval=True)
def refund(order_id: str, ctx: libfx.ToolContext) -> str:
    """Refund an order in full."""
    return f"Order {order_id} is refunded to {ctx.context['user']}."


def respond(request: libfx.ModelRequest) -> str | libfx.ToolCall:
    last = request.messages[-1]
    if isinstance(last, libfx.ToolMessage):
        return last.text if last.status == "succeeded" else "The refund was not made."
    return libfx.ScriptedModel.call("refund", order_id=last.text.split()[-1])


agent = libfx.create_agent(model=libfx.ScriptedModel(respond), tools=[refund], durability=libfx.local("support-desk"))


async def authorize(request: Request, action: libfx.web.Action, session_id: str | None) -> libfx.web.Grant | bool:
    user = USERS.get(request.headers.get("authorization", "").removeprefix("Bearer "))
    if user is None:
        raise HTTPException(401, "Sign in first.")
    if user == "manager":
        return libfx.web.Grant(context={"user": user})
    return action != "approve" and libfx.web.Grant(scope=user, context={"user": user})


@contextlib.asynccontextmanager
async def lifespan(_: FastAPI):
    worker = asyncio.create_task(agent.run_worker())  # For timers, and for turns that a crash cut.
    yield
    await agent.close(timeout=20)
    await worker


app = FastAPI(lifespan=lifespan)
app.mount("/agent", libfx.web.app(agent, authorize=authorize))

if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000))
    for token, name in USERS.items():
        print(f"{name}: http://127.0.0.1:{listener.getsockname()[1]}/agent/#token={token}", flush=True)
    # An event stream never ends by itself, so a shutdown must not wait for it.
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
