"""The benchmarks need peers and a quiet machine, so only what holds them together is tested here."""

import re

import run
from measures import MEASURES
from report import targets_table
from targets import TARGETS


def test_the_help_gives_the_method_of_every_measure_that_has_a_name_or_a_target():
    defined = re.findall(r"^  ([\w-]+) |(x10-\w+)", run.__doc__, re.MULTILINE)
    assert {"".join(names) for names in defined} == set(MEASURES) >= {target.ours.measure for target in TARGETS}


def test_a_target_is_judged_on_medians_and_only_with_both_sides():
    def verdict(runs):
        return re.search(r"read step against pi.*\| ([a-z ]+?) +\|", targets_table({"loop": runs}))[1]

    def runs(*times):
        columns = "read_ms", "command_ms", "peak_mb", "connections"
        return [dict.fromkeys(columns, each) for each in times]

    assert verdict({"fx": runs(1, 4, 99), "pi": runs(10)}) == "met"
    assert verdict({"fx": runs(1, 5, 6), "pi": runs(10)}) == "missed"
    assert verdict({"fx": runs(1), "pi": []}) == "not measured"
