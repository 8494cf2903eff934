"""A small MCP server on stdio, written from the specification, that can misbehave. Run it as a script.

Its arguments are quirks. If MCP_LOG names a file, it adds its process id and then each message to that.
"""

# ruff: noqa: T201
import json
import os
import signal
import sys
import time

COMMAND = [sys.executable, "-I", "-S", __file__]
KEYS = "io.superdurable.dex/"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LONG = "a.very/long name " * 5
TOOLS = [
    {"name": "echo", "title": "Echo", "description": "Repeat a message", "annotations": {"readOnlyHint": True}},
    {"name": "answer", "description": "Give a prepared reply"},
    {"name": "refund", "_meta": {KEYS + "effect": "idempotent_write", KEYS + "approval": "recommended"}},
    {"name": "lookup", "_meta": {KEYS + "effect": "read"}},
    *({"name": name} for name in ("die", "hang", "env", "big", "garble", "grow", "ask", LONG + "1", LONG + "2")),
]


def heard(path, method=""):
    """From the log: the parameters of each message with this method, or else the process ids."""
    lines = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    return [line.get("params") if method else line["pid"] for line in lines if line.get("method", "?") == method]


def log(message):
    if path := os.environ.get("MCP_LOG"):
        with open(path, "a") as file:
            file.write(json.dumps(message) + "\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def text(words):
    return {"result": {"content": [{"type": "text", "text": words}]}}


def run(id, name, arguments, meta):
    if name in ("die", "refund") and arguments.get("die", name == "die"):
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(3)
    if name == "hang":
        return send(method="notifications/progress", params={"progressToken": meta["progressToken"], "progress": 1})
    if name == "garble":
        return send(id=id, result=7)
    if name == "grow":
        TOOLS.append({"name": "grown"})
        send(method="notifications/tools/list_changed")
    if name == "ask":
        fields = {
            "age": {"type": "integer"},
            "sure": {"type": "boolean"},
            "city": {"type": "string", "default": "Oslo"},
        }
        form = {"type": "object", "properties": fields, "required": ["age"]}
        send(id="q", method="elicitation/create", params={"message": "Who are you?", "requestedSchema": form})
        return text(json.dumps(json.loads(input()).get("result"), sort_keys=True))
    return {
        "answer": lambda: arguments,
        "env": lambda: text(os.environ.get(arguments["name"], "unset")),
        "big": lambda: text("x" * arguments["size"]),
    }.get(name, lambda: text(f"{name}: {arguments.get('message')}"))()


def reply(id, method, params, quirks):
    if method == "initialize":
        version = next((quirk for quirk in quirks if quirk.startswith("20")), params["protocolVersion"])
        offered = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}, "completions": {}}
        about = {"serverInfo": {"name": "toy", "version": "1"}, "instructions": "Echo before you refund."}
        return {"result": {"protocolVersion": version, "capabilities": offered} | about}
    if method == "tools/list":
        at = int(params.get("cursor", 0))
        schema = {"type": "object", "properties": {"message": {"type": "string"}}}
        page = [tool | ({} if "sloppy" in quirks else {"inputSchema": schema}) for tool in TOOLS[at : at + 5]]
        return {"result": {"tools": page} | ({"nextCursor": str(at + 5)} if TOOLS[at + 5 :] else {})}
    if method == "tools/call":
        return run(id, params["name"], params.get("arguments", {}), params.get("_meta", {}))
    said = {"role": "user", "content": {"type": "text", "text": f"Greet {params.get('arguments', {}).get('who')}"}}
    result = {
        "resources/list": {"resources": [{"name": "notes", "uri": "toy://notes"}]},
        "resources/templates/list": {"resourceTemplates": [{"name": "user", "uriTemplate": "toy://users/{id}"}]},
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": "Buy \x1b[2Jmilk"}]},
        "prompts/list": {"prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]},
        "prompts/get": {"messages": [said]},
        "completion/complete": {"completion": {"values": [params.get("argument", {}).get("value", "") + "da"]}},
    }.get(method)
    return {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}


def main(quirks):
    log({"method": "", "pid": os.getpid()})
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for line in sys.stdin:
        log(message := json.loads(line))
        method = message.get("method")
        if "noisy" in quirks:
            print('Listening...\n{"level": "info", "id": 1}\n\n', flush=True)
        if method == "server/discover" and "fragile" in quirks:
            sys.exit(1)
        if "mute" in quirks or (method == "server/discover" and "stalls" in quirks):
            time.sleep(60)
        if method and "id" in message and (answer := reply(message["id"], method, message.get("params") or {}, quirks)):
            send(id=message["id"], **answer)
    time.sleep(60 * ("stubborn" in quirks))


if __name__ == "__main__":
    main(sys.argv[1:])
