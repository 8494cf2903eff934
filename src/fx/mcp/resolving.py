"""Makes a server of an entry: its variables are filled in, and its credentials found."""

import os
import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import libfx
from fx.config.document import MAX_JSON_BYTES, ConfigError, read_start
from fx.mcp.entries import Entry, Fields
from libfx.host import decode_text, to_json

OpenUrl = Callable[[str], Awaitable[object]]
_VERSION = "FX_MCP_PROTOCOL_VERSION"


def resolve(entry: Entry, root: str, keys: Collection[str] = (), open_url: OpenUrl | None = None) -> libfx.McpServer:
    """A project's server does not inherit `keys`, the variables of the models' credentials. Raises ConfigError."""
    fields = entry.fields
    if entry.problem:
        raise ConfigError(entry.problem)
    try:
        if fields.type == "stdio":
            way = _program(fields, root, keys if entry.origin == "project" else ())
        else:
            way = _address(entry, root, open_url)
        return libfx.McpServer(
            entry.name,
            type=fields.type,
            startup_timeout=fields.startup_timeout_ms / 1000,
            operation_timeout=fields.operation_timeout_ms / 1000,
            restart_limit=fields.restart_limit,
            protocol_version=str(fields.environment.get(_VERSION) or "") or None,
            **way,
        )
    except ValueError as error:
        raise ConfigError(f"MCP server {entry.name} is off. {error}") from None


def _program(fields: Fields, root: str, withheld: Collection[str]) -> dict[str, Any]:
    words = fields.command
    if isinstance(words, str):
        import shlex

        is_line = " " in words and not fields.args and not os.path.exists(_expanded(words, root))
        words = shlex.split(words) if is_line else [words]
    command = [_expanded(word, root) for word in (*words, *fields.args)]
    environment: dict[str, str | None] = dict.fromkeys(withheld)
    if fields.env_file:
        environment |= _read_variables(os.path.join(root, _expanded(fields.env_file, root)))
    environment |= {name: None if it is None else _expanded(it, root) for name, it in fields.environment.items()}
    cwd = os.path.normpath(os.path.join(root, _expanded(fields.cwd, root)))
    return {"command": [*map(os.path.expanduser, command[:1]), *command[1:]], "environment": environment, "cwd": cwd}


def _address(entry: Entry, root: str, open_url: OpenUrl | None) -> dict[str, Any]:
    fields = entry.fields
    given = entry.fields.oauth
    url = _expanded(fields.url, root).strip()
    headers = {k: _expanded(v, root) for k, v in fields.headers.items()}
    headers |= {name: _variable(variable) for name, variable in fields.header_env.items()}
    if fields.bearer_token_env:
        headers["Authorization"] = f"Bearer {_variable(fields.bearer_token_env)}"
    if entry.origin == "project" or "authorization" in map(str.lower, headers):
        return {"url": url, "headers": headers}
    from fx.mcp.tokens import Tokens

    oauth = libfx.McpOAuth(
        open_url=open_url,
        store=Tokens(entry.name),
        client_id=given.client_id,
        client_secret=given.client_secret_env and _variable(given.client_secret_env),
        client_metadata_url=given.client_metadata_url,
        issuer=given.issuer,
        resource=given.resource,
        scopes=given.scopes,
    )
    return {"url": url, "headers": headers, "oauth": oauth}


def _expanded(value: object, root: str) -> str:
    def fill(found: re.Match[str]) -> str:
        kind, name, default = found.groups()
        if kind == "input:":
            raise ValueError(f"Only VS Code can fill in {found[0]}. Put a variable in its place, as in ${{TOKEN}}.")
        if name in ("workspaceFolder", "userHome"):
            return root if name == "workspaceFolder" else os.path.expanduser("~")
        return _variable(name) if default is None else os.environ.get(name) or default

    text = value if isinstance(value, str) else to_json(value)
    return re.sub(r"\$\{(env:|input:)?([\w.-]+)(?::-([^}]*))?\}", fill, text) if "${" in text else text


def _variable(name: str) -> str:
    if (value := os.environ.get(name)) is None:
        raise ValueError(f"It needs the variable {name[:80]}, which is not set.")
    return value.strip("\r\n")


def _read_variables(path: str) -> dict[str, str]:
    try:
        if (data := read_start(path, MAX_JSON_BYTES)) is None:
            raise OSError(0, "there is no such file")
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    lines = re.findall(
        r"""(?m)^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(["']?)(.*?)\2(?:[ \t]+#.*)?[ \t]*$""", decode_text(data)
    )
    return {name: value for name, _, value in lines}
