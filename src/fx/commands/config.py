"""`config`: shows and changes single settings."""

import functools
from typing import Any

import msgspec

from fx.agent.launch import Launch
from fx.commands.report import Report, columns
from fx.config.assignments import Key, checked_value, find_key
from fx.config.document import ConfigError, Document
from fx.config.profile import profile_path
from fx.config.reference import shown
from fx.config.saving import entries_for, entry_for, save_settings, section
from fx.config.settings import SETTINGS, Settings

_SOURCES = {
    "flag": "a flag",
    "project": ".fx.json",
    "environment": "the environment",
    "workspace": "this folder's entry",
}


def list_settings(launch: Launch) -> Report:
    settings = launch.settings()
    facts = [_facts(launch, find_key(name)) for name in SETTINGS]
    rows = [(each["key"], each["source"], "" if each["value"] is None else shown(each["value"])) for each in facts]
    text = "\n\n".join([columns(rows), *settings.warnings])
    return Report({"kind": "config", "action": "list", "settings": facts}, text)


def get_setting(launch: Launch, name: str) -> Report:
    facts = _facts(launch, find_key(name))
    return Report({"kind": "config", "action": "get", **facts}, "" if facts["value"] is None else shown(facts["value"]))


def set_setting(launch: Launch, name: str, text: str, *, here: bool = False) -> Report:
    """In the profile, or with `here` in this workspace's entry."""
    key = find_key(name)
    if key.name == "additional_directories":
        raise ConfigError("To add a folder, run `fx workspace add PATH`.")
    value = checked_value(key, text)
    workspace = _workspace_for(launch, key, here=here)

    def change(data: dict[str, Any]) -> None:
        entry = entry_for(data, workspace)
        if key.path[1:]:
            _spell_out(entry, key.path[0])
        section(entry, *key.path[:-1])[key.path[-1]] = value

    return _saved(launch, key, "set", workspace, changed=save_settings(change))


def unset_setting(launch: Launch, name: str, *, here: bool = False) -> Report:
    key = find_key(name)
    workspace = _workspace_for(launch, key, here=here)
    whole = find_key(key.path[0]).setting

    def change(data: dict[str, Any]) -> None:
        for entry in entries_for(data, workspace):
            for first in {*entry} & {*(whole.keys if whole else key.path[:1])}:
                if key.path[1:]:
                    _spell_out(entry, first)
                    section(entry, first).pop(key.path[1], None)
                if not (key.path[1:] and entry[first]):
                    del entry[first]

    return _saved(launch, key, "unset", workspace, changed=save_settings(change))


def _workspace_for(launch: Launch, key: Key, *, here: bool) -> str | None:
    """The workspace in whose entry the key is saved, or None for the top level."""
    if here and key.path[0] == "providers":
        raise ConfigError("Connections belong to the whole profile. Leave out --workspace.")
    return launch.workspace.root if here or (key.setting and key.setting.scope == "workspace") else None


def _spell_out(entry: dict[str, Any], name: str) -> None:
    """Where one word stands for a whole object, write the object, so that a part of it can change."""
    word = entry.get(name)
    if isinstance(word, str):
        setting = find_key(name).setting
        entry[name] = dict(setting.spellings.get(word, {})) if setting else {"*": word}


def _saved(launch: Launch, key: Key, action: str, workspace: str | None, *, changed: bool) -> Report:
    launch.reload()
    scope = "workspace" if workspace else "profile"
    data = {"kind": "config", "action": action, "key": key.name, "scope": scope, "changed": changed}
    saved = f"Saved {'for this folder ' if workspace else ''}in {profile_path('settings.json')}."
    lines = [saved if changed else "Nothing changed."]
    try:
        facts = _facts(launch, key)
    except ConfigError as error:  # Each run may mend one of several mistakes.
        return Report(data, f"{lines[0]}\nThe settings still cannot be read. {error}")
    if action == "set" and facts["source"] != scope and facts["source"] in _SOURCES:
        lines.append(f"Here it is {shown(facts['value'])}, since {_SOURCES[facts['source']]} overrides it.")
    if action == "set" and key.name == "model" and (named := launch.settings().models):
        lines.append(f"With {' or '.join(named)}, the model in `models` is used instead. Set models.PROVIDER for that.")
    return Report(data | facts, "\n".join(lines))


def _facts(launch: Launch, key: Key) -> dict[str, Any]:
    settings: Any = launch.settings()
    if key.setting:
        value = functools.reduce(getattr, key.setting.path, settings)
        source = _source(settings, key)
    elif key.path[0] == "models":
        found = ((layer.models[key.path[1]], layer.source) for layer in settings.layers if key.path[1] in layer.models)
        value, source = next(found, (None, "default"))
    else:  # Rules and connections are shown as the profile has them. `fx permissions` shows every rule in force.
        value = Document.load(profile_path("settings.json")).data.get(key.path[0])
        source = "profile"
        if key.path[1:] and isinstance(value, dict):
            value = value.get(key.path[1])
    return {"key": key.name, "value": msgspec.to_builtins(value), "source": source}


def _source(settings: Settings, key: Key) -> str:
    said = ((layer.source, name) for layer in settings.layers for name in layer.values)
    return next((source for source, name in said if key.name in (name, name.partition(".")[0])), "default")
