"""Replays the fuzzer's seeds, and whatever it has found."""

from pathlib import Path

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_promise(name):
    findings = sorted(Path(__file__).parent.glob(f"findings/{name}/*"))
    inputs = [*TARGETS[name].seeds(), *(path.read_bytes() for path in findings)]
    assert inputs and any(Path(__file__).parents[2].glob(f"src/{TARGETS[name].source}"))
    for data in inputs:
        TARGETS[name].check(data)
