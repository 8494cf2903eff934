import socket
from dataclasses import replace

import claude_agent_sdk as sdk

import libfx
from sdk_driver import INSTRUCTIONS, MODEL, PROMPT, lookup

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    raise SystemExit("Claude Code is measured only in the network namespace that run.py makes.")


@sdk.tool("lookup", lookup.__doc__, {"n": int})
async def _lookup(input):
    return {"content": [{"type": "text", "text": await lookup(**input)}]}


def _options(url):
    env = {"ANTHROPIC_BASE_URL": url.removesuffix("/v1"), "ANTHROPIC_API_KEY": "fake", "ENABLE_TOOL_SEARCH": "false"}
    return sdk.ClaudeAgentOptions(
        model=MODEL,
        system_prompt=INSTRUCTIONS,
        tools=[],
        mcp_servers={"records": sdk.create_sdk_mcp_server("records", tools=[_lookup])},
        allowed_tools=["mcp__records__lookup"],
        setting_sources=[],
        include_partial_messages=True,
        env=env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        stderr=lambda line: None,
    )


async def _run(options, prompt=None):
    async with sdk.ClaudeSDKClient(options) as client:
        if prompt:
            await client.query(prompt)
        *_, result = [message async for message in client.receive_response()]
    return result


def adapter(url):
    return libfx.adapters.claude_sdk(_options(url))


def resumed(url):
    """Each call is deferred once. Claude Code resumes from its own transcript, which is a file."""
    seen = set()

    async def defer(input, call, context):
        decision = "allow" if call in seen else "defer"
        seen.add(call)
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}

    options = replace(_options(url), hooks={"PreToolUse": [sdk.HookMatcher(hooks=[defer])]})

    async def run():
        result = await _run(options, PROMPT)
        while result.deferred_tool_use:
            result = await _run(replace(options, resume=result.session_id))
        return result.result

    return run


def uninterrupted(url):
    async def run():
        return (await _run(_options(url), PROMPT)).result

    return run
