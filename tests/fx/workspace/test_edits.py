import codecs
import contextlib
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fx.workspace.diffs import diff
from fx.workspace.edits import EditError, edit
from fx.workspace.encoding import BinaryFileError, TextFile, decode_file, split_lines


def texts(*pieces, min_size=0):
    return st.lists(st.sampled_from(pieces), min_size=min_size, max_size=12).map("".join)


AWKWARD = ("a", "b", " ", "    ", "\t", "\n", "\r\n", "\r", "'", "’", "\u2028", "\xa0")
ENCODINGS = [
    (b"", "utf-8", "é😀"),
    (codecs.BOM_UTF8, "utf-8", "é😀"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "é😀"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "é😀"),
    (b"", "latin-1", "éß"),
    (b"", "gbk", "你丂"),
    (b"", "shift-jis", "表ソ"),
]


@given(st.sampled_from([mark for mark, _, _ in ENCODINGS]), st.binary())
def test_any_text_file_encodes_back_to_its_bytes(mark, body):
    with contextlib.suppress(BinaryFileError):
        file = decode_file(mark + body)
        assert file.encode(file.text) == mark + body


@given(st.sampled_from(ENCODINGS), st.data())
def test_bytes_outside_the_span_never_change(encoding, data):
    mark, codec, letters = encoding
    around = texts("a", " ", "\t", "\n", "\r\n", "\r", *letters)
    before, after = mark + data.draw(around).encode(codec), data.draw(around).encode(codec)
    ending, new = data.draw(st.sampled_from(["\n", "\r\n"])), data.draw(texts("x", " ", "\t", "\n"))
    file = decode_file(before + f"(one{ending}two)".encode(codec) + after)
    saved = file.encode(edit(file, "(one\ntwo)", f"({new})")[0])
    span = saved[len(before) : len(saved) - len(after)]
    assert saved == before + span + after
    assert span.decode(codec).replace("\r\n", "\n") == f"({new})"


@settings(max_examples=500)
@given(texts(*AWKWARD, min_size=1), texts(*AWKWARD), st.booleans(), st.data())
def test_a_loose_edit_is_refused_or_stays_inside_its_matches(text, new, replace_all, data):
    start = data.draw(st.integers(0, len(text) - 1))
    old = text[start : data.draw(st.integers(start + 1, len(text)))]
    old = old.replace(*data.draw(st.sampled_from([("\t", "    "), ("    ", "\t"), ("’", "'"), ("\n", " \n")])))
    with contextlib.suppress(EditError):
        edited, matches = edit(TextFile(text), old, new, replace_all=replace_all)
        edges = [0, *(edge for match in matches for edge in (match.start, match.end)), len(text)]
        first, *between, last = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        assert edited.startswith(first)
        rest = edited.removeprefix(first)
        for kept in between:
            rest = rest[rest.index(kept) + len(kept) :]
        assert rest.endswith(last)


@given(texts("a", "b", " ", "\n"), texts("a", "b", "\n", min_size=1), texts("a", "x", "\n"), st.booleans())
def test_an_exact_edit_is_plain_replacement_in_the_files_endings(around, old, new, crlf):
    assume(old != new)
    text, ending = f"{around}{old}{around}.\n", "\r\n" if crlf else "\n"
    edited, _ = edit(TextFile(text.replace("\n", ending)), old, new, replace_all=True)
    assert edited == text.replace(old, new).replace("\n", ending)


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("\ta\n\t\tb\n", "  a\n    b\n", "  a\n    c\n", "\ta\n\t\tc\n"),
        ("    a\n        b\n", "\ta\n\t\tb\n", "\ta\n\t\tc\n", "    a\n        c\n"),
        ("a  \r\nb\r\n", "a\nb\n", "a\nb\nc\n", "a  \r\nb\r\nc\r\n"),
        ("a\nb\n", "a \n", "", "b\n"),
        ("a  \nb’\n", "\nb'", "\nc", "a  \nc\n"),
        ("'a' ‘a’\n", "'a'", "b", "b ‘a’\n"),
    ],
)
def test_loose_matches(text, old, new, expected):
    assert edit(TextFile(text), old, new)[0] == expected


def test_matches_that_overlap_are_ambiguous():
    with pytest.raises(EditError, match="2 places"):
        edit(TextFile("x\nx\nx\n"), "x\nx\n", "y\n")


def test_a_long_run_of_blanks_does_not_hang_a_miss():
    with pytest.raises(EditError, match="not in the file"):
        edit(TextFile(" " * 1_000_000), "\nabsent", "x")


@given(*[texts("a\n", "b\n", "c\n", "a\nb\nc\nd\ne\nf\n")] * 2)
def test_a_diff_applied_to_the_old_text_gives_the_new(before, after):
    change, lines = diff(before, after), split_lines(before)
    for start, count, body in reversed(re.findall(r"@@ -(\d+),(\d+) .*\n([^@]*)", change.text + "\n")):
        first, rows = int(start) - (count != "0"), split_lines(body)
        assert lines[first : first + int(count)] == [row[1:] for row in rows if row[0] != "+"]
        lines[first : first + int(count)] = [row[1:] for row in rows if row[0] != "-"]
    assert "".join(lines) == after
    assert change.added - change.removed == after.count("\n") - before.count("\n")
