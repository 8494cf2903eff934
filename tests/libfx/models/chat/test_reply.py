"""Properties of the reply reader, on streams that no server should send."""

from itertools import pairwise

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from libfx import ModelError
from libfx.models.chat.reply import ChatReader
from libfx.net.sse import SseParser
from support.wire import DONE, delta, piece, sse

words = st.sampled_from(
    ["", " ", "a", "é", "{", '{"a":1}', "\ud83d", "\ude00", "<think>", "</think>", "</", "<", "think>", "stop", "error"]
)
keys = st.sampled_from(["text", "thinking", "type", "index", "data", "error", "code", "prompt_tokens", "\ud800"])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
objects = st.dictionaries(keys, anything, max_size=3)


def shaped(**fields):
    return st.fixed_dictionaries({}, optional=fields)


call = shaped(
    index=st.integers(0, 2), id=words, function=shaped(name=words, arguments=anything), extra_content=anything
)
deltas = shaped(
    content=words | st.lists(anything, max_size=2),
    reasoning=anything,
    reasoning_details=st.lists(objects, max_size=2),
    tool_calls=st.lists(call, max_size=3),
    extra_content=anything,
)
sound = st.builds(lambda fields, usage: delta(**fields) | {"usage": usage}, deltas, st.none() | objects)
unsound = anything | st.builds(
    lambda field, value: delta(**{field: value}), st.sampled_from(["finish", "content", "tool_calls"]), anything
)
breaks = st.sampled_from([DONE, b"event: error\n", b": comment\r\n"])


class Heard:
    def __init__(self):
        self.parts = {"text": "", "reasoning": ""}

    def calling(self):
        pass

    def text(self, delta):
        self._hear("text", delta)

    def reasoning(self, delta):
        self._hear("reasoning", delta)

    def _hear(self, kind, delta):
        assert not any("\ud800" <= character <= "\udfff" for character in delta)
        self.parts[kind] += delta


def read(*parts):
    """What was heard, and the reply as it would be stored or else the documented error."""
    parser, reader = SseParser(), ChatReader("acme", heard := Heard(), str)
    try:
        for event in [*(event for part in parts for event in parser.feed(part)), *parser.finish()]:
            reader.event(*event)
        reply = reader.finish(0)
    except ModelError as error:
        return heard.parts, (error.code, str(error).encode())
    except ValueError:
        return heard.parts, "unreadable"
    return heard.parts, msgspec.json.encode(reply)


@settings(max_examples=200)
@given(st.lists(sound, max_size=4), st.lists(unsound | breaks, max_size=3), st.sets(st.integers(0, 600)))
def test_any_stream_gives_a_reply_or_a_documented_error_however_it_is_cut(first, rest, cuts):
    raw = sse(*first, *rest, DONE)
    assert read(*(raw[start:end] for start, end in pairwise([0, *sorted(cuts), None]))) == read(raw)


@given(st.lists(sound, max_size=4))
def test_odd_values_in_the_right_places_still_give_a_reply(chunks):
    assert isinstance(read(sse(*chunks, DONE))[1], bytes)


@given(st.lists(words, max_size=8))
def test_where_content_is_cut_into_deltas_makes_no_difference(parts):
    content = "".join(parts)
    assert read(sse(*(delta(content=c) for c in content), DONE))[0] == read(sse(delta(content=content), DONE))[0]


@pytest.mark.parametrize("depth", [150, 700, 100_000])
@pytest.mark.parametrize("chunk", [{"error": "@"}, piece("@", "echo"), piece("{}", "echo", extra_content="@")])
def test_deep_nesting_is_unreadable_rather_than_a_crash(chunk, depth):
    assert read(sse(chunk, DONE).replace(b'"@"', b"[" * depth + b"]" * depth))[1] == "unreadable"
