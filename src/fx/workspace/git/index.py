"""What a repository tracks: git's index, in versions 2 to 4, whole, split or sparse."""

import operator
import re
import struct
from collections.abc import Iterator

from msgspec import Struct

from fx.workspace.git.config import Config
from fx.workspace.git.layout import Repository, Unreadable, read_whole
from fx.workspace.git.objects import Objects, read_offset

MAX_IGNORE_BYTES = 1 << 20
_MAX_BYTES = 1 << 30
_MAX_EXPANDED_BYTES = 512 << 20
_MAX_PATHS = 5_000_000
_MAX_PATH_BYTES = 1 << 15
_TREE, _FILE, _SUBMODULE = 0o04, 0o10, 0o16  # The top of a mode.
_KIND_AT, _NAME_AT = 26, 40  # In an entry: the byte that holds that, and the name of its object.
_EXTENDED = _SKIP_WORKTREE = 0x40  # In the first byte of the flags, and of the extended flags.


class Tracked(Struct):
    """Paths are relative to the top of the working tree."""

    paths: list[bytes] = []
    submodules: list[bytes] = []
    absent_ignores: dict[bytes, bytes] = {}
    """The text of each `.gitignore` that a sparse checkout may have left off the disk. It still counts."""


class _Detail(Struct):
    """Kept only for an entry that is more than a plain file or link."""

    kind: int
    name: bytes
    skipped: bool


class _File(Struct):
    paths: list[bytes]
    details: dict[int, _Detail]
    link: bytes


def read_index(repository: Repository, config: Config) -> Tracked:
    """Raises Unreadable."""
    width = 32 if config.get("extensions.objectformat") == "sha256" else 20
    path = f"{repository.git_dir}/index"
    if (data := read_whole(path, _MAX_BYTES)) is None:
        return Tracked()
    try:
        file = _parse(data, width)
        if any(file.link[:width]):
            shared = read_whole(f"{repository.git_dir}/sharedindex.{file.link[:width].hex()}", _MAX_BYTES)
            file = _merge(_parse(shared or b"", width), file, width)
    except (IndexError, ValueError, struct.error):
        raise Unreadable(f"{path} is damaged, or in an unknown form") from None
    return _expand(repository, file, width)


def _parse(data: bytes, width: int) -> _File:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError
    paths, details, path, at = [], {}, b"", 12
    flags, header = _NAME_AT + width, _NAME_AT + width + 2
    for row in range(count):
        start = at + header
        if data[at + flags] & _EXTENDED or data[at + _KIND_AT] >> 4 == _SUBMODULE:
            extended, kind = data[at + flags] & _EXTENDED, data[at + _KIND_AT] >> 4
            is_skipped = bool(extended and data[start] & _SKIP_WORKTREE)
            details[row] = _Detail(kind, data[at + _NAME_AT : at + flags], is_skipped)
            start += 2 if extended else 0
        if version == 4:
            dropped, start = (data[start], start + 1) if data[start] < 128 else read_offset(data, start)
            at = data.index(0, start) + 1
            path = path[: len(path) - dropped] + data[start : at - 1]
            if len(path) > _MAX_PATH_BYTES:
                raise ValueError
        else:
            end = data.index(0, start)
            path = data[start:end]
            at += (end - at + 8) & ~7
        paths.append(path)
    link = b""
    while at + 8 <= len(data) - width:
        name, size = struct.unpack_from(">4sI", data, at)
        if name == b"link":
            link = data[at + 8 : at + 8 + size]
        elif name != b"sdir" and not name[:1].isupper():  # Only one that starts with a capital may be passed over.
            raise ValueError
        at += 8 + size
    return _File(paths, details, link)


