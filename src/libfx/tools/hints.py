"""A type hint as a JSON Schema, with the way to make a value of it from JSON."""

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from datetime import datetime
from os import PathLike
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec

from libfx.tools.schemas import Schema, flatten

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Shape(msgspec.Struct, frozen=True):
    schema: Schema
    convert: Callable[[Any], Any]
    """Raises ValueError. Its message may give a place in the value, as in `$.city`."""


def shape_of(hint: Any, recursive: dict[str, Schema]) -> Shape:
    """Raises TypeError if no JSON stands for the type. Definitions that the schema needs go in `recursive`."""
    if simple := _simple(hint):
        return Shape(simple | _notes(hint), functools.partial(msgspec.convert, type=hint, strict=False))
    if any(_is_pydantic(part) for part in _parts(hint)):
        shape = _by_pydantic(hint)
    else:
        try:
            shape = _by_msgspec(hint)
        except TypeError:
            if (combined := _by_parts(hint, recursive)) is None:
                raise
            shape = combined
    schema = flatten(shape.schema, recursive)
    return Shape(schema | _notes(hint), shape.convert)


def choices_of(hint: Any) -> tuple[Any, ...]:
    """The types that a hint allows, without their notes."""
    if get_origin(hint) is Annotated:
        return choices_of(get_args(hint)[0])
    if get_origin(hint) in (Union, types.UnionType):
        return tuple(choice for part in get_args(hint) for choice in choices_of(part))
    return (hint,)


def is_pydantic_field(value: Any) -> bool:
    return type(value).__module__ == "pydantic.fields"


def _simple(hint: Any) -> Schema | None:
    """What msgspec would make of the commonest hints. It is slow at that, and tools are defined at start-up."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is None:
        return {"type": _SCALARS[hint]} if type(hint) is type and hint in _SCALARS else None
    if origin is Literal and all(type(part) is str for part in parts):
        return {"type": "string", "enum": sorted(parts)}
    if origin is types.UnionType and parts[1:] == (types.NoneType,) and (schema := _simple(parts[0])):
        return {"anyOf": [schema, {"type": "null"}]}
    if origin is Annotated and (schema := _simple(parts[0])):
        match [note for note in parts[1:] if not isinstance(note, str)]:
            case []:
                return schema
            case [msgspec.Meta(ge=int(least)) as meta] if parts[0] is int and meta == msgspec.Meta(ge=least):
                return schema | {"minimum": least}
    return None


def _by_msgspec(hint: Any) -> Shape:
    nested: dict[str, Schema] = {}

    def describe(kind: Any) -> Schema:
        if issubclass(kind, PathLike):
            return {"type": "string"}
        if not _is_pydantic(kind):
            raise TypeError(f"no JSON stands for a {kind.__name__}")
        own = _by_pydantic(kind).schema
        nested.update(own.pop("$defs", {}))
        return own

    def make(kind: Any, value: Any) -> Any:
        return kind(value) if issubclass(kind, PathLike) else _by_pydantic(kind).convert(value)

    schema = msgspec.json.schema(hint, schema_hook=describe)
    if definitions := schema.get("$defs"):
        _describe_fields(hint, dict(definitions))
        definitions |= nested
    # Models write "5" for 5.
    return Shape({"$defs": nested} | schema, functools.partial(msgspec.convert, type=hint, strict=False, dec_hook=make))


def _by_pydantic(hint: Any) -> Shape:
    import pydantic

    adapter = pydantic.TypeAdapter(hint)

    def convert(value: Any) -> Any:
        try:
            # As JSON, so that a strict model takes a date or an enum from its text.
            return adapter.validate_json(msgspec.json.encode(value))
        except pydantic.ValidationError as error:
            problems = (f"{each['msg']} - at `{'.'.join(map(str, ('$', *each['loc'])))}`" for each in error.errors())
            raise ValueError("; ".join(problems)) from None

    return Shape(adapter.json_schema(), convert)


def _by_parts(hint: Any, recursive: dict[str, Schema]) -> Shape | None:
    """Builds what msgspec refuses: a union of untagged classes, a list of one, or a bound on a union."""
    choices = list(_bounded(hint))
    if len(choices) == 1:
        [kind] = choices_of(hint)
        if get_origin(kind) is not list:
            return None
        item = shape_of(get_args(kind)[0], recursive)
        whole = _by_msgspec(list if choices[0] is kind else Annotated[list, *get_args(choices[0])[1:]])
        return Shape(whole.schema | {"items": item.schema}, lambda value: [*map(item.convert, whole.convert(value))])
    shapes = [shape_of(choice, recursive) for choice in choices]
    return Shape({"anyOf": [shape.schema for shape in shapes]}, functools.partial(_best_fit, shapes))


def _bounded(hint: Any, *bounds: msgspec.Meta) -> Iterator[Any]:
    """The types that a hint allows, each with the bounds that were put on it or around it."""
    parts = get_args(hint)
    if get_origin(hint) is Annotated:
        yield from _bounded(parts[0], *bounds, *(note for note in parts[1:] if isinstance(note, msgspec.Meta)))
    elif get_origin(hint) in (Union, types.UnionType):
        for part in parts:
            yield from _bounded(part, *bounds)
    else:
        yield Annotated[hint, *bounds] if bounds and hint is not types.NoneType else hint


def _best_fit(shapes: list[Shape], value: Any) -> Any:
    """Convert a value to one choice of a union. Only the classes that have most of its keys are tried."""

    def used(shape: Shape) -> int:
        return len(value.keys() & shape.schema.get("properties", ())) if isinstance(value, dict) else 0

    most = max(map(used, shapes))
    problems = []
    for shape in sorted(shapes, key=used, reverse=True):
        try:
            if used(shape) == most or "properties" not in shape.schema:
                return shape.convert(value)
        except ValueError as error:
            problems.append(error)
    raise problems[0]


def _describe_fields(hint: Any, definitions: dict[str, Schema]) -> None:
    """Give the fields of classes the notes that their hints carry. Each definition is taken out when done."""
    for kind in _parts(hint):
        has_fields = is_typeddict(kind) or hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__struct_fields__")
        if has_fields and (definition := definitions.pop(getattr(kind, "__name__", ""), None)):
            for name, field in get_type_hints(kind, include_extras=True).items():
                with contextlib.suppress(KeyError):  # It goes by another name in JSON.
                    definition["properties"][name] |= _notes(field)
                _describe_fields(field, definitions)


def _notes(hint: Any) -> Schema:
    """What msgspec leaves out of a schema."""
    if hint is datetime:
        return {"format": "date-time"}
    if get_origin(hint) is Annotated:
        base, *notes = get_args(hint)
        return _notes(base) | next(({"description": note} for note in notes if isinstance(note, str)), {})
    wraps = get_origin(hint) in (Union, types.UnionType, Required, NotRequired)
    return next(filter(None, map(_notes, get_args(hint))), {}) if wraps else {}


def _parts(hint: Any) -> Iterator[Any]:
    yield hint
    for part in get_args(hint):
        yield from _parts(part)


def _is_pydantic(part: Any) -> bool:
    module = (part if isinstance(part, type) else type(part)).__module__
    return hasattr(part, "__get_pydantic_core_schema__") or module.startswith(("pydantic.", "annotated_types"))
