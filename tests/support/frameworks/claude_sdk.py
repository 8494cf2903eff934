import os
import socket

from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, tool

import libfx
from support.frameworks import INSTRUCTIONS

PROTOCOL = "anthropic-messages"
assert [name for _, name in socket.if_nameindex()] == ["lo"], "Claude Code is run only by test_frameworks.py."
assert os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]


def wire_name(tool):
    return f"mcp__{'shop' if tool in ('lookup', 'refund') else 'libfx'}__{tool}"


def options(url, desk, **more):
    @tool("lookup", "Say where an order is.", {"order": str})
    async def lookup(input):
        return {"content": [{"type": "text", "text": await desk.lookup(input["order"], "Ada")}]}

    @tool("refund", "Refund an order.", {"order": str})
    async def refund(input):
        return {"content": [{"type": "text", "text": await desk.refund(input["order"], "Ada")}]}

    usual = {
        "model": "mock-model",
        "system_prompt": INSTRUCTIONS,
        "tools": [],
        "mcp_servers": {"shop": create_sdk_mcp_server("shop", tools=[lookup, refund])},
        "allowed_tools": ["mcp__shop__*"],
        "setting_sources": [],
        "env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "key"},
    }
    return ClaudeAgentOptions(**usual | more)


def adapter(url, desk, output=None):
    format = output and {"type": "json_schema", "schema": output.model_json_schema()}
    return libfx.adapters.claude_sdk(options(url, desk, output_format=format))
