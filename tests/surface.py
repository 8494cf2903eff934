"""Lists what programs may rely on, a line for each thing. `python -m surface`, in tests/, adds to surface.txt."""

import argparse
import importlib
import inspect
import re
import sys
import tomllib
import typing
from pathlib import Path

import libfx
from fx.cli import grammar
from fx.commands.slash import table
from fx.config.settings import SETTINGS
from libfx.__main__ import COMMANDS
from libfx.api.options import AgentOptions
from libfx.web.routes import _ROUTES

ROOT = Path(__file__).parent.parent
SNAPSHOT = ROOT / "tests/surface.txt"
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


def surface():
    return [*_python(), *_commands(), *_others()]


def broken(before, now):
    """The lines of `before` that a program can no longer rely on."""
    present = dict(map(_split, now))
    return [line for line in before if (name := _split(line)[0]) not in present or not _keeps(line, present[name])]


def _split(line):
    name, _, rest = line.partition("(")
    return name, [each for each in rest.removesuffix(")").split(", ") if each]


def _keeps(line, now):
    """A call keeps working if what it passed by position is where it was, and all that is new is optional."""
    before = _split(line)[1]
    placed = [name.rstrip("=") for name in (before[: before.index("*")] if "*" in before else before)]
    kept = all(name in now or f"{name}=" in now for name in before if name != "*")
    optional = all(name in before or name.endswith("=") or name.startswith("*") for name in now)
    return kept and optional and [name.rstrip("=") for name in now[: len(placed)]] == placed


def _python():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield (
                path if name in HANDLES or typing.Protocol in getattr(value, "__bases__", ()) else _signed(path, value)
            )
            if inspect.isclass(value):
                own = [each for each in value.__mro__ if each.__module__.startswith(("fx", "libfx"))]
                members = {member for each in own for member in vars(each) if not member.startswith("_")}
                members -= {"type", *(() if name in HANDLES else getattr(value, "__struct_fields__", ()))}
                yield from (_signed(f"{path}.{member}", getattr(value, member)) for member in sorted(members))
                if issubclass(value, libfx.Event) and value is not libfx.Event:
                    yield f"event {value.__struct_config__.tag}"
    yield from (f"option {name}" for name in AgentOptions.__annotations__ if name != "host")


def _signed(path, value):
    if not (inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value)):
        return path
    names = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(name.startswith("*") for name in names):
            names.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        names += [stars + each.name + "=" * (each.default is not each.empty)] * (each.name != "self")
    return f"{'await ' * inspect.iscoroutinefunction(value)}{path}({', '.join(names)})"


def _commands():
    for name, command in {"": grammar.SHELL, **grammar.COMMANDS}.items():
        yield f"$ fx {name}".strip() + _flags(option.flag for option in command.options)
    for name, command in COMMANDS.items():
        command.describe(parser := argparse.ArgumentParser(add_help=False))
        yield f"$ python -m libfx {name}{_flags(parser._option_string_actions)}"
    yield from (f"/{name}" for command in table.COMMANDS for name in (command.name, *command.aliases))


def _flags(flags):
    return f"({', '.join(['*', *(f'{flag}=' for flag in flags)])})"


def _others():
    yield from (f"setting {name}" for name in SETTINGS)
    yield from (f"variable {setting.variable}" for setting in SETTINGS.values() if setting.variable)
    yield from (f"route {route}" for route in _ROUTES)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    yield from (f"extra {name}" for name in extras if name not in ("test", "lint"))
    yield from (f"js {name}" for name in re.findall(r"(?m)^export \w+ (\w+)", (ROOT / "js/src/index.d.ts").read_text()))


if __name__ == "__main__":
    now = surface()
    if lost := broken(SNAPSHOT.read_text().splitlines() if SNAPSHOT.exists() else [], now):
        sys.exit("\n".join(["These were released, and must keep working:", *lost]))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in now))