def _merge(shared: _File, own: _File, width: int) -> _File:
    """The first of a split index's own entries replace shared ones, and the rest are new."""
    deleted, at = _bitmap(own.link, width, len(shared.paths))
    replaced, _ = _bitmap(own.link, at, len(shared.paths))
    for source, row in enumerate(replaced):
        shared.details.pop(row, None)
        if source in own.details:
            shared.details[row] = own.details[source]
    gone = set(deleted)
    entries = [(path, shared.details.get(row)) for row, path in enumerate(shared.paths) if row not in gone]
    entries += [(path, own.details.get(row)) for row, path in enumerate(own.paths) if row >= len(replaced)]
    details = {row: detail for row, (_, detail) in enumerate(entries) if detail}
    return _File([path for path, _ in entries], details, b"")


def _bitmap(data: bytes, at: int, size: int) -> tuple[list[int], int]:
    """The bits that are set in an EWAH bitmap, and the position after it."""
    if at == len(data):
        return [], at
    [count] = struct.unpack_from(">I", data, at + 4)
    words, bits, position, literals = struct.unpack_from(f">{count}Q", data, at + 8), list[int](), 0, 0
    for word in words:
        if literals:
            bits += (position + bit for bit in range(64) if word >> bit & 1)
            position, literals = position + 64, literals - 1
        else:
            run, literals = (word >> 1 & 0xFFFFFFFF) * 64, word >> 33
            bits += range(position, min(position + run, size)) if word & 1 else ()
            position += run
    return bits, at + 12 + 8 * count


def _expand(repository: Repository, file: _File, width: int) -> Tracked:
    """A few trees that repeat each other can name any number of paths, so those are counted before they are made."""
    tracked, objects, size = Tracked(file.paths), None, 0
    level = [(file.paths[row], detail) for row, detail in file.details.items()]
    while level:
        trees: dict[bytes, list[bytes]] = {}
        for path, detail in level:
            if detail.kind == _SUBMODULE:
                tracked.submodules.append(path)
            elif detail.kind == _TREE:
                trees.setdefault(detail.name, []).append(path)
            elif detail.kind == _FILE and detail.skipped and path.rpartition(b"/")[2] == b".gitignore":
                objects = objects or Objects(repository)
                text = objects.read(detail.name) or b""
                if (size := size + len(text)) > _MAX_EXPANDED_BYTES:
                    raise Unreadable(f"the index in {repository.git_dir} names too many ignore rules")
                tracked.absent_ignores[path] = text if len(text) <= MAX_IGNORE_BYTES else b""
        level = []
        for name, folders in trees.items():
            objects = objects or Objects(repository)
            children = list(_children(objects.read(name) or b"", width))
            size += len(children) * sum(map(len, folders)) + len(folders) * sum(len(child) for child, _ in children)
            count = len(tracked.paths) + len(folders) * len(children)
            if count > _MAX_PATHS or size > _MAX_EXPANDED_BYTES or len(folders[0]) > _MAX_PATH_BYTES:
                raise Unreadable(f"the index in {repository.git_dir} names too many files")
            tracked.paths += (folder + child for folder in folders for child, _ in children)
            special = [(child, detail) for child, detail in children if detail.kind != _FILE or child == b".gitignore"]
            level += ((folder + child, detail) for child, detail in special for folder in folders)
    if objects:
        tracked.paths = [path for path in tracked.paths if not path.endswith(b"/")]
    tracked.paths = sorted(tracked.paths)
    if any(map(operator.eq, tracked.paths, tracked.paths[1:])):  # A file in conflict has an entry for each side.
        tracked.paths = list(dict.fromkeys(tracked.paths))
    tracked.submodules.sort()
    return tracked


def _children(tree: bytes, width: int) -> Iterator[tuple[bytes, _Detail]]:
    for mode, name, target in re.findall(rb"(?s)([0-7]{5,6}) ([^\0]{1,4096}+)\0(.{%d})" % width, tree):
        kind = int(mode, 8) >> 12
        yield name + (b"/" if kind == _TREE else b""), _Detail(kind, target, skipped=True)
