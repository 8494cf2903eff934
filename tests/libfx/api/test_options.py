import asyncio

import pytest

import libfx
from libfx.api.options import AgentOptions


class Misspelt:
    def on_turn_begin(self, event):
        pass


class Tracer:
    def on_turn_start(self, event):
        pass


def create(**options):
    return libfx.create_agent(**{"model": libfx.ScriptedModel([]), "durability": libfx.memory()} | options)


@pytest.mark.parametrize("name", AgentOptions.__annotations__)
async def test_every_option_refuses_a_value_of_the_wrong_kind_by_name(name):
    with pytest.raises((TypeError, ValueError), match=name):
        create(**{name: -1.5})
    with pytest.raises((TypeError, ValueError), match=name):
        await libfx.create_engine(**{"model": libfx.ScriptedModel([]), name: -1.5})


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"instruction": "Be brief."}, TypeError, "no option instruction.*instructions"),
        ({"instructions": "x" * 65_537}, ValueError, "65536 bytes"),
        ({"name": "a" * 65}, ValueError, "up to 63 more"),
        ({"built_in_tools": ["shell"]}, ValueError, "Choose from: ask_user"),
        ({"built_in_tools": "ask_user"}, TypeError, "a list"),
        ({"max_steps": True}, ValueError, "positive integer"),
        ({"interrupt_deadline": float("nan")}, ValueError, "seconds"),
        ({"instructions": asyncio.sleep}, TypeError, "not async"),
        ({"resize_image": asyncio.sleep}, TypeError, "not async"),
        ({"checkpoint": "{}"}, TypeError, "bytes"),
        ({"hooks": {"on_turn_start": print}}, TypeError, "on_turn_start"),
        ({"hooks": Misspelt()}, TypeError, "on_turn_start"),
        ({"hooks": Tracer}, TypeError, "an object"),
    ],
)
def test_a_bad_option_names_the_choice(options, error, says):
    with pytest.raises(error, match=says):
        create(**options)


def test_a_tool_that_does_not_say_whether_it_may_be_repeated_is_told_both_choices():
    with pytest.raises(TypeError, match=r"(?s)idempotent=True.*idempotent=False"):
        libfx.tool(name="t")(lambda: 1)


@pytest.mark.parametrize("value", [0, -1, "1", None, True, float("nan")])
def test_a_limit_must_be_a_positive_number(value):
    with pytest.raises(ValueError, match="input_bytes must be a positive number"):
        libfx.Limits(input_bytes=value)


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"persistence": []}, TypeError, "load"),
        ({"persistence": libfx.create_memory_persistence(), "checkpoint": b"{}"}, ValueError, "not both"),
        ({"checkpoint_after_bytes": 0}, ValueError, "checkpoint_after_bytes"),
        ({"durability": libfx.memory()}, TypeError, "no option durability"),
        ({"session_id": "a/b"}, libfx.FxError, "session id"),
    ],
)
async def test_an_engines_own_options_are_checked(options, error, says):
    with pytest.raises(error, match=says):
        await libfx.create_engine(model=libfx.ScriptedModel([]), **options)


async def test_a_refused_agent_leaves_its_name_free():
    durability = libfx.memory()
    with pytest.raises(libfx.FxJournalInvalidError):
        create(durability=durability, checkpoint=b"junk", instructions="One.")
    await create(durability=durability, instructions="Two.").close()
