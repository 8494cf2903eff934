"""git's objects. The fuzzer could not get past zlib's checksums, so an input says what to pack."""

import atexit
import contextlib
import functools
import shutil
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path
from unittest import mock

from fx.workspace.git import config, index
from fx.workspace.git.layout import Unreadable, repository_at
from fx.workspace.git.objects import Objects
from support.tool_calls import git, plant

LOOSE, WHOLE, BY_OFFSET, BY_NAME = range(4)
_PACK_KINDS = {WHOLE: 2, BY_OFFSET: 6, BY_NAME: 7}
_LIMITS = {"_MAX_PATHS": 5000, "_MAX_EXPANDED_BYTES": 100_000}  # To reach the real ones takes seconds.


def objects(data):
    """The last object is refused as Unreadable or read, as git has it. As a sparse folder, it is refused or listed.

    Form feeds stand between the objects. Each starts with how it is stored, and the number of its base.
    What comes before the first is damage: in each three bytes a file, a place in it, and a new byte.
    """
    damage, *parts = data.split(b"\f")
    parts = [(part[0] % 4, part[1] % (n + 1), part[2:]) for n, part in enumerate(p for p in parts[:50] if p[1:])]
    files, last, root = _stored(parts), _name(len(parts)), _repository()
    for file, place, byte in zip(damage[::3], damage[1::3], damage[2::3], strict=False):
        content = list(files.values())[file % len(files)]
        content[~place % len(content)] = byte
    shutil.rmtree(root / "objects")
    plant(root / "objects", files)
    repository, ours, theirs = repository_at(str(root.parent)), None, None
    with contextlib.suppress(Unreadable):
        ours = Objects(repository).read(last)
    kinds = [LOOSE, *(kind for kind, _, _ in parts)]
    if not damage and all(kind < BY_OFFSET or kinds[base] != LOOSE for kind, base, _ in parts):
        with contextlib.suppress(subprocess.CalledProcessError):
            theirs = git(root, "cat-file", "tree", last.hex())
        assert ours == theirs
    entry = struct.pack(">24xI12x20sHH", 0o40000, last, 0x4002, 0x4000) + b"d/".ljust(8, b"\0")
    (root / "index").write_bytes(b"DIRC" + struct.pack(">II", 3, 1) + entry + bytes(20))
    with contextlib.suppress(Unreadable), mock.patch.multiple(index, **_LIMITS):
        tracked = index.read_index(repository, config.Config([], []))
        paths, size = tracked.paths, sum(map(len, [*tracked.paths, *tracked.absent_ignores.values()]))
        assert len(paths) <= index._MAX_PATHS and size <= index._MAX_EXPANDED_BYTES
        assert paths == sorted(set(paths)) and all(path.startswith(b"d/") for path in paths)


def packs():
    tree = b"100644 .gitignore\0%b40000 sub\0%b160000 m\0%b" % (_name(1), _name(2), _name(9))
    start = [(LOOSE, 0, b"*.o\n"), (WHOLE, 0, b"100755 a\0" + _name(1)), (WHOLE, 0, tree)]
    longer = bytes([len(tree), len(tree) + 29, 0x90, len(tree), 29]) + b"120000 z\0" + _name(1)
    shorter = bytes([len(tree) + 29, 30, 0x91, 38, 30])
    for rest in [], [(LOOSE, 0, tree)], [(BY_NAME, 3, longer)], [(BY_OFFSET, 3, longer), (BY_NAME, 4, shorter)]:
        whole = b"".join(b"\f%c%c%b" % part for part in start + rest)
        yield from (whole, b"\1\x2b\x80" + whole)


def _stored(parts):
    """Objects count from 1. A delta whose base is 0 is its own base."""
    files, rows, pack = {}, {}, bytearray(struct.pack(">4sII", b"PACK", 2, sum(part[0] != LOOSE for part in parts)))
    for number, (kind, base, body) in enumerate(parts, 1):
        name = _name(number)
        if kind == LOOSE:
            files[f"{name[:1].hex()}/{name[1:].hex()}"] = bytearray(zlib.compress(b"tree %d\0%b" % (len(body), body)))
            continue
        rows[name], size, base = len(pack), len(body), _name(base or number)
        distance = len(pack) - rows.get(base, len(pack))
        far = [127 + (distance >> 7)] if distance > 127 else []
        pack += bytes([128 | _PACK_KINDS[kind] << 4 | size & 15, size >> 4])
        pack += {WHOLE: b"", BY_OFFSET: bytes([*far, distance & 127]), BY_NAME: base}[kind] + zlib.compress(body)
    table = bytearray(b"\xfftOc\0\0\0\2")
    table += b"".join(sum(name[0] <= first for name in rows).to_bytes(4) for first in range(256))
    table += b"".join(rows) + bytes(4 * len(rows)) + b"".join(offset.to_bytes(4) for offset in rows.values())
    return {"pack/a.pack": pack + bytes(20), "pack/a.idx": table + bytes(40), **files}


def _name(number):
    """No reader checks a name against its object. This one holds no form feed, and names sort as numbers do."""
    return bytes(19) + bytes([64 + number])


@functools.cache
def _repository():
    root = Path(tempfile.mkdtemp("packs"))
    atexit.register(shutil.rmtree, root)
    git(root, "init", "-q")
    return root / ".git"
