"""Turns what a tool returned into a result of bounded size."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from libfx.core import failures
from libfx.core.errors import FxError, ToolExecutionError, ToolOutcomeUnknownError, ToolThrewError
from libfx.core.images import identify
from libfx.core.json_data import plain, to_json
from libfx.core.messages import ToolCall
from libfx.core.records import CallEnded, TaskPolled, WaitBegan
from libfx.core.text import abridge, well_formed
from libfx.engine import waits
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.stores.base import Store
from libfx.tools.callbacks import describe_error
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import Blobs, Tool

_HANDLE = r"result-([0-9a-f]{12})"
PREVIEW_BYTES = 4 * 1024
MAX_STORED_BYTES = 8 * 1024 * 1024

Outcome = CallEnded | WaitBegan | TaskPolled


class SessionBlobs:
    """A handle holds the start of a blob's hash: short enough for a model to copy."""

    def __init__(self, store: Store, session: str) -> None:
        self._store = store
        self._session = session

    async def put(self, data: bytes) -> str:
        return "result-" + (await self._store.put_blob(self._session, data))[:12]

    async def get(self, handle: str) -> bytes | None:
        found = re.fullmatch(_HANDLE, handle)
        return await self._store.get_blob(self._session, found[1]) if found else None


def blobs_named_in(text: str) -> list[str]:
    """The start of the hash of each blob whose handle is in a text."""
    return re.findall(_HANDLE, text)


async def outcome_of(
    running: asyncio.Task[Any], asked: ToolCall, tool: Tool, runtime: Runtime, journal: Journal
) -> Outcome:
    """The record for a tool's finished task: its result, its error, or the wait that it asks for."""
    try:
        value = running.result()
    except ToolExecutionError as error:
        return failures.failure(asked, str(error.kind), str(error), str(error.suggestion or ""))
    except ToolOutcomeUnknownError as error:
        return failures.unfinished(asked, "unclassified", "outcome_unknown", str(error))
    except ToolThrewError as error:
        return replace(failures.unfinished(asked, tool.effect, "tool_failed", str(error)), halt=error.info)
    except (Exception, asyncio.CancelledError) as error:
        return failures.unfinished(asked, tool.effect, "tool_failed", f"The tool raised {describe_error(error)}.")
    if outcome := waits.record_for(value, asked, tool, runtime, journal):
        return outcome
    result = _read_result(asked, value)
    if isinstance(value, ToolResult) and value.images:
        return await _with_images(result, value.images, runtime, journal.session)
    return result


def _read_result(call: ToolCall, value: Any) -> CallEnded:
    """The tool has done its work, so nothing here fails the call: that would invite the model to repeat it."""
    detail = None
    if isinstance(value, ToolResult):
        try:
            detail = msgspec.convert(plain(value.detail), dict[str, Any] | None)
        except Exception as error:
            detail = {"error": f"The detail is not a JSON object: {describe_error(error)}."}
        value = value.text
    try:
        content = well_formed(value) if isinstance(value, str) else to_json(value)
    except Exception as error:
        content = f"The tool ran, but its result could not be encoded: {describe_error(error)}."
    return CallEnded(call.id, call.name, content, detail=detail)


async def _with_images(result: CallEnded, images: Sequence[bytes], runtime: Runtime, session: str) -> CallEnded:
    """An image that cannot be kept is replaced by a note, since the tool has done its work and must not fail."""
    limits = runtime.limits
    for count, data in enumerate(images if isinstance(images, list | tuple) else [images]):
        try:
            if not isinstance(data, bytes):
                raise TypeError(f"It is a {type(data).__name__}, not bytes.")
            if count >= limits.images_per_prompt or len(data) > limits.image_bytes:
                raise ValueError("It is past the limit on images.")
            image = await runtime.images.put(session, identify(data), data)
            result = replace(result, images=(*result.images, image))
        except (ValueError, TypeError, FxError, asyncio.CancelledError) as error:
            result = replace(result, content=well_formed(f"{result.content}\n[An image was left out. {error}]"))
    return result


async def shortened(content: str, limit: int, blobs: Blobs | None) -> str:
    """A result that is too long keeps its start and end. The rest is stored, if the model can read blobs."""
    if len(content) * 4 <= limit or (size := len(content.encode())) <= limit:
        return content
    if blobs is None:
        return abridge(content, limit - 64)
    try:
        handle = await blobs.put(abridge(content, MAX_STORED_BYTES).encode())
    except (FxError, asyncio.CancelledError):  # The call is over, so nothing may cost it its result.
        return abridge(content, limit - 64)
    where = f'[This result has {size} bytes. To search or read it, call read_tool_result with handle "{handle}".]'
    return f"{abridge(content, min(PREVIEW_BYTES, limit - 256))}\n{where}"
