"""Puts a call's arguments into an HTTP request, where each stays a value. No I/O."""

import re
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from libfx.core.json_data import to_json
from libfx.tools.connectors.documents import Json
from libfx.tools.connectors.manifest import PLACEHOLDER, Route

MAX_HEAD_BYTES = 8 * 1024
"""What most servers take for a request's target, and for a header."""


class Request(NamedTuple):
    target: str
    headers: dict[str, str]
    body: bytes


def request_for(route: Route, input: Json) -> Request:
    """Arguments that the route does not place make the body, or the query if there is no room there.

    Raises ValueError.
    """
    placed = {*PLACEHOLDER.findall(route.path), *route.query, *route.headers, route.body}
    rest = {name: value for name, value in input.items() if name not in placed}
    query = {key: input.get(name) for name, key in route.query.items()}
    headers = {key.lower(): _header(name, input[name]) for name, key in route.headers.items() if _given(input, name)}
    if route.body is None and route.method in ("POST", "PUT", "PATCH"):
        content = rest
        has_body = True
    else:
        content = input.get(route.body or "", {})
        has_body = route.body in input
        query = rest | query
    target = _path(route, input)
    if encoded := _form(query):
        target += f"?{encoded}"
    if len(target) > MAX_HEAD_BYTES:
        raise ValueError(f"they make an address of over {MAX_HEAD_BYTES} bytes")
    if not has_body:
        return Request(target, headers, b"")
    if route.encoding == "json":
        return Request(target, headers | {"content-type": "application/json"}, to_json(content).encode())
    if not isinstance(content, dict):
        raise ValueError(f"`$.{route.body}` must be of type object")
    return Request(target, headers | {"content-type": "application/x-www-form-urlencoded"}, _form(content).encode())


def _given(input: Json, name: str) -> bool:
    return input.get(name) is not None


def _path(route: Route, input: Json) -> str:
    def segment(found: re.Match[str]) -> str:
        """Many servers decode %2F and %2E before they route, so escaping alone would not keep the operation."""
        text = _text(input[found[1]]) if _given(input, found[1]) else ""
        pieces = re.split(r"[/\\]", text)
        if len(pieces) > 1 and not route.encoded_slashes:
            raise ValueError(f"`$.{found[1]}` is part of a path, so it must not hold a slash")
        if any(piece in ("", ".", "..") for piece in pieces):
            raise ValueError(f"`$.{found[1]}` is part of a path, so it must not be empty, . or ..")
        return quote(text, safe="")

    return PLACEHOLDER.sub(segment, route.path)


def _header(name: str, value: Any) -> str:
    text = _text(value)
    if not (text.isascii() and text.isprintable() and len(text) <= MAX_HEAD_BYTES):
        raise ValueError(f"`$.{name}` goes in a header, so it must be one short line of ASCII")
    return text.strip()


def _form(fields: Json) -> str:
    """A list repeats its key, and an object's fields are written `key[field]`."""
    return urlencode([pair for key, value in fields.items() for pair in _pairs(key, value)], quote_via=quote)


def _pairs(key: str, value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [pair for field, item in value.items() for pair in _pairs(f"{key}[{field}]", item)]
    return [(key, _text(item)) for item in (value if isinstance(value, list) else [value]) if item is not None]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    if isinstance(value, float) and value.is_integer():  # 17.0 passes for an integer in a schema, but not in a path.
        return str(int(value))
    return value if isinstance(value, str) else to_json(value)
