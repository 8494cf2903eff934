"""Which programs a repository would have git run, and how to keep git from running them."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence

from msgspec import Struct

from fx.workspace.git.layout import find_repository

SECONDS = 10
MAX_SUBMODULES = 64

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # With no transport, no ssh command, proxy or credential helper is reached.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
}
_ALWAYS = {"core.hookspath": os.devnull, "core.fsmonitor": "", "gc.auto": "0", "maintenance.auto": "false"}
_FILTER = re.compile(r"(filter\..*)\.(clean|smudge|process)", re.DOTALL)
_TEXTCONV = re.compile(r"diff\..*\.textconv", re.DOTALL)
# No setting turns these off.
_FORCED_PROGRAMS = re.compile(
    r"diff\.external|(diff|hook|trailer)\..*\.(command|cmd)|merge\..*\.driver|gpg\.(.*\.)?(program|defaultkeycommand)"
    r"|core\.alternaterefscommand|(man|browser)\..*|lfs\.(extension|customtransfer)\..*"
    r"|pull\.(twohead|octopus)|branch\..*\.mergeoptions",
    re.DOTALL,
)
_OTHER_HOOKS = re.compile(r".*\.\w+|pre-push|pre-rebase|(pre|post)-receive|(post-)?update")


class Unreadable(Exception):
    pass


class Inspection(Struct):
    """What was found in one folder's repository and its submodules. Outside a repository it is empty."""

    tracked: list[str] = []
    overrides: dict[str, str] = {}
    forced_programs: list[str] = []
    """Settings that name a program which cannot be turned off."""
    hooks_and_filters: list[str] = []
    """These can be turned off, but then a commit or a checkout would not be what its owner expects."""


def hardened(overrides: dict[str, str]) -> dict[str, str]:
    """The environment under which git runs none of a repository's programs. It reaches submodules too."""
    settings = _ALWAYS | overrides
    environment = _ENVIRONMENT | {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def inspect(git: str, folders: Sequence[str]) -> Inspection:
    """Raises Unreadable."""
    found = Inspection()
    pending = list(folders)
    seen: set[str] = set()
    while pending:
        if (folder := pending.pop()) not in seen:
            seen.add(folder)
            pending += _add(found, git, folder)
        if len(seen) > MAX_SUBMODULES:
            raise Unreadable("it has too many submodules")
    return found


def unsaved(git: str, root: str, paths: Sequence[str]) -> dict[str, bool] | None:
    """What git could not bring back under these paths, and for each whether it is ignored.

    None if the repository around `root` cannot tell: there is none, it ignores all of `root`, or a path is in another.
    """
    if (around := find_repository(root)) is None or any(find_repository(path) != around for path in paths):
        return None
    if around.root != root and _run(git, root, "check-ignore", "-q", ".", may_fail=True) is not None:
        return None
    status = "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignored=matching"
    listed = _run(git, root, *status, "--", *paths, overrides=inspect(git, [root]).overrides, may_fail=True)
    if listed is None:
        return None
    return {entry[3:]: entry[:2] == "!!" for entry in listed.split("\0")[:-1] if "D" not in entry[:2]}


def _add(found: Inspection, git: str, folder: str) -> list[str]:
    """Add what one repository's settings say to `found`. Returns the folders of its submodules."""
    settings = list(_settings(git, folder))
    if ("command", "gc.auto", "0") not in settings:
        raise Unreadable("this git is older than 2.31")
    for scope, key, _ in settings:
        if scope not in ("local", "worktree"):
            continue
        if filter := _FILTER.fullmatch(key):
            found.overrides |= {key: "", f"{filter[1]}.required": "false"}
            found.hooks_and_filters.append(key)
        elif _TEXTCONV.fullmatch(key):
            found.overrides[key] = "cat"
        elif key.startswith(("include.", "includeif.")):  # A checkout can change what is included.
            found.hooks_and_filters.append(key)
        elif _FORCED_PROGRAMS.fullmatch(key):
            found.forced_programs.append(key)
    if (places := _run(git, folder, "rev-parse", "--show-toplevel", "--git-common-dir", may_fail=True)) is None:
        return []
    top, own, *rest = places.split("\n")
    if rest != [""] or not os.path.lexists(f"{top}/.git"):
        raise Unreadable("its working tree is somewhere else")
    chosen = [value for scope, key, value in settings if key == "core.hookspath" and scope != "command"]
    hooks = os.path.join(top, os.path.expanduser(chosen[-1])) if chosen else os.path.join(folder, own, "hooks")
    found.hooks_and_filters += _hooks(hooks)
    entries = [entry.partition("\t") for entry in (_run(git, top, "ls-files", "--stage", "-z") or "").split("\0")[:-1]]
    found.tracked += (f"{top}/{path}" for _, _, path in entries)
    linked = (f"{top}/{path}" for about, _, path in entries if about.startswith("160000"))
    return [path for path in linked if os.path.lexists(f"{path}/.git")]


def _settings(git: str, folder: str) -> Iterator[tuple[str, str, str]]:
    fields = (_run(git, folder, "config", "--list", "--show-scope", "-z") or "").split("\0")
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        yield scope, key, value


def _hooks(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return [name for name in names if not _OTHER_HOOKS.fullmatch(name) and os.access(f"{folder}/{name}", os.X_OK)]


def _run(
    git: str, folder: str, *arguments: str, overrides: dict[str, str] | None = None, may_fail: bool = False
) -> str | None:
    environment = {name: value for name, value in os.environ.items() if name != "GIT_CONFIG"}
    try:
        done = subprocess.run(
            [git, *arguments],
            cwd=folder,
            env=environment | hardened(overrides or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unreadable(f"git did not answer ({type(error).__name__})") from None
    if done.returncode and not may_fail:
        raise Unreadable(done.stderr.decode(errors="replace").strip()[:200])
    return None if done.returncode else os.fsdecode(done.stdout)
