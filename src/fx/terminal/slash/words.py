"""Prints a command's answer."""

import re

from fx.terminal.cells import width
from fx.terminal.shell.shell import Shell
from fx.terminal.views.wrap import shown, wrapped

_LABEL = re.compile(r"( *\S.*?  +| *)(.*)")


def say(shell: Shell, text: str) -> None:
    """A line breaks between words, and a table's row goes on under its value.

    A path or an address that no row can hold is left to the terminal to wrap, so that it can be copied whole.
    """
    columns, lines = shell.terminal.size[0], []
    for line in map(shown, text.replace("\r\n", "\n").split("\n")):
        label, value = found.groups() if (found := _LABEL.match(line)) else ("", line)
        label, value = ("", line) if width(label) > columns // 2 else (label, value)
        room = columns - width(label)
        if any(width(word) > room for word in value.split()):
            lines.append(line)
        else:
            lines += wrapped(value, shell.theme, columns, "", " " * width(label), lead=label)
    shell.print(lines)
