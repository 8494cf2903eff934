"""A connector, the answers that it can give, and what each says of the call."""

from typing import Any, Literal

from msgspec import Struct

from libfx.tools.connectors.documents import Json, Source, opened
from libfx.tools.connectors.manifest import DEFECT, UNCERTAIN, Manifest, Operation, read_manifest
from libfx.tools.tool import ToolContext

Verdict = Literal["succeeded", "failed", "outcome_unknown"]


class ConnectorResult(Struct, frozen=True):
    """Which of an operation's branches the call took, and its output.

    `may_have_dispatched` says that the request was sent, and that it may yet take effect whatever the branch says.
    """

    branch: str
    output: Any = None
    may_have_dispatched: bool = False
    output_bytes: int | None = None
    """The size of the whole output, if `output` is only its start."""


class ConnectorRetry(Struct, frozen=True):
    """A request to try later. Only a `marker` proves that this attempt did nothing.

    `notSent` says that no byte left, and `canResend` that the provider turned the request away unread.
    """

    reason: str = ""
    marker: Literal["notSent", "canResend"] | None = None
    after_seconds: float | None = None


class Connector:
    """A manifest, and a way to carry out its operations: a subclass's `call`."""

    def __init__(self, manifest: Source) -> None:
        with opened(manifest, "manifest") as data:
            self._manifest = read_manifest(data)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._manifest.name}>"

    def check(self, operation: str, input: Json) -> None:
        """Raise ValueError for arguments that fit the schema and still cannot be sent. It comes before any approval."""

    async def call(self, operation: str, input: Json, ctx: ToolContext) -> ConnectorResult | ConnectorRetry:
        """Send the request at most once. A mutation's claim is on the disk before this is called."""
        raise NotImplementedError


def manifest_of(connector: Connector) -> Manifest:
    return connector._manifest


def classify_connector_branch(operation: Operation, branch: str, *, may_have_dispatched: bool = False) -> Verdict:
    """The first rule that fits decides. A mutation has failed only when the manifest says that it did nothing."""
    is_mutation = operation.kind == "mutation"
    if branch == UNCERTAIN or (is_mutation and branch == DEFECT):
        return "outcome_unknown"
    if operation.branches.get(branch) == "required" and branch != DEFECT:
        return "succeeded"
    if is_mutation and (may_have_dispatched or operation.agent.branches.get(branch) != "rejected"):
        return "outcome_unknown"
    return "failed"
