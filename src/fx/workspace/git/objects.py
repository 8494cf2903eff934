"""Reads git's objects, which a sparse checkout needs: its index names whole trees, and files that are not on disk."""

import bisect
import contextlib
import mmap
import os
import struct
import zlib
from collections.abc import Iterator

from fx.workspace.git.layout import Repository, Unreadable, read_whole

_MAX_BYTES = 64 << 20
_MAX_DELTAS = 4096
_MAX_STORES = 32
_OFFSET_DELTA, _NAMED_DELTA = 6, 7
_FANOUT, _NAMES = 8, 8 + 256 * 4


class Objects:
    def __init__(self, repository: Repository) -> None:
        self._stores = [f"{repository.common_dir}/objects"]
        for store in self._stores:
            for line in os.fsdecode(read_whole(f"{store}/info/alternates", 1 << 20) or b"").split("\n"):
                if line and line[0] != "#" and "\0" not in line and len(self._stores) < _MAX_STORES:
                    self._stores.append(os.path.join(store, line))
        self._packs = [pack for store in self._stores for pack in _packs(f"{store}/pack")]

    def read(self, name: bytes) -> bytes | None:
        """None if the object is missing, as it may be in a partial clone. Raises Unreadable."""
        try:
            for table, pack in self._packs:
                if offset := _locate(table, name):
                    return _unpack(table, pack, offset, len(name))
            for store in self._stores:
                if data := read_whole(f"{store}/{name[:1].hex()}/{name[1:].hex()}", _MAX_BYTES):
                    return _inflate(data, 0).partition(b"\0")[2]
        except (IndexError, ValueError, OverflowError, struct.error, zlib.error):
            raise Unreadable(f"the object {name.hex()} is damaged") from None
        return None


def read_offset(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    """A number in git's form for offsets, and the position after it."""
    number = 0
    for position in range(at, at + 10):
        number = number << 7 | data[position] & 127
        if data[position] < 128:
            return number, position + 1
        number += 1
    raise ValueError


def _packs(folder: str) -> Iterator[tuple[mmap.mmap, mmap.mmap]]:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(".idx"):
                with contextlib.suppress(OSError, ValueError):
                    yield _map(f"{folder}/{name}"), _map(f"{folder}/{name[:-4]}.pack")


def _map(path: str) -> mmap.mmap:
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _locate(table: mmap.mmap, name: bytes) -> int:
    """The object's offset in the pack, or 0."""
    if table[:_FANOUT] != b"\xfftOc\0\0\0\2":
        raise ValueError
    width, count = len(name), int.from_bytes(table[_NAMES - 4 : _NAMES])

    def name_at(row: int) -> bytes:
        return table[_NAMES + row * width : _NAMES + (row + 1) * width]

    if (row := bisect.bisect_left(range(count), name, key=name_at)) == count or name_at(row) != name:
        return 0
    offsets = _NAMES + count * (width + 4)
    [offset] = struct.unpack_from(">I", table, offsets + row * 4)
    if offset >> 31:
        [offset] = struct.unpack_from(">Q", table, offsets + count * 4 + (offset & 0x7FFFFFFF) * 8)
    return int(offset)


def _unpack(table: mmap.mmap, pack: mmap.mmap, offset: int, width: int) -> bytes:
    deltas: list[int] = []
    while len(deltas) < _MAX_DELTAS:
        kind, at = pack[offset] >> 4 & 7, read_offset(pack, offset)[1]
        if kind == _OFFSET_DELTA:
            distance, at = read_offset(pack, at)
            offset -= distance
        elif kind == _NAMED_DELTA:
            offset, at = _locate(table, pack[at : at + width]), at + width
        else:
            data = _inflate(pack, at)
            for start in reversed(deltas):
                data = _patch(data, _inflate(pack, start))
            return data
        deltas.append(at)
    raise ValueError


def _inflate(source: bytes | mmap.mmap, at: int) -> bytes:
    stream, data = zlib.decompressobj(), bytearray()
    while not stream.eof:
        if at >= len(source) or len(data) > _MAX_BYTES:
            raise ValueError
        data += stream.decompress(source[at : at + 4096])
        at += 4096
    return bytes(data)


def _patch(base: bytes, delta: bytes) -> bytes:
    base_size, at = _read_size(delta, 0)
    size, at = _read_size(delta, at)
    if base_size != len(base) or size > _MAX_BYTES:
        raise ValueError
    data = bytearray()
    while at < len(delta):
        step, at = delta[at], at + 1
        if step < 128:
            source, start, count, at = delta, at, step, at + step
        else:
            fields = 0
            for bit in range(7):
                if step >> bit & 1:
                    fields, at = fields | delta[at] << 8 * bit, at + 1
            source, start, count = base, fields & 0xFFFFFFFF, fields >> 32 or 0x10000
        if not 0 < count <= min(len(source) - start, size - len(data)):
            raise ValueError
        data += source[start : start + count]
    if len(data) != size:
        raise ValueError
    return bytes(data)


def _read_size(delta: bytes, at: int) -> tuple[int, int]:
    """Unlike an offset, it starts with its lowest bits."""
    end = read_offset(delta, at)[1]
    return sum((byte & 127) << 7 * place for place, byte in enumerate(delta[at:end])), end
