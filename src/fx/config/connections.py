"""The model servers that a profile defines under `providers`."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fx.config.document import Document

MAX_CONNECTIONS = 32
_Positive = Annotated[int, Meta(gt=0)]


class Auth(Struct, frozen=True, forbid_unknown_fields=True):
    type: Literal["bearer", "none"]
    env: str | None = None


class ModelMetadata(Struct, frozen=True, forbid_unknown_fields=True):
    context_window: _Positive | None = None
    max_output_tokens: _Positive | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    supports_tool_use: bool = True
    supports_vision: bool = False


class Connection(Struct, frozen=True, forbid_unknown_fields=True):
    protocol: str
    base_url: str
    auth: Auth
    model_metadata: Annotated[dict[str, ModelMetadata], Meta(max_length=256)] = {}
    reviewer_model: str | None = None
    tool_choice_mode: Literal["omit", "send"] = "omit"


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
    if connection.auth.type == "bearer" and not re.fullmatch(r"[A-Za-z_]\w*", connection.auth.env or ""):
        raise profile.error((*at, "auth"), '"env" must be the name of the variable that holds the key')
    for model, known in connection.model_metadata.items():
        if known.context_window and (known.max_output_tokens or 0) >= known.context_window:
            raise profile.error((*at, "model_metadata", model), "max_output_tokens must be less than context_window")
    return connection
