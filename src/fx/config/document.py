"""Files that people write by hand: read however they were saved, and blamed by line and column."""

import contextlib
import functools
import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec

import libfx
from libfx.host import decode_text

if TYPE_CHECKING:
    from json import JSONDecodeError

MAX_JSON_BYTES = 64 * 1024


class ConfigError(libfx.FxError):
    code = "InvalidConfiguration"


def read_start(path: str, limit: int) -> bytes | None:
    """Up to `limit` bytes of a regular file, or None if there is no such path. Raises OSError."""
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        if os.path.islink(path):
            raise
        return None
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        with open(fd, "rb", closefd=False) as file:
            return file.read(min(status.st_size or limit, limit))  # read(n) allocates n bytes first.
    finally:
        os.close(fd)


def probably_meant(word: str, choices: Iterable[str], likeness: float) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), list(choices), 1, likeness)), None)


class Document:
    """A JSON object, and the text that it came from. A missing or blank file is an empty object.

    Unless it is `located`, its errors give no line or column.
    """

    def __init__(self, name: str, text: str, *, located: bool = True) -> None:
        self.name = name
        self._located = located
        self._text = text
        self.data = self._parse(text) if text.strip() else {}
        if not isinstance(self.data, dict):
            raise self.error((), "expected a JSON object")

    @classmethod
    def load(cls, path: str) -> "Document":
        try:
            data = read_start(path, MAX_JSON_BYTES + 1) or b""
        except OSError as error:
            raise ConfigError(f"Cannot read {path}: {error.strerror}. Fix that, or remove it.") from None
        if len(data) > MAX_JSON_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_JSON_BYTES >> 10} KiB. Shorten it.")
        return cls(path, decode_text(data))

    def convert(self, value: Any, kind: Any, *keys: str) -> Any:
        """Check the value that stands at `keys` against a type."""
        try:
            return msgspec.convert(value, kind)
        except UnicodeError:
            raise self.error(keys, "it holds half of a surrogate pair") from None
        except msgspec.ValidationError as error:
            problem, _, inner = str(error).partition(" - at `$")
            keys += tuple(re.findall(r"\.(\w+)", inner) + re.findall(r"unknown field `(.*)`", problem))
            if "enum" in problem and (choices := getattr(kind, "__args__", None)):
                problem = f"{value!r} is not one of {', '.join(choices)}"
            raise self.error(keys, problem[0].lower() + problem[1:]) from None

    def error(self, keys: tuple[str, ...], problem: str) -> ConfigError:
        return ConfigError(f"{self.where(keys)}: {problem}. Correct it and run fx again.")

    def where(self, keys: tuple[str, ...]) -> str:
        """The file, line and column of the deepest of these keys that exists, and their dotted path."""
        offset = next((self._places[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self._places), 0)
        return self._at(offset) + (f", {'.'.join(keys)}" if keys else "")

    @functools.cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        return dict(_keys_in(self._text))

    def _at(self, offset: int) -> str:
        line = self._text.count("\n", 0, offset) + 1
        column = offset - self._text.rfind("\n", 0, offset)
        return f"{self.name}, line {line}, column {column}" if self._located else self.name

    def _parse(self, text: str) -> Any:
        """`json` finds repeated keys, but is slow to import. Text that msgspec encodes back unchanged has none."""
        with contextlib.suppress(msgspec.MsgspecError, ValueError, RecursionError):
            data = msgspec.json.decode(text)
            if msgspec.json.encode(data).decode() == msgspec.json.format(text, indent=-1):
                return data
        import json

        try:
            return json.loads(text, object_pairs_hook=self._object)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except (RecursionError, ValueError) as error:
            raise self.error((), str(error)) from None

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # JSON would keep the last of two equal keys, and the first might hold a deny rule.
        result = dict(pairs)
        if len(result) < len(pairs):
            seen = set()
            for path, offset in _keys_in(self._text):
                if path in seen:
                    raise ConfigError(f'{self._at(offset)}: "{path[-1]}" is given twice in one object. Merge the two.')
                seen.add(path)
        return result

    def _syntax_error(self, error: "JSONDecodeError") -> ConfigError:
        offset = error.pos
        problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        before = self._text[:offset].rstrip()
        after = self._text[offset:]
        if "trailing comma" in problem:
            problem = "JSON allows no comma after the last item"
        elif before.endswith(",") and after.startswith(("}", "]")):
            offset = len(before) - 1
            problem = "JSON allows no comma after the last item"
        elif after.startswith(("//", "/*", "#")):
            problem = "JSON allows no comments"
        elif after.startswith("```"):
            problem = "the ``` lines belong to Markdown, not to JSON"
        elif after.startswith(("'", "\u201c", "\u201d")):
            problem = "JSON takes only straight double quotes"
        return ConfigError(f"{self._at(offset)}: {problem}. Correct it and run fx again.")


def _keys_in(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """The path and the offset of each key in JSON text. Each later object of a list gets a path of its own."""
    import json

    opened: list[tuple[str, ...]] = []
    path: tuple[str, ...] = ()
    for token in re.finditer(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]', text):
        if token[2]:
            path = (*opened[-1], json.loads(token[1]))
            yield path, token.start()
        elif token[0] == "{":
            opened.append(path)
        elif token[0] == "}":
            path = (*opened.pop(), str(token.start()))
