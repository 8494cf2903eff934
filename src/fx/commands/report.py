from collections.abc import Mapping
from typing import Any

from msgspec import Struct


class Report(Struct, frozen=True):
    """A command's result, for a program and for a person."""

    data: dict[str, Any]
    text: str
    ok: bool = True


def table(rows: Mapping[str, object]) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join(f"{name:{width}}  {value}" for name, value in rows.items())
