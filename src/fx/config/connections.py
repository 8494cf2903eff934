"""The model servers that a profile defines under `providers`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

import libfx
from fx.config.document import Document
from libfx.host import PRESETS, PROTOCOLS

MAX_CONNECTIONS = 32
_Positive = Annotated[int, Meta(gt=0)]
_Price = Annotated[float, Meta(ge=0, le=1e6)]
_ADDRESS = ("protocol", "base_url", "auth")
# A sign-in's tokens go to its vendor and nowhere else.
_FIXED = ("gateway", "codex", "grok")


class Auth(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    type: Literal["bearer", "none"]
    env: str | None = None


class Prices(Struct, frozen=True, forbid_unknown_fields=True):
    input: _Price
    output: _Price
    cache_read: _Price | None = None
    cache_write: _Price | None = None


class ModelMetadata(Struct, frozen=True, forbid_unknown_fields=True):
    context_window: _Positive | None = None
    max_output_tokens: _Positive | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    supports_tool_use: bool | None = None
    supports_vision: bool | None = None
    efforts: tuple[str, ...] | None = None
    prices: Prices | None = None

    def laid_over(self, info: libfx.ModelInfo) -> libfx.ModelInfo:
        stated = asdict(self) | {"prices": self.prices and libfx.Prices(**asdict(self.prices))}
        return replace(info, **{name: value for name, value in stated.items() if value is not None})


class Connection(Struct, frozen=True, forbid_unknown_fields=True):
    """Under a preset's name, what it leaves out is the preset's."""

    protocol: str | None = None
    base_url: str | None = None
    auth: Auth | None = None
    model_metadata: Annotated[dict[str, ModelMetadata], Meta(max_length=256)] = {}
    reviewer_model: str | None = None
    tool_choice_mode: Literal["omit", "send"] = "omit"

    def describe(self, catalog: Mapping[str, libfx.ModelInfo]) -> dict[str, libfx.ModelInfo]:
        """The catalog, corrected by what the user wrote."""
        stated = self.model_metadata.items()
        return {**catalog, **{id: known.laid_over(catalog.get(id, libfx.ModelInfo())) for id, known in stated}}


def read_connections(profile: Document) -> dict[str, Connection]:
    written = profile.convert(profile.data.get("providers", {}), dict[str, Any], "providers")
    if len(written) > MAX_CONNECTIONS:
        raise profile.error(("providers",), f"there may be at most {MAX_CONNECTIONS} connections")
    return {name: _read(profile, name, fields) for name, fields in written.items()}


def _read(profile: Document, name: str, fields: Any) -> Connection:
    at = "providers", name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise profile.error(at, "a name is a letter and then up to 63 letters, digits, '_' or '-'")
    connection: Connection = profile.convert(fields, Connection, *at)
    for field in _ADDRESS:
        if name in _FIXED and getattr(connection, field) is not None:
            raise profile.error((*at, field), f"{name} is built in, so give this connection another name")
        if name not in PRESETS and getattr(connection, field) is None:
            raise profile.error(at, f'a connection needs "{field}"')
    if connection.protocol not in (None, *PROTOCOLS):
        raise profile.error((*at, "protocol"), f"{connection.protocol!r} is not one of {', '.join(PROTOCOLS)}")
    if (auth := connection.auth) and auth.type == "bearer" and not re.fullmatch(r"[A-Za-z_]\w*", auth.env or ""):
        raise profile.error((*at, "auth"), '"env" must be the name of the variable that holds the key')
    for model, known in connection.model_metadata.items():
        if known.context_window and (known.max_output_tokens or 0) >= known.context_window:
            raise profile.error((*at, "model_metadata", model), "max_output_tokens must be less than context_window")
    return connection
