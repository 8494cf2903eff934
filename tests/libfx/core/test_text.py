"""The text and JSON helpers that every wire stands on."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from libfx.core.json_data import from_json, plain, to_json
from libfx.core.text import abridge, one_line, well_formed

texts = st.text(st.sampled_from("ab \né😀\u2028\x00\ud83d\ude00"), max_size=60)


def test_surrogates_are_joined_or_replaced_everywhere_in_a_value():
    assert json.loads(to_json({"\udc80": ["\ud83d\ude00", ("\ud83d",)]})) == {"\ufffd": ["😀", ["\ufffd"]]}


@given(texts)
def test_any_text_survives_json_as_its_well_formed_self(text):
    assert from_json(to_json(text).encode()) == from_json(json.dumps(text)) == well_formed(text)


def test_a_value_with_no_json_form_is_a_type_error():
    loop = []
    loop.append(loop)
    for value in (object(), loop):
        with pytest.raises(TypeError):
            plain(value)


def test_json_is_read_despite_a_bom_bad_bytes_and_raw_control_characters():
    assert from_json(b'\xef\xbb\xbf{"a": "\xff\n\\ud800"}') == {"a": "\ufffd\n\ufffd"}


def test_json_that_is_read_is_shallow_enough_to_be_written_again():
    assert to_json([from_json("[" * 100 + "]" * 100)]) == "[" * 101 + "]" * 101
    for depth in (101, 700, 100_000):
        with pytest.raises(ValueError, match="nested too deeply"):
            from_json("[" * depth + "]" * depth)


@given(texts.map(well_formed), st.integers(0, 80))
def test_an_abridged_text_keeps_its_ends_and_counts_the_rest(text, limit):
    if (size := len(text.encode())) <= limit:
        assert abridge(text, limit) == text
        return
    head, missing, tail = re.split(r"\n\[\.\.\. (\d+) bytes left out \.\.\.\]\n", abridge(text, limit))
    assert text.startswith(head) and text.endswith(tail)
    assert size - int(missing) == len((head + tail).encode()) <= limit


def test_a_text_is_abridged_between_lines_even_if_it_holds_a_lone_surrogate():
    assert abridge("one\ntwo\n\udc80 middle\nsix\nten", 20) == "one\ntwo\n[... 12 bytes left out ...]\nsix\nten"


@given(texts, st.integers(1, 20), st.integers(0, 100))
def test_one_line_folds_any_amount_of_space_and_marks_a_cut(text, limit, spaces):
    text = text.replace(" ", " " * spaces)
    folded = " ".join(text.split())
    assert one_line(text, limit) == (folded if len(folded) <= limit else folded[: limit - 1] + "…")
