"""Tools and permission handlers that are written in JavaScript."""

from typing import Any

import msgspec
from msgspec import Struct

from libfx.core.errors import ToolExecutionError, ToolThrewError
from libfx.core.messages import Effect
from libfx.engine.gate import Decision, PermissionRequest
from libfx.host_js.peer import HostError, Peer, camel_fields
from libfx.tools.callbacks import describe_error
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import Tool, ToolContext


class GivenTool(Struct, rename="camel", forbid_unknown_fields=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    idempotent: bool | None = None
    writes: bool | None = None
    effect: Effect | None = None
    requires_approval: bool | str | None = None
    """A string stands for a function of the host's."""


class HostTools:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._running: dict[str, ToolContext] = {}
        peer.handlers["progress"] = self._progress

    def tool(self, given: GivenTool) -> Tool:
        async def execute(input: dict[str, Any], ctx: ToolContext) -> ToolResult:
            about = {name: getattr(ctx, name) for name in ("session_id", "call_id", "execution_id", "context")}
            self._running[ctx.execution_id] = ctx
            try:
                result = await self._peer.call("execute", given.name, input, camel_fields(about), finishes=True)
            except HostError as error:
                if error.code == ToolExecutionError.code:
                    raise ToolExecutionError(error.message) from None
                thrown = describe_error(error).removeprefix("HostError").removeprefix(": ") or "an error"
                raise ToolThrewError(f"The tool {given.name} threw: {thrown}.") from None
            finally:
                self._running.pop(ctx.execution_id, None)
            images = msgspec.convert(result.get("images", []), list[bytes])
            return ToolResult(result["text"], result.get("detail"), images)

        async def needs_approval(input: dict[str, Any]) -> bool:
            return bool(await self._peer.call("requiresApproval", given.name, input))

        return Tool(
            given.name,
            given.description,
            given.input_schema,
            execute,
            idempotent=given.idempotent,
            writes=given.writes,
            effect=given.effect,
            requires_approval=needs_approval if isinstance(given.requires_approval, str) else given.requires_approval,
        )

    async def on_permission(self, request: PermissionRequest) -> Decision:
        names = "session_id", "call_id", "message_id", "name", "input", "context", "mode"
        decision: Decision = await self._peer.call(
            "onPermission", camel_fields({n: getattr(request, n) for n in names})
        )
        return decision

    async def _progress(self, execution_id: str, text: str) -> None:
        if ctx := self._running.get(execution_id):
            ctx.progress(text)
