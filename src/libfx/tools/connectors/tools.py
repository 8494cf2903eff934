"""Chosen operations, as an agent's tools.

The engine sees that a write is sent once: its start is synced before the tool runs, and one that is not idempotent
never runs again. This module decides only how its answer is recorded.
"""

from collections.abc import Iterable
from typing import Any, NoReturn

from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.ids import checked
from libfx.core.json_data import to_json
from libfx.core.text import well_formed
from libfx.tools.callbacks import call_off_loop
from libfx.tools.connectors.connector import (
    Connector,
    ConnectorResult,
    ConnectorRetry,
    classify_connector_branch,
    manifest_of,
)
from libfx.tools.connectors.documents import Json
from libfx.tools.connectors.manifest import snake_case
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import Tool, ToolContext
from libfx.tools.validation import validated

MAX_RESULT_BYTES = 64 * 1024
MAX_ERROR_BYTES = 8 * 1024
NOT_SENT = "not sent; the provider asked to retry later"


class ProviderUnavailable(Exception):
    """Not the tool's answer, so the engine tries again if the effect allows it."""


class ConnectorTool(Tool):
    def __init__(self, connector: Connector, id: str, name: str) -> None:
        self.connector = connector
        self.id = id
        self.operation = operation = manifest_of(connector).operations[id]
        # An argument that the manifest does not name could be one that changes what the request means.
        schema = {"properties": {}, "additionalProperties": False} | operation.input_schema
        description = operation.description or f"The {operation.kind} {id} of {manifest_of(connector).name}."
        asks = operation.agent.approval == "recommended"
        super().__init__(
            name, description, schema, self._call, effect=operation.effect, requires_approval=asks, check=self._check
        )

    def _check(self, input: Json) -> Json:
        self.connector.check(self.id, validated(self.input_schema, input))
        return input

    async def _call(self, input: Json, ctx: ToolContext) -> ToolResult:
        answer = await call_off_loop(self.connector.call, self.id, input, ctx, finishes=True)
        if isinstance(answer, ConnectorRetry):
            self._postpone(answer, ctx)
        if not isinstance(answer, ConnectorResult):
            raise TypeError(f"The connector returned a {type(answer).__name__}, and not a libfx.ConnectorResult.")
        verdict = classify_connector_branch(
            self.operation, answer.branch, may_have_dispatched=answer.may_have_dispatched
        )
        if verdict == "outcome_unknown":
            raise ToolOutcomeUnknownError(_in_words(answer))
        if verdict == "failed":
            self._fail(_in_words(answer), "connector_rejected", "", ctx)
        text, about = _as_json(answer, min(MAX_RESULT_BYTES, ctx.max_result_bytes))
        return ToolResult(text, {"connector": manifest_of(self.connector).name, "operation": self.id} | about)

    def _postpone(self, retry: ConnectorRetry, ctx: ToolContext) -> NoReturn:
        if retry.marker not in ("notSent", "canResend"):
            raise ProviderUnavailable(retry.reason or "the provider asked to retry later")
        advice = "It is safe to call again"
        advice += "." if retry.after_seconds is None else f", after {retry.after_seconds:g} s."
        self._fail(f"{NOT_SENT}. {retry.reason}".rstrip(), "not_sent", advice, ctx)

    def _fail(self, message: str, kind: str, advice: str, ctx: ToolContext) -> NoReturn:
        """An answer speaks only for its own attempt. A 404 to a second DELETE may be the first one's doing."""
        if self.operation.kind == "mutation" and ctx.attempt > 1:
            raise ToolOutcomeUnknownError(f"An earlier attempt got no answer. Of this one: {message}")
        raise ToolExecutionError(message, kind=kind, suggestion=advice)


def connector_tool(connector: Connector, operation: str, *, name: str | None = None) -> Tool:
    """One operation as a tool, named `<connector>_<operation in snake case>`. Its manifest must expose it."""
    if not isinstance(connector, Connector) or type(connector).call is Connector.call:
        raise TypeError("connector must be a libfx.HttpConnector, or of a subclass of libfx.Connector that has `call`.")
    manifest = manifest_of(connector)
    if operation not in manifest.operations:
        known = ", ".join(manifest.operations) or "none"
        raise ValueError(f"The connector {manifest.name} has no operation {operation!r:.80}. It has: {known}.")
    if not manifest.operations[operation].agent.exposed:
        field = f"operations.{operation}.agent.exposed"
        raise ValueError(
            f"The connector {manifest.name} does not expose {operation}. To offer it, set {field} to true."
        )
    if name is None:
        try:
            name = checked("tool name", f"{manifest.name}_{snake_case(operation)}")
        except ValueError as error:
            raise ValueError(f"{error} Rename the operation {operation}, or give its tool a name=.") from None
    return ConnectorTool(connector, operation, name)


class ConnectorToolSource:
    """For `tool_sources`. It offers what `connector_tool` made, and nothing else of any connector."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = list(tools) if isinstance(tools, Iterable) else [tools]
        if not all(isinstance(tool, ConnectorTool) for tool in self._tools):
            raise TypeError("Name each operation to offer: ConnectorToolSource([connector_tool(connector, ...), ...]).")
        names = [tool.name for tool in self._tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"Two operations would be named {twice}. Give one of them a name=.")

    async def list_tools(self, context: Any = None) -> list[Tool]:
        return list(self._tools)


def _as_json(answer: ConnectorResult, limit: int) -> tuple[str, Json]:
    """The answer as JSON of at most `limit` bytes, and its fields other than the output."""
    about: Json = {"branch": answer.branch}
    text = to_json(about | {"output": answer.output})
    if len(text.encode()) <= limit and not answer.output_bytes:
        return text, about
    data = _text_of(answer.output).encode()
    about["truncated_output_bytes"] = answer.output_bytes or len(data)
    size = limit
    while size:
        text = to_json(about | {"output": data[:size].decode(errors="ignore")})
        if (length := len(text.encode())) <= limit:
            break
        size = size * limit // length  # Escapes make it longer, by a share that is not known before.
    return text, about


def _in_words(answer: ConnectorResult) -> str:
    output = "" if answer.output is None else f": {_text_of(answer.output)}"
    if len(data := output.encode()) > MAX_ERROR_BYTES:
        output = data[:MAX_ERROR_BYTES].decode(errors="ignore") + " [...]"
    return f"The connector's result was `{answer.branch}`{output.removesuffix('.')}."


def _text_of(output: Any) -> str:
    return well_formed(output) if isinstance(output, str) else to_json(output)
