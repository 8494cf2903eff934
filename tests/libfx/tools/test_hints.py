"""Every hint here is a string, as it is in any module that starts like this one."""

from __future__ import annotations

import dataclasses
import enum
import functools
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired, TypedDict

import msgspec
import pydantic
import pytest

import libfx
from support.sdk import call, play, scripted

if TYPE_CHECKING:
    from fractions import Fraction


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Item(pydantic.BaseModel, strict=True):
    count: int = pydantic.Field(gt=0, alias="Count")
    size: Size = Size.SMALL
    due: date | None = None


class Label(TypedDict):
    text: Annotated[str, "What to print"]
    copies: NotRequired[int]


@dataclasses.dataclass
class Box:
    items: list[Item]
    label: Label | None = None


class Pallet(msgspec.Struct, rename="camel"):
    top_box: Box


@dataclasses.dataclass
class Keep:
    days: int = 1


@dataclasses.dataclass
class Send:
    to: str


@dataclasses.dataclass
class Node:
    children: list[Node]


class Tree(pydantic.BaseModel):
    children: list[Tree] = []


def taking(hint):
    async def take(value):
        return value

    take.__annotations__["value"] = hint
    return libfx.tool(effect="read")(take)


@pytest.mark.parametrize(
    ("hint", "good", "value", "bad", "says"),
    [
        (Size, "l", Size.LARGE, "m", "'m'"),
        (Item, {"Count": 1, "due": "2030-01-02"}, Item(Count=1, due=date(2030, 1, 2)), {"Count": 0}, r"\$.value.Count"),
        (Label, {"text": "a", "copies": "2"}, {"text": "a", "copies": 2}, {"text": 1}, r"\$.value.text"),
        (Box, {"items": [{"Count": 1}]}, Box([Item(Count=1)]), {"items": [{}]}, r"Count.*items\[0\]"),
        (Pallet, {"topBox": {"items": []}}, Pallet(Box([])), {"top_box": {}}, "topBox"),
        (Keep | Send, {"to": "Oslo"}, Send("Oslo"), {"to": 1}, r"\$.value.to"),
        (list[Keep | Send], [{"days": 2}, {"to": "a"}], [Keep(2), Send("a")], {}, "array"),
        (Item | Tree | str, {"children": [{}]}, Tree(children=[Tree()]), 5, "string"),
        (Node, {"children": [{"children": []}]}, Node([Node([])]), {"children": [1]}, r"children\[0\]"),
        (list[int], "[1, 2]", [1, 2], "1, 2", "array"),
        (dict[str, set[int]], {"a": [1, 1]}, {"a": {1}}, {"a": ["x"]}, "int"),
        (Annotated[int, pydantic.Field(gt=0)], 1, 1, 0, "greater than 0"),
        (Annotated[int, msgspec.Meta(gt=0), "Count"], 1, 1, 0, ">= 1"),
        (Literal[1, "all"] | None, None, None, 2, "2"),
        (datetime, "2030-01-02T03:04:05", datetime(2030, 1, 2, 3, 4, 5), "soon", "datetime"),
        (Decimal, "0.10", Decimal("0.10"), "much", "decimal"),
        (Path, "a/b", Path("a/b"), 5, r"\$.value"),
        (float, "1.5", 1.5, "nan", "finite"),
        (list[float], [1], [1.0], ["inf"], "finite"),
    ],
)
def test_a_hint_makes_its_value_and_says_what_is_wrong_with_a_bad_one(hint, good, value, bad, says):
    tool = taking(hint)
    assert tool.check({"value": good}) == {"value": value}
    with pytest.raises(ValueError, match=says):
        tool.check({"value": bad})


@pytest.mark.parametrize("hint", [Node, Tree, list[Node] | None])
def test_only_a_class_that_holds_itself_needs_a_reference_and_it_resolves(hint):
    assert "$ref" not in str(taking(Pallet).input_schema)
    by_schema = libfx.Tool("t", "", taking(hint).input_schema, print, effect="read")
    wrap = (lambda node: [node]) if hint not in (Node, Tree) else (lambda node: node)
    assert by_schema.check({"value": wrap({"children": [{"children": [{"children": []}]}]})})
    with pytest.raises(ValueError, match="must be of type object"):
        by_schema.check({"value": wrap({"children": [{"children": [{"children": [1]}]}]})})


def test_notes_and_formats_reach_the_schema_from_any_depth():
    assert "What to print" in str(taking(Pallet).input_schema)
    when = taking(Annotated[datetime, "When"]).input_schema["properties"]["value"]
    assert when == {"type": "string", "format": "date-time", "description": "When"}


