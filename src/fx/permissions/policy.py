"""What the user's rules, and fx's own, say in one workspace."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from fx.config.guarded_places import credential_places, is_run_later, run_later_below
from fx.config.profile import profile_path
from fx.config.rules import Action, Rule
from fx.permissions.access import ON_COMMANDS, Access, Need
from fx.permissions.restricted import ClosedPaths
from fx.workspace.paths import Workspace, is_within

_OPEN_IN_PROFILE = ("skills", "AGENTS.md")


def strictest(actions: Iterable[Action | None], *, unmatched: Action | None = None) -> Action | None:
    """A deny if there is one, else an ask, else `unmatched`. An allow among the actions counts for nothing."""
    found = set(actions)
    if "deny" in found:
        return "deny"
    return "ask" if "ask" in found else unmatched


class Policy:
    """`rule_sets` come strongest first.

    Each `on_` method gives the action that the rules take on something, or None if none of them matches it.
    """

    def __init__(self, workspace: Workspace, rule_sets: Sequence[Sequence[Rule]]) -> None:
        self.workspace = workspace
        self._sets = [[_localized(rule, workspace) for rule in rules] for rules in rule_sets if rules]
        self._profile = os.path.realpath(profile_path())
        self._credentials = [os.path.realpath(place) for place in credential_places()]
        self._finders: dict[tuple[str, Action], ClosedPaths] = {}

    def rules(self, permission: str) -> list[Rule]:
        return [rule for rules in self._sets for rule in rules if _fits(rule.permission, permission)]

    def restricts(self, permission: str) -> bool:
        return any(rule.action != "allow" for rule in self.rules(permission))

    @functools.cached_property
    def restricts_reading(self) -> bool:
        return self.restricts("read") or any(map(self.workspace.contains, (self._profile, *self._credentials)))

    def restricts_reading_in(self, folder: str) -> bool:
        """Whether anything in this folder might be closed. A relative pattern could match anywhere, so it counts."""
        patterns = [rule.pattern for rule in self.rules("read") if rule.action != "allow"]
        starts = [re.split(r"[*?]", each)[0].lower() for each in (*patterns, self._profile, *self._credentials)]
        top = folder.lower().rstrip("/") + "/"
        return any(start[:1] != "/" or start.startswith(top) or top.startswith(start) for start in starts)

    def denies_all(self, permission: str) -> bool:
        for rules in self._sets:
            for rule in reversed([rule for rule in rules if _fits(rule.permission, permission)]):
                if rule.action != "deny":
                    break
                if set(rule.pattern) == {"*"}:
                    return True
        return False

    def on_name(self, permission: str, name: str) -> Action | None:
        """A relative pattern restricts in the added folders too, but allows only in the first."""
        action = self._decide(permission, lambda rule: _covers(rule, name))
        for folder in self.workspace.added:
            if name.startswith(f"{folder}/") and action != "deny":
                action = strictest([action, self.on_name(permission, name[len(folder) + 1 :])], unmatched=action)
        return action

    def on_command(self, permission: str, text: str, *, allows: bool = True) -> Action | None:
        """`rm *` covers a bare `rm` too. Without `allows`, the rules that allow are passed over."""

        def matches(rule: Rule) -> bool:
            return (allows or rule.action != "allow") and (_fits(rule.pattern, text) or rule.pattern == f"{text} *")

        return self._decide(permission, matches)

    def on_whole(self, command: str) -> Action | None:
        """For a whole command, unparsed. Only an exact pattern allows it: a wildcard must not cover `; rm -rf ~`."""
        exact = self._allowed("bash", command.strip())
        return strictest([self.on_command("bash", command.strip())], unmatched=exact)

    def on_fragments(self, text: str) -> Action | None:
        """A rough reading of a command that did not parse, which can only restrict it."""
        pieces = re.split(r"[;&|\n(){}`]", re.sub(r"""\\\n|['"\\]""", "", text))
        return strictest(self.on_command("bash", piece, allows=False) for piece in {*map(_squeezed, pieces)} if piece)

    def on_extra(self, permission: str, command: str) -> Action | None:
        """For "network" or "unsandboxed". Only `*` or an exact pattern allows a compound command, such as `a; curl`."""
        action = self.on_command(permission, command.strip())
        if action == "allow" and re.search(r"[;&|\n(`<>]", command.replace(" 2>&1", "")):
            return self._allowed(permission, "*", command.strip())
        return action

    def opens_network(self, command: str) -> bool:
        return self.on_extra("network", command) == "allow"

    def need_for_path(self, permission: str, path: str) -> Need:
        """Raises ValueError or OSError if the path leads nowhere."""
        real = self.workspace.resolve(path)
        name, alias = map(self.workspace.name, (real, os.path.normpath(self.workspace.spell_out(path))))
        rule = self.on_name(permission, name)
        access = Access(permission, name)
        if alias != name:  # A link named .env is as closed as a file of that name.
            rule = strictest([rule, self.on_name(permission, alias)], unmatched=rule)
        if self._is_closed(real, reading=permission != "edit"):
            return Need(access, rule, "closed", "it holds fx's own settings or credentials")
        if any(is_within(real, folder) for folder in self._credentials):
            return Need(access, rule, "ask", "it holds credentials", needs_own_grant=True)
        if permission == "edit" and self._is_run_later(name, real):
            return Need(access, rule, "review", "a change there can get a program run later", needs_own_grant=True)
        if not self.workspace.contains(real):
            return Need(access, rule, "review", "it is outside the workspace")
        return Need(access, rule, "auto" if permission == "edit" else "free")

    def may_read(self, real: str) -> bool:
        if self._is_closed(real, reading=True):
            return False
        if action := self._sets and self.on_name("read", self.workspace.name(real)):
            return action == "allow"
        return not any(is_within(real, folder) for folder in self._credentials)

    def may_show(self, real: str) -> bool:
        return self.on_name("grep", self.workspace.name(real)) != "deny" and self.may_read(real)

    def withheld(self, folder: str, paths: Sequence[str]) -> set[str]:
        """Which of a folder's files may not be shown.

        A search asks about thousands, so a file is judged only if its path holds a piece of a rule or a closed place.
        """
        rules = [rule for name in ("read", "grep") for rule in self.rules(name) if rule.action != "allow"]
        clues = [max(re.split(r"[*?/]", rule.pattern.removeprefix("./").lower()), key=len) for rule in rules]
        places = self._profile, *self._credentials, "/proc"
        clues += (place.lower() for place in places if is_within(place, folder) or is_within(folder, place))
        top = folder.rstrip("/") + "/"
        together = (top + f"\0{top}".join(paths)).lower()
        suspects = {path for clue in clues if clue in together for path in paths if clue in (top + path).lower()}
        return {path for path in suspects if not self.may_show(top + path)}

    def restricted(self, permission: str, action: Action) -> list[str]:
        """The real paths that exist now, and to which the rules give this action."""
        rules = self.rules(permission)
        if not (patterns := [rule.pattern for rule in rules if rule.action == action]):
            return []
        if (permission, action) not in self._finders:
            self._finders[permission, action] = ClosedPaths(
                self.workspace,
                patterns,
                lambda path: self.on_name(permission, self.workspace.name(path)) == action,
                exceptions=any(rule.action == "allow" for rule in rules),
            )
        return self._finders[permission, action].find()

    def _is_run_later(self, name: str, real: str) -> bool:
        in_home = run_later_below(self.workspace.root)  # In `~/.config`, a name does not show that it is one.
        return is_run_later(name) or any(is_within(real, place) for place in in_home) or self._steers_git(real)

    def _steers_git(self, real: str) -> bool:
        """A repository can keep its hooks and settings under any name. The sandbox guards the same paths."""
        from fx.execution.sandbox.repositories import git_paths

        return any(
            is_within(real, path) and is_within(path, folder)  # A worktree may lie inside its bare repository.
            for folder in self.workspace.folders
            if is_within(real, folder)
            for path in map(os.path.realpath, git_paths(folder, writing=False)[1])
        )

    def _is_closed(self, real: str, *, reading: bool) -> bool:
        if is_within(real, self._profile):
            return not (reading and any(is_within(real, f"{self._profile}/{name}") for name in _OPEN_IN_PROFILE))
        return real.startswith("/proc/") and real.endswith(("/environ", "/mem"))

    def _allowed(self, permission: str, *patterns: str) -> Action | None:
        rules = self.rules(permission)
        return "allow" if any(rule.action == "allow" and rule.pattern in patterns for rule in rules) else None

    def _decide(self, permission: str, matches: Callable[[Rule], bool]) -> Action | None:
        """In a set the last match wins. An earlier set beats a later one, but none lifts another's deny."""
        actions: list[Action] = []
        for rules in self._sets:
            for rule in reversed(rules):
                if _fits(rule.permission, permission) and matches(rule):
                    actions.append(rule.action)
                    break
        return "deny" if "deny" in actions else next(iter(actions), None)


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _localized(rule: Rule, workspace: Workspace) -> Rule:
    """Write an absolute or `~/` pattern as targets are written: with links resolved, and relative if it is inside."""
    if rule.permission in ON_COMMANDS or not rule.pattern.startswith(("/", "~/")) or not rule.pattern.isprintable():
        return rule
    pattern = _tree_spelled_out(rule.pattern)
    return Rule(rule.permission, workspace.name(workspace.resolve(pattern)), rule.action)


def _covers(rule: Rule, path: str) -> bool:
    """As in .gitignore, `dir/` is a tree, and `**/name` is found at the top too."""
    pattern = _tree_spelled_out(rule.pattern).removeprefix("./")
    if rule.action != "allow":  # On macOS, .ENV opens .env.
        pattern, path = pattern.lower(), path.lower()
    patterns = {pattern, pattern.removeprefix("**/")}
    return any(_fits(each, path) or (each.endswith("/**") and _fits(each, path + "/")) for each in patterns)


def _tree_spelled_out(pattern: str) -> str:
    return f"{pattern}**" if pattern.endswith("/") else pattern


def _fits(pattern: str, text: str) -> bool:
    """`*` is any text, slashes included, and `?` is one character."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
