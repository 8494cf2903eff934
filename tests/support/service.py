"""An HTTP service on loopback for connectors to call, and manifests for it."""

import contextlib
import json
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from support.waiting import PATIENCE


class Service(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then 200s. One is a status, `(status, body, headers)`, or a way to fail."""

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests, self.url = list(answers), [], f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, timeout = "HTTP/1.1", PATIENCE

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        self.server.requests.append(
            SimpleNamespace(line=f"{self.command} {self.path}", headers=self.headers, body=body)
        )
        self.close_connection = isinstance(answer, str)
        match answer:
            case "hang":
                self.rfile.read(1)
            case "reset":
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.connection.close()
            case "cut":
                self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{")
            case "garbage":
                self.wfile.write(b"what?\r\n\r\n")
            case "drop":
                pass
            case int():
                self.send(answer, {"said": answer})
            case _:
                self.send(*answer)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def operation(method="GET", path="/orders/{id}", *, agent=(), arguments=(), **route):
    schema = {"type": "object", "properties": {name: {} for name in ("id", *arguments)}, "required": ["id"]}
    return {
        "kind": "query" if method == "GET" else "mutation",
        "inputSchema": schema,
        "agent": {"exposed": True, **dict(agent)},
        "http": {"method": method, "path": path, **route},
    }


def manifest(url="https://shop.example", server=(), **operations):
    usual = {
        "get": operation(),
        "refund": operation("POST", "/orders/{id}/refunds"),
        "cancel": operation("DELETE", agent={"retry": "safe"}),
    }
    return {"name": "shop", "http": {"baseUrl": url, **dict(server)}, "operations": usual | operations}


def tools_of(connector):
    import libfx
    from libfx.host import manifest_of

    exposed = [name for name, each in manifest_of(connector).operations.items() if each.agent.exposed]
    return [libfx.ConnectorToolSource([libfx.connector_tool(connector, name) for name in exposed])]
