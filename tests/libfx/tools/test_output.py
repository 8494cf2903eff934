import dataclasses

import pydantic
import pytest

import libfx
from support.restarts import App
from support.sdk import call, error_in, play, results_seen, scripted, texts_seen


class Total(pydantic.BaseModel):
    cents: int

    @pydantic.field_validator("cents")
    @classmethod
    def is_round(cls, cents):
        assert cents % 100 == 0, "give whole dollars"
        return cents


@dataclasses.dataclass
class Decline:
    why: str


def answer(value):
    return call("final_output", answer=value)


@pytest.mark.parametrize(
    ("kind", "bad", "good", "output"),
    [
        (Total, {"cents": 150}, {"cents": 200}, Total(cents=200)),
        (Total | Decline, {}, {"why": "no"}, Decline("no")),
        (list[Decline], {"why": "no"}, [], []),
        (bool, "perhaps", False, False),
        ({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}, ["a"], [1], [1]),
    ],
)
async def test_a_bad_output_goes_back_to_the_model_and_a_good_one_ends_the_turn(kind, bad, good, output):
    result, [refused] = await play([answer(bad), answer(good)], output=kind)
    assert (result.stop_reason, result.output) == ("end_turn", output)
    assert error_in(refused)["type"] == "invalid_arguments"


async def test_a_model_that_answers_in_prose_is_reminded_twice_and_then_the_turn_fails():
    agent, model = scripted(["5", answer(5), "a", "b", "c", "plain"])
    async with agent:
        assert (await agent.prompt("Count.", output=int).result).output == 5
        assert "final_output" in texts_seen(model)[-1]
        assert (await agent.prompt("Count.", output=int).result).error.code == "FX_OUTPUT_MISSING"
        assert (await agent.prompt("Talk.").result).text == "plain"
    assert model.requests[-1].tools == ()
    assert [result.text for result in results_seen(model)] == ["Accepted."]


@pytest.mark.parametrize(("cents", "output", "code"), [(200, Total(cents=200), None), (150, None, "FX_OUTPUT_INVALID")])
async def test_a_worker_without_the_type_checks_its_schema_and_the_reader_checks_the_rest(
    tmp_path, cents, output, code
):
    answers = [call("ask_user", question="Sure?"), answer({"cents": "many"}), answer({"cents": cents})]
    app = App(tmp_path, answers, built_in_tools=["ask_user"])
    [asked] = (await app.start(output=Total, message_id="m")).interrupts
    async with app.run() as session:
        await session.answer_question(asked.id, "Yes.")
    async with app.run() as session:
        result = await session.prompt("Go.", output=Total, message_id="m").result
    assert (result.output, result.error and result.error.code, app.results[1].status) == (output, code, "failed")


@pytest.mark.parametrize("kind", [libfx.Agent, "Total", [int]])
def test_an_output_that_has_no_schema_is_refused_at_once(kind):
    with pytest.raises(TypeError, match="JSON Schema"):
        scripted([], output=kind)
