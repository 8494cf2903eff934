"""Rewrites a generated JSON Schema in the short, flat form that models and servers read best."""

from typing import Any

Schema = dict[str, Any]

_NULL = {"type": "null"}
_HOLDS_ONE = ("items", "additionalProperties", "propertyNames")
_HOLDS_MANY = ("anyOf", "oneOf", "allOf", "prefixItems")


def flatten(schema: Schema, recursive: dict[str, Schema]) -> Schema:
    """Write each definition out where it is used. Those that hold themselves are put in `recursive`."""
    definitions = schema.get("$defs", {})

    def visit(node: Any, inside: tuple[str, ...]) -> Any:
        if not isinstance(node, dict):
            return node
        # A discriminator's mapping names definitions that are gone.
        own = {key: value for key, value in node.items() if key not in ("$defs", "$ref", "discriminator")}
        name = str(node.get("$ref")).removeprefix("#/$defs/")
        if name in inside:
            if name not in recursive:
                recursive[name] = {}  # This ends the recursion.
                recursive[name] = visit(definitions[name], (name,))
            return {"$ref": node["$ref"]}
        if name in definitions:
            return visit(definitions[name] | own, (*inside, name))
        own |= {key: visit(own[key], inside) for key in _HOLDS_ONE if key in own}
        own |= {key: [visit(part, inside) for part in own[key]] for key in _HOLDS_MANY if key in own}
        if "properties" in own:
            own["properties"] = {key: visit(field, inside) for key, field in own["properties"].items()}
        return tidy(own)

    flat: Schema = visit(schema, ())
    return flat


def tidy(node: Schema) -> Schema:
    """Write `X | None = None` as a plain optional X, which is shorter and which every server accepts."""
    if "properties" not in node:
        node.pop("title", None)  # It only repeats the field's name.
    if node.get("default", ...) is None:
        del node["default"]
        choices = [choice for choice in node.get("anyOf", ()) if choice != _NULL]
        if len(choices) == 1:
            del node["anyOf"]
            node = choices[0] | node
    if "enum" in node and all(isinstance(value, str) for value in node["enum"]):
        node = {"type": "string"} | node
    return node
