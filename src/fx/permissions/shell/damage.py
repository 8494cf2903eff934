"""The harm that a command can do even inside a sandbox. This catches mistakes; the sandbox is what confines."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from fx.permissions.shell import repository
from fx.permissions.shell.programs import trusted
from fx.permissions.shell.syntax import Part
from fx.permissions.shell.words import Word
from fx.permissions.shell.wrappers import SUPPLIED
from fx.workspace.paths import Workspace, is_within

MAX_MATCHES = 2000

# These act through another process, which no sandbox here confines.
_REACHING = re.compile(
    r"(sudo|doas|su|pkill|killall|shutdown|reboot|halt|poweroff|systemctl|service|launchctl|crontab|at|osascript"
    r"|open|xdg-open|tmux|screen|docker|docker-compose|podman|kubectl|helm|psql|dropdb|mysql|mysqladmin|mongosh?"
    r"|redis-cli)( (?!(--version|--help)$).*)?|kill (?!(-\w+ )?(%\d*|\$!|\$\w+|\$\(cat \S+\))$).*",
    re.DOTALL,
)
_SENDING = re.compile(
    r"(ssh|scp|sftp|rsync|nc|ncat|socat|gh|glab|aws|gcloud|az|terraform|pulumi|twine|vercel|fly|flyctl|heroku) .*"
    r"|\S+ (\S+ ){0,2}(publish|unpublish|deploy|upload|push|yank)\b.*"
    r"|(curl|wget) (.* )?(-[a-zA-Z]*[XdFT]|--(request|data|form|upload|json|post|method|body)).*",
    re.DOTALL,
)
_PRECIOUS = re.compile(r"\.(git|env(\..*)?)")
_IN_TEMP = re.compile(r"\$(TMPDIR|\{TMPDIR\})/(?!.*\.\.).*")
_DISPOSABLE = re.compile(
    r"__pycache__|node_modules|\.?venv|build|dist|target|htmlcov|\.(coverage|tox|cache|DS_Store|\w+_cache)"
    r"|.*\.(pyc|pyo|o|class|log|tmp|egg-info)"
)


def reach(parts: Sequence[Part], *, online: bool) -> str | None:
    """Why a command's effect might not stay in the sandbox."""
    for part in parts:
        text = " ".join([part.name, *part.arguments])
        if _REACHING.fullmatch(text):
            return f"{part.name} acts outside the sandbox"
        if online and _SENDING.fullmatch(text):
            return f"{part.name} can change something on another machine"
    return None


def loss(parts: Sequence[Part], folders: Sequence[str] | None, workspace: Workspace) -> str | None:
    """Why a command might destroy work that is not committed. `folders` are where it may run, if that is known."""
    words = (word for word in _removed(parts) if word.known or not _IN_TEMP.fullmatch(word.text))
    doomed = {path for word in words for path in locate(word, folders) or [workspace.root]}
    if any(is_within(workspace.root, path) for path in doomed):
        return "it may delete any file in the workspace"
    paths = [path for path in doomed if workspace.contains(path) and os.path.lexists(path)]
    if precious := next((path for path in paths if _is_named(path, _PRECIOUS)), None):
        return f"it deletes {workspace.name(precious)}"
    if not (paths := [path for path in paths if not _is_named(path, _DISPOSABLE) or _may_hold_sources(path)]):
        return None
    git = trusted("git", workspace)
    unsaved = repository.unsaved(git, workspace.root, paths) if git else None
    if unsaved is None:
        unsaved = dict.fromkeys(map(workspace.name, paths), False)
    lost = [
        path
        for path, ignored in unsaved.items()
        if (_is_named(path, _PRECIOUS) if ignored else not _is_named(path, _DISPOSABLE))
    ]
    return f"it destroys work that is not committed, such as {lost[0]}" if lost else None


def locate(word: Word, folders: Sequence[str] | None) -> list[str] | None:
    """The paths that a word may name, with all but their last link resolved. None if that cannot be known."""
    text = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: os.path.expanduser("~"), word.text)
    if (word.kind == "dynamic" and re.search(r"[$`{(~]", text)) or not (folders or text.startswith("/")):
        return None
    paths = [os.path.join(folder, word.text if word.known else text) for folder in folders or ["/"]]
    if not word.known:
        patterns = (os.path.join(glob.escape(folder), text) for folder in folders or ["/"])
        matches = list(itertools.islice(itertools.chain.from_iterable(map(glob.iglob, patterns)), MAX_MATCHES))
        if len(matches) == MAX_MATCHES or "**" in text:
            return None
        paths += matches
    return [os.path.normpath(os.path.join(os.path.realpath(head), tail)) for head, tail in map(os.path.split, paths)]


def _is_named(path: str, names: re.Pattern[str]) -> bool:
    return bool(names.fullmatch(os.path.basename(path.rstrip("/"))))


def _may_hold_sources(path: str) -> bool:
    """A folder named like a build's may hold sources, so git is asked about it."""
    return os.path.basename(path) in ("build", "dist", "target")


def _removed(parts: Sequence[Part]) -> Iterator[Word]:
    finds = [part for part in parts if part.name == "find"]
    for part in parts:
        operands = [word for word in part.words[1:] if not word.text.startswith("-")]
        if part.name in ("rm", "unlink", "shred", "truncate", "rimraf"):
            for word in operands:
                yield from itertools.chain(*map(_found, finds)) if word == SUPPLIED and finds else [word]
        elif part.name == "find" and "-delete" in part.arguments:
            yield from _found(part)
        elif part.name == "rsync" and any(argument.startswith("--del") for argument in part.arguments):
            yield from operands[-1:]


def _found(find: Part) -> list[Word]:
    """What a `find` may hand to a deletion: the folders that it looks in, unless it seeks only a build's leavings."""
    arguments = find.arguments
    names = [name for test, name in itertools.pairwise(arguments) if test in ("-name", "-iname")]
    alternatives = 1 + arguments.count("-o") + arguments.count("-or")
    negated = any(word in ("!", "-not") and test != "-path" for word, test in itertools.pairwise(arguments))
    if len(names) == alternatives and all(map(_DISPOSABLE.fullmatch, names)) and not negated:
        return []
    return list(itertools.takewhile(lambda word: word.text[:1] not in "-(!", find.words[1:])) or [Word(".")]
