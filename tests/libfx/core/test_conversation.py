import asyncio
import functools

from libfx.core import records as r
from libfx.core.errors import ErrorInfo
from libfx.core.fold import fold
from libfx.core.state import State
from libfx.engine import recall


def turn(id, reply):
    return [
        r.Prompt(id, (r.Text(id),)),
        r.TurnStarted(id),
        r.TextWritten(reply),
        r.Replied(),
        r.TurnEnded(id, "end_turn"),
    ]


def texts(*records):
    entries = [r.Entry(position, 1, 0, record) for position, record in enumerate(records, 1)]
    conversation, _ = asyncio.run(
        recall.live_conversation(None, "s", functools.reduce(fold, entries, State()), entries)
    )
    return [message.text for message in conversation.messages]


def test_a_reply_is_made_of_its_deltas_less_those_of_a_failed_attempt():
    failure = r.ModelFailed(ErrorInfo("", "", ""), delay=0.0)
    deltas = r.TextWritten("Hel"), failure, r.TextWritten("Hel"), r.ReasoningWritten("hm"), r.TextWritten("lo")
    assert texts(*turn("a", "")[:2], *deltas, r.Replied()) == ["a", "Hello"]


def test_a_prompt_joins_the_conversation_when_its_turn_starts_not_when_it_is_stored():
    first, second = turn("a", "A"), turn("b", "B")
    assert texts(*first[:2], second[0], *first[2:], *second[1:]) == ["a", "A", "b", "B"]


def test_the_head_moves_back_to_any_position_even_on_a_branch_that_was_left():
    two_turns = [*turn("a", "A"), *turn("b", "B")]
    rewound = [*two_turns, r.HeadMoved(5), *turn("c", "C")]
    assert texts(*rewound) == ["a", "A", "c", "C"]
    assert texts(*rewound, r.HeadMoved(10)) == ["a", "A", "b", "B"]
    assert texts(*rewound, r.HeadMoved(0), *turn("d", "D")) == ["d", "D"]
    assert texts(*rewound, r.HeadMoved(0), r.HeadMoved(16)) == ["a", "A", "c", "C"]


def test_an_applications_records_change_nothing():
    assert texts(*turn("a", "A")[:3], r.Memo("snapshot", {"tree": "abc"}), r.Replied()) == ["a", "A"]
