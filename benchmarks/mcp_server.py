"""An MCP server on stdio that only lists tools: as many as its argument says, of about 900 bytes each."""

import json
import sys

FIELDS = {
    f"field_{n}": {"type": "string", "description": "What the record should hold in this field."} for n in range(7)
}
TOOL = {"description": "Change a record in the store. " * 10, "inputSchema": {"type": "object", "properties": FIELDS}}

if __name__ == "__main__":
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "records", "version": "1"}}
    results = {
        "initialize": {"protocolVersion": "2025-11-25"} | about,
        "tools/list": {"tools": [{"name": f"change_{number}"} | TOOL for number in range(int(sys.argv[1]))]},
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = results.get(request["method"])
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
