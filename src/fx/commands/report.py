"""A command's result, and the pieces that its text is made of."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

import libfx
from libfx.host import to_json


class Report(Struct, frozen=True):
    """A command's result, for a program and for a person."""

    data: dict[str, Any]
    text: str
    ok: bool = True


def failure_text(error: BaseException) -> str:
    """Python's own text for a system error begins with its number."""
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def invalid_arguments(problem: str) -> libfx.FxError:
    return libfx.FxError(problem, code="InvalidArguments")


def table(rows: Mapping[str, object]) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join(f"{name:{width}}  {value}" for name, value in rows.items())


def columns(rows: Sequence[Sequence[str]], *, numbers_from: int | None = None) -> str:
    """The columns from `numbers_from` on are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<" if numbers_from is None or index < numbers_from else ">" for index in range(len(widths))]
    cells = ([f"{cell:{align}{width}}" for cell, align, width in zip(row, aligns, widths, strict=True)] for row in rows)
    return "\n".join("  ".join(filter(None, row)).rstrip() for row in cells)


def fenced(text: str, language: str = "") -> str:
    """A block of Markdown, whose fence nothing in the text can close. No link or image in it is rendered."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def json_line(data: Mapping[str, Any]) -> str:
    # JSON lets these stand raw, but a terminal obeys some, and some readers end a line at others.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", to_json(data))


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
