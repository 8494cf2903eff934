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
from libfx.core.json_data import to_json
from libfx.core.messages import ToolCall, ToolSpec
from libfx.tools.outcomes import ApprovalNeeded, ToolResult

READS = ("Read", "Glob", "Grep")
EDITS = ("Edit", "Write", "NotebookEdit")
BUILT_IN = (*READS, *EDITS, "Bash", "WebFetch", "WebSearch")
"""The supported tools of Claude Code: those that keep no state from one run of it to the next."""
OUR_SERVER = "libfx"
"""The server that libfx's tools are offered from."""


class OwnTool(Struct, frozen=True):
    spec: ToolSpec
    server: str = ""
    """The MCP server that has the tool. Empty for a tool of Claude Code itself."""

    @property
    def wire_name(self) -> str:
        return f"mcp__{self.server}__{self.spec.name}" if self.server else self.spec.name


async def listed(options: Any) -> dict[str, OwnTool]:
    """The options' tools, by plain name, or by wire name where two would share one."""
    names = options.tools if isinstance(options.tools, list) else BUILT_IN
    found = [OwnTool(ToolSpec(name, "", {"type": "object"})) for name in names]
    for server, config in options.mcp_servers.items():
        async with Client(config["instance"]) as client:
            tools = (await client.list_tools()).tools
        found += [OwnTool(ToolSpec(tool.name, tool.description or "", tool.input_schema), server) for tool in tools]
    found = [own for own in found if not _matches_any(options.disallowed_tools, own)]
    plain = [own.spec.name for own in found]
    return {own.spec.name if plain.count(own.spec.name) == 1 else own.wire_name: own for own in found}


def stand_ins(tools: Iterable[OwnTool]) -> dict[str, Any]:
    """Servers that offer these tools and cannot run them."""

    async def never(_: Any) -> dict[str, Any]:
        raise RuntimeError("The call was to be deferred.")

    servers: dict[str, list[sdk.SdkMcpTool[Any]]] = {}
    for own in tools:
        schema = {"type": "object", "properties": {}} | own.spec.input_schema
        servers.setdefault(own.server, []).append(sdk.SdkMcpTool(own.spec.name, own.spec.description, schema, never))
    return {name: sdk.create_sdk_mcp_server(name, tools=each) for name, each in servers.items() if name}


def needs_approval(options: sdk.ClaudeAgentOptions, own: OwnTool) -> bool:
    """Whether no rule or callback decides the call, so that Claude Code would ask the user."""
    if options.can_use_tool or options.permission_mode in ("bypassPermissions", "dontAsk", "auto"):
        return False
    unasked = (*READS, *EDITS) if options.permission_mode == "acceptEdits" else READS
    allowed = [rule.partition("(")[0] for rule in options.allowed_tools]
    return own.wire_name not in unasked and not _matches_any(allowed, own)


def runs_in_process(options: sdk.ClaudeAgentOptions, own: OwnTool) -> bool:
    """Whether Claude Code has no hook or rule that could concern the call, and so need not be started."""
    has_checks = options.hooks or options.can_use_tool or options.settings or options.setting_sources != []
    return bool(own.server) and not has_checks and options.permission_mode not in ("dontAsk", "auto")


def watched(options: Any, own: OwnTool, raised: list[Exception]) -> Any:
    """The options, with this tool changed to add any exception to `raised`.

    The SDK turns an exception into a plain error result, which would hide that a write's outcome is unknown.
    """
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


async def call_server(options: Any, own: OwnTool, input: dict[str, Any]) -> ToolResult:
    async with Client(options.mcp_servers[own.server]["instance"]) as client:
        result = await client.call_tool(own.spec.name, input)
    return _result([block.model_dump(exclude_none=True) for block in result.content], result.is_error)


async def call_program(
    options: sdk.ClaudeAgentOptions, own: OwnTool, entries: list[Entry], call: ToolCall, *, is_approved: bool
) -> ToolResult | ApprovalNeeded:
    """Run a call in Claude Code. If a rule covers only some calls, only Claude Code can tell that this one must ask."""
    is_allowed = is_approved or needs_approval(options, own)  # In the second case it has passed libfx's gate.
    is_asked = False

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


def _matches_any(rules: Iterable[str], own: OwnTool) -> bool:
    return any(fnmatchcase(own.wire_name, rule) or rule == f"mcp__{own.server}" for rule in rules)
