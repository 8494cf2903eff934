"""What a server's answer comes to, as a tool's result or error."""

import binascii
import contextlib
from typing import Any

from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.json_data import to_json
from libfx.tools.mcp.server import META_PREFIX, Json, McpError
from libfx.tools.outcomes import ToolResult

NOT_RUN = "the tool did not run, so it is safe to call again"


def result_of(answer: Json) -> ToolResult:
    """Raises the tool's error, if that is what it is."""
    text, images = read_content(answer.get("content", []))
    if not text and "structuredContent" in answer:
        text = to_json(answer["structuredContent"])
    _raise_outcome(answer.get("_meta"), text)
    if answer.get("isError"):
        raise ToolExecutionError(text or "The tool failed, and gave no reason.")
    return ToolResult(text or ("The result is an image." if images else "The tool returned nothing."), images=images)


def raise_failure(error: McpError, text: str) -> None:
    """Raise the tool error for a failed call. It returns if the call may have run, for its effect to decide."""
    if isinstance(error.data, dict):
        _raise_outcome(error.data, text)
        _raise_outcome(error.data.get("_meta"), text)
    if error.code == "McpRefused":
        raise ToolExecutionError(text)
    if error.code != "McpUncertain":
        raise ToolExecutionError(f"{NOT_RUN}. {text}", kind="mcp_unavailable")


def read_content(blocks: list[Json]) -> tuple[str, list[bytes]]:
    """Text and images. Anything else is named."""
    texts: list[str] = []
    images: list[bytes] = []
    for block in blocks:
        block = block.get("resource", block)
        kind = block.get("mimeType") or block.get("type", "data")
        if "text" in block:
            texts.append(block["text"])
        elif block.get("type") == "resource_link":
            texts.append(f"[Resource {block['name']}: {block['uri']}]")
        elif kind.startswith("image/") and (image := _decoded(block.get("data") or block.get("blob"))):
            images.append(image)
        else:
            address = f": {block['uri']}" if "uri" in block else ""
            texts.append(f"[Content of type {kind} was left out{address}]")
    return "\n".join(texts), images


def _decoded(data: Any) -> bytes:
    with contextlib.suppress(ValueError, TypeError):
        return binascii.a2b_base64(data)
    return b""


def _raise_outcome(keys: Any, text: str) -> None:
    outcome = keys.get(META_PREFIX + "outcome") if isinstance(keys, dict) else None
    if outcome == "unknown":
        raise ToolOutcomeUnknownError(text or "The server cannot tell whether the call took effect.")
    if outcome == "rejected":
        raise ToolExecutionError(text or "The server rejected the call.")
