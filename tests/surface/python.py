"""The public names of Python, with their arguments, members and choices."""

import dis
import importlib
import inspect
import itertools
import re
import typing

import libfx
from libfx.api.options import AgentOptions
from libfx.engine.observer import HOOKS
from surface import set_of

MODULES = ["libfx", "libfx.sync", "libfx.web", "libfx.adapters", "libfx.chatgpt", "libfx.grok", "fx"]
HANDLES = {
    "Agent",
    "BrowserLogin",
    "DeviceLogin",
    "Diagnostic",
    "Durability",
    "Engine",
    "EngineTurn",
    "FxTerminal",
    "PermissionRequest",
    "Session",
    "ToolContext",
    "Turn",
}
"""Only libfx makes these, so their classes' arguments are private."""
_SYNTAX = {"__aenter__", "__aiter__", "__await__", "__call__", "__enter__", "__iter__"}
_PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
}
_CLASSES = {value for value in _PUBLIC.values() if inspect.isclass(value)}


def lines():
    yield from (f"libfx.{name}" for name in dir(libfx) if name not in libfx.__all__)
    for path, value in _PUBLIC.items():
        if inspect.isclass(value):
            yield from _class(path, value)
        else:
            yield from _member(path, value, value)
    yield from (f"option {name}" for name in AgentOptions.__annotations__ if name != "host")
    yield set_of("hooks", HOOKS)


def _class(path, kind):
    is_made = kind.__name__ not in HANDLES and typing.Protocol not in kind.__bases__
    yield _signed(path, kind) if is_made else path
    if bases := [base.__name__ for base in kind.__mro__[1:] if base in _CLASSES]:
        yield set_of(f"{path} is a", bases)
    for name, hint in sorted(_members(kind).items()):
        if name == "type" and issubclass(kind, libfx.Event):
            yield f"{path}.type is {kind.__struct_config__.tag}".removesuffix(" is None")
        elif is_made and name in getattr(kind, "__struct_fields__", ()):
            yield from _holds(f"{path}.{name}", hint)
        else:
            yield from _member(f"{path}.{name}", getattr(kind, name, None), hint)


def _members(kind):
    """Those that look public, with those that its methods set, and the hint of each."""
    found = {}
    for each in filter(_is_ours, reversed(kind.__mro__)):
        found |= {name: None for method in vars(each).values() for name in _assigned(method)}
        found |= dict.fromkeys(vars(each)) | inspect.get_annotations(each)
    return {name: hint for name, hint in found.items() if not name.startswith("_") or name in _SYNTAX}


def _assigned(method):
    steps = dis.get_instructions(method) if inspect.isfunction(method) else ()
    for loaded, step in itertools.pairwise(steps):
        # A later Python loads two names in one step.
        if step.opname == "STORE_ATTR" and re.search(r"\bself$", loaded.argrepr):
            yield step.argval


def _member(path, value, hint):
    function = value.fget if isinstance(value, property) else value
    yield _signed(path, value) if inspect.isfunction(value) or inspect.ismethod(value) else path
    yield from _holds(path, function.__annotations__.get("return") if inspect.isfunction(function) else hint)


def _holds(path, hint):
    """What a program finds in a value that has no public class: its choices, or its members."""
    if found := list(_contents(hint)):
        yield set_of(f"{path} has", found)


def _contents(hint):
    if typing.get_origin(hint) is typing.Literal:
        yield from map(str, typing.get_args(hint))
    elif inspect.isclass(hint) and _is_ours(hint) and hint not in _CLASSES:
        for name in _members(hint):
            member = getattr(hint, name, None)
            yield _signed(name, member).replace(", ", " ") if inspect.isfunction(member) else name
    else:
        yield from (each for argument in typing.get_args(hint) for each in _contents(argument))


def _is_ours(kind):
    return kind.__module__.partition(".")[0] in ("fx", "libfx")


def _signed(path, value):
    names = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(name.startswith("*") for name in names):
            names.append("*")
        unnamed = {each.POSITIONAL_ONLY: "_", each.VAR_POSITIONAL: "*_", each.VAR_KEYWORD: "**_"}
        names += [unnamed.get(each.kind, each.name) + "=" * (each.default is not each.empty)] * (each.name != "self")
    return f"{'await ' * inspect.iscoroutinefunction(value)}{path}({', '.join(names)})"
