"""Checks a request against the types of the vendor's own package. An unknown or mistyped field fails."""

import functools
import types
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035


class Misshapen(AssertionError):
    pass


@functools.cache
def _official(wire):
    if wire == "messages":
        from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming as shape
    elif wire == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as shape
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as shape
    return shape


def check_official(wire, body):
    """`wire` is the last segment of the request's path."""
    _check(body, _official(wire), "body")


@functools.cache
def _fields(shape):
    return get_type_hints(shape, include_extras=True)


def _check(value, shape, at):
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Required, NotRequired, Annotated):
        _check(value, arguments[0], at)
    elif origin in (Union, types.UnionType):
        _check_any_of(value, arguments, at)
    elif origin is Literal:
        _expect(any(value == each and type(value) is type(each) for each in arguments), at, shape)
    elif is_typeddict(shape):
        _check_fields(value, shape, at)
    elif origin is dict:
        _expect(isinstance(value, dict), at, shape)
        for key, item in value.items():
            _check(item, arguments[1], f"{at}.{key}")
    elif origin in (list, Iterable) or "Sequence" in str(origin):
        _expect(isinstance(value, list), at, shape)
        for index, item in enumerate(value):
            _check(item, arguments[0], f"{at}[{index}]")
    elif shape not in (object, Any):
        _expect(type(value) is shape or (shape is float and type(value) is int), at, shape)


def _check_fields(value, shape, at):
    _expect(isinstance(value, dict), at, shape)
    fields = _fields(shape)
    if unknown := value.keys() - fields.keys():
        raise Misshapen(f"{at}.{min(unknown)} is not in {shape.__name__}")
    for name, field in fields.items():
        if name in value:
            _check(value[name], field, f"{at}.{name}")
        elif get_origin(field) is Required:
            raise Misshapen(f"{at} lacks {name}, which {shape.__name__} requires")


def _check_any_of(value, shapes, at):
    problems = []
    for shape in shapes:
        try:
            return _check(value, shape, at)
        except Misshapen as problem:
            problems.append(str(problem))
    raise Misshapen(max(problems, key=lambda problem: len(problem.split()[0])))  # The one that got furthest.


def _expect(condition, at, shape):
    if not condition:
        raise Misshapen(f"{at} is not {getattr(shape, '__name__', shape)}")
