"""Turns what a tool returned into a result of bounded size."""

import asyncio
import re
from typing import Any

from libfx.core.messages import ToolCall
from libfx.core.records import CallEnded
from libfx.core.text import abridge, plain, to_json, well_formed
from libfx.stores.base import Store
from libfx.tools.tool import Blobs, ToolResult

PREVIEW_BYTES = 4 * 1024
MAX_STORED_BYTES = 8 * 1024 * 1024


class SessionBlobs:
    """A handle holds the start of a blob's hash: short enough for a model to copy."""

    def __init__(self, store: Store, session: str) -> None:
        self._store = store
        self._session = session

    async def put(self, data: bytes) -> str:
        return "result-" + (await self._store.put_blob(self._session, data))[:12]

    async def get(self, handle: str) -> bytes | None:
        found = re.fullmatch(r"result-([0-9a-f]{12})", handle)
        return await self._store.get_blob(self._session, found[1]) if found else None


def read_result(call: ToolCall, value: Any) -> CallEnded:
    try:
        if isinstance(value, ToolResult):
            return CallEnded(call.id, call.name, well_formed(value.text), detail=plain(value.detail))
        return CallEnded(call.id, call.name, well_formed(value) if isinstance(value, str) else to_json(value))
    except Exception as error:
        # The tool has done its work. To report a failure would invite the model to have it done again.
        return CallEnded(call.id, call.name, f"The tool ran, but its result could not be encoded: {error!r}")


async def fit(content: str, limit: int, blobs: Blobs | None) -> str:
    """A result that is too long keeps its start and end. The rest is stored, if the model can read blobs."""
    if len(content) * 4 <= limit or (size := len(content.encode())) <= limit:
        return content
    if blobs is None:
        return abridge(content, limit - 64)
    try:
        handle = await blobs.put(abridge(content, MAX_STORED_BYTES).encode())
    except asyncio.CancelledError:  # The call is over, so a cancel must not cost it its result.
        return abridge(content, limit - 64)
    where = f'[This result has {size} bytes. To search or read it, call read_tool_result with handle "{handle}".]'
    return f"{abridge(content, min(PREVIEW_BYTES, limit - 256))}\n{where}"
