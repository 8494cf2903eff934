"""Takes here-documents out of a command. The grammar fails on common forms, such as `<<E 2>&1 | tail`."""

import os
import re

STAND_IN = f"/dev/here-document-{os.urandom(8).hex()}"  # No command can spell it.

_OPERATOR = re.compile(r"""(?<!<)<<(-?)[ \t]*(['"]?)(\w+)\2(?=[\s;|&<>])""")
# Nothing is left open at the end of such a line, so the body starts on the next.
_REST_OF_LINE = re.compile(r"""(?:[^\n'"`\\(){}\[\]#]|'[^'\n]*'|"[^"`\\\n({]*")*\n""")


def lift(command: str) -> tuple[str, list[str]]:
    """The command with a redirect from STAND_IN in place of each, and their bodies.

    The caller must check that each of those parses as a redirect: `<<E` may have been in quotes.
    """
    bodies: list[str] = []
    while (operator := _OPERATOR.search(command)) and len(bodies) < 64:
        dash, quote, word = operator.groups()
        line = _REST_OF_LINE.match(command, operator.end())
        end = line and re.compile(rf"(?m)^\t{{0,{'' if dash else 0}}}{word}(\n|\Z)").search(command, line.end())
        if not line or not end:
            break
        body = command[line.end() : end.start()]
        if not quote and re.search(r"[`\\]|\$[({\[]", body):  # It may run a command.
            break
        bodies.append(body)
        command = f"{command[: operator.start()]}<{STAND_IN}{line[0]}{command[end.end() :]}"
    return command, bodies
