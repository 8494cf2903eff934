"""Replays what the fuzzer has found, and its seeds."""

from pathlib import Path

import pytest

from fuzz.targets import TARGETS

FINDINGS = sorted(Path(__file__).parent.glob("findings/*/*"))


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_pass(name):
    seeds = list(TARGETS[name].seeds())
    assert seeds
    for seed in seeds:
        TARGETS[name].check(seed)


@pytest.mark.parametrize("finding", FINDINGS, ids=[f"{path.parent.name}/{path.name}" for path in FINDINGS])
def test_a_finding_stays_mended(finding):
    TARGETS[finding.parent.name].check(finding.read_bytes())
