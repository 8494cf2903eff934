"""How a setting is declared, and what is known of it from that. `settings.py` holds the declarations."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

from msgspec import NODEFAULT, Struct
from msgspec.structs import replace

from libfx.host import to_json

Scope = Literal["profile", "project", "workspace"]
"""The profile or a workspace's entry in it; those and `.fx.json`; or the entry alone."""

_SWITCHES = dict.fromkeys(("true", "on", "1"), True) | dict.fromkeys(("false", "off", "0"), False)


class Setting(Struct, frozen=True, eq=False):
    """Annotates a field. `declared` fills in the field's name, type and default."""

    help: str
    scope: Scope = "profile"
    variable: str | None = None
    """The environment variable that overrides it."""
    cosmetic: bool = False
    """A wrong value only gets a warning. In any other setting it stops fx."""
    spellings: Mapping[str, Any] = {}
    """Words that stand for values."""
    keys: tuple[str, ...] = ()
    """What files call it, if that is not the field's name. fx writes the first."""
    path: tuple[str, ...] = ()
    """The fields that lead to it."""
    name: str = ""
    kind: Any = None
    default: Any = None
    members: "tuple[Setting, ...]" = ()
    """The settings in it, if it is a group. Each is set on its own."""

    def meaning(self, written: Any) -> Any:
        return self.spellings.get(written, written) if isinstance(written, str) else written

    def as_json(self, text: str) -> str:
        """The JSON that is meant by a value typed on a command line, where quotes are a nuisance."""
        if self.kind is bool and text.lower() in _SWITCHES:
            return to_json(_SWITCHES[text.lower()])
        is_text = self.kind in (str, str | None) or not re.fullmatch(r'(?s)[\[{"].*|-?[\d.]+|true|false', text)
        return _quoted(text) if is_text or text in self.spellings else text


def _quoted(text: str) -> str:
    if text.isascii():
        return to_json(text)
    import json  # It keeps a lone surrogate, for the reader to refuse.

    return json.dumps(text)


def declared(struct: type[Struct], group: Setting | None = None) -> Iterator[Setting]:
    """The fields of a struct that are annotated with a `Setting`."""
    fields, defaults = struct.__struct_fields__, struct.__struct_defaults__
    default_of = dict(zip(reversed(fields), reversed(defaults), strict=False))
    for field, annotation in struct.__annotations__.items():
        parts = get_args(annotation)
        setting = parts[-1] if parts else None
        if not isinstance(setting, Setting):
            continue
        keys = setting.keys or (field,)
        default = default_of.get(field, NODEFAULT)
        kind = annotation if len(parts) > 2 else parts[0]  # A third part is a `Meta`, which limits the type.
        default = default.factory() if hasattr(default, "factory") else default
        setting = replace(setting, keys=keys, path=(field,), name=keys[0], kind=kind, default=default)
        if group:
            setting = replace(setting, path=(*group.path, field), name=f"{group.name}.{keys[0]}")
            setting = replace(setting, scope=group.scope, cosmetic=group.cosmetic)
        yield replace(setting, members=tuple(declared(kind, setting))) if isinstance(default, Struct) else setting
