"""What is declared outside Python's names: commands, settings, codes, routes, extras and JavaScript."""

import argparse
import re
import tomllib

from fx.cli import grammar
from fx.commands.slash import table
from fx.config.reference import json_schema
from libfx.__main__ import COMMANDS
from libfx.web.routes import _ROUTES
from surface import ROOT, set_of

_PRIVATE = {"FX_COMMAND_", "FX_SUBAGENT", "LIBFX_MODEL_UNSUPPORTED_"}


def lines():
    yield from _commands()
    schema = json_schema()
    yield from _settings("setting ", schema)
    yield from _settings("connection ", schema["$defs"]["Connection"])
    source = "".join(path.read_text() for files in ("src/**/*.py", "js/src/*.js") for path in ROOT.glob(files))
    yield from (f"code or variable {name}" for name in names_in(source))
    yield set_of("codes of fx", re.findall(r'code ?= ?"([A-Z][a-z]\w+)"', source))
    yield set_of("diagnostics", re.findall(r'\bevent\(\s*"(\w+\.\w+)"', source))
    yield from (f"route {route}" for route in _ROUTES)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    yield set_of("extras", extras.keys() - {"test", "lint"})
    yield from _javascript()


def names_in(source):
    return sorted(set(re.findall(r"\b(?:LIB)?FX_[A-Z_]+", source)) - _PRIVATE)


def _commands():
    """A flag ends in = if it takes a value. The other words are subcommands and choices."""
    for name, command in {"": grammar.SHELL, **grammar.COMMANDS}.items():
        options = [*command.options, *grammar.GENERAL * (not name)]
        flags = [option.flag + "=" * bool(option.value) for option in options]
        yield set_of(f"$ fx {name}".strip(), [*flags, *_choices(command.usage, *(each.value for each in options))])
    for name, command in COMMANDS.items():
        command.describe(parser := argparse.ArgumentParser(add_help=False))
        yield set_of(f"$ python -m libfx {name}", parser._option_string_actions).strip(": ")
    yield set_of("slash commands", (name for each in table.COMMANDS for name in (each.name, *each.aliases)))


def _choices(*usages):
    words = "|".join(re.findall(r"\w+(?:\|\w+)+", " ".join(usages))).split("|")
    return [word for word in words if word.islower()]


def _settings(prefix, schema):
    for key, member in schema["properties"].items():
        forms = member.get("anyOf", [member])
        choices = [choice for form in forms for choice in form.get("enum", ())]
        yield set_of(prefix + key, choices) if choices else prefix + key
        for form in filter(lambda form: "properties" in form, forms):
            yield from _settings(f"{prefix}{key}.", form)


def _javascript():
    """For each declaration, the names of its members and arguments, and its strings."""
    exported = re.findall(r"export \{(.*?)\}", (ROOT / "js/src/index.js").read_text())
    yield set_of("js exports", re.findall(r"\w+", " ".join(exported)))
    text = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "js/src/index.d.ts").read_text())
    for name, body in re.findall(r"(?ms)^((?:export \w+|interface) \w+)(.*?)(?=^\w)", text):
        members = re.findall(r'\w+(?=\??[:(])|"[\w-]+"', body)
        yield set_of(f"js {name.removeprefix('export ')}", members).strip(": ")
