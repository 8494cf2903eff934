"""Git's settings, from every file that git would read."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from fx.workspace.git.layout import Repository, Unreadable, current_branch, read_whole
from fx.workspace.patterns import wildmatch

_MAX_BYTES = 4 << 20
_MAX_DEPTH = 10
_MAX_FILES = 1000
_STATEMENT = re.compile(
    r"""[ \t\r\n]++ | [#;].*+
    | \[ (?P<section>[A-Za-z0-9.-]++) (?: [ \t\r]++ "(?P<subsection>(?:[^"\\\n]|\\.)*+)" )? \]
    | (?P<name>[A-Za-z][A-Za-z0-9-]*+) [ \t]*+
      (?: = (?P<value>(?: [^"\\\n#;] | \\[\ntbn\\"] | "(?:[^"\\\n]|\\[\ntbn\\"])*+" )*+) (?=[\n#;]) | (?=\n) )""",
    re.VERBOSE,
)
_ESCAPES = {"\n": "", "t": "\t", "b": "\b", "n": "\n"}


class Setting(NamedTuple):
    scope: str
    """system, global, local, worktree or command."""
    key: str
    """In lower case, but for a subsection."""
    value: str | None
    """None for a bare name, which means true."""


class Config:
    def __init__(self, settings: list[Setting], files: list[str]) -> None:
        self.settings = settings
        self.files = files
        """Every file that has a say, or would have one if it existed."""
        self._last = {key: value for _, key, value in settings}

    def get(self, key: str) -> str | None:
        return self._last.get(key)

    def flag(self, key: str) -> bool:
        return key in self._last and _is_true(self._last[key])

    def path(self, key: str) -> str | None:
        value = self.get(key)
        return value and os.path.expanduser(value)


def read_config(repository: Repository) -> Config:
    """Raises Unreadable."""
    reader = _Reader(repository, None)
    if reader.wants_remotes:  # Such a condition looks at every file, even those after it.
        urls = [value or "" for _, key, value in reader.settings if re.fullmatch(r"remote\..+\.url", key)]
        reader = _Reader(repository, urls)
    return Config(reader.settings, reader.files)


def user_file(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)


class _Reader:
    def __init__(self, repository: Repository, remotes: list[str] | None) -> None:
        self.settings: list[Setting] = []
        self.files: list[str] = []
        self.wants_remotes = False
        self._repository = repository
        self._remotes = remotes or []
        env = os.environ
        if not _is_true(env.get("GIT_CONFIG_NOSYSTEM", "")):
            self._read("system", env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
        chosen = env.get("GIT_CONFIG_GLOBAL")
        for path in [user_file("config"), os.path.expanduser("~/.gitconfig")] if chosen is None else [chosen]:
            self._read("global", path)
        # What kind of repository this is stands in its own file alone, never in one that it includes.
        own = self._read("local", f"{repository.common_dir}/config")
        if _is_true(own.get("extensions.worktreeconfig", "")):
            self._read("worktree", f"{repository.git_dir}/config.worktree")
        count = env.get("GIT_CONFIG_COUNT", "")
        for number in range(min(int(count), len(env)) if count.isdecimal() else 0):
            key = re.sub(r"^[^.]*|[^.]*$", lambda part: part[0].lower(), env.get(f"GIT_CONFIG_KEY_{number}", ""))
            self._add(Setting("command", key, env.get(f"GIT_CONFIG_VALUE_{number}", "")), "/", 0)

    def _read(self, scope: str, path: str, depth: int = 0) -> dict[str, str | None]:
        if depth > _MAX_DEPTH or len(self.files) > _MAX_FILES:
            raise Unreadable(f"{path} is included too many times")
        self.files.append(path)
        if scope in ("system", "global") and not os.access(path, os.R_OK):
            return {}
        pairs = list(_parse(path, os.fsdecode(read_whole(path, _MAX_BYTES) or b"")))
        for key, value in pairs:
            self._add(Setting(scope, key, value), path, depth)
        return dict(pairs)

    def _add(self, setting: Setting, path: str, depth: int) -> None:
        self.settings.append(setting)
        conditional = re.fullmatch(r"includeif\.(.*)\.path", setting.key)
        if setting.value and (setting.key == "include.path" or (conditional and self._holds(conditional[1], path))):
            included = os.path.join(os.path.dirname(path), os.path.expanduser(setting.value))
            self._read(setting.scope, included, depth + 1)

    def _holds(self, condition: str, path: str) -> bool:
        kind, _, pattern = condition.partition(":")
        if kind == "hasconfig" and pattern.startswith("remote.*.url:"):
            self.wants_remotes = True
            return any(wildmatch(pattern.partition(":")[2], url) for url in self._remotes)
        if pattern.endswith("/"):
            pattern += "**"
        if kind == "onbranch":
            branch = current_branch(self._repository)
            return branch is not None and wildmatch(pattern, branch)
        if kind not in ("gitdir", "gitdir/i"):
            return False
        if pattern.startswith("./"):
            pattern = re.sub(r"[][*?\\]", r"\\\g<0>", os.path.dirname(os.path.realpath(path))) + pattern[1:]
        elif pattern.startswith("~"):
            home, slash, rest = pattern.partition("/")
            pattern = os.path.realpath(os.path.expanduser(home)) + slash + rest
        elif not pattern.startswith("/"):
            pattern = "**/" + (pattern or "**")
        return wildmatch(pattern, self._repository.git_dir, fold=kind == "gitdir/i")


def _parse(path: str, text: str) -> Iterator[tuple[str, str | None]]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n\n"
    section, position = "", 0
    while position < len(text):
        if not (found := _STATEMENT.match(text, position)) or "\0" in found[0]:
            line = text.count("\n", 0, position) + 1
            raise Unreadable(f"{path}, line {line}, is not valid")
        position = found.end()
        if found["section"]:
            section = found["section"].lower() + "."
            if found["subsection"] is not None:
                section += re.sub(r"\\(.)", r"\1", found["subsection"]) + "."
        elif found["name"]:
            yield section + found["name"].lower(), found["value"] and _unquote(found["value"])


def _unquote(written: str) -> str:
    value = ""
    blanks = ""
    quoted = False
    for piece in re.findall(r'\\.|[ \t\r"]|[^ \t\r"\\]+', written, re.DOTALL):
        if piece in " \t\r" and not quoted:
            if value:
                blanks += piece
            continue
        value = value + blanks
        blanks = ""
        if piece == '"':
            quoted = not quoted
        else:
            value += _ESCAPES.get(piece[1], piece[1]) if piece[0] == "\\" else piece
    return value


def _is_true(value: str | None) -> bool:
    return value is None or bool(re.fullmatch(r"true|yes|on|[-+]?0*[1-9]\d*[kmg]?", value.lower()))
