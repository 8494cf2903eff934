"""One setting, named and given on a command line."""

import json
from typing import Any

from msgspec import Struct

from fx.config.connections import read_connections
from fx.config.declaring import Setting
from fx.config.document import ConfigError, Document, probably_meant
from fx.config.layers import Reader
from fx.config.settings import DECLARED, SETTINGS, Layer

TABLES = ("models", "permission", "providers")
"""Objects whose keys the user chooses. `table.key` names one entry."""


class Key(Struct, frozen=True):
    path: tuple[str, ...]
    """Where it stands in a file."""
    setting: Setting | None
    """None for rules, for connections and for an entry of a table."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def parse(self, text: str, origin: str) -> Document:
        """An object that holds only this key, with the value that was typed."""
        value = (self.setting or Setting("", kind=str if self.path[0] == "models" else None)).as_json(text)
        alone = Document(origin, f'{{"{self.path[0]}": {value}}}', located=False)
        if list(alone.data) != [self.path[0]]:
            raise alone.error(self.path, "that is more than one value")
        nested = {self.path[0]: {self.path[1]: alone.data[self.path[0]]}} if self.path[1:] else alone.data
        return Document(origin, json.dumps(nested), located=False)


def find_key(name: str) -> Key:
    """Raises ConfigError."""
    first, dot, rest = name.partition(".")
    first = next((setting.name for setting in DECLARED if first in setting.keys), first)
    named = {setting.name: setting for setting in DECLARED} | SETTINGS
    if (setting := named.get(first + dot + rest)) or (first in TABLES and bool(dot) == bool(rest)):
        return Key((first, rest) if rest else (first,), setting)
    meant = probably_meant(name, [*named, *TABLES], 0.75)
    advice = f'Is it "{meant}"?' if meant else "`fx help settings` lists them."
    raise ConfigError(f"There is no setting {name[:80]!r}. {advice}", code="UnknownSetting")


def checked_value(key: Key, text: str) -> Any:
    """What to save in a file. Raises ConfigError."""
    file = key.parse(text, "The value")
    read_connections(file)
    Reader().strictly(file)
    return file.data[key.path[0]][key.path[1]] if key.path[1:] else file.data[key.path[0]]


def read_assignment(text: str, flag: str = "--config") -> Layer:
    """One `KEY=VALUE`. Raises ConfigError."""
    name, equals, written = text.partition("=")
    if not equals:
        raise ConfigError(f"{flag} needs a name, = and a value, not {text.rpartition('.')[2]!r}.")
    key = find_key(name)
    if key.path[0] == "providers":
        raise ConfigError(f"{flag} cannot define a connection. For one run, use --base-url.")
    return Reader().strictly(key.parse(written, flag))
