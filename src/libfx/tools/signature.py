"""A function's parameters, as the schema that a model is shown and the check of what it sends."""

import contextlib
import copy
import functools
import inspect
import math
import types
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ForwardRef, get_type_hints

from libfx.core.json_data import from_json, plain
from libfx.tools.hints import Shape, choices_of, is_pydantic_field, shape_of
from libfx.tools.schemas import Schema, tidy
from libfx.tools.tool import ToolContext


class _Field(Shape, frozen=True):
    default: Callable[[], Any] | None


class Signature:
    """`names` are those in scope where the function was defined, for hints that are written as strings."""

    def __init__(self, function: Callable[..., Any], names: Mapping[str, Any], *, is_method: bool = False) -> None:
        self.contexts: list[str] = []
        """The parameters that take the `ToolContext`."""
        self._fields: dict[str, _Field] = {}
        self._recursive: dict[str, Schema] = {}
        given = function.keywords if isinstance(function, functools.partial) else {}
        parameters = list(inspect.signature(function).parameters.values())
        for parameter in parameters[1:] if is_method else parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"A tool's arguments are passed by name, so it cannot take {parameter}.")
            try:
                if parameter.name not in given:  # What the application has fixed is not the model's to change.
                    self._add(parameter, _resolved(parameter, function, names))
            except Exception as error:
                raise TypeError(
                    f"The hint of `{parameter.name}` cannot be made a JSON Schema: {error}. Use JSON's types, enums, "
                    "dataclasses, TypedDicts, or msgspec or pydantic models, defined before the tool."
                ) from error

    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": {name: field.schema for name, field in self._fields.items()},
            "required": [name for name, field in self._fields.items() if field.default is None],
            "additionalProperties": False,
        } | ({"$defs": self._recursive} if self._recursive else {})

    def check(self, input: dict[str, Any]) -> dict[str, Any]:
        """The arguments as their types, with their defaults. The ValueError names every one that is wrong."""
        problems = [f"There is no argument `{name}`" for name in input if name not in self._fields]
        checked = {}
        for name, field in self._fields.items():
            try:
                if name in input:
                    checked[name] = _converted(input[name], field)
                elif field.default:
                    checked[name] = field.default()
                else:
                    problems.append(f"The required argument `{name}` is missing")
            except Exception as error:  # A class's own validation may raise anything.
                problems.append(_located(str(error), name))
        if problems:
            raise ValueError("; ".join(problems))
        return checked

    def _add(self, parameter: inspect.Parameter, hint: Any) -> None:
        if ToolContext in choices_of(hint):
            self.contexts.append(parameter.name)
            return
        value = parameter.default
        default = None
        if is_pydantic_field(value):
            field = copy.copy(value)
            value = parameter.empty
            if not field.is_required():
                default = functools.partial(field.get_default, call_default_factory=True)
            hint = Annotated[hint, field]
        shape = shape_of(hint, self._recursive)
        schema = shape.schema
        if value is not parameter.empty:
            default = functools.partial(copy.copy, value)
            with contextlib.suppress(TypeError):
                schema = tidy(schema | {"default": plain(value)})
        self._fields[parameter.name] = _Field(schema, shape.convert, default)


def underlying(function: Any) -> Any:
    """What holds the name, the docstring and the globals of a partial, a wrapper or a callable object."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return underlying(function.func)
    return function if inspect.isroutine(function) or inspect.isclass(function) else function.__call__


def _resolved(parameter: inspect.Parameter, function: Callable[..., Any], names: Mapping[str, Any]) -> Any:
    """One hint at a time, since the return type's may name something that only a type checker imports."""
    if parameter.annotation is parameter.empty:
        return Any
    if not _has_strings(parameter.annotation):
        return parameter.annotation
    holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
    return get_type_hints(holder, getattr(underlying(function), "__globals__", {}), names, include_extras=True)["hint"]


def _located(problem: str, argument: str) -> str:
    """Have an error's message say which argument it is about."""
    if "`$" in problem:
        return problem.replace("`$", f"`$.{argument}")
    return f"{problem} - at `$.{argument}`"


def _has_strings(hint: Any) -> bool:
    return isinstance(hint, str | ForwardRef) or any(map(_has_strings, getattr(hint, "__args__", ())))


def _converted(value: Any, field: _Field) -> Any:
    """Models write null for an argument that they mean to leave out, and a list or an object inside a string."""
    try:
        converted = field.convert(value)
    except ValueError:
        if value is None and field.default:
            return field.default()
        if not (isinstance(value, str) and value.startswith(("[", "{"))):
            raise
        converted = field.convert(from_json(value))
    # NaN would pass every comparison that guards a tool, such as `amount > 100`.
    with contextlib.suppress(TypeError):
        if not isinstance(converted, str | int) and not _finite(plain(converted)):
            raise ValueError("Expected a finite number")
    return converted


def _finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)
