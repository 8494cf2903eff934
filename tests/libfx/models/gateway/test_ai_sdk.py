"""Vercel's own client and ours hold the same conversation, and must send the same requests."""

import asyncio
import os
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

import libfx
from support.pictures import image, png
from support.waiting import PATIENCE, require
from support.wire import sse

FOLDER = Path(__file__).with_name("ai_sdk")
MODEL = "anthropic/claude-opus-5"
FOUND = {"results": [{"title": "Python", "url": "https://python.org", "snippet": "A language."}], "id": "1"}
SEARCH = {"toolCallId": "s", "toolName": "perplexity_search", "providerExecuted": True}
SEARCHING = sse(
    {"type": "tool-call", **SEARCH, "input": '{"query": "python"}'},
    {"type": "tool-result", **SEARCH, "result": FOUND},
    {"type": "text-start", "id": "0", "providerMetadata": {"openai": {"itemId": "m", "phase": "commentary"}}},
    {"type": "text-delta", "id": "0", "delta": "Found it."},
    {"type": "text-end", "id": "0"},
    {
        "type": "tool-call",
        "toolCallId": "c",
        "toolName": "echo",
        "input": '{"text": "b"}',
        "providerMetadata": {"google": {"thoughtSignature": "c2ln"}},
    },
    {"type": "finish", "finishReason": {"unified": "tool-calls"}, "usage": {"inputTokens": {}, "outputTokens": {}}},
)
CALLS = [{"id": "a", "name": "echo", "arguments": {"text": "é"}}, {"id": "b", "name": "look"}]
SCRIPT = [{"reasoning": "Hm.", "signature": "s", "text": "Let me see.", "tools": CALLS}, {"raw": SEARCHING}, "Done."]
TOOLS = [
    libfx.Tool("echo", "Echo.", {"type": "object"}, lambda input, _: input["text"], idempotent=True),
    libfx.Tool(
        "look", "Look.", {"type": "object"}, lambda *_: libfx.ToolResult("A picture.", images=[png()]), idempotent=True
    ),
    libfx.ProviderTool("web_search", blocked_domains=["example.com"]),
]


async def test_our_requests_are_those_of_the_ai_sdk(serve):
    node = require("node")
    if not (FOLDER / "node_modules").exists():
        (pytest.fail if os.environ.get("FX_TEST_ALL") == "1" else pytest.skip)(f"run `npm install` in {FOLDER}")
    theirs, ours = serve(SCRIPT), serve(SCRIPT)
    command = [node, FOLDER / "converse.mjs", f"{theirs.url}/v1/ai", b64encode(png())]
    said = await asyncio.to_thread(subprocess.check_output, command, text=True, env={}, timeout=PATIENCE)

    routing = {"order": ["bedrock"], "strict": True}
    provider = libfx.Provider(
        "p",
        f"{ours.url}/v1/ai",
        {MODEL: libfx.ModelInfo(max_output_tokens=9000)},
        api_key="key",
        protocol="ai-gateway",
        **routing,
    )
    options = {"instructions": "Be brief.", "tools": TOOLS, "durability": libfx.memory()}
    async with libfx.create_agent(model=libfx.Model(MODEL, "high"), provider=provider, **options) as agent:
        result = await agent.session("s").prompt([{"type": "text", "text": "Go."}, image(png())]).result

    assert said.strip() == "Done." and result.text.endswith("Done.")
    assert len(ours.requests) == len(SCRIPT)
    for mine, other in zip(ours.requests, theirs.requests, strict=True):
        # The SDK also puts its own options in the body, which say nothing of the conversation.
        assert mine.json == {
            key: value for key, value in other.json.items() if key not in ("headers", "includeRawChunks")
        }
        names = [name for name in other.headers if name.startswith(("ai-language-", "ai-gateway-protocol", "auth"))]
        assert (mine.path, [mine.headers[name] for name in names]) == (other.path, [other.headers[n] for n in names])
