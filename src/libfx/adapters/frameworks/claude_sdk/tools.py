"""The tools that a `ClaudeAgentOptions` gives: Claude Code's own, and those of its in-process servers."""

import inspect
import warnings
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import claude_agent_sdk as sdk
from mcp import Client
from msgspec import Struct

from libfx.adapters.frameworks.claude_sdk import program
from libfx.adapters.frameworks.claude_sdk.transcript import Entry, Transcript, stamp, with_deferred
from libfx.core.errors import ToolExecutionError
from libfx.core.messages import ToolCall, ToolSpec
from libfx.core.text import to_json
from libfx.tools.outcomes import ApprovalNeeded, ToolResult

READS = ("Read", "Glob", "Grep")
EDITS = ("Edit", "Write", "NotebookEdit")
BUILT_IN = (*READS, *EDITS, "Bash", "WebFetch", "WebSearch")
"""Those of Claude Code that need nothing from one run of it to the next."""
OURS = "libfx"
"""The server that libfx's tools are offered from."""


class Own(Struct, frozen=True):
    spec: ToolSpec
    server: str = ""
    """Empty for one of Claude Code's."""

    @property
    def wire_name(self) -> str:
        return f"mcp__{self.server}__{self.spec.name}" if self.server else self.spec.name


async def listed(options: Any) -> dict[str, Own]:
    """By their plain names, or by their wire names where two would share one."""
    names = options.tools if isinstance(options.tools, list) else BUILT_IN
    found = [Own(ToolSpec(name, "", {"type": "object"})) for name in names]
    for server, config in options.mcp_servers.items():
        async with Client(config["instance"]) as client:
            tools = (await client.list_tools()).tools
        found += [Own(ToolSpec(tool.name, tool.description or "", tool.input_schema), server) for tool in tools]
    found = [own for own in found if not _names(options.disallowed_tools, own)]
    plain = [own.spec.name for own in found]
    return {own.spec.name if plain.count(own.spec.name) == 1 else own.wire_name: own for own in found}


def stand_ins(tools: Iterable[Own]) -> dict[str, Any]:
    """Servers that offer these tools and cannot run them."""

    async def never(_: Any) -> dict[str, Any]:
        raise RuntimeError("The call was to be deferred.")

    servers: dict[str, list[sdk.SdkMcpTool[Any]]] = {}
    for own in tools:
        schema = {"type": "object", "properties": {}} | own.spec.input_schema
        servers.setdefault(own.server, []).append(sdk.SdkMcpTool(own.spec.name, own.spec.description, schema, never))
    return {name: sdk.create_sdk_mcp_server(name, tools=each) for name, each in servers.items() if name}


def needs_approval(options: sdk.ClaudeAgentOptions, own: Own) -> bool:
    """Whether Claude Code would have nothing to go by but a prompt."""
    if options.can_use_tool or options.permission_mode in ("bypassPermissions", "dontAsk", "auto"):
        return False
    unasked = (*READS, *EDITS) if options.permission_mode == "acceptEdits" else READS
    allowed = [rule.partition("(")[0] for rule in options.allowed_tools]
    return own.wire_name not in unasked and not _names(allowed, own)


def runs_in_process(options: sdk.ClaudeAgentOptions, own: Own) -> bool:
    """Whether Claude Code has no hook or rule that could concern the call, and so need not be started."""
    judges = options.hooks or options.can_use_tool or options.settings or options.setting_sources != []
    return bool(own.server) and not judges and options.permission_mode not in ("dontAsk", "auto")


def watched(options: Any, own: Own, raised: list[Exception]) -> Any:
    """The SDK makes an error result of an exception, after which a write's outcome is unknown. This notes it first."""
    config = options.mcp_servers.get(own.server)
    tools = _definitions(config["instance"]) if config else {}
    if (tool := tools.get(own.spec.name)) is None:
        return options

    async def handler(input: Any) -> Any:
        try:
            if isinstance(result := await tool.handler(input), dict):
                return result
            raise TypeError(f"it returned a {type(result).__name__}, and not a dict")
        except Exception as error:
            raised.append(error)
            raise

    tools = tools | {tool.name: replace(tool, handler=handler)}
    server = sdk.create_sdk_mcp_server(config["name"], tools=list(tools.values()))
    return replace(options, mcp_servers=options.mcp_servers | {own.server: config | server})


def _definitions(server: Any) -> dict[str, sdk.SdkMcpTool[Any]]:
    """What `create_sdk_mcp_server` was given, which only its closures hold. Empty for a server that it did not make."""
    try:
        run_tool = inspect.getclosurevars(server.get_request_handler("tools/call").handler).nonlocals["run_tool"]
        return dict(inspect.getclosurevars(run_tool).nonlocals["tools_by_name"])
    except (AttributeError, KeyError, TypeError):
        return {}


async def call_server(options: Any, own: Own, input: dict[str, Any]) -> ToolResult:
    async with Client(options.mcp_servers[own.server]["instance"]) as client:
        result = await client.call_tool(own.spec.name, input)
    return _result([block.model_dump(exclude_none=True) for block in result.content], result.is_error)


async def call_program(
    options: sdk.ClaudeAgentOptions, own: Own, entries: list[Entry], call: ToolCall, is_approved: bool
) -> ToolResult | ApprovalNeeded:
    """If a rule covers only some of a tool's calls, it is Claude Code that finds this one to need the user's word."""
    is_allowed, is_asked = needs_approval(options, own) or is_approved, False

    async def permit(*_: Any) -> sdk.PermissionResult:
        nonlocal is_asked
        is_asked = not is_allowed
        return sdk.PermissionResultAllow() if is_allowed else sdk.PermissionResultDeny()

    if options.can_use_tool is None:
        warnings.filterwarnings("ignore", category=sdk.CanUseToolShadowedWarning)  # The rules are meant to come first.
        options = replace(options, can_use_tool=permit)
    result = await program.run_tool(options, Transcript(with_deferred(entries, call)), call.id)
    if is_asked:
        return ApprovalNeeded()
    content = result.content or ""
    return _result([{"type": "text", "text": content}] if isinstance(content, str) else content, result.is_error)


def _result(blocks: list[dict[str, Any]], is_error: bool | None) -> ToolResult:
    images = [b64decode(block.get("source", block)["data"]) for block in blocks if block["type"] == "image"]
    text = "\n".join(block.get("text") or to_json(block) for block in blocks if _is_shown(block))
    if is_error:
        raise ToolExecutionError(text)
    return ToolResult(text, stamp(), images)


def _is_shown(block: dict[str, Any]) -> bool:
    return block["type"] != "image" and block.get("text") != ""


def _names(rules: Iterable[str], own: Own) -> bool:
    return any(fnmatchcase(own.wire_name, rule) or rule == f"mcp__{own.server}" for rule in rules)
