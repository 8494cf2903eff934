"""Whether a command may run in auto mode with nobody looking at it, and on what terms."""

import os
import re
import shlex
from collections.abc import Sequence

from msgspec import Struct

from fx.execution.terms import Command, Enforcement
from fx.permissions.policy import Policy
from fx.permissions.shell import damage, repository
from fx.permissions.shell.forms import reading
from fx.permissions.shell.git_forms import Git, classify
from fx.permissions.shell.programs import trusted
from fx.permissions.shell.syntax import Part, Script
from fx.permissions.shell.wrappers import Contents
from fx.workspace.git.layout import find_repository

MAX_DIRECT_CHARS = 16 * 1024


class Plan(Struct, frozen=True, kw_only=True):
    concern: str | None = None
    """Why it must be looked at first. The rest then says how it runs once it is allowed."""
    git_writable: bool = False
    environment: dict[str, str] = {}
    direct: str | None = None
    """What sh is to run: the command as it was parsed, with each word quoted and each program's full path."""


class _Concern(Exception):
    pass


def plan(command: Command, script: Script, contents: Contents, policy: Policy, enforced: Enforcement) -> Plan:
    confined = enforced == "full" and command.sandbox
    uses_git = any(part.name == "git" for part in contents.parts)
    try:
        if (uses_git or not confined) and (direct := _direct(command, script, policy, confined=confined)):
            return direct
        if not confined:
            raise _Concern("it is not known to be read-only, and no full sandbox confines it")
        return _confined(command, contents, policy)
    except repository.Unreadable as error:
        concern = f"the repository's settings cannot be checked: {error}"
    except _Concern as error:
        concern = str(error)
    gits = (classify(part.arguments, command.cwd) for part in contents.parts if part.name == "git")
    return Plan(concern=concern, git_writable=any(git.kind in ("plain", "other") for git in gits))


def only_reads(part: Part, cwd: str, policy: Policy) -> bool:
    """Whether this part does nothing but read what is open in the workspace."""
    read = reading(part.words[0].text, part.arguments)
    if read is None or (read.searches and policy.restricts_reading):
        return False
    return policy.workspace.contains(cwd) and all(_is_open(cwd, path, policy) for path in read.paths)


def folders_of(command: Command, parts: Sequence[Part]) -> list[str] | None:
    """Every folder that some part may run in. None if that cannot be known."""
    folders = [command.cwd]
    for part in parts:
        if part.name in ("cd", "pushd"):
            if len(part.words) != 2 or len(folders) > 32 or (found := damage.locate(part.words[1], folders)) is None:
                return None
            folders += (real for real in map(os.path.realpath, found) if real not in folders)
    return folders


def _is_open(cwd: str, path: str, policy: Policy) -> bool:
    try:
        spelled = os.path.join(cwd, path)
        real = policy.workspace.resolve(spelled)
    except (ValueError, OSError):
        return False
    return policy.workspace.contains(real) and policy.may_read(real) and policy.may_read(os.path.normpath(spelled))


def _direct(command: Command, script: Script, policy: Policy, *, confined: bool) -> Plan | None:
    """A plan that bypasses the user's shell, if the command is only a chain of forms that are known to be safe.

    Those are the read-only forms, and in a sandbox plain git too.
    """
    if script.chain is None or len(command.text) > MAX_DIRECT_CHARS:
        return None
    workspace = policy.workspace
    cwd = command.cwd
    chain = script.chain
    written: list[str] = []
    gits: list[Git] = []
    first = chain[0]
    if isinstance(first, Part) and first.words[0].text == "cd" and chain[1:2] == ("&&",):
        if len(first.words) != 2 or first.arguments[0].startswith("-") or not _is_open(cwd, first.arguments[0], policy):
            return None
        cwd = os.path.realpath(os.path.join(cwd, first.arguments[0]))
        chain = chain[2:]
        written.append(f"cd {shlex.quote(cwd)} || exit;")
    for link in chain:
        if isinstance(link, str):
            written.append(link)
            continue
        name = link.words[0].text
        arguments = link.arguments
        if name == "git":
            git = classify(arguments, cwd)
            gits.append(git)
            if not (git.kind == "read" or (git.kind == "plain" and confined)) or not _stays_inside(git, policy):
                return None
            arguments = ["-C", git.folder, *git.arguments]
        elif not only_reads(link, cwd, policy):
            return None
        if (program := trusted(name, workspace)) is None:
            return None
        written.append(shlex.join([program, *arguments]))
    writes = any(git.kind == "plain" for git in gits)
    return Plan(git_writable=writes, environment=_harden(gits, policy), direct=" ".join(written))


