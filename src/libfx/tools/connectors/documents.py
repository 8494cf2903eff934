"""Reads a manifest or an OpenAPI document. Each error names the field that is wrong."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from libfx.core.json_data import plain
from libfx.core.text import decode_text, one_line

T = TypeVar("T")
Json = dict[str, Any]
Source = Mapping[str, Any] | str | os.PathLike[str]
MAX_BYTES = 32 * 1024 * 1024


def fault(field: str, problem: str) -> ValueError:
    return ValueError(f"{field}: {problem}" if field else problem)


@contextmanager
def opened(source: Source, what: str, *, yaml: bool = False) -> Iterator[Json]:
    """Yields a copy of the data. A ValueError raised in the block gets the document's name."""
    if not isinstance(source, Mapping | str | os.PathLike):
        raise TypeError(f"Give the {what} as a dict, or as the path of a file.")
    try:
        data = dict(source) if isinstance(source, Mapping) else _read(os.fspath(source), may_be_yaml=yaml)
        yield convert(plain(data), Json, "")
    except (ValueError, TypeError, RecursionError) as error:
        name = "" if isinstance(source, Mapping) else f" {one_line(os.fspath(source), 300)}"
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).removesuffix(".")
        raise ValueError(f"The {what}{name} cannot be used: {problem}.") from None


def convert(value: Any, kind: type[T], field: str) -> T:
    """As `msgspec.convert`, with an error in plain words. `field` is where the value is in its document."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        field += inner.removesuffix("`").replace("[...]", "")
        if named := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", problem, re.DOTALL):
            field = f"{field}.{named[2]}"
            problem = "it is missing" if "missing" in named[1] else "no such field exists"
        elif choices := problem.startswith("Invalid enum") and _choices(kind, re.findall(r"\.(\w+)", inner)):
            problem = f"{problem.removeprefix('Invalid enum value ')} is not one of {choices}"
        raise fault(field.removeprefix("."), problem[0].lower() + problem[1:]) from None


def _choices(kind: Any, path: list[str]) -> str:
    """The values that a field may have."""
    info: Any = msgspec.inspect.type_info(kind)
    for name in path:
        info = getattr(info, "types", [info])[0]
        info = next(field.type for field in info.fields if field.encode_name == name)
    info = getattr(info, "value_type", getattr(info, "types", [info])[0])
    return ", ".join(map(str, getattr(info, "values", ())))


def _read(path: str, *, may_be_yaml: bool) -> Any:
    if not os.path.isfile(path):
        is_url = path.startswith(("http://", "https://"))
        raise ValueError("there is no such file. Download it first" if is_url else "there is no such file")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    try:
        if may_be_yaml and path.lower().endswith((".yaml", ".yml")):
            return _bounded(msgspec.yaml.decode(decode_text(data)), 10 * len(data))
        return json.loads(decode_text(data), object_pairs_hook=_unique, parse_constant=_refuse)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: it is not JSON ({error.msg})") from None
    except msgspec.DecodeError as error:
        raise ValueError(f"it is not YAML ({one_line(str(error), 300)})") from None


def _bounded(data: Any, most: int) -> Any:
    """YAML's aliases let a few lines stand for more values than any memory could hold."""
    pending = [data]
    for _ in range(most + 1):
        node = pending.pop()
        if isinstance(node, dict):
            pending += node.values()
        elif isinstance(node, list | tuple):
            pending += node
        if not pending:
            return data
    raise ValueError("its aliases repeat too much")


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """JSON would keep the last of two equal keys, and the first might say that an operation is not exposed."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{key}" is given twice in one object')
        found[key] = value
    return found


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is not a JSON value")
