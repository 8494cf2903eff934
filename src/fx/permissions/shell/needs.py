"""What a command needs permission for, and the terms that it then runs on."""

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from fx.config.rules import Action
from fx.execution.terms import Command, Enforcement, Terms
from fx.permissions.access import Access, Need
from fx.permissions.policy import Policy, strictest
from fx.permissions.shell.damage import locate
from fx.permissions.shell.plan import Plan, folders_of, only_reads, plan
from fx.permissions.shell.syntax import Part, Unparseable, parse
from fx.permissions.shell.wrappers import Contents, unwrap
from fx.workspace.paths import is_within

MAX_HIDDEN = 500

# These may be given a file's name without showing what it holds.
_NAMING = ("echo", "printf", "ls", "stat", "test", "touch", "find")


class Judged(Struct, frozen=True):
    needs: list[Need]
    terms: Terms


def judge(command: Command, policy: Policy, enforced: Enforcement) -> Judged:
    """This reads the disk and may start git, so call it off the event loop."""
    access = Access("bash", command.text, policy.workspace.name(command.cwd))
    whole = policy.on_whole(command.text)
    try:
        script = parse(command.text)
        contents = unwrap(script)
    except Unparseable as error:
        rule = strictest([whole, policy.on_fragments(command.text)], unmatched=whole)
        needs = [Need(access, rule, "ask", f"it cannot be checked: {error}")]
        chosen = Plan(concern=str(error))
    else:
        chosen = plan(command, script, contents, policy, enforced)
        rule = _rule(command, contents, policy, whole)
        needs = [Need(access, rule, "review" if chosen.concern else "auto", chosen.concern or "")]
        if contents.opaque and policy.restricts("bash"):
            needs = [Need(access, rule, "ask", "what it runs is only known then, so the rules cannot be checked")]
        needs += _named(command, contents, policy)
    if enforced != "none" and not command.sandbox:
        needs.append(_extra("unsandboxed", command, policy, "it asks to run outside the sandbox"))
    elif enforced != "none" and command.network:
        needs.append(_extra("network", command, policy, "it asks for the network"))
    confined = enforced != "none" and command.sandbox
    hidden, unhidden = _hidden(needs, policy) if confined else ([], [])
    terms = Terms(
        sandboxed=command.sandbox,
        network=command.network or not command.sandbox or policy.opens_network(command.text),
        git_writable=chosen.git_writable,
        hidden=tuple(hidden),
        read_only=tuple(policy.restricted("edit", "deny")) if confined else (),
        environment=chosen.environment,
        argv=("/bin/sh", "-c", chosen.direct) if chosen.direct else None,
    )
    return Judged(needs + unhidden, terms)


def _rule(command: Command, contents: Contents, policy: Policy, whole: Action | None) -> Action | None:
    """What the rules say of a command. One part can get it denied or asked about.

    For it to be allowed, each part must be allowed or only read.
    """
    allows = whole == "allow" or (contents.portable and not contents.opaque)
    actions = [_on_part(part, policy, allows=allows) for part in contents.parts]
    if (action := strictest([whole, *actions], unmatched=whole)) or "allow" not in actions:
        return action
    moves = folders_of(command, contents.parts) != [command.cwd]
    unruled = (part for part, action in zip(contents.parts, actions, strict=True) if action is None)
    return "allow" if all(not moves and only_reads(part, command.cwd, policy) for part in unruled) else None


def _on_part(part: Part, policy: Policy, *, allows: bool) -> Action | None:
    """A program's folder, and git's own options, do not get a command past a deny."""
    spellings = [[part.name, *part.arguments]]
    if part.name == "git":
        spellings.append(["git", *_from_subcommand(part.arguments)])
    written = policy.on_command("bash", part.text, allows=allows)
    others = (policy.on_command("bash", " ".join(words), allows=allows) for words in spellings)
    return strictest([written, *others], unmatched=written)


def _from_subcommand(arguments: Sequence[str]) -> Sequence[str]:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    return arguments


def _named(command: Command, contents: Contents, policy: Policy) -> Iterator[Need]:
    """A need for each closed file that the command names. A sandbox hides them too, but there may be none."""
    folders = folders_of(command, contents.parts) or [command.cwd]
    words = [word for part in contents.parts if part.name not in _NAMING for word in part.words[1:]]
    for word in dict.fromkeys([*words, *contents.files]):
        if len(word.text) > 1024 or "\n" in word.text:
            continue
        tail = word.text.replace(":", "=").replace("@", "=").rpartition("=")[2]  # As in HEAD:.env or --file=.env.
        for path in {*(locate(word, folders) or ()), *(os.path.join(folder, tail) for folder in folders)}:
            if os.path.exists(path):
                need = policy.need_for_path("read", path)
                if need.otherwise in ("ask", "closed") or (strictest([need.rule]) and os.path.isfile(path)):
                    yield need


def _hidden(needs: Sequence[Need], policy: Policy) -> tuple[list[str], list[Need]]:
    """The paths that the sandbox is to hide, and any further need.

    A path under an ask rule is hidden, unless the user is being asked about it. If there are too many of those to hide,
    the user is asked whether the command may read the workspace.
    """
    denied, askable = policy.restricted("read", "deny"), policy.restricted("read", "ask")
    if policy.workspace.root in askable or len(askable) > MAX_HIDDEN:
        return denied, [Need(Access("read", "."), "ask", "ask", "a command can read any file in the workspace")]
    asked = [policy.workspace.spell_out(need.access.target) for need in needs if need.access.permission == "read"]
    return sorted([*denied, *(path for path in askable if not any(is_within(each, path) for each in asked))]), []


def _extra(permission: str, command: Command, policy: Policy, reason: str) -> Need:
    access = Access(permission, command.text, policy.workspace.name(command.cwd))
    return Need(access, policy.on_extra(permission, command.text), "review", reason)
