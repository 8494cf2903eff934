"""Carries a conversation out of one store, and starts new sessions from it."""

from bisect import bisect_right
from collections.abc import AsyncIterator, Iterable, Mapping
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from libfx.core import checkpoints
from libfx.core import records as r
from libfx.core.conversation import Conversation
from libfx.core.errors import FxJournalInvalidError
from libfx.core.fold import fold
from libfx.core.images import in_context
from libfx.core.messages import Image, Message, ToolMessage
from libfx.core.originals import preface
from libfx.core.plans import Plan
from libfx.core.sizes import bytes_in
from libfx.core.state import State
from libfx.engine import recall
from libfx.engine.results import blobs_named_in
from libfx.engine.runtime import Runtime
from libfx.stores.base import Store


async def export(runtime: Runtime, session: str) -> bytes:
    """The messages and the plan, with the images in context and the results that were stored.

    The newest of the summarised messages go too, as far as they take less than half of the room that is left.
    """
    store = runtime.store
    limit = runtime.limits.checkpoint_bytes
    state, entries = await recall.open_state(runtime, session)
    conversation, _ = await recall.live_conversation(store, session, state, entries)
    checkpoints.check_size(state.context_bytes, limit)

    blobs: dict[str, bytes] = {}
    for image in in_context(conversation.images, runtime.limits):
        blobs[image.sha256] = await runtime.images.get(session, image)
    room = (limit - state.context_bytes - _as_base64(sum(map(len, blobs.values())))) // 2
    results = (message for message in conversation.messages if isinstance(message, ToolMessage))
    async for data in _blobs_of(store, session, results):
        blobs[sha256(data).hexdigest()] = data
        checkpoints.check_size(sum(map(len, blobs.values())), limit)

    older: list[Message] = []
    async for message in recall.summarised(store, session, conversation.compacted):
        room -= len(msgspec.json.encode(message))
        if room < 0:
            break
        older.append(message)
    async for data in _blobs_of(store, session, older):
        room -= _as_base64(len(data))
        if room >= 0:
            blobs[sha256(data).hexdigest()] = data

    messages = [*reversed(older), *conversation.messages[conversation.preface :]]
    records = [r.Created(runtime.agent), *_copies(messages, state.plan, conversation.compacted, len(older))]
    copied = [r.Entry(position, 0, 0, record) for position, record in enumerate(records, 1)]
    data = checkpoints.encode_export(copied, blobs, runtime.maker)
    checkpoints.check_size(len(data), limit)
    return data


async def _blobs_of(store: Store, session: str, messages: Iterable[Message]) -> AsyncIterator[bytes]:
    """The stored results that these messages name."""
    for name in {name for message in messages for name in blobs_named_in(message.text)}:
        if data := await store.get_blob(session, name):
            yield data


def _as_base64(size: int) -> int:
    return size * 4 // 3


class Seed:
    """An export, checked and ready to be the start of any number of sessions."""

    def __init__(self, data: bytes, max_bytes: int) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError("checkpoint must be the bytes that checkpoint() returned.")
        checkpoints.check_size(len(data), max_bytes)
        self.data = bytes(data)
        self._export = checkpoints.decode_export(self.data)
        state = State()
        conversation = Conversation()
        for entry in self._export.entries:
            state = fold(state, entry)
            conversation.add(entry)
        if any(sha256(blob).hexdigest() != name for name, blob in self._export.blobs.items()):
            raise FxJournalInvalidError("The checkpoint is damaged: one of its images or results has been altered.")
        self._messages = conversation.messages
        self._plan = state.plan
        records = (entry.record for entry in reversed(self._export.entries))
        self._compacted = next((record for record in records if isinstance(record, r.Compacted)), None)
        self._summarised = bisect_right(conversation.positions, self._compacted.through) if self._compacted else 0

    async def plant(self, runtime: Runtime, session: str) -> list[r.Record]:
        """Store the images and results, and return the records that name them."""
        if self._export.maker and (changed := self._export.maker.differences(runtime.maker)):
            runtime.observer.event("checkpoint.mismatch", session_id=session, changed=changed)
        blobs = self._export.blobs
        said = self._compacted.kept if self._compacted else ()
        messages = [*self._messages, *(each.message for each in said)]
        images = [image for message in messages for image in message.images if image.sha256 in blobs]
        kept = await runtime.images.put_all(session, images, blobs)
        for name in blobs.keys() - {image.sha256 for image in images}:
            await runtime.store.put_blob(session, blobs[name])
        said = tuple(replace(each, message=_with_images(each.message, kept)) for each in said)
        compacted = self._compacted and replace(self._compacted, kept=said)
        messages = [_with_images(message, kept) for message in self._messages]
        return _copies(messages, self._plan, compacted, self._summarised)


def _with_images(message: Message, kept: Mapping[Image, Image]) -> Message:
    """An image that had left the context did not travel, so no record may name it."""
    if not message.images:
        return message
    images = tuple(kept[image] for image in message.images if image in kept)
    notes = "\n[An image was left out.]" * (len(message.images) - len(images))
    return replace(message, text=message.text + notes, images=images)


def _copies(messages: list[Message], plan: Plan | None, compacted: r.Compacted | None, older: int) -> list[r.Record]:
    """What follows `Created`. `compacted` stands for the first `older` of the messages."""
    records: list[r.Record] = [r.Copied(message) for message in messages]
    if plan:
        records.append(r.PlanChanged(plan))
    if compacted:
        size = sum(map(bytes_in, preface(compacted)))
        records.insert(older, replace(compacted, through=1 + older, context=None, context_bytes=size))
    return records
