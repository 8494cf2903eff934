"""Rewrites the parts of the manual that come from the code. Run it with the project's Python.

With --check it writes nothing, and fails if a page is out of date.
"""

import sys
from pathlib import Path

from fx.cli.grammar import COMMANDS, SHELL, Command, Option
from fx.config.reference import rows

DOCS = Path(__file__).parent.parent / "docs"
SHARED = [option for option in COMMANDS["status"].options if option in SHELL.options]


def settings() -> str:
    return "".join(f"| `{name}` | {default and f'`{default}`'} | {text} |\n" for name, default, text in rows())


def commands() -> str:
    sections = [_command(name, command) for name, command in {"": SHELL, **COMMANDS}.items()]
    return "\n" + "\n\n".join([*sections, "## Options for one run", _options(SHARED)]) + "\n"


def _command(name: str, command: Command) -> str:
    shares = {*SHARED} <= {*command.options}
    own = [option for option in command.options if not (shares and option in SHARED)]
    summary = f"{command.summary}." + " It takes the [options for one run](#options-for-one-run)." * shares
    notes = f"```text\n{command.notes}\n```" if "  " in command.notes or "$(" in command.notes else command.notes
    return "\n\n".join(
        filter(None, [f"## {f'fx {name}'.strip()}", f"`fx {command.usage}`", summary, _options(own), notes])
    )


def _options(options: list[Option]) -> str:
    cells = [(f"`{option.flag} {option.value}".strip() + "`", option.help) for option in options]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Option | |", "|---|---|", *lines]) if options else ""


# Each page is its own down to this text.
PAGES = {
    "settings.md": ("| Setting | Default | |\n|---|---|---|\n", settings),
    "commands.md": ("The rest of this page is written from the code, as `fx help` is.\n", commands),
}

for name, (head, write) in PAGES.items():
    old = (DOCS / name).read_text()
    if (new := old.partition(head)[0] + head + write()) != old:
        if "--check" in sys.argv:
            sys.exit(f"docs/{name} is out of date. Run scripts/references.py.")
        (DOCS / name).write_text(new)
