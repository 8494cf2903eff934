"""Sorts git commands by what they can do. An option that is not listed here is not trusted."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from fx.permissions.shell.forms import Form

_SUMMARY = (
    r"--(stat(=\d+)?|shortstat|numstat|name-only|name-status|summary|no-color|color=never|no-renames|relative)"
    r"|--diff-filter=\w+|-[Mzs]"
)
_PATCH = r"-[pwbu]|-U\d+|--(patch|unified=\d+|word-diff|check|exit-code|quiet|ignore-all-space|no-ext-diff)"
_HISTORY = (
    r"--(oneline|graph|decorate|all|reverse|follow|merges|no-merges|first-parent|abbrev-commit|no-patch|count)"
    r"|-n?\d+|-i|--(max-count|skip|since|until|after|before|author|grep|date|format|pretty)=.*|-[SG].+"
)
_LOG = Form(f"{_SUMMARY}|{_PATCH}|{_HISTORY}", r"-[nSG]|--(since|until|author|grep)")
_READS = {
    "blame": Form(r"-[wsel]|-L.+", "-L"),
    "cat-file": Form(r"-[tsep]"),
    "check-ignore": Form(r"-[vq]"),
    "describe": Form(r"--(tags|always|long|abbrev=\d+)"),
    "diff": Form(rf"{_SUMMARY}|{_PATCH}|--(cached|staged)"),
    "for-each-ref": Form(r"--(format|sort|count)=.*"),
    "grep": Form(r"-[EFinvclwIhq]+|-[ABC]\d+", "-[ABCe]"),
    "log": _LOG,
    "ls-files": Form(r"-[comdsz]+|--(cached|others|modified|deleted|exclude-standard)"),
    "ls-tree": Form(r"-[rdl]+|--name-only"),
    "merge-base": Form(r"--is-ancestor"),
    "rev-list": _LOG,
    "rev-parse": Form(r"--(abbrev-ref|short(=\d+)?|verify|show-toplevel|git-dir|is-inside-work-tree)|-q"),
    "shortlog": Form(rf"-[sne]+|{_HISTORY}"),
    "show": _LOG,
    "show-ref": Form(r"--(heads|tags)"),
    "status": Form(r"-[sbz]+|-u(no|all)?|--(short|branch|porcelain(=v[12])?|ignored|untracked-files(=\w+)?)"),
}
# These can write too, so each is matched whole.
_LISTINGS = re.compile(
    r"--version|version|branch( (-[arv]+|--(all|list|remotes|show-current|(no-)?merged|sort=\S+)))*"
    r"|tag( (-l|--list|-n\d*|--sort=\S+))*|remote( -v)?|remote get-url \w+|worktree list( --porcelain)?"
    r"|stash list|reflog( show)?( (-\d+|-n \d+|--oneline))*|config (--get )?(user|core|init|pull|branch)\.[\w.-]+"
)
_LOOSE_LISTINGS = re.compile(
    r"stash (show|list) .*|stash show|config (--list|-l|--get \S+)|(branch|tag) (--list|-l|--contains) [^- ]\S*"
)
# Each of these adds to the history or the index, or else stops before it would lose a change.
_PLAIN = {
    "add": Form(r"-[AuNv]|--(all|update|intent-to-add)"),
    "branch": Form(r"-[dm]"),
    "cherry-pick": Form(r"-[xn]|--no-commit"),
    "commit": Form(r"-[aqs]+|--(all|quiet|signoff|allow-empty|no-edit)|--message=.*|-m.+", r"-[aqs]*m|--message"),
    "merge": Form(r"--(ff-only|no-ff|no-edit|squash)|-q", "-m"),
    "mv": Form(),
    "revert": Form(r"-n|--no-edit|--no-commit"),
    "rm": Form(r"-[rq]+|--cached"),
    "switch": Form(r"-q|-", r"-q?c"),
    "tag": Form(r"-a", "-m"),
}


class Git(Struct, frozen=True):
    kind: Literal["read", "loose read", "plain", "other"]
    """"read" only reads. "loose read" has an option that is not listed, so it is safe only in a sandbox.
    "plain" writes to the repository, but can lose no work. "other" may do anything.
    """
    folder: str
    """Where it runs."""
    arguments: tuple[str, ...] = ()
    """From the subcommand on."""
    operands: Sequence[str] = ()

    @property
    def shows_content(self) -> bool:
        name, *options = self.arguments
        if name in ("diff", "show"):
            summary = any(re.fullmatch("--(stat|name-only|name-status)", option) for option in options)
            return name == "show" or not summary or any(re.fullmatch(_PATCH, option) for option in options)
        patches = any(re.fullmatch(rf"{_PATCH}|-[SG].*", option) for option in options)
        return self.kind == "loose read" or name in ("blame", "cat-file", "grep") or (name == "log" and patches)


def classify(arguments: Sequence[str], cwd: str) -> Git:
    while arguments and arguments[0] in ("--no-pager", "-P", "-C"):
        if arguments[0] == "-C" and arguments[1:]:
            cwd = os.path.realpath(os.path.join(cwd, arguments[1]))
            arguments = arguments[1:]
        arguments = arguments[1:]
    if not arguments:
        return Git("other", cwd)
    name, *rest = whole = tuple(arguments)
    if _LISTINGS.fullmatch(" ".join(whole)) and not any(" " in word for word in whole):
        return Git("read", cwd, whole)
    if _LOOSE_LISTINGS.fullmatch(" ".join(whole)):
        return Git("loose read", cwd, whole)
    if name in _READS:
        operands = _READS[name].operands(rest)
        return Git("loose read" if operands is None else "read", cwd, whole, operands or ())
    if name == "checkout":
        return _checkout(rest, cwd)
    listed = name in _PLAIN and _PLAIN[name].operands(rest) is not None
    return Git("plain" if listed or _sets_aside(name, rest) else "other", cwd, whole)


def _checkout(rest: list[str], cwd: str) -> Git:
    """Given a path, it would discard changes. The `--` that is added makes git take the name as a branch."""
    operands = Form("-q", "-q?b").operands(rest)
    if operands is not None and len(operands) <= 1 and "--" not in rest:
        names = (re.fullmatch(r"\w[\w./-]*", name) and not os.path.lexists(f"{cwd}/{name}") for name in operands)
        if rest and all(names):
            return Git("plain", cwd, ("checkout", *rest, "--"))
    return Git("other", cwd)


def _sets_aside(name: str, rest: list[str]) -> bool:
    """A stash, or a change to the index alone."""
    if name == "stash":
        operands = Form(r"-[uq]|--include-untracked", "-m").operands(rest)
        return operands in ([], ["push"], ["pop"], ["apply"]) and "--" not in rest
    if name == "restore":
        return rest[:1] == ["--staged"] and Form().operands(rest[1:]) is not None
    return name == "reset" and rest in ([], ["-q"], ["HEAD"])
