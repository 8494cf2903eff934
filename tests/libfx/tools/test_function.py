import dataclasses
from typing import Annotated, Literal

import pytest

import libfx
from libfx.tools.tool import needs_approval


@dataclasses.dataclass
class Address:
    city: str


@libfx.tool(idempotent=False)
async def ship(
    order: Annotated[int, "The order's number"],
    to: Address,
    anything: libfx.ToolContext,
    speed: Literal["slow", "fast"] = "slow",
    note: str | None = None,
) -> str:
    """Ship an order."""


def test_the_schema_comes_from_the_hints_and_leaves_the_context_out():
    assert (ship.name, ship.description) == ("ship", "Ship an order.")
    assert ship.input_schema["required"] == ["order", "to"]
    assert ship.input_schema["properties"] == {
        "order": {"description": "The order's number", "type": "integer"},
        "to": {"title": "Address", "type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
        "speed": {"type": "string", "enum": ["fast", "slow"], "default": "slow"},
        "note": {"type": "string"},
    }


def test_arguments_are_converted_forgiving_quoted_numbers_and_nulls():
    checked = ship.check({"order": "17", "to": {"city": "Oslo"}, "speed": None})
    assert checked == {"order": 17, "to": Address("Oslo"), "speed": "slow", "note": None}


@pytest.mark.parametrize(
    ("input", "named"),
    [({"order": 1}, "`to`"), ({"order": "x", "to": {"city": ""}}, r"\$\.order"), ({"ordre": 1}, "`ordre`")],
)
def test_bad_arguments_are_named(input, named):
    with pytest.raises(ValueError, match=named):
        ship.check(input)


@pytest.mark.parametrize(
    ("options", "effect", "writes"),
    [
        ({"idempotent": True}, "read", False),
        ({"idempotent": True, "writes": True}, "idempotent_write", True),
        ({"idempotent": False}, "non_idempotent_write", True),
        ({"idempotent": False, "writes": False}, "non_idempotent_write", False),
        ({"effect": "unclassified"}, "unclassified", True),
    ],
)
async def test_idempotent_and_writes_spell_an_effect(options, effect, writes):
    tool = libfx.tool(name="t", **options)(lambda: None)
    assert (tool.effect, tool.writes, await needs_approval(tool, {})) == (effect, writes, effect == "unclassified")


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({}, TypeError, "idempotent=True.*idempotent=False"),
        ({"effect": "read", "idempotent": False}, ValueError, "contradicts"),
        ({"effect": "read", "writes": True}, ValueError, "contradicts"),
        ({"effect": "delete"}, ValueError, "idempotent_write"),
        ({"effect": "read", "name": "a.b"}, ValueError, "tool name"),
    ],
)
def test_a_badly_declared_tool_is_refused_when_it_is_defined(options, error, says):
    with pytest.raises(error, match=says):
        libfx.tool(**{"name": "t"} | options)(lambda: None)


def test_the_bare_decorator_asks_for_the_choice():
    with pytest.raises(TypeError, match="idempotent=True"):
        libfx.tool(lambda: None)
