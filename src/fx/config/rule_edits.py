"""Adds rules to the settings file, and takes them out. `workspace` is None for the user's own set."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from fx.config.rules import Rule, by_pattern, canonical
from fx.config.saving import entries_for, entry_for, save_settings


def save_rule(rule: Rule, workspace: str | None) -> bool:
    """Add it last, where it wins, but ahead of any narrower rule. Returns whether that changed the file."""

    def change(data: dict[str, Any]) -> None:
        entry = entry_for(data, workspace)
        rules = entry["permission"] = by_pattern(entry.get("permission") or {})
        key = next((key for key in reversed(rules) if canonical(key) == rule.permission), rule.permission)
        patterns = [pair for pair in by_pattern(rules.get(key, {})).items() if pair[0] != rule.pattern]
        narrower = (at for at, (pattern, _) in enumerate(patterns) if fnmatchcase(pattern, rule.pattern))
        patterns.insert(next(narrower, len(patterns)), (rule.pattern, rule.action))
        rules[key] = dict(patterns)

    return save_settings(change)


def remove_rules(unwanted: Callable[[Rule], bool], workspace: str | None) -> bool:
    """Returns whether there were any."""

    def change(data: dict[str, Any]) -> None:
        for entry in entries_for(data, workspace):
            rules = by_pattern(entry.get("permission") or {})
            for key, written in list(rules.items()):
                patterns = by_pattern(written)
                kept = {p: action for p, action in patterns.items() if not unwanted(Rule(canonical(key), p, action))}
                if kept != patterns:
                    rules[key] = kept
                    entry["permission"] = {name: value for name, value in rules.items() if value}

    return save_settings(change)
