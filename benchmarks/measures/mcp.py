"""What ten configured MCP servers with 500 tools add to a run that uses none."""

import json
import sys
from functools import partial

from figures import Figures, Rows
from peers import FX
from sandbox import HERE, Sandbox, Site
from turns import run_turn, serve

SERVERS, TOOLS_EACH = 10, 50
WITH_SERVERS = "fx with 500 tools"


def rows(site: Site) -> Rows:
    plain, equipped = Sandbox.for_peer(site, FX), Sandbox.for_peer(site, FX)
    command = [sys.executable, str(HERE / "mcp_server.py"), str(TOOLS_EACH)]
    servers = {f"server{number}": {"command": command} for number in range(SERVERS)}
    (equipped.home / ".fx/mcp.json").write_text(json.dumps({"mcp": servers}))
    return {FX.name: partial(start, plain), WITH_SERVERS: partial(start_with_servers, equipped)}


def start_with_servers(box: Sandbox) -> Figures:
    if not (box.home / ".fx/mcp-catalogs").exists():  # A search starts them all, and their catalogs are kept.
        with serve([{"tools": [{"name": "capability_search", "arguments": {"query": "record"}}]}, "done"]):
            box.run(*FX.ask, "Go.")
    return start(box, SERVERS)


def start(box: Sandbox, servers: int = 0) -> Figures:
    finished, traffic = run_turn(FX, box, [])
    request = traffic.requests[0]
    if request.body.count(f"({TOOLS_EACH} tools)".encode()) != servers:
        raise box.failure(f"the request does not name {servers} servers with their tools")
    return {"first_request_ms": (request.arrived - finished.started) * 1e3, "request_bytes": len(request.body)}
