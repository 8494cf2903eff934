"""Writes a manifest for chosen operations of an OpenAPI 3 document."""

import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from libfx.core.json_data import to_json
from libfx.core.text import one_line
from libfx.tools.connectors.documents import Json, Source, convert, fault, opened
from libfx.tools.connectors.manifest import PLACEHOLDER, RESERVED, read_manifest, snake_case
from libfx.tools.schemas import flatten

MAX_SCHEMA_BYTES = 128 * 1024
MAX_INLINED = 24
"""Writing references out where they are used can grow a schema exponentially, so only this many are."""
_METHODS = "get", "head", "post", "put", "patch", "delete"
_ENCODINGS = {"application/json": "json", "application/x-www-form-urlencoded": "form"}
_HOLDS_ONE = "items", "additionalProperties", "propertyNames", "not"
_HOLDS_MANY = "anyOf", "oneOf", "allOf", "prefixItems"
_LEFT_OUT = "x-", "xml", "example", "externalDocs", "discriminator", "readOnly", "writeOnly", "$id", "$schema"


class _Parameter(Struct):
    name: str
    place: str = field(name="in")
    required: bool = False
    description: str = ""
    schema: Json = {}
    style: str = ""
    explode: bool = True


class _Body(Struct):
    content: dict[str, Json]
    required: bool = False


class _Operation(Struct, rename="camel"):
    operation_id: str = ""  # Here for the check of its type.
    summary: str | None = None
    description: str | None = None
    parameters: list[Json] = []
    request_body: Json | None = None


class _PathOperation(Struct):
    method: str
    path: str
    item: Json

    @property
    def at(self) -> str:
        return f"paths.{self.path}.{self.method}"

    @property
    def selector(self) -> str:
        return f"{self.method.upper()} {self.path}"

    @property
    def id(self) -> str:
        return str(self.item[self.method].get("operationId") or "")

    @property
    def name(self) -> str:
        """FastAPI ends each id with its path and method, which say nothing more."""
        id = self.id.removesuffix(re.sub(r"\W", "_", self.path) + f"_{self.method}")
        return re.sub(r"[^A-Za-z0-9]+", "_", id or f"{self.method} {self.path}").strip("_")


def openapi_manifest(document: Source, operations: Iterable[str], *, name: str) -> Json:
    """Choose each operation by its id, or as `"GET /orders/{id}"`. Put `NAME=` before one to rename it.

    Only GET and HEAD are queries. The rest are mutations that ask for approval and are never repeated.
    """
    if isinstance(operations, str | dict):
        raise TypeError("operations must be a list.")
    with opened(document, "OpenAPI document", yaml=True) as data:
        if not str(data.get("openapi")).startswith("3."):
            raise fault("openapi", "only version 3 is read")
        found = _operations_in(data)
        chosen = Json()
        for choice in operations:
            given, selector = choice.split("=", 1) if re.match(r"\w+=", choice) else ("", choice)
            operation = _choose(found, selector)
            if (key := given or operation.name) in chosen:
                raise ValueError(f"two of the chosen operations would be named {key}. Put NAME= before one")
            chosen[key] = _describe(operation, data)
        if not chosen:
            raise ValueError(f"no operation was chosen. {_choices(found)}")
        about = one_line(str(convert(data.get("info", {}), Json, "info").get("title", "")), 200)
        manifest = {"name": name, "description": about, "http": _server_of(data), "operations": chosen}
        read_manifest(manifest)
        return manifest


def _operations_in(document: Json) -> list[_PathOperation]:
    paths = convert(document.get("paths", {}), Json, "paths")
    items = {path: convert(item, Json, f"paths.{path}") for path, item in paths.items() if path.startswith("/")}
    return [
        _PathOperation(method, path, item)
        for path, item in items.items()
        for method in _METHODS
        if isinstance(item.get(method), dict)
    ]


