"""Reads `mcp.json` and a project's `.mcp.json`, as fx writes them and as other agents and editors do."""

import os
import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from fx.config.document import MAX_JSON_BYTES, ConfigError, Document, read_start
from fx.config.profile import profile_path
from libfx.host import decode_text

NAME = r"[A-Za-z0-9_-]{1,64}"
SECTIONS = "servers", "mcpServers", "mcp"
"""The weakest first. The last is fx's own."""

Origin = Literal["project", "profile", "client"]
_Milliseconds = Annotated[int, Meta(ge=1, le=86_400_000)]
_Scalar = str | int | float | bool
_ALIASES = {"env": "environment", "serverUrl": "url", "httpUrl": "url", "transport": "type", "envFile": "env_file"}
_TYPES = {"local": "stdio", "remote": "http", "streamablehttp": "http"}
_STRING_OR_COMMENT = r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/'


class OAuth(Struct, frozen=True):
    resource: str | None = None
    issuer: str | None = None
    client_id: str | None = None
    client_secret_env: str | None = None
    client_metadata_url: str | None = None
    scopes: list[str] | None = None


class Fields(Struct, frozen=True, omit_defaults=True):
    type: Literal["stdio", "http", "sse"] = "stdio"
    enabled: bool = True
    required: bool = False
    startup_timeout_ms: _Milliseconds = 30_000
    operation_timeout_ms: _Milliseconds = 60_000
    command: list[str] | str = []
    args: list[_Scalar] = []
    cwd: str = "."
    environment: dict[str, _Scalar | None] = {}
    env_file: str | None = None
    restart_limit: Annotated[int, Meta(ge=0, le=10)] = 1
    url: str = ""
    headers: dict[str, str] = {}
    header_env: dict[str, str] = {}
    bearer_token_env: str | None = None
    oauth: OAuth = OAuth()


class Entry(Struct, frozen=True):
    name: str
    origin: Origin
    fields: Fields = Fields()
    problem: str = ""
    """Why it cannot be used. One bad entry leaves the others alone."""

    @property
    def fingerprint(self) -> str:
        from hashlib import sha256

        return sha256(msgspec.json.encode(self.fields, order="sorted")).hexdigest()


def path_of(origin: Origin, root: str) -> str:
    return profile_path("mcp.json") if origin == "profile" else os.path.join(root, ".mcp.json")


def read_entries(origin: Origin, root: str) -> dict[str, Entry]:
    """Raises ConfigError if the file as a whole cannot be read."""
    document = _document(path_of(origin, root))
    entries = {}
    inner = document.data.get("mcp")
    if isinstance(inner, dict) and _first_server(inner.get("servers")):
        document.data = document.data | {"servers": inner["servers"], "mcp": {}}  # As in VS Code's settings.
    if not any(key in document.data for key in SECTIONS) and (bare := _first_server(document.data)):
        raise document.error((bare,), 'servers belong inside "mcpServers": { }')
    for key in SECTIONS:
        for given, raw in document.convert(document.data.get(key) or {}, dict[str, Any], key).items():
            name = name_for(given)
            try:
                if key == "mcp" and name != given:
                    raise document.error((key, given), "a server's name is 1 to 64 letters, digits, _ or -")
                entries[name] = Entry(name, origin, _fields(document, raw, key, given))
            except ConfigError as error:
                entries[name] = Entry(name, origin, Fields(required=_is_required(raw)), str(error))
    return entries


def config_errors(root: str) -> list[str]:
    """What is wrong with the profile's file and the project's. It starts nothing."""
    problems = []
    for origin in ("profile", "project"):
        try:
            problems += [entry.problem for entry in read_entries(origin, root).values() if entry.problem]
        except ConfigError as error:
            problems.append(str(error))
    return problems


def name_for(given: str) -> str:
    """A valid name for one that another program, which allows any, has written."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", given)[:64] or "-"


def _fields(document: Document, raw: Any, *keys: str) -> Fields:
    given = document.convert(raw, dict[str, Any], *keys)
    values = {_ALIASES.get(key, key): value for key, value in given.items() if value is not None}
    kind = values.get("type") or _implied_type(values)
    values["type"] = _TYPES.get(re.sub("[-_]", "", str(kind)).lower(), kind)
    values.setdefault("enabled", values.get("disabled") is not True)
    oauth = values.get("oauth")
    if isinstance(oauth, dict) and "clientId" in oauth:
        values["oauth"] = {"client_id": oauth["clientId"]} | oauth
    fields: Fields = document.convert(values, Fields, *keys)
    if not (fields.command if fields.type == "stdio" else fields.url):
        raise document.error(keys, f'it needs a "{"command" if fields.type == "stdio" else "url"}"')
    # A pasted entry keeps its header, since most are published with one.
    if "authorization" in map(str.lower, [*fields.header_env, *(fields.headers if keys[0] == "mcp" else ())]):
        raise document.error(keys, 'a header may not set Authorization. Name a variable in "bearer_token_env"')
    return fields


def _implied_type(values: dict[str, Any]) -> str:
    if "url" not in values:
        return "stdio"
    return "sse" if str(values["url"]).endswith("/sse") else "http"


def _document(path: str) -> Document:
    """Editors allow comments and last commas. They become spaces, so that an error keeps its place."""
    try:
        return Document.load(path)
    except ConfigError as error:
        if "JSON allows no comm" not in str(error):
            raise
    text = decode_text(read_start(path, MAX_JSON_BYTES) or b"")
    for pattern in (_STRING_OR_COMMENT, rf"{_STRING_OR_COMMENT}|,(?=\s*[}}\]])"):
        text = re.sub(pattern, lambda it: it[0] if it[0][0] == '"' else re.sub(".", " ", it[0]), text, flags=re.DOTALL)
    return Document(path, text)


def _first_server(data: Any) -> str | None:
    """If the object holds servers' entries, the name of the first."""
    pairs = data.items() if isinstance(data, dict) else ()
    return next((key for key, value in pairs if isinstance(value, dict) and value.keys() & {"command", "url"}), None)


def _is_required(raw: Any) -> bool:
    return isinstance(raw, dict) and raw.get("required") is True
