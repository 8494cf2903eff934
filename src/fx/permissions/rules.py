"""Matches the user's rules against an access."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fx.config.rules import Action, Rule
from fx.permissions.access import Access
from fx.workspace.paths import Workspace

_WORD = r"(?:[A-Za-z0-9_./,:+=%@-]|'[^']*')+"
_STATIC_COMMAND = rf"(?!\w+\+?=){_WORD}(?: +{_WORD})*"


def localized(rule: Rule, workspace: Workspace) -> Rule:
    """Write an absolute or `~/` pattern as targets are written: with links resolved, and relative if it is inside."""
    if rule.permission == "bash" or not rule.pattern.startswith(("/", "~/")) or not rule.pattern.isprintable():
        return rule
    pattern = rule.pattern + "**" * rule.pattern.endswith("/")
    return Rule(rule.permission, workspace.name(workspace.resolve(pattern)), rule.action)


def decide(rule_sets: Sequence[Sequence[Rule]], access: Access) -> Action | None:
    """In a set the last match wins. An earlier set beats a later one, but none lifts another's deny."""
    actions = [_last_match(rules, access) for rules in rule_sets]
    return "deny" if "deny" in actions else next(filter(None, actions), None)


def _last_match(rules: Sequence[Rule], access: Access) -> Action | None:
    for rule in reversed(rules):
        if _fits(rule.permission, access.permission) and _covers(rule, access):
            return rule.action
    return None


def _covers(rule: Rule, access: Access) -> bool:
    if access.permission != "bash":
        return _covers_path(rule.pattern, access.target)
    command = access.target.strip()
    if rule.action == "allow":
        # A wildcard must not stretch over `; rm -rf ~`, so it covers only a command of plain words.
        return rule.pattern == command or bool(re.fullmatch(_STATIC_COMMAND, command) and _fits(rule.pattern, command))
    parts = (command, *re.split(r"[;&|\n(){}`]", command))
    spellings = (text for part in parts for text in (part, re.sub(r"""['"\\]""", "", part)))
    return any(_fits(rule.pattern, " ".join(text.split())) for text in spellings)


def _covers_path(pattern: str, path: str) -> bool:
    """As in .gitignore, `dir/` is a tree, and `**/name` is found at the top too."""
    pattern = pattern.removeprefix("./") + "**" * pattern.endswith("/")
    patterns = {pattern, pattern.removeprefix("**/")}
    return any(_fits(each, path) or (each.endswith("/**") and _fits(each, path + "/")) for each in patterns)


def _fits(pattern: str, text: str) -> bool:
    """`*` is any text, slashes included, and `?` is one character."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
