"""Reads a graph's code, to find before any turn what its nodes would do in one."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any


def nodes_using(graph: Any, wanted: object, tools: list[Any]) -> list[str]:
    """The nodes whose code names this function or string, directly or through other functions of their package.

    The functions of `tools` are not followed.
    """
    skipped = {id(function) for tool in tools for function in _functions(tool, "func", "coroutine")}
    return [
        name
        for name, node in graph.nodes.items()
        for function in _functions(node.bound, "func", "afunc")
        if any(each is wanted or (type(each) is str and each == wanted) for each in _named(function, set(skipped)))
    ]


def _functions(holder: object, *names: str) -> list[Any]:
    return [function for name in names if (function := getattr(holder, name, None))]


def _named(function: Any, seen: set[int]) -> Iterator[object]:
    """Every constant, global and enclosed value that a function's code refers to, and those of its helpers."""
    function = getattr(function, "__func__", None) or getattr(function, "func", function)  # A method, or a partial.
    if not inspect.isfunction(function) or id(function) in seen:
        return
    seen.add(id(function))
    names: list[str] = []
    enclosed: list[Any] = []
    constants: list[Any] = [function.__code__]
    for constant in constants:  # It grows, as nested functions are found.
        if isinstance(constant, CodeType):
            names += constant.co_names
            constants += constant.co_consts
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not set yet.
            enclosed.append(cell.cell_contents)
    found = [function.__globals__.get(name) for name in names]
    found += [vars(module).get(name) for module in found if isinstance(module, ModuleType) for name in names]
    yield from (*constants, *enclosed, *found)
    near = (each for each in found if inspect.isfunction(each) and _package(each) == _package(function))
    for each in (*filter(inspect.isroutine, enclosed), *near):
        yield from _named(each, seen)


def _package(function: Any) -> str:
    return str(function.__module__).partition(".")[0]
