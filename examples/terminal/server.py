"""Serves fx's shell to xterm.js in a browser on this machine. Each tab gets a shell of its own.

    pip install '.[web]' websockets
    npm install --prefix examples/terminal
    python examples/terminal/server.py [OPTIONS OF fx]

Whoever has the link that it prints can run commands as you.
"""

import asyncio
import contextlib
import socket
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import FileResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

import fx
import libfx
from libfx.web import Guard

HERE = Path(__file__).parent
FILES = {
    "/": HERE / "index.html",
    "/static/page.js": HERE / "page.js",
    "/static/xterm.js": HERE / "node_modules/@xterm/xterm/lib/xterm.mjs",
    "/static/xterm.css": HERE / "node_modules/@xterm/xterm/css/xterm.css",
    "/static/fit.js": HERE / "node_modules/@xterm/addon-fit/lib/addon-fit.mjs",
}
POLICY = {"Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"}


class Tab:
    """The terminal adapter."""

    def __init__(self, websocket: WebSocket, cols: int, rows: int) -> None:
        self.write, self.cols, self.rows = websocket.send_text, cols, rows


async def shell(websocket: WebSocket) -> None:
    """The page sends its size, then {"data": keys} and further sizes. It is sent what to draw."""
    await websocket.accept()
    with contextlib.suppress(WebSocketDisconnect):
        try:
            tab = Tab(websocket, **await websocket.receive_json())
            terminal = await fx.create_terminal(tab, args=sys.argv[1:], env={"TERM_PROGRAM": "xterm.js"})
        except (libfx.FxError, TypeError, ValueError) as error:
            await websocket.send_text(ascii(str(error))[1:-1])
        else:
            async with terminal:
                relaying = asyncio.create_task(relay(websocket, terminal))
                await terminal.exited
                if not relaying.cancel():
                    return  # The tab has closed.
        await websocket.close()


async def relay(websocket: WebSocket, terminal: fx.FxTerminal) -> None:
    try:
        async for message in websocket.iter_json():
            terminal.write(message["data"]) if "data" in message else terminal.resize(**message)
    finally:
        terminal.abort()


def main() -> None:
    if not all(path.exists() for path in FILES.values()):
        sys.exit(f"xterm.js is missing. Run: npm install --prefix {HERE}")
    files = [Route(url, lambda request: FileResponse(FILES[request.url.path], headers=POLICY)) for url in FILES]
    app = Guard(Starlette(routes=[*files, WebSocketRoute("/shell", shell)]))  # It checks Host, Origin and the token.
    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/#token={app.token}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
