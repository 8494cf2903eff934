"""Checks a value against the common keywords of a JSON Schema. Others are passed over."""

import math
import operator
from collections.abc import Iterator
from typing import Any

from libfx.core.json_data import to_json

_TYPES: dict[str, Any] = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "null": type(None),
}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_LENGTHS = {"minLength": operator.ge, "maxLength": operator.le, "minItems": operator.ge, "maxItems": operator.le}


def validated(schema: dict[str, Any], input: dict[str, Any]) -> dict[str, Any]:
    """Return the input, or raise ValueError."""
    if problem := _problem(schema, input, "$", schema):
        raise ValueError(problem)
    return input


def _problem(schema: Any, value: Any, path: str, root: dict[str, Any]) -> str | None:
    if not isinstance(schema, dict):
        return f"`{path}` is not allowed" if schema is False else None
    if value is None and schema.get("nullable") is True:  # OpenAPI's spelling.
        return None
    problems = [_problem(choice, value, path, root) for choice in schema.get("anyOf") or schema.get("oneOf") or ()]
    if problems and all(problems):
        return problems[0]
    if wanted := _unmet(schema, value):
        return f"`{path}` must {wanted}"
    for part, item, place in _subschemas(schema, value, path, root):
        if problem := _problem(part, item, place, root):
            return problem
    return None


def _subschemas(schema: dict[str, Any], value: Any, path: str, root: dict[str, Any]) -> Iterator[tuple[Any, Any, str]]:
    """Each other schema that must hold, with the part of the value that it is for, and that part's path."""
    for part in schema.get("allOf", ()):
        yield part, value, path
    reference = str(schema.get("$ref"))
    if reference == "#" or reference.startswith("#/"):
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        yield target, value, path
    if isinstance(value, dict):
        known = schema.get("properties", {})
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        for key, item in value.items():
            yield known.get(key, others), item, f"{path}.{key}"
    elif isinstance(value, list):
        prefix = schema.get("prefixItems", ())
        for index, item in enumerate(value):
            yield prefix[index] if index < len(prefix) else schema.get("items"), item, f"{path}[{index}]"


def _unmet(schema: dict[str, Any], value: Any) -> str | None:
    """The first of the schema's own rules that the value breaks, in words that follow "must"."""
    declared = schema.get("type", [])
    kinds = [declared] if isinstance(declared, str) else declared
    if kinds and not any(_is_a(kind, value) for kind in kinds):
        return f"be of type {' or '.join(kinds)}"
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices and not any(value == each and isinstance(value, bool) == isinstance(each, bool) for each in choices):
        return f"be one of {to_json(choices)}"
    if isinstance(value, dict) and isinstance(required := schema.get("required"), list):
        return next((f"have the field `{key}`" for key in required if key not in value), None)
    size, rules = (len(value), _LENGTHS) if isinstance(value, str | list) else (value, _BOUNDS)
    for keyword, holds in rules.items():
        if _is_a("number", size) and _is_a("number", schema.get(keyword)) and not holds(size, schema[keyword]):
            return f"meet {keyword} {schema[keyword]}"
    return None


def _is_a(kind: str, value: Any) -> bool:
    if isinstance(value, float) and kind in ("integer", "number"):
        return value.is_integer() if kind == "integer" else math.isfinite(value)
    return isinstance(value, _TYPES.get(kind, object)) and (kind == "boolean" or not isinstance(value, bool))
