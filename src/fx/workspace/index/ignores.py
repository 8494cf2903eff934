"""The rules of ignore files, applied to a folder's worth of names at a time."""

import codecs
import functools
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator

from fx.workspace.patterns import git_regex

_PLAIN = re.compile(rb"[^*?[\\]*")
_TRIMMED = re.compile(rb"(?: *+(?:\\.?|[^ ]))*+", re.DOTALL)


class Rules:
    """Those in force in one folder: the nearest file's, and then those that it inherits."""

    def __init__(self, text: bytes, folder: bytes, inherited: "Rules | None", *, fold: bool) -> None:
        """`folder` is where the file stands: empty, or a path that ends in a slash."""
        self._files: list[tuple[bytes, int]] = [(text, len(folder)), *(inherited._files if inherited else ())]
        self._fold = fold
        self._runs: dict[bool, list[tuple[_Run, int]]] = {}
        above = inherited.digest if inherited else b""
        self.digest: bytes = hashlib.blake2b(b"%b%d %d %b" % (above, fold, len(folder), text), digest_size=12).digest()

    def kept(self, folder: bytes, names: Iterable[bytes], *, are_folders: bool) -> list[bytes]:
        """The names in `folder` that are not ignored, in no order."""
        if not self._fold:
            return self._kept(folder, set(names), are_folders)
        names = list(names)
        kept = set(self._kept(folder.lower(), set(map(bytes.lower, names)), are_folders))
        return [name for name in names if name.lower() in kept]

    def _kept(self, folder: bytes, undecided: set[bytes], are_folders: bool) -> list[bytes]:
        kept: list[bytes] = []
        if (runs := self._runs.get(are_folders)) is None:
            runs = [(run, depth) for text, depth in self._files for run in _runs(text, self._fold, are_folders)]
            self._runs[are_folders] = runs
        for run, depth in runs:
            if matched := run.matches(folder[depth:], undecided):
                undecided -= matched
                kept += matched if run.negated else ()
                if not undecided:
                    break
        return [*kept, *undecided]


class _Run:
    """Consecutive rules that all ignore, or all keep, so that their order is of no account.

    Most are plain names or endings, which need no regular expression: compiling one costs more than using it.
    """

    def __init__(self, negated: bool, patterns: Iterable[bytes], fold: bool) -> None:
        self.negated = negated
        self._names: set[bytes] = set()
        self._in_folder: dict[bytes, set[bytes]] = {}
        endings, on_names, on_paths, starts = [], [], [], []
        for pattern in patterns:
            plain = pattern.lower() if fold else pattern
            folder, slash, name = plain.removeprefix(b"/").rpartition(b"/")
            if b"/" not in pattern:
                if _PLAIN.fullmatch(pattern):
                    self._names.add(plain)
                elif pattern.startswith(b"*") and _PLAIN.fullmatch(pattern, 1):
                    endings.append(plain[1:])
                else:
                    on_names.append(git_regex(pattern, fold=fold))
            elif _PLAIN.fullmatch(pattern):
                self._in_folder.setdefault(folder + slash, set()).add(name)
            else:
                on_paths.append(git_regex(pattern.removeprefix(b"/"), fold=fold))
                starts.append(re.split(rb"[*?[\\]", folder + slash)[0].rpartition(b"/")[0])
        self._endings, self._starts = tuple(endings), tuple(starts)
        self._on_names, self._on_paths = _any_of(on_names), _any_of(on_paths)

    def matches(self, folder: bytes, names: set[bytes]) -> set[bytes]:
        matched = names & self._names
        if here := self._in_folder.get(folder):
            matched |= names & here
        for name in names if self._endings else ():
            if name.endswith(self._endings):
                matched.add(name)
        if self._on_names:
            matched.update(filter(self._on_names.fullmatch, names))
        if self._on_paths and folder.startswith(self._starts):
            fits = self._on_paths.fullmatch
            matched.update([name for name in names if fits(folder + name)])
        return matched


@functools.lru_cache(512)
def _runs(text: bytes, fold: bool, for_folders: bool) -> list[_Run]:
    """The last comes first, since the last rule that matches decides."""
    groups = itertools.groupby(_rules(text, for_folders), key=lambda rule: rule[0])
    return [_Run(negated, (pattern for _, pattern in rules), fold) for negated, rules in groups][::-1]


def _rules(text: bytes, for_folders: bool) -> Iterator[tuple[bool, bytes]]:
    for written in text.removeprefix(codecs.BOM_UTF8).split(b"\n"):
        line = written.removesuffix(b"\r").partition(b"\0")[0]
        if line.endswith(b" ") and (trimmed := _TRIMMED.match(line)):
            line = trimmed[0]
        if line and not line.startswith(b"#") and (for_folders or not line.endswith(b"/")):
            yield line.startswith(b"!"), line.removeprefix(b"!").removesuffix(b"/")


def _any_of(choices: list[bytes]) -> re.Pattern[bytes] | None:
    return re.compile(b"|".join(choices), re.DOTALL) if choices else None