def _choose(found: list[_PathOperation], selector: str) -> _PathOperation:
    fitting = [each for each in found if selector in (each.selector, each.id)]
    if not fitting:
        fitting = [each for each in found if selector in (each.name, snake_case(each.name))]
    if len(fitting) != 1:
        raise ValueError(f"{len(fitting) or 'no'} operations are called {selector!r:.80}. {_choices(fitting or found)}")
    return fitting[0]


def _choices(found: list[_PathOperation]) -> str:
    return "Choose from: " + one_line(", ".join(f"{each.name} ({each.selector})" for each in found) or "none", 4000)


def _server_of(document: Json) -> Json:
    """The first server, unless its address is relative to wherever the document was served."""
    server = next(iter(convert(document.get("servers", []), list[Json], "servers")), {})
    variables = convert(server.get("variables", {}), dict[str, Json], "servers[0].variables")
    url = PLACEHOLDER.sub(lambda it: str(variables.get(it[1], {}).get("default", it[0])), str(server.get("url")))
    return {"baseUrl": url} if url.startswith(("https://", "http://")) and "$" not in url else {}


def _describe(found: _PathOperation, document: Json) -> Json:
    at = found.at
    schemas = _Schemas(document)
    operation = convert(found.item[found.method], _Operation, at)
    route: Json = {"method": found.method.upper(), "path": found.path}
    properties = Json()
    required: list[str] = []

    def add(wanted: str, schema: Json, *, is_required: bool) -> str:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", wanted)[:56]  # Some providers take no other character.
        while name in properties:
            name += "_"
        properties[name] = schema
        if is_required:
            required.append(name)
        return name

    for parameter in _parameters(found, operation, document):
        schema = schemas.of(parameter.schema, f"{at}.parameters.{parameter.name}")
        about = {"description": parameter.description.strip()} if parameter.description else {}
        name = add(parameter.name, schema | about, is_required=parameter.required or parameter.place == "path")
        if parameter.place == "path":
            route["path"] = route["path"].replace(f"{{{parameter.name}}}", f"{{{name}}}")
        else:
            route.setdefault("query" if parameter.place == "query" else "headers", {})[name] = parameter.name
    if operation.request_body:
        at = f"{at}.requestBody"
        body = convert(_followed(operation.request_body, document, at), _Body, at)
        kinds = {kind.partition(";")[0].strip(): content for kind, content in body.content.items()}
        if not (kind := next((kind for kind in _ENCODINGS if kind in kinds), None)):
            raise fault(f"{at}.content", f"only {' and '.join(_ENCODINGS)} can be sent, not {', '.join(kinds)}")
        name = add("body", schemas.of(kinds[kind].get("schema", {}), at), is_required=body.required)
        route |= {"body": name, "encoding": _ENCODINGS[kind]}
    is_query = found.method in ("get", "head")
    sentences = [(operation.summary or "").rstrip("."), operation.description]
    return {
        "kind": "query" if is_query else "mutation",
        "description": one_line(". ".join(filter(None, sentences)), 1000),
        "inputSchema": schemas.whole({"type": "object", "properties": properties, "required": required}, found.at),
        "agent": {"exposed": True} if is_query else {"exposed": True, "approval": "recommended"},
        "http": route,
    }


def _parameters(found: _PathOperation, operation: _Operation, document: Json) -> list[_Parameter]:
    """Those that a model may fill in. An operation's own replace its path's."""
    at = f"{found.at}.parameters"
    given = [*convert(found.item.get("parameters", []), list[Json], at), *operation.parameters]
    read = (convert(_followed(each, document, at), _Parameter, at) for each in given)
    usable = []
    for each in {(each.place, each.name): each for each in read}.values():
        if each.place == "cookie" or (each.place == "header" and each.name.lower() in RESERVED):
            continue  # The connector's own headers carry these.
        kind = _followed(each.schema, document, at).get("type")
        if each.place == "query" and kind == "array" and (not each.explode or each.style.endswith("Delimited")):
            between = {"spaceDelimited": "spaces", "pipeDelimited": "|"}.get(each.style, "commas")
            each.schema = {"type": "string"}
            each.description = f"{each.description} Separate values with {between}."
        elif each.style in ("label", "matrix") or (kind == "object" and each.style != "deepObject"):
            if each.required:
                raise fault(f"{at}.{each.name}", "a parameter of this style cannot be sent")
            continue
        usable.append(each)
    return sorted(usable, key=lambda each: each.place != "path")


