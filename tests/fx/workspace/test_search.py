"""FX_TEST_SEEDS=2000 tries more generated patterns."""

import os
import random
import re
import sys
import warnings
from pathlib import Path

import pytest

from fx.workspace import search as searching
from fx.workspace.dialect import for_ripgrep
from fx.workspace.scanner import Binary, Scanner, read_blocks
from fx.workspace.search import Query, search
from support.tool_calls import plant
from support.waiting import require

SEEDS = range(int(os.environ.get("FX_TEST_SEEDS", 20)) // 10)
LETTERS = [*"aaabbbABkKsSiI1_ .-(\t\r\x1c", *"éÉßıİſ\u212a٣中😀\u0301\xa0\u2028\ufffd\ufeff"]
ATOMS = [
    *map(re.escape, LETTERS),
    *("a", "b", "ab", "ba", ".", ".", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", r"\n", r"\1", r"\u212a"),
    *("[ab]", "[^a]", "[a-k]", r"[^\W\d]", "[é-ſ]", r"[\s\S]", r"[^\n]", r"[\x00-\xff]", "[k中]"),
]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", "(?<=a)", "(?<!b)"]
GROUPS = ["(", "(?:", "(?:", "(?i:", "(?-i:", "(?a:", "(?s:", "(?>", "(?=", "(?!"]
REPEATS = [*[""] * 12, "*", "+", "?", "*?", "++", "{2}", "{,2}", "{1,3}", "{0}", "{2,}", "{1,30}"]


def a_pattern(rng, depth=0):
    def piece():
        if (roll := rng.random()) < 0.1:
            return rng.choice(ANCHORS)
        if roll < 0.3 and depth < 2:
            choices = "|".join(a_pattern(rng, depth + 1) for _ in range(rng.randint(1, 3)))
            return f"{rng.choice(GROUPS)}{choices}){rng.choice(REPEATS)}"
        return rng.choice(ATOMS) + rng.choice(REPEATS)

    flags = "" if depth else rng.choice(["", "", "", "(?i)", "(?a)", "(?ai)", "(?x)"])
    return flags + "".join(piece() for _ in range(rng.randint(not depth, 4)))


def valid_patterns(rng, count):
    while count:
        try:
            with warnings.catch_warnings(action="error"):
                pattern = re.compile(a_pattern(rng)).pattern
        except (re.error, Warning):
            continue
        count -= 1
        yield pattern


def a_file(rng, lines):
    text = rng.choice(["\n", "\r\n"]).join("".join(rng.choices(LETTERS, k=rng.randrange(9))) for _ in range(lines))
    text += rng.choice(["", "\n"])
    if rng.random() < 0.15:
        return f"\ufeff{text}".encode(rng.choice(["utf-16-le", "utf-16-be", "utf-8"]))
    data, cut = text.encode(), rng.randrange(len(text) + 1)
    return data[:cut] + rng.choice([b""] * 9 + [b"\xe9", b"\xf0\x9f\x98", b"\0"]) + data[cut:]


def matching_lines(data, pattern, ignore_case):
    """What a search means, in its plainest form."""
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", "replace").lstrip("\ufeff")
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text and "\0" not in text else []
    return [number for number, line in enumerate(lines, 1) if re.search(pattern, line, re.IGNORECASE * ignore_case)]


@pytest.mark.parametrize("seed", SEEDS)
async def test_ripgrep_rules_out_files_but_never_one_that_matches(seed, tmp_path):
    rng, ripgrep, ruled_out = random.Random(seed), require("rg"), 0
    plant(tmp_path, files := {str(number): a_file(rng, rng.randint(1, 2)) for number in range(300)})
    for pattern in valid_patterns(rng, 60):
        if rewritten := for_ripgrep(pattern, ignore_case=(ignore_case := rng.random() < 0.3)):
            kept = await searching._screen(ripgrep, rewritten, str(tmp_path), list(files))
            missed = [
                data for name, data in files.items() if name not in kept and matching_lines(data, pattern, ignore_case)
            ]
            assert not missed, (pattern, rewritten)
            ruled_out += len(kept) < len(files)
    assert ruled_out > 25


@pytest.mark.parametrize(
    "pattern",
    ["a.b", r"a\wb", r"a\Wb", r"a\sb", r"a\db", "a[^x]b", "a\ufffdb", "(?i)a[i-s]b", "(?i)a(i|k|s|é)b", "(?i)aſb"],
)
async def test_ripgrep_keeps_each_character_on_which_the_dialects_differ(pattern, tmp_path):
    middles = [*map(str.encode, LETTERS), b"\xe9", b"\xf0\x9f\x98"]
    plant(tmp_path, files := {middle.hex(): b"a%bb" % middle for middle in middles})
    matching = {name for name, data in files.items() if matching_lines(data, pattern, False)}
    kept = await searching._screen(require("rg"), for_ripgrep(pattern, ignore_case=False), str(tmp_path), list(files))
    assert set() < matching <= set(kept)


@pytest.mark.parametrize("seed", SEEDS)
async def test_results_are_the_same_with_ripgrep_and_without(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "_SAMPLE_FILES", 4)
    rng = random.Random(seed)
    plant(tmp_path, files := {str(number): a_file(rng, 4) for number in range(40)})
    paths = [*files, *["gone"] * (seed % 2)]
    for number, pattern in enumerate(valid_patterns(rng, 6)):
        mode = [{"context": 1, "limit": 9, "max_lines": 50}, {"max_files": 30}, {}][number % 3]
        query = Query(pattern=pattern, ignore_case=rng.random() < 0.3, names_legacy=not pattern.isascii(), **mode)
        found = await search(str(tmp_path), paths, query, require("rg"))
        assert found == await search(str(tmp_path), paths, query, None)
        counts = [(name, len(matching_lines(data, pattern, query.ignore_case))) for name, data in files.items()]
        wanted = [(name, count) for name, count in counts if count]
        counted = [(file.path, file.count) for file in found if file.count > 0]
        if mode:
            assert list(dict(counted)) == list(dict(wanted))[: 31 if query.max_files else len(counted)]
            assert query.max_files or min(sum(dict(counted).values()), 51) == min(sum(dict(wanted).values()), 51)
        else:
            assert counted == wanted


async def test_ripgrep_sees_only_a_sample_of_the_files_if_most_of_them_match(tmp_path):
    plant(tmp_path, files := {f"f{number}": "common rare" if number < 9 else "common" for number in range(1000)})
    plant(tmp_path, {"rg": f'#!/bin/sh\necho "$@" >>given; exec {require("rg")} "$@"'})
    (tmp_path / "rg").chmod(0o755)
    for pattern, matches, seen in ("common", 1000, 100), ("rare", 9, 1000):
        assert len(await search(str(tmp_path), list(files), Query(pattern=pattern), f"{tmp_path}/rg")) == matches
        assert len(files.keys() & (tmp_path / "given").read_text().split()) == seen


@pytest.mark.parametrize("seed", SEEDS)
def test_the_scanner_finds_the_same_wherever_its_blocks_end(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "file"
    for pattern in valid_patterns(rng, 150):
        path.write_bytes(data := a_file(rng, 12))
        scanner = Scanner(pattern, ignore_case=False, context=rng.randrange(4))
        sizes = 9999, rng.randint(3, 40)
        try:
            whole, pieces = (scanner.scan(read_blocks(str(path), size), 99) for size in sizes)
            assert {scanner.count(read_blocks(str(path), size)) for size in sizes} == {whole[0]}, (pattern, data)
        except Binary:
            whole = pieces = 0, []
        else:
            limit, enough = rng.randint(1, 3), rng.randint(3, 6)
            count, hits = scanner.scan(read_blocks(str(path), sizes[1]), limit, enough)
            assert (min(count, enough + 1), hits) == (min(whole[0], enough + 1), whole[1][:limit])
        assert whole == pieces
        assert [hit[0][0] for hit in whole[1]] == matching_lines(data, pattern, False), (pattern, data)


@pytest.mark.parametrize(
    "pattern", ["a", "^", "$", "b*", r"\B", r"a\sb", r"\s", r"a\n?", r"(a)\s*\1", "(a)|b", "a$|^b"]
)
def test_a_line_counts_once_even_if_matches_are_many_empty_or_could_cross_its_end(pattern):
    text = "a a\n\nb a\na\nb\n\n\nc"
    count = Scanner(pattern, ignore_case=False, context=0).count(iter([text]))
    assert count == len(matching_lines(text.encode(), pattern, False))


def test_past_enough_matches_a_file_is_read_to_its_end_but_no_longer_searched():
    blocks = iter(["a\na"] * 100)
    assert Scanner("a", ignore_case=False, context=0).scan(blocks, 1, enough=5) == (6, [[(1, "a")]])
    assert next(blocks, None) is None


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_file_that_claims_to_be_empty_is_still_read_whole():
    assert "\n".join(read_blocks("/proc/version", 7)) == Path("/proc/version").read_text().removesuffix("\n")


@pytest.mark.parametrize("script", ["exit 2", "exec /bin/sleep 60", "kill -9 $$"])
async def test_a_ripgrep_that_fails_or_stalls_changes_nothing(script, tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "RIPGREP_SECONDS", 0.2)
    plant(tmp_path, {"a": "key", "rg": f"#!/bin/sh\n{script}"})
    (tmp_path / "rg").chmod(0o755)
    assert [file.path for file in await search(str(tmp_path), ["a"], Query(pattern="key"), f"{tmp_path}/rg")] == ["a"]


async def test_more_names_than_fit_on_one_command_line(tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "_BATCH_BYTES", 20)
    plant(tmp_path, files := {f"file {number}": "key" * (number % 2) for number in range(20)})
    found = await search(str(tmp_path), list(files), Query(pattern="key"), require("rg"))
    assert [file.path for file in found] == list(files)[1::2]
