"""The two things that are called checkpoints.

A store's checkpoint is a saved `State`: a cache, which can always be made again from the journal.
An export carries a conversation and its blobs out of the store, and must open in every later version.
"""

import re
import zlib

import msgspec
from msgspec import Struct

from libfx.core.errors import FxError, FxJournalInvalidError, FxJournalVersionError
from libfx.core.records import Entry
from libfx.core.state import State

STATE_FORMAT = 1  # Raise it when `State` or the fold changes meaning.
EXPORT_FORMAT = 1


class Maker(Struct, frozen=True):
    """The agent that made a checkpoint, so that a later one can report how it differs."""

    version: str = ""
    model: str = ""
    tools: tuple[str, ...] = ()

    def differences(self, other: "Maker") -> list[str]:
        return [name for name in self.__struct_fields__ if getattr(self, name) != getattr(other, name)]


class Checkpoint(Struct, frozen=True):
    format: int
    maker: Maker
    state: State


class Export(Struct, frozen=True):
    format: int
    entries: list[Entry]
    blobs: dict[str, bytes] = {}
    maker: Maker | None = None


class _Format(Struct):
    format: int


def encode_checkpoint(state: State, maker: Maker) -> bytes:
    return zlib.compress(msgspec.json.encode(Checkpoint(STATE_FORMAT, maker, state)), 1)


def decode_checkpoint(data: bytes) -> Checkpoint | None:
    """None if it is damaged, which the compression's checksum shows, or of another format."""
    try:
        checkpoint = msgspec.json.decode(zlib.decompress(data), type=Checkpoint)
    except (zlib.error, msgspec.DecodeError):
        return None
    return checkpoint if checkpoint.format == STATE_FORMAT else None


def encode_export(entries: list[Entry], blobs: dict[str, bytes], maker: Maker | None = None) -> bytes:
    return msgspec.json.encode(Export(EXPORT_FORMAT, entries, blobs, maker))


def decode_export(data: bytes) -> Export:
    try:
        if (format := msgspec.json.decode(data, type=_Format).format) > EXPORT_FORMAT:
            raise FxJournalVersionError(
                f"This data has format {format}, and this libfx reads up to {EXPORT_FORMAT}. Upgrade libfx."
            )
        return msgspec.json.decode(data, type=Export)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if re.fullmatch(r"Invalid value '.*' - at `.*\.record\.type`", str(error)):
            raise FxJournalVersionError(f"This data was written by a newer libfx ({error}). Upgrade libfx.") from None
        raise FxJournalInvalidError(f"This is not a libfx checkpoint or journal, or it is damaged: {error}.") from None


def check_size(size: int, limit: int, code: str = "FX_CHECKPOINT_TOO_LARGE") -> None:
    if size > limit:
        raise FxError(f"It takes {size} bytes, and the limit is {limit}. Raise Limits.checkpoint_bytes.", code=code)
