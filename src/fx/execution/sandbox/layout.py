"""What one command may touch, whatever enforces it."""

import os
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from fx.config.guarded_places import credential_places, run_later_below
from fx.config.profile import profile_path
from fx.execution.sandbox.repositories import git_paths
from fx.execution.terms import Terms

MAX_CLOSED = 1000


class Layout(Struct, frozen=True, kw_only=True):
    """All paths are real and exist. Anything else can be read. Where two paths nest, the deeper one decides."""

    writable: tuple[str, ...]
    read_only: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    temp: str
    network: bool = False


def lay_out(folders: Sequence[str], cache: str, temp: str, terms: Terms) -> Layout:
    """`folders` are the workspace's. It is worked out for each command, since the last may have changed the disk."""
    if len(terms.hidden) + len(terms.read_only) > MAX_CLOSED:
        raise OSError(f"the deny rules match over {MAX_CLOSED} separate paths; they must name whole folders instead")
    writable = [*folders, cache]
    read_only = [*terms.read_only, os.path.dirname(temp)]
    for folder in folders:
        stores, guarded = git_paths(folder, writing=terms.git_writable)
        writable += stores
        read_only += guarded
        read_only += run_later_below(folder)
    hidden = _real([*credential_places(), profile_path(), *terms.hidden])
    read_only = [path for path in _real(read_only) if not within(path, hidden)]
    skills = [path for path in _real([profile_path("skills")]) if not within(path, terms.hidden)]
    return Layout(
        writable=_real(writable),
        read_only=(*read_only, *skills),
        hidden=tuple(path for path in hidden if not within(os.path.dirname(path), hidden)),
        temp=temp,
        network=terms.network,
    )


def within(path: str, folders: Container[str]) -> bool:
    return innermost(path, folders) is not None


def innermost(path: str, folders: Container[str]) -> str | None:
    """The deepest of these that is the path, or holds it."""
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return path or ("/" if "/" in folders else None)


def anchors(layout: Layout) -> list[str]:
    """The writable folders above a path that has a rule of its own. They must not be renamed, or it would lose that."""
    found = set()
    closed = (*layout.read_only, *layout.hidden)
    for path in (*layout.writable, *closed):
        while (path := os.path.dirname(path)) != "/" and within(path, layout.writable):
            found.add(path)
    return sorted(path for path in found - {*layout.writable} if not within(path, closed))


def _real(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(os.path.realpath(path) for path in dict.fromkeys(paths) if os.access(path, os.F_OK)))
