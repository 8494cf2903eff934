"""Properties of the readers of block streams, on streams that no server should send."""

import json
import random
from itertools import pairwise

import msgspec
import pytest
from msgspec.structs import replace

from libfx import AssistantMessage, ModelError
from libfx.models.anthropic.reply import MessagesReader
from libfx.models.gateway.reply import GatewayReader
from libfx.models.layout import parts
from libfx.models.responses.reply import ResponsesReader
from libfx.net.sse import SseParser
from model_wires import WIRES, Reply
from support.wire import sse

READERS = {"messages": MessagesReader, "responses": ResponsesReader, "language-model": GatewayReader}
STEP = {"reasoning": "Hm\u2028é", "text": ["A\ud83d", "\ude00b"], "tools": [{"id": "c", "name": "t"}], "signature": "s"}
ODD = [None, True, -1, 1e400, "", "\ud800", "error", "text", [], [None], {}, {"type": {}}, {"url": "\udc00"}]
each_wire = pytest.mark.parametrize("wire", READERS)


class Heard:
    def __init__(self):
        self.said, self.thought = "", ""

    def text(self, delta):
        self.said += delta

    def reasoning(self, delta):
        self.thought += delta

    def calling(self):
        pass


def events_of(wire):
    encoded = WIRES[wire](Reply.from_step(STEP, "m", 40))
    return [json.loads(frame.partition(b"data: ")[2]) for frame in encoded.content + encoded.ending]


def read(wire, *pieces):
    """The message as it would be stored, or else the documented error."""
    parser, reader = SseParser(), READERS[wire]("acme", heard := Heard(), str)
    try:
        for event in [*(event for piece in pieces for event in parser.feed(piece)), *parser.finish()]:
            reader.event(*event)
    except ValueError:
        return "unreadable"
    except ModelError as error:
        return error.code
    try:
        reply = reader.finish(0)
    except ModelError as error:
        return error.code
    message = AssistantMessage(heard.said, reply.calls, heard.thought, replay=reply.replay, sources=reply.sources)
    return msgspec.json.decode(msgspec.json.encode(message), type=AssistantMessage)


def damaged(value, rng):
    if rng.random() < 0.02:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items() if rng.random() > 0.01}
    return [damaged(item, rng) for item in value] if isinstance(value, list) else value


@each_wire
def test_a_stream_reads_the_same_a_byte_at_a_time(wire):
    raw = sse(*events_of(wire))
    message = read(wire, *(raw[at : at + 1] for at in range(len(raw))))
    assert message == read(wire, raw)
    assert [(part.kind, part.text) for part in parts(message)] == [
        ("reasoning", "Hm\u2028é"),
        ("text", "A\U0001f600b"),
        ("call", ""),
    ]


@each_wire
def test_a_damaged_stream_gives_a_reply_or_a_documented_error_however_it_is_cut(wire):
    rng, sound, outcomes = random.Random(1), events_of(wire), set()
    for _ in range(400):
        events = [damaged(event, rng) for event in sound for _ in range(rng.choice([1] * 18 + [0, 2]))]
        raw = sse(*events)
        cuts = [0, *sorted(rng.sample(range(len(raw)), 5)), None]
        outcome = read(wire, raw)
        assert read(wire, *(raw[start:end] for start, end in pairwise(cuts))) == outcome
        if isinstance(outcome, AssistantMessage):
            assert [part.call for part in parts(outcome) if part.kind == "call"] == list(outcome.calls)
        outcomes.add(type(outcome))
    assert outcomes == {AssistantMessage, str}


@each_wire
@pytest.mark.parametrize("depth", [150, 100_000])
def test_deep_nesting_is_unreadable_rather_than_a_crash(wire, depth):
    assert read(wire, b'data: {"type": "error", "error": %s}\n\n' % (b"[" * depth + b"]" * depth)) == "unreadable"


@each_wire
@pytest.mark.parametrize("loss", [{"reasoning": "Hm"}, {"calls": ()}, {"replay": {"version": 2}}], ids=str)
def test_a_reply_that_is_no_longer_whole_goes_back_without_its_reasoning(wire, loss):
    message = replace(read(wire, sse(*events_of(wire))), **loss)
    assert [part.kind for part in parts(message)] == ["text"] + ["call"] * len(message.calls)
