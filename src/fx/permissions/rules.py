"""Matches the user's rules against an access."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fx.config.settings import Action, Rule
from fx.permissions.access import Access

_WORD = r"(?:[A-Za-z0-9_./,:+=%@-]|'[^']*')+"
_STATIC_COMMAND = rf"(?!\w+\+?=){_WORD}(?: +{_WORD})*"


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
        pattern = rule.pattern.removeprefix("./")
        return _fits(pattern, access.target) or access.target + "/**" == pattern
    command = access.target.strip()
    if rule.action == "allow":
        # A wildcard must not stretch over `; rm -rf ~`, so it covers only a command of plain words.
        return rule.pattern == command or bool(re.fullmatch(_STATIC_COMMAND, command) and _fits(rule.pattern, command))
    parts = (command, *re.split(r"[;&|\n(){}`]", command))
    return any(_fits(rule.pattern, " ".join(part.split())) for part in parts)


def _fits(pattern: str, text: str) -> bool:
    """`*` is any text, slashes included, and `?` is one character."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
