import threading

import pytest

from support.fx import call
from support.terminal import Terminal

REPLY = """\
# Result

It is **fixed** in `List<T>`: see [the notes](https://example.com/notes) and [this][ref].

1. First

   Still the first.

2. Second

```python
def f():

    return "a string that is longer than this terminal is wide, so that it has to wrap"
```

| File | Why |
|---|---|
| src/a/very/long/path/that/does/not/fit/in/any/column/of/this/table.py | reason |

[ref]: https://example.com/ref
"""


def test_markdown_is_drawn_and_nothing_of_it_is_lost(fx):
    fx.model([{"text": [REPLY[at : at + 7] for at in range(0, len(REPLY), 7)], "event_delay": 0.001}])
    with Terminal(fx, "ask", "Go.", columns=60) as terminal:
        assert terminal.finish() == 0
        text = terminal.text
        assert terminal.cell("fixed").bold
        assert not terminal.cell("It is").bold
        assert terminal.cell("def").fg != "default"
        assert b"longer than this terminal is wide, so that it has to wrap" in terminal.received
    assert not any(mark in text for mark in ("**", "```", "# Result", "…"))
    assert "\ndef f():\n\n    return " in text
    for piece in ("List<T>", "https://example.com/notes", "https://example.com/ref", "2. Second", "table.py"):
        assert text.count(piece) == 1, text


def test_a_finished_block_is_shown_while_the_next_streams(fx):
    fx.model([{"text": ["First.\n\nSec", "ond."], "hold": (2, go_on := threading.Event())}])
    with Terminal(fx, "ask", "Go.") as terminal:
        terminal.wait_for("First.")
        go_on.set()
        assert (terminal.finish(), terminal.text) == (0, "First.\n\nSecond.")


def test_a_retry_repeats_no_block_and_drops_what_was_not_drawn(fx):
    fx.model([{"text": ["First.\n\nAbando", "ned."], "cut": 2}, "First.\n\nSecond."])
    with Terminal(fx, "ask", "Go.", columns=300) as terminal:
        assert terminal.finish() == 0
        first, notice, *rest = terminal.text.split("\n")
    assert (first, rest) == ("First.", ["", "Second."])
    assert "attempt 2 of 5" in notice


@pytest.mark.parametrize(("flags", "env"), [(["--no-color"], {}), ([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"})])
def test_colour_can_be_turned_off(fx, flags, env):
    fx.model([call("read_file", path="missing"), REPLY])
    fx.env |= env
    with Terminal(fx, "ask", *flags, "Go.") as terminal:
        assert terminal.finish() == 0
        assert "It is fixed" in terminal.text
        assert b"\x1b" not in terminal.received


def test_escape_sequences_from_the_model_and_its_tools_are_inert(fx):
    noise = "\x1b]0;title\x07\x1b[2J\x9b2J\x1b]52;c;eA==\x07\r\u202e"
    reply = f"Said {noise} &#27;[2J &#13; &#x202e; <http://a/%1b%5b8m> [a](http://a/&#27;)\n\n```\n{noise}\n```"
    fx.model([call("read_file", path=noise), call(noise), call("shell", command=f"false '{noise}'"), reply])
    with Terminal(fx, "ask", "--yolo", "--no-color", "Go.") as terminal:
        assert terminal.finish() == 0
        assert "Said ␛]0;title␇␛[2J" in terminal.text
        assert terminal.received.decode().replace("\r\n", "").isprintable()
