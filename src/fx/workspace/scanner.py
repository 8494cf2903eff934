"""Searches files for a regular expression. It runs as a script, with only the standard library.

A runaway expression holds the interpreter's lock, so only a separate process can be stopped.
It reads a JSON request on stdin, and writes a line of JSON for each file that matches.
"""

import json
import re
import signal
import sys

MAX_FILE_BYTES = 32 << 20
MAX_LINE_CHARS = 300


def scan(text: str, pattern: re.Pattern[str], context: int, limit: int) -> tuple[int, list[list[tuple[int, str]]]]:
    """The number of matching lines, and for the first `limit`: that line, and then its neighbours."""
    lines = text.removesuffix("\n").split("\n")
    hits = [(index, found.start()) for index, line in enumerate(lines) if (found := pattern.search(line))]
    shown = []
    for index, column in hits[:limit]:
        around = range(max(index - context, 0), min(index + context + 1, len(lines)))
        neighbours = [(near + 1, _clip(lines[near], 0)) for near in around if near != index]
        shown.append([(index + 1, _clip(lines[index], column)), *neighbours])
    return len(hits), shown


def _clip(line: str, column: int) -> str:
    if len(line) <= MAX_LINE_CHARS:
        return line
    start = max(column - MAX_LINE_CHARS // 3, 0)
    return "…" * (start > 0) + line[start : start + MAX_LINE_CHARS] + "…" * (start + MAX_LINE_CHARS < len(line))


def _read(path: str) -> str | None:
    """None if the file is too large or unreadable. A binary file has no text."""
    try:
        with open(path, "rb") as file:
            data = file.read(8192)
            utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            if b"\0" in data and not utf16:
                return ""
            if file.seek(0, 2) > MAX_FILE_BYTES:
                return None
            file.seek(0)
            return file.read().decode("utf-16" if utf16 else "utf-8-sig", "replace").replace("\r\n", "\n")
    except OSError:
        return None


def main() -> None:
    request = json.load(sys.stdin)
    signal.alarm(request["seconds"])  # Ends this process even if fx is no longer there to.
    pattern = re.compile(request["pattern"], re.MULTILINE | (re.IGNORECASE if request["ignore_case"] else 0))
    # Trying a whole file first is quick, but wrong or quadratic for an expression that can cross the end of a line.
    can_screen = not re.search(r"\\[ADSWZz]|\[\^|\(\?[^:]|[*+?}]\+", request["pattern"])
    limit = request["limit"]
    for index, path in enumerate(request["paths"]):
        if (text := _read(path)) is None:
            sys.stdout.write(json.dumps([index, -1, []]) + "\n")
        elif text and (not can_screen or pattern.search(text)):
            count, shown = scan(text, pattern, request["context"], limit)
            limit -= len(shown)
            if count:
                sys.stdout.write(json.dumps([index, count, shown]) + "\n")


if __name__ == "__main__":
    main()
