"""The effective settings: a flag, else the environment, the workspace's entry, the profile, `.fx.json`, the default."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from fx.config.connections import read_connections
from fx.config.document import Document
from fx.config.layers import Reader, read_environment
from fx.config.profile import profile_path
from fx.config.settings import SETTINGS, Layer, Settings

PROJECT_FILE = ".fx.json"
_TIGHTER = {("none", "auto"), ("none", "os"), ("auto", "os")}


def load_settings(workspace: str, flags: Sequence[Layer]) -> Settings:
    """Raises ConfigError rather than go on without something that was written."""
    profile = Document.load(profile_path("settings.json"))
    reader = Reader()
    layers = [*flags, read_environment()]
    entries = profile.convert(profile.data.get("workspaces", {}), dict[str, dict[str, Any]], "workspaces")
    for path, entry in entries.items():
        if names_folder(path, workspace):
            layers.append(reader.layer("workspace", profile, entry, "workspaces", path))
    own = reader.layer("profile", profile, profile.data)
    layers += [own, *_project(workspace, own, reader)]
    notes = {"warnings": tuple(reader.warnings), "unknown": tuple(reader.unknown)}
    return replace(combine(layers), connections=read_connections(profile), **notes)


def combine(layers: Sequence[Layer]) -> Settings:
    """`layers` come strongest first."""
    settings = Settings(layers=tuple(layers))
    for layer in reversed(layers):
        for name, value in layer.values.items():
            settings = _with(settings, SETTINGS[name].path, SETTINGS[name].meaning(value))
    return settings


def names_folder(written: str, folder: str) -> bool:
    """Whether a key of `workspaces` leads to this real path."""
    try:
        path = os.path.expanduser(written)
        return os.path.isabs(path) and os.path.realpath(path) == folder
    except ValueError:  # No path can hold one of its characters.
        return False


def _with(struct: Any, path: tuple[str, ...], value: Any) -> Any:
    old = getattr(struct, path[0])
    if path[1:]:
        value = _with(old, path[1:], value)
    return replace(struct, **{path[0]: old | value if isinstance(old, dict) else value})


def _project(workspace: str, profile: Layer, reader: Reader) -> list[Layer]:
    """A project can only tighten the sandbox, and there it outranks what the profile says of every folder."""
    file = Document.load(os.path.join(workspace, PROJECT_FILE))
    if not file.data:
        return []
    project = reader.layer("project", file, file.data)
    if project.sandbox == "none":
        reader.warnings.append(f"{file.where(('sandbox',))}: a project may not turn the sandbox off. It is ignored.")
        del project.values["sandbox"]
    elif (profile.sandbox, project.sandbox) in _TIGHTER:
        del profile.values["sandbox"]
    return [project]
