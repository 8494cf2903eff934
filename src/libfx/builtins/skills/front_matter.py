"""The name and description at the top of a SKILL.md.

People write more there than YAML allows, as in `description: Use when: x`. So this reads lines, and is no YAML parser.
"""

import re

MAX_BYTES = 64 * 1024
_ESCAPES = {"n": " ", "t": " ", "r": " "}


def split(text: str) -> tuple[dict[str, str], str]:
    """The top-level fields, each on one line, and the body. Raises ValueError."""
    first, _, rest = text.lstrip().partition("\n")
    if first.rstrip() != "---":
        return {}, text
    fields: dict[str, list[str]] = {}
    lines: list[str] = []  # Of the field that is being read.
    margin = None  # The indent of the first field.
    start = 0
    while start < min(len(rest), MAX_BYTES):
        newline = rest.find("\n", start)
        end = newline if newline >= 0 else len(rest)
        line = rest[start:end].rstrip()
        start = end + 1
        if line in ("---", "..."):
            return {key: _value(key, fields[key]) for key in ("name", "description") if key in fields}, rest[start:]
        if "\x1b" in line:
            raise ValueError("its front matter holds terminal escape codes")
        indent = len(line) - len(line.lstrip())
        if not line or (line[indent] == "#" and indent <= (margin or 0)):
            continue
        if margin is None:
            margin = indent
        key, colon, value = line.partition(":")
        if colon and indent <= margin and len(key.split()) == 1:
            lines = fields[key.strip().strip("\"'").lower()] = [value]
        else:
            lines.append(line)
    raise ValueError(f"its front matter has no closing --- line within {MAX_BYTES // 1024} KiB")


def _value(key: str, lines: list[str]) -> str:
    is_block = lines[0].partition(" #")[0].strip().rstrip("+-0123456789") in (">", "|")
    if is_block:
        return " ".join(" ".join(lines[1:]).split())
    text = " ".join(" ".join(lines).split())
    if text[:1] in ("'", '"') and (quoted := _unquoted(text)) is not None:
        return " ".join(quoted.split())
    # In a description, " #" is more often part of the sentence than a comment.
    return text.partition(" #")[0] if key == "name" else text


def _unquoted(text: str) -> str | None:
    """None if the quotes are only part of it, as in `"Lint" means ruff`."""
    if found := re.fullmatch(r"'((?:[^']|'')*+)'(?: #.*)?", text):
        return found[1].replace("''", "'")
    if found := re.fullmatch(r'"((?:[^"\\]|\\.)*+)"(?: #.*)?', text):
        return re.sub(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", lambda escape: _unescaped(escape[1]), found[1])
    return None


def _unescaped(code: str) -> str:
    if len(code) > 1:
        return max(chr(int(code[1:], 16)), " ")  # Nothing below a space, so that it cannot begin an escape code.
    return code if code in '"\\/' else _ESCAPES.get(code, f"\\{code}")