def _stays_inside(git: Git, policy: Policy) -> bool:
    """`git diff` compares any two files that it is given."""
    return all(_is_open(git.folder, path, policy) for path in (".", *git.operands))


def _confined(command: Command, contents: Contents, policy: Policy) -> Plan:
    """A plan for a command that a full sandbox confines. Raises _Concern if it could do harm even there."""
    parts = contents.parts
    folders = folders_of(command, contents.parts)
    online = command.network or policy.opens_network(command.text)
    if concern := damage.reach(parts, online=online) or damage.loss(parts, folders, policy.workspace):
        raise _Concern(concern)
    if not (calls := [part for part in parts if part.name == "git"]):
        return Plan()
    if folders is None or re.search(r"\bGIT_", command.text) or any(part.name == "env" for part in parts):
        raise _Concern("it runs git in a folder or an environment that cannot be checked")
    gits = [classify(part.arguments, folder) for part in calls for folder in folders]
    if any("-C" in part.arguments and not all(word.known for word in part.words) for part in calls):
        raise _Concern("it runs git in a folder that cannot be checked")
    if any(git.kind == "other" for git in gits):
        raise _Concern("this use of git may discard work, rewrite history or reach a remote")
    if any(git.kind == "plain" for git in gits):
        raise _Concern("git needs to write to .git, which would be open to the rest of the command too")
    return Plan(environment=_harden(gits, policy))


def _harden(gits: Sequence[Git], policy: Policy) -> dict[str, str]:
    """The environment that keeps git from running the repository's programs. Raises _Concern if none can."""
    if not gits or (program := trusted("git", policy.workspace)) is None:
        return {}
    found = repository.inspect(program, [git.folder for git in gits if os.path.isdir(git.folder)])
    if found.forced_programs:
        raise _Concern(f"the repository has git run a program, by its setting {found.forced_programs[0]}")
    if found.hooks_and_filters and any(git.kind == "plain" for git in gits):
        raise _Concern(f"git may run a program of the repository's, through {found.hooks_and_filters[0]}")
    if policy.restricts_reading and any(_reveals(git, found.tracked, policy) for git in gits):
        raise _Concern("git may show a file that the user's rules close")
    return repository.hardened(found.overrides)


def _reveals(git: Git, tracked: Sequence[str], policy: Policy) -> bool:
    """Whether git may show a closed file. History may hold any file, but a working tree's diff only tracked ones."""
    if not git.shows_content or _holds_nothing_closed(git.folder, policy):
        return False
    return not (_diffs_working_tree(git) and tracked and all(map(policy.may_read, tracked)))


def _diffs_working_tree(git: Git) -> bool:
    """Whether it compares files that exist with the index, and names no commit."""
    if git.kind != "read" or git.arguments[0] != "diff" or {"--cached", "--staged"} & {*git.arguments}:
        return False
    before_paths = git.arguments[1 : git.arguments.index("--")] if "--" in git.arguments else ()
    if not all(argument.startswith("-") for argument in before_paths):
        return False
    return all(os.path.lexists(os.path.join(git.folder, path)) for path in git.operands)


def _holds_nothing_closed(folder: str, policy: Policy) -> bool:
    """Worktrees share a history, so a file that is closed in one could be shown from another."""
    layout = find_repository(os.path.realpath(folder))
    if layout is None or layout.common_dir != f"{layout.root}/.git" or os.path.exists(f"{layout.git_dir}/worktrees"):
        return False
    return not policy.restricts_reading_in(layout.root)
