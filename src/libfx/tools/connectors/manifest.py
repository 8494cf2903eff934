"""What a connector says of itself and of its operations."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from libfx.core.messages import Effect
from libfx.tools.connectors.documents import Json, convert, fault

UNCERTAIN, DEFECT = "uncertain", "defect"
"""Every operation has these branches: its answer was lost, or something broke."""
OK, REFUSED, REDIRECTED = "ok", "refused", "redirected"
"""An HTTP operation has these too."""
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
FRAMING = frozenset({"connection", "content-length", "expect", "host", "te", "trailer", "transfer-encoding", "upgrade"})
RESERVED = FRAMING | {"accept-encoding", "authorization", "content-type", "cookie", "idempotency-key"}
"""Headers that no argument may fill."""
_Type = Literal["object", "array", "string", "integer", "number", "boolean", "null"]
_KEYWORDS: Json = {
    "type": _Type | list[_Type],
    "required": list[str],
    **dict.fromkeys(("properties", "$defs"), dict),
    **dict.fromkeys(("enum", "anyOf", "oneOf", "allOf", "prefixItems"), list),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), float),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), float),
}


class _Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="camel"):
    pass


class Exposure(_Part, frozen=True, kw_only=True):
    exposed: bool = False
    retry: Literal["safe", "unsafe"] = "unsafe"
    approval: Literal["recommended", "none"] = "none"
    branches: dict[str, Literal["rejected", "unknown"]] = {}
    """What an optional branch says of a mutation: that it surely did nothing, or not."""


class Route(_Part, frozen=True, kw_only=True):
    """How an operation's arguments become an HTTP request, and its status a branch."""

    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    query: dict[str, str] = {}
    headers: dict[str, str] = {}
    body: str | None = None
    encoding: Literal["json", "form"] = "json"
    encoded_slashes: bool = False
    statuses: dict[str, str] = {}


class Operation(_Part, frozen=True, kw_only=True):
    kind: Literal["query", "mutation"]
    description: str = ""
    input_schema: Json
    branches: dict[str, Literal["required", "optional"]] = {}
    agent: Exposure = field(default_factory=Exposure)
    http: Route | None = None

    @property
    def effect(self) -> Effect:
        if self.kind == "query":
            return "read"
        return "idempotent_write" if self.agent.retry == "safe" else "non_idempotent_write"


class Server(_Part, frozen=True, kw_only=True):
    base_url: str = ""
    headers: dict[str, str] = {}
    timeout_seconds: float = 60


class Manifest(_Part, frozen=True, kw_only=True):
    version: Literal[1] = 1
    name: str
    description: str = ""
    http: Server = field(default_factory=Server)
    operations: dict[str, Operation]


def read_manifest(data: Json) -> Manifest:
    """Raises ValueError, which names the field."""
    given = convert(data.get("operations", {}), Json, "operations")
    # Each operation is converted by itself, so that an error can give its name.
    manifest = convert(data | {"operations": {}} if "operations" in data else data, Manifest, "")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", manifest.name):
        raise fault("name", "use 1 to 40 letters, digits, _ or -, with a letter first")
    if not 0 < manifest.http.timeout_seconds <= 3600:
        raise fault("http.timeoutSeconds", "it must be above 0, and at most 3600")
    return replace(manifest, operations={name: _operation(it, f"operations.{name}") for name, it in given.items()})


def snake_case(name: str) -> str:
    """Only ASCII capitals start words. An acronym stays whole, with the s of its plural."""
    return re.sub(r"(?<=[^A-Z_-])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z]))", "_", name).lower()


def _operation(data: Any, at: str) -> Operation:
    operation = convert(data, Operation, at)
    schema, agent = operation.input_schema, operation.agent
    if schema.get("type") != "object":
        raise fault(f"{at}.inputSchema.type", 'it must be "object"')
    _check_schema(schema, f"{at}.inputSchema")
    arguments, required = schema.get("properties", {}), schema.get("required", [])
    _require_among(required, arguments, f"{at}.inputSchema.required", "properties")
    if operation.http:
        _check_route(operation.http, operation.kind, arguments, required, f"{at}.http")
        usual: Json = {OK: "required", REFUSED: "optional", REDIRECTED: "optional"}
        meanings: Json = {REFUSED: "rejected"}
        agent = replace(agent, branches=meanings | agent.branches)
        operation = replace(operation, branches=usual | operation.branches, agent=agent)
    if "required" not in operation.branches.values():
        advice = 'name at least one that is "required", which is a success'
        raise fault(f"{at}.branches", advice if operation.http else f'{advice}, or give the operation its "http"')
    known = [*operation.branches, UNCERTAIN, DEFECT]
    _require_among(agent.branches, known, f"{at}.agent.branches", "branches")
    _require_among(operation.http.statuses.values() if operation.http else (), known, f"{at}.http.statuses", "branches")
    return operation


def _check_schema(schema: Any, at: str) -> None:
    """Validation passes over a keyword of the wrong type, so `"maximum": "100"` would bound nothing."""
    if isinstance(schema, bool):
        return
    for key, value in convert(schema, Json, at).items():
        inner = f"{at}.{key}"
        convert(value, _KEYWORDS.get(key, Any), inner)
        if key in ("properties", "$defs", "anyOf", "oneOf", "allOf", "prefixItems"):
            for name, each in value.items() if isinstance(value, dict) else enumerate(value):
                _check_schema(each, f"{inner}.{name}")
        elif key in ("items", "additionalProperties"):
            _check_schema(value, inner)


def _check_route(route: Route, kind: str, arguments: Json, required: list[str], at: str) -> None:
    if kind == "query" and route.method in ("PUT", "PATCH", "DELETE"):
        raise fault(f"{at}.method", f"{route.method} changes something, so the operation's kind must be mutation")
    if not route.path.startswith("/") or re.search(r"[{}?#\s]", PLACEHOLDER.sub("", route.path)):
        raise fault(f"{at}.path", "write it as in /orders/{id}, with no query")
    _require_among(PLACEHOLDER.findall(route.path), required, f"{at}.path", "required arguments")
    _require_among(route.query, arguments, f"{at}.query", "arguments")
    _require_among(route.headers, arguments, f"{at}.headers", "arguments")
    _require_among([] if route.body is None else [route.body], arguments, f"{at}.body", "arguments")
    for argument, header in route.headers.items():
        if header.lower() in RESERVED or not HEADER_NAME.fullmatch(header):
            raise fault(f"{at}.headers.{argument}", f"an argument cannot fill the header {header!r}")
    for status in route.statuses:
        if not re.fullmatch(r"[2-5]([0-9]{2}|XX)", status):
            raise fault(f"{at}.statuses.{status}", "write a status as in 404 or 4XX")


def _require_among(names: Iterable[str], known: Collection[str], at: str, what: str) -> None:
    for name in names:
        if name not in known:
            raise fault(at, f"{name!r} is not one of the {what} ({', '.join(known) or 'there are none'})")
