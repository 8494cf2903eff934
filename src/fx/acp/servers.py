"""The MCP servers that an editor gives to a session."""

from functools import partial
from typing import Any

from acp import RequestError, schema

import libfx
from fx.acp.editor import Editor, Notify
from fx.acp.errors import checked, extensions, invalid
from fx.acp.wire import Json
from fx.mcp.entries import name_for
from fx.mcp.hub import Attached
from libfx.host import new_id

_UNAVAILABLE = -33001
_TROUBLES = {
    -32800: "the editor cancelled the request",
    -33000: "the editor is at a limit of its resources",
    _UNAVAILABLE: "the editor does not have the server",
    -33002: "the server failed in the editor",
}


def read_servers(entries: Any, editor: Editor, root: str) -> tuple[list[Attached], list[str]]:
    """The servers, none of them started, and a warning for each that fx will not use.

    That is no error, since an editor gives the same servers to every agent.
    """
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise invalid("mcpServers is a list of objects.")
    servers: dict[str, Attached] = {}
    problems: list[str] = []
    for entry in entries:
        what = f"The MCP server {str(entry.get('name', ''))[:64]!r}"
        try:
            server = _server(entry, editor, root, what)
            if (name := name_for(server.name)) in servers:
                raise ValueError("Another has that name.")
            servers[name] = Attached(server, extensions(entry).get("alwaysLoaded") is not False)
        except ValueError as error:
            problems.append(f"{what} is left out. {error}")
    return list(servers.values()), problems


def _server(entry: Json, editor: Editor, root: str, what: str) -> libfx.McpServer:
    match entry.get("type"):
        case "acp":
            hosted = checked(schema.McpServerAcp, entry, what)
            return libfx.McpServer(hosted.name, send=partial(_relay, editor, hosted.server_id))
        case "http" | "sse":
            remote = checked(schema.McpServerHttp, {"headers": []} | entry, what)
            headers = {header.name: header.value for header in remote.headers}
            return libfx.McpServer(remote.name, url=remote.url, type=entry["type"], headers=headers)
        case None | "stdio":
            local = checked(schema.McpServerStdio, {"args": [], "env": []} | entry, what)
            variables = {variable.name: variable.value for variable in local.env}
            return libfx.McpServer(local.name, [local.command, *local.args], environment=variables, cwd=root)
    raise ValueError("Its type is one of stdio, http, sse and acp.")


async def _relay(editor: Editor, server: str, method: str, params: Json | None, notify: Notify) -> Json:
    """An exception leaves it unknown whether a call ran. An error answer says that it did not."""
    id = new_id()
    inner = {"serverId": server, "requestId": id, "method": method}
    editor.listeners[id] = notify
    try:
        reply = await editor.request("mcp/message", **inner, **({"params": params} if params else {}))
    except RequestError as error:
        message = f"{_TROUBLES.get(error.code, 'the editor gave an error')} ({error})"
        if error.code == _UNAVAILABLE:
            return {"error": {"code": error.code, "message": message}}
        raise libfx.McpError(message) from None
    finally:
        del editor.listeners[id]
    outcome = {key: value for key, value in reply.items() if key in ("result", "error")}
    if len(outcome) != 1:
        raise libfx.McpError("the editor's reply must hold exactly one of result and error")
    return outcome
