"""Any history, however damaged, is sent as one that servers accept."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from libfx import AssistantMessage, ModelInfo, ModelRequest, Provider, ToolCall, ToolMessage, UserMessage
from libfx.models.chat.dialect import guess
from libfx.models.chat.request import ChatEncoder
from libfx.models.encoder import Target
from libfx.models.fit import Fit
from libfx.models.history import Author

texts = st.sampled_from(["", " \n", "a", "é\u2028\x00["])
ids = st.sampled_from(["", "a", "b", "AbCdEf123", "a.b", "x" * 41])
arguments = st.sampled_from(["", "{", "[]", '{"a": 1}', '{"a": "\\ud800"}', '{"a": NaN}'])
calls = st.lists(st.builds(ToolCall, st.sampled_from(["", "echo", "a b"]), arguments, ids), max_size=3).map(tuple)
replies = st.builds(
    AssistantMessage,
    texts,
    calls,
    texts,
    st.sampled_from(["us", "them"]),
    st.sampled_from([None, {"field": "reasoning", "account": "ours"}]),
)
histories = st.lists(st.builds(UserMessage, texts) | replies | st.builds(ToolMessage, texts, ids, texts), max_size=14)
models = st.sampled_from(["m", "mistral", "gemini-3", "deepseek-chat"])


def encoder(model):
    target = Target(Provider("p", "http://localhost"), model, ModelInfo(), Author("us", "ours"))
    return ChatEncoder(target, Fit(guess(target)))


def sent(history, model="m", instructions=""):
    return json.loads(encoder(model).body(ModelRequest(model, instructions, history)))["messages"]


@given(histories, models, texts)
def test_every_history_becomes_a_valid_one(history, model, instructions):
    owed, seen = [], set()
    for message in sent(history, model, instructions):
        assert message["content"].strip() or message["tool_calls"]
        if message["role"] == "tool":
            assert message["tool_call_id"] == owed.pop(0)
            continue
        assert not owed
        if message["role"] == "assistant" and model == "deepseek-chat":
            assert "reasoning_content" in message
        for call in message.get("tool_calls", ()):
            assert re.fullmatch("[A-Za-z0-9]{9}" if model == "mistral" else "[A-Za-z0-9_-]{1,40}", call["id"])
            assert re.fullmatch("[A-Za-z0-9_-]{1,64}", call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            assert call["id"] not in seen
            seen.add(call["id"])
            owed.append(call["id"])
    assert not owed
    assert len(seen) == sum(len(message.calls) for message in history if message.role == "assistant")


@given(histories, models, texts)
def test_encoding_request_by_request_equals_encoding_at_once(history, model, instructions):
    stepwise = encoder(model)
    for count in [*(at for at, message in enumerate(history) if message.role == "assistant"), len(history)]:
        request = ModelRequest(model, instructions, history[:count])
        assert stepwise.body(request) == encoder(model).body(request)


def test_results_follow_their_calls_and_a_missing_one_is_an_error():
    reply = AssistantMessage("", (ToolCall("t", id="a"), ToolCall("t", id="b")))
    history = [ToolMessage("stray", "a", "t"), reply, UserMessage("Wait"), ToolMessage("B", "b", "t")]
    _, _, missing, found, user = sent([*history, ToolMessage("stray", "c", "t")])
    assert (missing["tool_call_id"], json.loads(missing["content"])["error"]["type"]) == ("a", "outcome_unknown")
    assert (found["tool_call_id"], found["content"], user["content"]) == ("b", "B", "Wait")


def test_a_call_without_a_result_does_not_take_that_of_a_later_call_with_its_id():
    reply = AssistantMessage("", (ToolCall("t", id="a"),))
    _, _, first, _, second = sent([reply, reply, ToolMessage("late", "a", "t")])
    assert "outcome_unknown" in first["content"] and second["content"] == "late"
