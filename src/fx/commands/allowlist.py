"""`/allowlist`: shows and changes the allow rules in the settings file."""

import re
from urllib.parse import urlsplit

import msgspec

import libfx
from fx.agent.launch import Launch
from fx.commands.permissions import rule_line
from fx.commands.report import Report
from fx.config.rule_edits import remove_rules, save_rule
from fx.config.rules import Rule, canonical, misspelled

USAGE = """Use: /allowlist view [effective|local|user]
     /allowlist [local|user] add|remove command|tool|url|web-fetch-domain PATTERN
     /allowlist [local|user] reset commands|tools|urls|web-fetch-domains|all"""

_SOURCES = {"local": "workspace", "workspace": "workspace", "user": "profile", "global": "profile"}
_GROUPS = {"commands": "bash", "urls": "web_fetch", "web-fetch-domains": "web_fetch"}


def allowlist(launch: Launch, text: str) -> Report:
    """Given what follows its name. A change holds from the next call. It never removes an ask or a deny."""
    first, _, rest = text.strip().partition(" ")
    scope, text = (first, rest) if first in _SOURCES else ("local", text)
    workspace = launch.workspace.root if _SOURCES[scope] == "workspace" else None
    done = "Saved."
    match text.strip().split(maxsplit=2):
        case [] | ["view"] | ["view", "effective"]:
            return _view(launch, _SOURCES.get(first))
        case ["view", shown] if shown in _SOURCES:
            return _view(launch, _SOURCES[shown])
        case ["add", kind, pattern]:
            rule = _rule(kind, pattern)
            changed = save_rule(rule, workspace)
            if rule.permission == "web_fetch" and re.search(r"[\w*]/[^*\"']", pattern):
                done = f"Saved. A rule names a whole domain, so it allows every page of {rule.pattern}."
        case ["remove", kind, pattern]:
            changed = remove_rules(_rule(kind, pattern).__eq__, workspace)
        case ["reset", group] if group in (*_GROUPS, "tools", "all"):
            changed = remove_rules(lambda rule: rule.action == "allow" and _is_in(rule, group), workspace)
        case _:
            raise libfx.FxError(USAGE, code="InvalidArguments")
    launch.reload()
    view = _view(launch, _SOURCES[scope])
    return Report(view.data | {"changed": changed}, f"{done if changed else 'Nothing changed.'}\n{view.text}")


def _view(launch: Launch, source: str | None) -> Report:
    layers = [layer for layer in reversed(launch.settings().layers) if source in (None, layer.source)]
    rules = [rule for layer in layers for rule in layer.rules]
    lines = [f"{rule_line(rule)}  ({layer.source})" for layer in layers for rule in layer.rules]
    empty = f"The {source} has no rules of its own." if source else "There are no rules."
    return Report({"kind": "allowlist", "rules": msgspec.to_builtins(rules)}, "\n".join(lines) or empty)


def _rule(kind: str, pattern: str) -> Rule:
    if quoted := re.fullmatch(r"""(["'])((?:(?!\1).)+)\1""", pattern):
        pattern = quoted[2]
    if kind == "command":
        return Rule("bash", pattern, "allow")
    if kind == "tool" and re.fullmatch(r"[\w*?-]+", pattern):
        if meant := misspelled(pattern):
            raise libfx.FxError(f'There is no tool {pattern}. Is it "{meant}"?', code="InvalidArguments")
        return Rule(canonical(pattern), "*", "allow")
    if kind in ("url", "web-fetch-domain") and re.fullmatch(r"(https?://)?[\w.*-]+(:\d+)?(/\S*)?", pattern):
        return Rule("web_fetch", urlsplit(pattern if "://" in pattern else f"//{pattern}").hostname or "", "allow")
    raise libfx.FxError(USAGE, code="InvalidArguments")


def _is_in(rule: Rule, group: str) -> bool:
    if group == "tools":
        return rule.permission not in _GROUPS.values()
    return group == "all" or rule.permission == _GROUPS[group]
