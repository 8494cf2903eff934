"""Offer two operations of an HTTP service to an agent, and lose the answer to a refund.

    python examples/connector.py

The service and the model are stand-ins, so it needs no key. The service makes the second refund and then hangs up.
"""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import libfx

ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
MANIFEST = {
    "name": "shop",
    "operations": {
        "getOrder": {
            "kind": "query",
            "description": "Look an order up.",
            "inputSchema": ORDER,
            "agent": {"exposed": True},
            "http": {"method": "GET", "path": "/orders/{id}"},
        },
        "refundOrder": {
            "kind": "mutation",
            "description": "Refund an order.",
            "inputSchema": ORDER,
            "agent": {"exposed": True, "approval": "recommended"},
            "http": {"method": "POST", "path": "/orders/{id}/refunds"},
        },
    },
}
refunds = []


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"refunds": refunds.count(self.path.split("/")[2])}).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        refunds.append(self.path.split("/")[2])
        if len(refunds) == 1:
            self.do_GET()


def approve(request):
    print(f"Approved: {request.name} {request.input}")
    return "allow_once"


async def main(address):
    shop = libfx.HttpConnector(MANIFEST, base_url=address)
    source = libfx.ConnectorToolSource([libfx.connector_tool(shop, name) for name in ("getOrder", "refundOrder")])
    call = libfx.ScriptedModel.call
    steps = [call("shop_refund_order", id=17), call("shop_refund_order", id=18), call("shop_get_order", id=18)]
    model = libfx.ScriptedModel([*steps, "Both are refunded."])
    options = {"tool_sources": [source], "on_permission": approve, "durability": libfx.memory()}
    async with libfx.create_agent(model=model, **options) as agent:
        async for event in agent.prompt("Refund orders 17 and 18.").lines():
            if event.type == "tool_end":
                print(f"{event.name}: {event.status}")
    print(f"The service made these refunds: {', '.join(refunds)}")


with HTTPServer(("127.0.0.1", 0), Shop) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    asyncio.run(main(f"http://127.0.0.1:{server.server_port}"))
