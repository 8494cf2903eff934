"""A server's resources and prompts, for the user to read."""

from typing import Any

import msgspec

import libfx
from fx.commands.report import Report, columns
from fx.mcp.member import Member
from libfx.host import one_line
from libfx.host.mcp import read_content


async def run(member: Member, kind: str, action: str, words: list[str]) -> Report | None:
    if (client := member.client) is None:
        raise libfx.McpError(member.reason or f"MCP server {member.name} is {member.state}.")
    try:
        found = await (_resource if kind == "resource" else _prompt)(client, action, words)
    except libfx.McpError as error:
        raise libfx.McpError(member.explain(error), code=error.code) from None
    return found and Report({"kind": "mcp", "server": member.name, "result": found[0]}, found[1] or "There are none.")


async def _resource(client: libfx.McpClient, action: str, words: list[str]) -> tuple[Any, str] | None:
    match action, words:
        case "list", []:
            return _listing(await client.list_resources(), "uri")
        case "templates", []:
            return _listing(await client.list_resource_templates(), "uriTemplate")
        case "read", [uri]:
            result = await client.read_resource(uri)
            return result, _text(result["contents"])
        case "complete", [template, variable, *value] if len(value) < 2:
            values = await client.complete(variable, *value, template=template)
            return values, "\n".join(values)
    return None


async def _prompt(client: libfx.McpClient, action: str, words: list[str]) -> tuple[Any, str] | None:
    match action, words:
        case "list", []:
            return _listing(await client.list_prompts(), "name")
        case "get", [name, *rest]:
            try:
                arguments = msgspec.json.decode(" ".join(rest) or "{}", type=dict[str, str])
            except ValueError:
                problem = """A prompt's arguments are a JSON object of strings, such as {"city": "Oslo"}."""
                raise libfx.FxError(problem, code="InvalidArguments") from None
            result = await client.get_prompt(name, arguments)
            return result, "\n\n".join(f"{each['role']}: {_text([each['content']])}" for each in result["messages"])
        case "complete", [name, argument, *value] if len(value) < 2:
            values = await client.complete(argument, *value, prompt=name)
            return values, "\n".join(values)
    return None


def _listing(items: list[dict[str, Any]], key: str) -> tuple[Any, str]:
    def row(item: dict[str, Any]) -> list[str]:
        label = " ".join([item[key], *(f"<{each['name']}>" for each in item.get("arguments", ()))])
        return [one_line(label, 2000), one_line(item.get("description") or item.get("title") or "", 200)]

    return items, columns(list(map(row, items)))


def _text(blocks: list[dict[str, Any]]) -> str:
    text, images = read_content(blocks)
    return "\n".join(filter(None, [text, *(f"[An image of {len(image)} bytes]" for image in images)]))
