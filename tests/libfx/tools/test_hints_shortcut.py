"""The commonest hints skip msgspec's schema builder, and must come out as it would have them."""

import json
from typing import Annotated, Literal

import pytest
from msgspec import Meta

from libfx.tools import hints

BASES = [str, int, float, bool, str | None, None | int, int | str, Literal["b", "a"], Literal[1, 2], Literal["a", None]]
BOUNDED = [Annotated[int, Meta(ge=0)], Annotated[int, Meta(ge=1, le=3)], Annotated[float, Meta(ge=1)]]


@pytest.mark.parametrize("base", BASES + BOUNDED, ids=str)
def test_the_shortcut_changes_no_schema(base, monkeypatch):
    def schemas():
        return json.dumps([hints.shape_of(hint, {}).schema for hint in (base, Annotated[base, "A note"])])

    quick = schemas()
    monkeypatch.setattr(hints, "_simple", lambda _: None)
    assert quick == schemas()
