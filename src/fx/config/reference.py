"""The settings, described for people and for editors."""

import json
from typing import Any

import msgspec

from fx.config.connections import Connection
from fx.config.declaring import Setting
from fx.config.settings import DECLARED, SETTINGS

_ACTION = {"enum": ["allow", "ask", "deny"]}
_BY_PATTERN = {"anyOf": [_ACTION, {"type": "object", "additionalProperties": _ACTION}]}
_RULES = {"anyOf": [_ACTION, {"type": "object", "additionalProperties": _BY_PATTERN}]}
_WHERE = {"profile": "", "project": " `.fx.json` may set it.", "workspace": " Only in a workspace's entry."}


def shown(value: Any) -> str:
    """As it would be typed after `fx config set KEY`."""
    return value if isinstance(value, str) else json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def rows() -> list[tuple[str, str, str]]:
    """Each setting's name, its default, and what it is."""
    return [(name, _default(setting), _explained(setting)) for name, setting in SETTINGS.items()]


def _default(setting: Setting) -> str:
    return "" if setting.default in (None, (), {}) else shown(setting.default)


def _explained(setting: Setting) -> str:
    schema = msgspec.json.schema(setting.kind)
    text = f"{setting.help}."
    if "enum" in schema:
        text += f" One of: {', '.join(schema['enum'])}."
    if "maximum" in schema and not setting.spellings:
        text += f" From {schema['minimum']} to {schema['maximum']}."
    return text + _WHERE[setting.scope] + (f" `{setting.variable}` overrides it." if setting.variable else "")


def json_schema() -> dict[str, Any]:
    """The schema of `settings.json`. It allows unknown keys, as fx does."""
    [connection], definitions = msgspec.json.schema_components([Connection])
    shared = {"permission": {"description": "Rules. The last one that matches wins", **_RULES}}
    entry = {"type": "object", "properties": _properties(DECLARED) | shared}
    own = _properties(tuple(setting for setting in DECLARED if setting.scope != "workspace")) | shared
    own["providers"] = {"description": "Model servers, by name", "type": "object", "additionalProperties": connection}
    own["workspaces"] = {"description": "Settings by absolute path", "type": "object", "additionalProperties": entry}
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, "title": "fx settings", "type": "object", "properties": own, "$defs": definitions}


def _properties(settings: tuple[Setting, ...]) -> dict[str, Any]:
    return {key: _schema(setting) for setting in settings for key in setting.keys}


def _schema(setting: Setting) -> dict[str, Any]:
    schema: dict[str, Any]
    if setting.members:
        schema = {"type": "object", "properties": _properties(setting.members)}
    else:
        schema = msgspec.json.schema(setting.kind)
    if setting.spellings:
        schema = {"anyOf": [schema, {"enum": list(setting.spellings)}]}
    return {"description": setting.help, **schema, "default": json.loads(msgspec.json.encode(setting.default))}