class _Schemas:
    """Turns one operation's schemas into JSON Schema that stands without the document."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._names: dict[str, str] = {}
        self._uses = 0

    def of(self, node: Any, at: str) -> Any:
        if isinstance(node, bool):
            return node
        own = {key: value for key, value in convert(node, Json, at).items() if not key.startswith(_LEFT_OUT)}
        # YAML has `.inf`, which JSON would write as null.
        own = {key: value for key, value in own.items() if not isinstance(value, float) or math.isfinite(value)}
        if "$ref" in own:
            own["$ref"] = self._local_reference(own["$ref"], at)
        for bound in "minimum", "maximum":
            key = f"exclusive{bound.title()}"
            if isinstance(own.get(key), bool):  # In 3.0 it is a flag on the bound, and not a number.
                is_exclusive = own.pop(key)
                if is_exclusive and bound in own:
                    own[key] = own.pop(bound)
        if isinstance(own.get("required"), bool):  # A common slip, which says nothing here.
            del own["required"]
        own |= {key: self.of(own[key], at) for key in _HOLDS_ONE if key in own}
        own |= {key: [self.of(it, at) for it in convert(own[key], list[Any], at)] for key in _HOLDS_MANY if key in own}
        if "properties" in own:
            fields = convert(own["properties"], Json, f"{at}.properties")
            read_only = {key for key, it in fields.items() if isinstance(it, dict) and it.get("readOnly")}
            own["properties"] = {key: self.of(it, f"{at}.{key}") for key, it in fields.items() if key not in read_only}
            if isinstance(own.get("required"), list):
                own["required"] = [key for key in own["required"] if key not in read_only]
        return own

    def whole(self, schema: Json, at: str) -> Json:
        """The operation's schema, with the definitions that it refers to."""
        definitions = Json()
        # A definition may refer to more of them.
        while pending := [(reference, name) for reference, name in self._names.items() if name not in definitions]:
            for reference, name in pending:
                target = _target(reference, self._document, at)
                definitions[name] = convert(self.of(target, reference), Json, reference)
        if self._uses <= MAX_INLINED:
            recursive = Json()
            schema = flatten(schema | {"$defs": definitions}, recursive)
            definitions = recursive
        if definitions:
            schema = schema | {"$defs": definitions}
        if len(to_json(schema).encode()) > MAX_SCHEMA_BYTES:
            raise fault(at, f"its schema is over {MAX_SCHEMA_BYTES >> 10} KiB. Write a smaller one in a manifest")
        return schema

    def _local_reference(self, reference: Any, at: str) -> str:
        """Turn a reference into the document into one into this schema's own `$defs`."""
        _target(reference, self._document, at)  # It raises if there is none.
        name = re.sub(r"\W", "_", reference.rpartition("/")[2]) + f"_{len(self._names)}"
        self._uses += 1
        return f"#/$defs/{self._names.setdefault(reference, name)}"


def _followed(node: Json, document: Json, at: str) -> Json:
    for _ in range(32):
        if "$ref" not in node:
            return node
        node = convert(_target(node["$ref"], document, at), Json, at)
    raise fault(at, "its references go round in a circle")


def _target(reference: Any, document: Json, at: str) -> Any:
    """Nothing outside the document is ever fetched."""
    if not (isinstance(reference, str) and reference.startswith("#/")):
        raise fault(at, f"{reference!r:.200} is outside the document. Bundle it into one file")
    node: Any = document
    try:
        for key in unquote(reference).split("/")[1:]:
            node = node[int(key) if isinstance(node, list) else key.replace("~1", "/").replace("~0", "~")]
    except (LookupError, ValueError, TypeError):
        raise fault(at, f"{reference!r:.200} leads nowhere") from None
    return node
