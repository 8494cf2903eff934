"""Runs the conformance suite against fx's client, made from an entry of `mcp.json` and with fx's secret store.

    driver.py NODE SUITE_ARGUMENT...

Run it in a network namespace: the suite listens on every interface.
"""

import asyncio
import itertools
import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import httpx2

import libfx
from fx.config.saving import save_settings, section
from fx.mcp.entries import read_entries
from fx.mcp.resolving import resolve

HERE = Path(__file__).parent
SAMPLES = {"string": "a", "number": 2, "integer": 2, "boolean": True}
at_once = asyncio.Semaphore(6)  # The rest wait before their start-up time begins to count.
numbers = itertools.count()
browser = httpx2.AsyncClient(follow_redirects=True, trust_env=False)


async def accept(server, request):
    fields = request["requestedSchema"].get("properties", {})
    needed = {name: SAMPLES[field["type"]] for name, field in fields.items() if "default" not in field}
    return {"action": "accept", "content": needed}


def server_for(given, context):
    name, oauth = f"s{next(numbers)}", {}
    if given["SCENARIO"] == "auth/basic-cimd":
        oauth = {"client_metadata_url": "https://conformance-test.local/client-metadata.json"}
    elif "client_secret" in context:
        os.environ[name] = context["client_secret"]
        oauth = {"client_id": context["client_id"], "client_secret_env": name}
    entry = {"url": given["URL"], "oauth": oauth}
    save_settings(lambda data: section(data, "mcp").update({name: entry}), "mcp.json")
    return resolve(read_entries("profile", "")[name], "", open_url=browser.get)


async def use(given):
    """As a user might: list all that there is, and try each thing."""
    context = json.loads(given.get("CONTEXT", "{}"))
    async with libfx.McpClient(server_for(given, context), elicit=accept) as client:
        tools = {tool.name: tool.input_schema for tool in await client.list_tools()}
        if given["SCENARIO"] == "json-schema-2020-12-preservation":
            return await client.call_tool("json_schema_echo", {"schema": tools["json_schema_2020_12_tool"]})
        calls = [(call["name"], call["arguments"]) for call in context.get("toolCalls", ())] or [
            (name, {key: SAMPLES.get(field.get("type")) for key, field in schema.get("properties", {}).items()})
            for name, schema in tools.items()
            if given["SCENARIO"] != "json-schema-ref-no-deref"
        ]
        await asyncio.gather(*(client.call_tool(*call) for call in calls))
        if given["SCENARIO"] == "http-standard-headers":
            for resource in await client.list_resources():
                await client.read_resource(resource["uri"])
            for prompt in await client.list_prompts():
                await client.get_prompt(prompt["name"])
    return None


async def serve(reader, writer):
    try:
        async with at_once:
            await use(json.loads(await reader.readline()))
    except Exception:
        writer.write(traceback.format_exc().encode())
    writer.close()


async def main(node, *arguments):
    import_module("libfx.tools.mcp.connection")
    async with browser, await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        command = f"{sys.executable} -I -S {HERE / 'relay.py'} {server.sockets[0].getsockname()[1]}"
        suite = HERE / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
        options = "--command", command, "--timeout", "90000", *arguments
        return await (await asyncio.create_subprocess_exec(node, suite, "client", *options)).wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