def test_defaults_are_fresh_and_null_means_none_only_where_the_hint_allows_it():
    @libfx.tool(effect="read")
    def find(
        tags: list[str] = ["new"],  # noqa: B006
        limit: int | None = 5,
        page: int = pydantic.Field(1, ge=1, description="From 1"),
    ): ...

    find.check({})["tags"].clear()
    assert find.check({"tags": None, "limit": None, "page": None}) == {"tags": ["new"], "limit": None, "page": 1}
    assert find.input_schema["required"] == []
    assert find.input_schema["properties"]["page"]["description"] == "From 1"


async def test_hints_may_name_local_classes_and_the_return_type_is_not_read():
    @dataclasses.dataclass
    class Local:
        n: int

    @libfx.tool(effect="read")
    def half(of: Local, ctx: libfx.ToolContext | None) -> Fraction:
        return [of.n / 2, ctx.session_id]

    _, [result] = await play([call("half", of={"n": 3}), "done"], tools=[half])
    assert result.text == '[1.5,"s"]'


class Till:
    def __init__(self, limit):
        self.limit, self.paid = limit, []

    def is_large(self, input):
        return input["cents"] > self.limit

    @libfx.tool(idempotent=False, requires_approval=is_large)
    async def pay(self, cents: int):
        self.paid.append(cents)

    def __call__(self, cents: int, shop: str):
        """Quote a price."""
        return f"{cents} at {shop}"


async def test_a_method_is_a_tool_of_its_own_instance_and_can_still_be_called():
    strict, lax = Till(1), Till(100)
    for till in (strict, lax):
        await play([call("pay", cents=50), "done"], tools=[till.pay], on_permission=lambda _: None)
    await strict.pay(7)
    assert (strict.paid, lax.paid, list(lax.pay.input_schema["properties"])) == ([7], [50], ["cents"])
    with pytest.raises(TypeError, match="from an instance"):
        scripted([], tools=[Till.pay])


async def test_what_a_partial_fixes_is_out_of_the_models_reach():
    quote = libfx.tool(name="quote", effect="read")(functools.partial(Till(1), shop="ours"))
    _, results = await play([call("quote", cents=1), call("quote", cents=1, shop="theirs"), "done"], tools=[quote])
    assert (quote.description, results[0].text, results[1].status) == ("Quote a price.", "1 at ours", "failed")


async def test_a_plain_wrapper_round_an_async_function_is_awaited():
    async def double(n: int):
        return n * 2

    wrapper = functools.wraps(double)(lambda **arguments: double(**arguments))
    _, [result] = await play([call("double", n=2), "done"], tools=[libfx.tool(effect="read")(wrapper)])
    assert result.text == "4"


def unknown(value: Fraction): ...
def opaque(value: Till): ...
def many(*values: int): ...
def streams():
    yield


@pytest.mark.parametrize(
    ("function", "says"),
    [(unknown, "`value`.*Fraction"), (opaque, "`value`.*Till"), (many, "by name"), (streams, "ctx")],
)
def test_a_function_that_cannot_be_a_tool_is_refused_with_the_reason(function, says):
    with pytest.raises(TypeError, match=says):
        libfx.tool(effect="read")(function)


def test_every_wrong_argument_is_named_at_once():
    with pytest.raises(ValueError, match=r"no argument `vale`.*`value` is missing"):
        taking(int).check({"vale": 1})


@pytest.mark.parametrize(
    ("hint", "within", "beyond", "bound"),
    [
        (Annotated[int | None, msgspec.Meta(le=100)], [100, None], 101, "maximum"),
        (Annotated[list[str] | None, msgspec.Meta(max_length=1), "Words"], [["a"]], ["a", "b"], "maxItems"),
        (Annotated[list[Keep | Send], msgspec.Meta(max_length=1)], [[{"to": "a"}]], [{"to": "a"}] * 2, "maxItems"),
        (Annotated[int, msgspec.Meta(le=100)] | Keep | Send, [100, {"to": "a"}], 101, "maximum"),
    ],
)
def test_a_bound_holds_on_a_union_and_inside_one(hint, within, beyond, bound):
    def bounded(value): ...

    bounded.__annotations__ = {"value": hint}
    tool = libfx.tool(effect="read")(bounded)
    assert bound in str(tool.input_schema)
    for value in within:
        tool.check({"value": value})
    with pytest.raises(ValueError, match="<= 1"):
        tool.check({"value": beyond})
