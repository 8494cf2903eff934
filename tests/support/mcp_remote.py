"""The server of `mcp_server.py` over Streamable HTTP (at /mcp) and SSE (at /sse), with a sign-in if it is `guarded`.

A call of the tool `trouble` is taken, and then goes wrong in the way that its argument `how` names.
"""

import contextlib
import json
import queue
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.mcp_server import reply


class Remote(ThreadingHTTPServer):
    def __init__(self, *, guarded=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.guarded = f"http://127.0.0.1:{self.server_port}", guarded
        self.headers, self.calls, self.grants, self.streams = [], [], [], []
        self.access = self.refresh = None
        self.held = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.held.set()
        self.end_streams()
        self.shutdown()
        self.server_close()

    def end_streams(self):
        for stream in self.streams:
            stream.put(None)

    def handle_error(self, *_):
        """A client may hang up."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=None, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"content-type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode() * bool(body))

    def do_GET(self):
        server, (_, _, path, query, _) = self.server, urlsplit(self.path)
        server.headers.append(self.headers)
        if "protected-resource" in path:
            return self.answer(200, {"resource": f"{server.url}/mcp", "authorization_servers": [server.url]})
        if "authorization-server" in path:
            names = {"authorization": "authorize", "token": "token", "registration": "register"}
            facts = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            places = {f"{name}_endpoint": f"{server.url}/{place}" for name, place in names.items()}
            return self.answer(200, {"issuer": server.url, **places, **facts})
        if path == "/authorize":
            asked = dict(parse_qsl(query))
            back = urlencode({"code": "c", "state": asked["state"]})
            return self.answer(302, location=f"{asked['redirect_uri']}?{back}")
        if path != "/sse":
            return self.answer(405)
        server.streams.append(stream := queue.SimpleQueue())
        self.answer(200, f"event: endpoint\ndata: /post?{len(server.streams) - 1}\n\n", "text/event-stream")
        while message := stream.get():
            self.wfile.write(f"data: {json.dumps(message)}\n\n".encode())
        return None

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        server.headers.append(self.headers)
        if self.path == "/token":
            return self.grant(dict(parse_qsl(body.decode())))
        message = json.loads(body)
        if self.path == "/register":
            return self.answer(201, message | {"client_id": "fx-1"})
        if server.guarded and self.headers["authorization"] != f"Bearer {server.access}":
            return self.answer(401, www_authenticate="Bearer")
        params = message.get("params") or {}
        server.calls += [params] * (message.get("method") == "tools/call")
        if params.get("name") == "trouble":
            return self.trouble(params["arguments"]["how"])
        if "id" not in message:
            return self.answer(202)
        answer = {"jsonrpc": "2.0", "id": message["id"]} | reply(message["id"], message["method"], params, ())
        if self.path == "/mcp":
            return self.answer(200, answer)
        server.streams[int(self.path.partition("?")[2])].put(answer)
        return self.answer(202)

    def grant(self, form):
        """A refresh token works once."""
        server = self.server
        server.grants.append(form.get("refresh_token", "code"))
        if server.grants[-1] not in ("code", server.refresh):
            return self.answer(400, {"error": "invalid_grant"})
        server.access, server.refresh = (f"{kind}-token-{len(server.grants)}" for kind in ("access", "refresh"))
        tokens = {"access_token": server.access, "refresh_token": server.refresh}
        return self.answer(200, tokens | {"token_type": "Bearer", "expires_in": 3600})

    def trouble(self, how):
        if how == "unanswered":
            return None
        if isinstance(how, int):
            return self.answer(how, "No.", "text/plain")
        self.answer(200, "id: 1\nretry: 1\ndata:\n\n" * (how == "dies"), "text/event-stream")
        if how == "dies":
            with contextlib.suppress(OSError):
                self.server.socket.shutdown(socket.SHUT_RDWR)
        elif how == "huge":
            self.wfile.write(b"data: " + b"x" * (33 << 20) + b"\n\n")
        elif how == "held":
            self.server.held.wait()
        return None
