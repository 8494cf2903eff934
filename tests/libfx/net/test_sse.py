from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from libfx.net.sse import MAX_EVENT_BYTES, SseParser

BOM = b"\xef\xbb\xbf"
NOT_LINE_ENDS = "a\u2028b\u0085c\x0b\x0c\x1c\x00".encode()


def parse(*pieces):
    parser = SseParser()
    return [event for piece in pieces for event in parser.feed(piece)] + parser.finish()


@pytest.mark.parametrize("newline", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize(
    ("raw", "events"),
    [
        (b"data: a\n\ndata:b\n\ndata:  c\n\n", [(b"", b"a"), (b"", b"b"), (b"", b" c")]),
        (b"data: a\ndata\ndata: b: c\n\n", [(b"", b"a\n\nb: c")]),
        (b"event: error\ndata: a\n\nevent: ping\n\ndata: b\n\n", [(b"error", b"a"), (b"", b"b")]),
        (b": data: a\n\nid: 1\nretry: 5\n\n\n", []),
        (BOM + b"data: a\n\n", [(b"", b"a")]),
        (BOM + b"event: error\ndata: a\n\n", [(b"error", b"a")]),
        (b"data: %s\n\n" % NOT_LINE_ENDS, [(b"", NOT_LINE_ENDS)]),
        (b"data: a", [(b"", b"a")]),
        (b"data: a\n", [(b"", b"a")]),
    ],
)
def test_events_are_read_with_any_line_ending(raw, events, newline):
    assert parse(raw.replace(b"\n", newline)) == events


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([b"data: a", b"event: e", b":", b"\n", b"\r", b"\r\n", BOM, b"\xff"])).map(b"".join),
    st.lists(st.integers(0, 60)),
)
def test_where_the_bytes_are_cut_makes_no_difference(raw, cuts):
    assert parse(*(raw[start:end] for start, end in pairwise([0, *sorted(cuts), None]))) == parse(raw)
    assert parse(*(piece for byte in raw for piece in (bytes([byte]), b""))) == parse(raw)


@pytest.mark.parametrize("end", [b"", b"\n"], ids=["one line", "many lines"])
def test_an_event_that_never_ends_is_refused(end):
    piece = b"data: " + b"x" * (MAX_EVENT_BYTES // 64) + end
    with pytest.raises(ValueError, match="larger than 64 MiB"):
        parse(*[piece] * 65)
