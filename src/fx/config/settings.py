"""The effective settings. A flag beats the environment, then the workspace's entry, then the profile."""

import json
import os
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from fx.config.connections import Connection, read_connections
from fx.config.document import ConfigError, Document, nearest
from fx.config.profile import profile_path
from fx.config.rules import Rule, read_rules

Mode = Literal["ask", "auto", "yolo"]
MAX_PROVIDER_ORDER = 8


class Layer(Struct, frozen=True, kw_only=True):
    """What one source says. None leaves a setting to the sources below."""

    source: str
    base_url: str | None = None
    provider: str | None = None
    model: str | None = None
    models: dict[str, str] = {}
    codex_model: str | None = None
    grok_model: str | None = None
    effort: str | None = None
    fast_mode: bool | None = None
    ultrafast_mode: bool | None = None
    provider_order: tuple[str, ...] | None = None
    provider_strict: bool | None = None
    credential_source: str | None = None
    first_call_tool_choice: str | None = None
    context_window: int | None = None
    permission_mode: str | None = None
    review_model: str | None = None
    vision_model: str | None = None
    max_agent_steps: int | None = None
    max_tool_result_bytes: int | None = None
    max_model_attempts: int | None = None
    model_idle_timeout_ms: int | None = None
    context: bool | None = None
    rules: tuple[Rule, ...] = ()

    @property
    def is_saved(self) -> bool:
        return self.source not in ("flag", "environment")


_TYPES: dict[str, Any] = {
    "provider": str,
    "model": str,
    "models": dict[str, str],
    "codex_model": str,
    "grok_model": str,
    "effort": str,
    "fast_mode": bool,
    "ultrafast_mode": bool,
    "provider_order": Annotated[tuple[Annotated[str, Meta(min_length=1)], ...], Meta(max_length=MAX_PROVIDER_ORDER)],
    "provider_strict": bool,
    "credential_source": str,
    "first_call_tool_choice": Literal["auto", "none"],
    "context_window": Annotated[int, Meta(ge=1024)],
    "permission_mode": Literal["ask", "auto", "yolo", "full-access"],
    "review_model": str,
    "vision_model": str,
    "max_agent_steps": Annotated[int, Meta(ge=0)],
    "max_tool_result_bytes": Annotated[int, Meta(ge=1024)],
    "max_model_attempts": Annotated[int, Meta(ge=1)],
    "model_idle_timeout_ms": Annotated[int, Meta(ge=1, le=86_400_000)],
    "context": bool,
}
_KEYS = [*_TYPES, "permission", "providers", "workspaces"]


class Settings(Struct, frozen=True, kw_only=True):
    layers: tuple[Layer, ...]
    """Strongest first."""
    connections: dict[str, Connection] = {}
    warnings: tuple[str, ...] = ()
    effort: str = "auto"
    fast_mode: bool = False
    ultrafast_mode: bool = False
    provider_order: tuple[str, ...] = ()
    provider_strict: bool = False
    credential_source: str | None = None
    first_call_tool_choice: Literal["auto", "none"] = "auto"
    context_window: int | None = None
    """For a model whose own is not known."""
    permission_mode: Mode = "auto"
    review_model: str | None = None
    vision_model: str | None = None
    max_agent_steps: int = 0
    max_tool_result_bytes: int = 65_536
    max_model_attempts: int = 5
    model_idle_timeout_ms: int = 180_000
    context: bool = True


def load_settings(workspace: str, flags: Sequence[Layer]) -> Settings:
    """Raises ConfigError rather than go on without something that the user wrote."""
    profile, warnings = Document.load(profile_path("settings.json")), list[str]()
    layers = [*flags, _environment()]
    entries = profile.convert(profile.data.get("workspaces", {}), dict[str, dict[str, Any]], "workspaces")
    for path, entry in entries.items():
        if is_folder(path, workspace):
            layers.append(_read_layer("workspace", profile, entry, ("workspaces", path), warnings))
    layers.append(_read_layer("profile", profile, profile.data, (), warnings))
    return replace(combine(layers), connections=read_connections(profile), warnings=tuple(warnings))


def combine(layers: Sequence[Layer]) -> Settings:
    chosen: dict[str, Any] = {}
    for layer in reversed(layers):
        values = asdict(layer).items()
        chosen |= {key: value for key, value in values if value is not None and key in Settings.__struct_fields__}
    if chosen.get("permission_mode") == "full-access":
        chosen["permission_mode"] = "yolo"
    return Settings(layers=tuple(layers), **chosen)


def is_folder(written: str, folder: str) -> bool:
    try:
        path = os.path.expanduser(written)
        return os.path.isabs(path) and os.path.realpath(path) == folder
    except ValueError:  # No path can hold one of its characters.
        return False


def _environment() -> Layer:
    """A value that is not valid is ignored."""
    mode, steps = os.environ.get("FX_PERMISSION_MODE"), os.environ.get("FX_MAX_AGENT_STEPS", "")
    return Layer(
        source="environment",
        base_url=os.environ.get("FX_BASE_URL") or None,
        provider=os.environ.get("FX_PROVIDER") or None,
        model=os.environ.get("FX_MODEL") or None,
        permission_mode=mode if mode in _TYPES["permission_mode"].__args__ else None,
        max_agent_steps=int(steps) if steps.isdecimal() and len(steps) < 10 else None,
    )


def read_assignment(text: str) -> Layer:
    """One `--config KEY=VALUE`. Raises ConfigError."""
    key, equals, written = text.partition("=")
    if not equals or key not in (*_TYPES, "permission"):
        raise ConfigError(f"--config takes KEY=VALUE, where KEY is one of: {', '.join(_TYPES)}, permission.")
    is_json = _TYPES.get(key) is not str and not re.fullmatch(r"(?!true$|false$)[A-Za-z-]*", written)
    document = Document("--config", f'{{"{key}": {written if is_json else json.dumps(written)}}}', located=False)
    return _read_layer("flag", document, document.data, (), [])


def _read_layer(source: str, file: Document, data: dict[str, Any], at: tuple[str, ...], warnings: list[str]) -> Layer:
    for key in data:
        if key not in _KEYS and (meant := nearest(key, _KEYS, 0.8)):
            if meant in ("permission", "permission_mode", "workspaces"):  # To ignore these could lift a rule.
                raise file.error((*at, key), f'there is no such setting; it is probably "{meant}"')
            warnings.append(f'{file.where((*at, key))}: there is no such setting. Is it "{meant}"?')
    values = {key: file.convert(data[key], kind, *at, key) for key, kind in _TYPES.items() if data.get(key) is not None}
    return Layer(source=source, rules=tuple(read_rules(file, data.get("permission", {}), *at, "permission")), **values)
