"""Reads what one source of settings says: an object in a file, or the environment."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from fx.config.declaring import Setting
from fx.config.document import ConfigError, Document, probably_meant
from fx.config.rules import read_rules
from fx.config.settings import DECLARED, Layer

_MAX_NOTES = 20
_PROFILE_ONLY = ("providers", "workspaces")
# To pass over a misspelling of one of these could lift a rule.
_GUARDS = ("permission", "permission_mode", "workspaces", "sandbox")
_MISPLACED = {
    "project": "a project may not set this. It is ignored; `fx config set` saves it in your own settings",
    "profile": 'this belongs in an entry under "workspaces", and is ignored here',
    "workspace": "this belongs at the top level, and is ignored here",
}


class Reader:
    """Reads layers, and collects the mistakes in them that are no reason to stop."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.unknown: list[str] = []
        """Where the keys stand that mean nothing to fx."""

    def layer(self, source: str, file: Document, data: dict[str, Any], *at: str) -> Layer:
        """Raises ConfigError."""
        known = {key: setting for setting in DECLARED for key in setting.keys}
        allowed = {}
        for key, value in data.items():
            if key not in known and key not in ("permission", *_PROFILE_ONLY):
                guards = ("sandbox",) if source == "project" else _GUARDS
                self._note_unknown(file, (*at, key), [*known, "permission", *_PROFILE_ONLY], guards)
            elif _may_set(source, key, known.get(key)):
                allowed[key] = value
            else:
                self.warnings.append(f"{file.where((*at, key))}: {_MISPLACED[source]}.")
        rules = tuple(read_rules(file, allowed.get("permission", {}), *at, "permission"))
        return Layer(source=source, rules=rules, **dict(self._values(DECLARED, file, allowed, at)))

    def strictly(self, file: Document) -> Layer:
        """For what was typed just now, where any mistake is an error."""
        layer = self.layer("flag", file, file.data)
        if problems := self.warnings or [f"{where}: there is no such setting." for where in self.unknown]:
            raise ConfigError(problems[0])
        return layer

    def _values(
        self, settings: Sequence[Setting], file: Document, data: dict[str, Any], at: tuple[str, ...]
    ) -> Iterator[tuple[str, Any]]:
        for setting in settings:
            for key in reversed(setting.keys):
                if (written := setting.meaning(data.get(key))) is None:
                    continue
                try:
                    yield from self._value(setting, file, written, (*at, key))
                except ConfigError as error:
                    if not setting.cosmetic:
                        raise
                    self.warnings.append(str(error))

    def _value(self, setting: Setting, file: Document, written: Any, at: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        if not setting.members:
            yield setting.name, file.convert(written, setting.kind, *at)
            return
        keys = [key for member in setting.members for key in member.keys]
        for key in file.convert(written, dict[str, Any], *at):
            if key not in keys:
                self._note_unknown(file, (*at, key), keys)
        yield from self._values(setting.members, file, written, at)

    def _note_unknown(self, file: Document, at: tuple[str, ...], keys: list[str], guards: Sequence[str] = ()) -> None:
        if at[-1] == "$schema":
            return
        if probably_meant(at[-1], guards, 0.8) and (meant := probably_meant(at[-1], keys, 0.8)) in guards:
            raise file.error(at, f'there is no such setting; it is probably "{meant}"')
        if len(self.warnings) + len(self.unknown) >= _MAX_NOTES:
            return
        if meant := probably_meant(at[-1], keys, 0.8):
            self.warnings.append(f'{file.where(at)}: there is no such setting. Is it "{meant}"?')
        else:
            self.unknown.append(file.where(at))


def _may_set(source: str, key: str, setting: Setting | None) -> bool:
    scope = setting.scope if setting else "profile"
    if source == "project":
        return scope == "project"
    if source == "profile":
        return scope != "workspace"
    return source == "flag" or key not in _PROFILE_ONLY


def read_environment() -> Layer:
    """A value that is not valid is ignored."""
    values: dict[str, Any] = {}
    for setting in DECLARED:
        if setting.variable and (text := os.environ.get(setting.variable)):
            with contextlib.suppress(ConfigError):
                file = Document(setting.variable, f'{{"{setting.name}": {setting.as_json(text)}}}')
                values |= Reader().strictly(file).values
    return Layer(source="environment", base_url=os.environ.get("FX_BASE_URL") or None, **values)
