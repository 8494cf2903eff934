"""Reads a command's name, and what follows it."""

import re
import shlex


def read_command(line: str) -> tuple[str, str] | None:
    """The name and what follows it. A line that starts with a path, such as /etc/hosts, is no command."""
    found = re.fullmatch(r"/([A-Za-z][\w-]*)(?:\s+(.*))?", line.strip(), re.DOTALL)
    return (found[1].lower(), found[2] or "") if found else None


def typed_path(text: str) -> str:
    """A path as it was typed: with its spaces bare, or quoted or escaped as when a file is dropped on a terminal."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    return words[0] if len(words) == 1 else text
