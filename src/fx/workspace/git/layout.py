"""Where a repository keeps its parts."""

import os
import re

from msgspec import Struct

from fx.config.document import read_start

_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")
_MAX_POINTER_BYTES = 8192


class Unreadable(Exception):
    """One of git's files is damaged, or in a form that is not known here."""


class Repository(Struct, frozen=True):
    root: str
    """The top of the working tree."""
    git_dir: str
    """Holds this working tree's HEAD and index."""
    common_dir: str
    """Holds the config, hooks and objects. It differs from `git_dir` in a linked worktree."""


def find_repository(folder: str) -> Repository | None:
    """The repository that a real path lies in."""
    ceilings = [os.path.realpath(path) for path in os.environ.get("GIT_CEILING_DIRECTORIES", "").split(":") if path]
    while not (repository := repository_at(folder)):
        if folder == "/" or (folder := os.path.dirname(folder)) in ceilings:
            return None
    return repository


def repository_at(folder: str) -> Repository | None:
    """The repository whose working tree starts at this very folder."""
    git_dir = os.path.join(folder, ".git")
    if not os.path.isdir(git_dir):
        pointer = _line(git_dir)
        if not pointer.startswith("gitdir: "):
            return None
        git_dir = os.path.join(folder, pointer.removeprefix("gitdir: "))
    common_dir = os.path.join(git_dir, _line(f"{git_dir}/commondir"))
    if not (os.path.isdir(f"{common_dir}/objects") and os.path.isdir(f"{common_dir}/refs")):
        return None
    if not (_HEAD.match(os.fsencode(_line(f"{git_dir}/HEAD"))) or os.path.islink(f"{git_dir}/HEAD")):
        return None
    return Repository(folder, os.path.realpath(git_dir), os.path.realpath(common_dir))


def current_branch(repository: Repository) -> str | None:
    found = re.fullmatch(r"ref:\s*refs/heads/(.+)", _line(f"{repository.git_dir}/HEAD"))
    return found[1] if found else None


def read_whole(path: str, limit: int) -> bytes | None:
    """None if there is no such file. Raises Unreadable."""
    try:
        if (size := os.stat(path).st_size) > limit:
            raise Unreadable(f"{path} is larger than {limit >> 20} MiB")
        if path == os.devnull:
            return b""
        while len(data := read_start(path, size + 1) or b"") > size:  # It has just been replaced by a longer one.
            if (size := 2 * size + 4096) > 2 * limit:
                raise Unreadable(f"{path} has no end")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}") from None
    return data


def _line(path: str) -> str:
    try:
        return os.fsdecode((read_start(path, _MAX_POINTER_BYTES) or b"").partition(b"\0")[0].rstrip(b"\r\n"))
    except OSError:
        return ""
