"""What `setup` has been told so far, as the settings that it would make."""

from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from fx.config.connections import Auth, Connection, read_connections
from fx.config.credentials import forget_key, save_key
from fx.config.document import ConfigError, Document
from fx.config.routes import Route, route_to
from fx.config.saving import save_settings, section
from fx.config.settings import Layer, Settings
from libfx.host import PRESETS, PROTOCOLS, to_json


class SetupOptions(Struct, frozen=True, kw_only=True):
    """What the command line has said. A field that is None is asked for, or has a default."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    protocol: str | None = None
    key: str | None = None
    key_variable: str | None = None
    context_window: int | None = None
    check: bool = True


class Draft:
    """A provider, a key and a model that are not saved yet. Its methods raise ConfigError."""

    def __init__(self, saved: Settings, name: str, options: SetupOptions) -> None:
        self.saved = saved
        self.name = name
        self.preset = PRESETS.get(name)
        self.options = options
        self.key = options.key
        self.model = options.model
        self._before = saved.connections.get(name, Connection())
        address = self._before.base_url or (self.preset.base_url if self.preset else "")
        self.is_moved = options.base_url is not None and options.base_url.rstrip("/") != address.rstrip("/")
        """Whether the name now stands for another server, which must not get the key that was stored for the last."""

    def settings(self) -> Settings:
        if self.model and not self.model.isprintable():
            raise ConfigError("That model's id holds a stray character. Type it again.")
        connections = self.saved.connections
        if changes := self._changes():
            fields = {field: value for field, value in to_builtins(self._before).items() if value is not None}
            connections = connections | _checked({"providers": {self.name: fields | changes}})
        layers = Layer(source="flag", model=self.model), *self.saved.layers
        return replace(self.saved, layers=layers, connections=connections)

    def route(self) -> Route:
        if self.key and self.preset and self.preset.is_plan:
            raise ConfigError(f"{self.preset.title} takes no key. Run `fx login {self.name}`.")
        return route_to(self.settings(), self.name, self.key, stored=not self.is_moved)

    def save(self, model: str) -> str | None:
        """Returns where the key is kept, if one was entered."""
        name = self.name

        def change(data: dict[str, Any]) -> None:
            data["provider"] = name
            section(data, "models")[name] = model
            if changes := self._changes():
                section(data, "providers", name).update(changes)
            if window := self.options.context_window:
                section(data, "providers", name, "model_metadata", model)["context_window"] = window
            _checked(data)

        save_settings(change)
        if self.is_moved:
            forget_key(name)
        return save_key(name, self.key) if self.key else None

    def _changes(self) -> dict[str, Any]:
        """What to write in the provider's connection."""
        options = self.options
        before = self._before
        preset = self.preset
        changes: dict[str, Any] = {"protocol": options.protocol, "base_url": options.base_url}
        takes_key = before.auth.type == "bearer" if before.auth else bool(preset and preset.key_variables)
        if self.is_moved and not preset:
            changes |= {"protocol": options.protocol or before.protocol or PROTOCOLS[0], "auth": Auth("none")}
            takes_key = False
        if options.key_variable:
            changes["auth"] = Auth("bearer", options.key_variable)
        elif self.key and not takes_key:
            changes["auth"] = Auth("bearer", f"FX_{self.name.replace('-', '_').upper()}_API_KEY")
        return {field: to_builtins(value) for field, value in changes.items() if value is not None}


def _checked(settings: dict[str, Any]) -> dict[str, Connection]:
    """Read as the file will be, so that what is saved is sure to load."""
    return read_connections(Document("fx setup", to_json(settings), located=False))
