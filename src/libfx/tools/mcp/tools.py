"""A server's tools, as an agent's."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, get_args

import msgspec

from libfx.core.messages import Effect
from libfx.tools.mcp.client import McpClient
from libfx.tools.mcp.results import raise_failure, result_of
from libfx.tools.mcp.server import META_PREFIX, Json, Listed, McpError, McpServer
from libfx.tools.outcomes import ToolResult
from libfx.tools.policies import ToolPolicy, objection_to, with_policy
from libfx.tools.tool import Tool, ToolContext

if TYPE_CHECKING:
    import mcp

    from libfx.tools.mcp.borrowed import Borrowed

_EFFECTS: tuple[Effect, ...] = get_args(Effect)
_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class McpTool(Tool):
    _is_mcp = True

    def __init__(
        self,
        client: "McpClient | Borrowed",
        listed: Listed,
        name: str,
        *,
        trusted: bool = False,
        default: Effect = "unclassified",
    ) -> None:
        declared = listed.meta.get(META_PREFIX + "effect")
        asks = None
        if declared in _EFFECTS:
            effect = declared
            if listed.meta.get(META_PREFIX + "approval") is not None:
                asks = True
        else:
            effect = (trusted and _hinted(listed.annotations)) or default
        # A host may make hundreds at its start, so each is spared the checks, and its schema is read on need.
        vars(self).update(
            _shared_attributes(effect, asks), name=name, description=listed.description, execute=self._call
        )
        self._client = client
        self.listed = listed

    @cached_property
    def input_schema(self) -> Json:  # type: ignore[override]
        given = self.listed.input_schema
        schema: Json = msgspec.json.decode(given) if isinstance(given, msgspec.Raw) else given
        return {"type": "object", "properties": {}} | schema

    async def _call(self, input: Json, ctx: ToolContext) -> ToolResult:
        meta = {META_PREFIX + "idempotencyKey": ctx.execution_id}
        try:
            return result_of(await self._client.call_tool(self.listed.name, input, meta=meta, progress=ctx.progress))
        except McpError as error:
            raise_failure(error, self.describe(error))
            raise

    def describe(self, error: McpError) -> str:
        """A host may add its own advice."""
        return str(error)


class McpToolSource:
    """For `tool_sources`: a server's tools as they are at each request, named `SERVER__TOOL`. Close it when done.

    A tool whose effect the server does not declare is unclassified. Only if the server is `trusted`
    do `readOnlyHint` and `idempotentHint` count.
    """

    def __init__(self, server: McpServer | McpClient, *, trusted: bool = False) -> None:
        self.client = server if isinstance(server, McpClient) else McpClient(server)
        self._trusted = trusted
        self._listed: list[Listed] = []
        self._tools: list[Tool] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.client.close()

    async def list_tools(self, context: Any = None) -> list[Tool]:
        if (listed := await self.client.list_tools()) is not self._listed:
            self._listed = listed
            prefix = f"{self.client.server.name}__"
            self._tools = [
                McpTool(self.client, each, fit_name(prefix + each.name), trusted=self._trusted) for each in listed
            ]
        return self._tools


class McpAdapter(NamedTuple):
    tools: list[Tool]
    instructions: str
    """The server's. Add them to the agent's own."""


async def create_mcp_adapter(client: "McpClient | mcp.Client | mcp.ClientSession", prefix: str = "") -> McpAdapter:
    """The tools as they are now. One with no declared effect is a write that is never repeated, and does not ask."""
    caller = client if isinstance(client, McpClient) else _borrow(client)
    listed = await caller.list_tools()
    tools = [McpTool(caller, each, fit_name(prefix + each.name), default="non_idempotent_write") for each in listed]
    return McpAdapter(list(tools), caller.instructions)


def _borrow(client: object) -> "Borrowed":
    from libfx.tools.mcp.borrowed import Borrowed

    return Borrowed(client)


def merge_tool_policies(tools: Iterable[Tool], policies: Mapping[str, ToolPolicy]) -> list[Tool]:
    """The tools, with the application's word laid over their own. Raises ValueError if that would lower an effect."""
    by_name = {tool.name: tool for tool in tools}
    for name, policy in policies.items():
        if (tool := by_name.get(name)) is None:
            raise ValueError(f"A policy names {name}, and there is no such tool.")
        if objection := objection_to(policy, tool):
            raise ValueError(objection)
        by_name[name] = with_policy(tool, policy)
    return list(by_name.values())


def fit_name(name: str, identity: str = "") -> str:
    """A tool name that every provider takes. If it must change, or has an `identity`, a hash keeps it unique."""
    if _VALID_NAME.fullmatch(name) and not identity:
        return name
    from hashlib import sha256

    mark = sha256((identity or name).encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{mark}"


@cache
def _shared_attributes(effect: Effect, asks: bool | None) -> dict[str, Any]:
    """What tools of one kind have in common. Their arguments are for the server to judge."""
    tool = Tool("blank", "", {}, print, effect=effect, requires_approval=asks, check=dict)
    del tool.input_schema
    return vars(tool)


def _hinted(hints: Json) -> Effect | None:
    if hints.get("readOnlyHint"):
        return "read"
    return "idempotent_write" if hints.get("idempotentHint") else None
