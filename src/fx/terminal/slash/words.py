"""Reads what follows a command's name."""

import shlex


def typed_path(text: str) -> str:
    """Its spaces may be bare, or quoted or escaped as a terminal writes a file that is dropped on it."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    return words[0] if len(words) == 1 else text
