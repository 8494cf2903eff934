import itertools
import os
import random
import re
import subprocess
import sys

import pytest

from support.fx import call
from support.tool_calls import assert_fails, patch_fx, plant, play
from support.waiting import require


def grep(pattern, **options):
    return call("grep_files", pattern=pattern, **options)


def test_modes_and_options(fx):
    plant(fx.work, {"a.py": "one\nf(x)\nthree\nF(X)\n", "sub/b.txt": "f(x) f(x)\n", "c": "fx"})
    expected = [
        (grep("f(x)"), "c:1:fx"),
        (grep("f(x)", literal=True), "a.py:2:f(x)\nsub/b.txt:1:f(x) f(x)"),
        (grep(r"f\(", include="*.py", case_insensitive=True), "a.py:2:f(x)\na.py:4:F(X)"),
        (grep(r"f\(", path="sub"), "sub/b.txt:1:f(x) f(x)"),
        (grep("^f", path="a.py", context_lines=1), "a.py-1-one\na.py:2:f(x)\na.py-3-three"),
        (grep(r"\(", mode="files_with_matches"), "a.py\nsub/b.txt"),
        (grep(r"\(", mode="count"), "a.py: 2\nsub/b.txt: 1\n[3 matching lines in 2 files.]"),
        (grep(r"\Athree\Z"), "a.py:3:three"),
        (grep(r"one\s*+$"), "a.py:1:one"),
        (grep("absent"), "No matches in 3 files. An ignored file or folder is only searched when path names it."),
        (grep("absent", path="c"), "No matches in 1 file."),
    ]
    assert play(fx, *(step for step, _ in expected)) == [result for _, result in expected]


def test_context_that_overlaps_is_merged_as_grep_merges_it(fx):
    rng = random.Random(1)
    plant(fx.work, {name: "".join(f"{rng.choice('x.....')}\n" for _ in range(40)) for name in "abc"})
    for lines, result in enumerate(play(fx, *(grep("x", context_lines=lines) for lines in (1, 2, 3))), 1):
        by_grep = subprocess.check_output([require("grep"), f"-nC{lines}", "x", *"abc"], cwd=fx.work, text=True)
        assert result + "\n" == by_grep


def test_no_ripgrep_or_settings_for_it_come_from_the_workspace(fx):
    require("rg")
    plant(fx.work, {"a": "key", ".ignore": "a", ".rgignore": "a", "bin/rg": "#!/bin/sh\n: >ran; exit 1"})
    plant(fx.home, {"rgrc": f"--pre={fx.work}/bin/rg"})
    (fx.work / "bin/rg").chmod(0o755)
    fx.env |= {"PATH": f"{fx.work}/bin:bin:{fx.env['PATH']}", "RIPGREP_CONFIG_PATH": str(fx.home / "rgrc")}
    assert play(fx, grep("key")) == ["a:1:key"]
    assert not (fx.work / "ran").exists()


def test_a_search_that_finds_nothing_points_at_a_likely_mistake(fx):
    plant(fx.work, {"a": "f(x)\nnext\n", "b": "Zürich".encode("cp1252"), "c": "Zürich", "d": "Genève"})
    unescaped, two_lines, accented, glob = play(fx, grep("f(x)"), grep(r"\nnext"), grep("Zürich"), grep("*.py"))
    assert "glob_files" in glob
    assert accented.startswith("c:1:Zürich\n[1 file may have a legacy encoding, such as b. Only ASCII")
    assert "set literal" in unescaped
    assert "cannot span lines" in two_lines


def test_paging(fx):
    plant(fx.work, {"a": "x\n" * 150, "b": "x\n" * 2000})
    first, across, capped, files = play(
        fx,
        grep("x", head_limit=999),
        grep("x", offset=149, head_limit=2),
        grep("x", offset=1999),
        grep("x", mode="files_with_matches", offset=1),
    )
    assert first.endswith("b:50:x\n[Shown: 200 of over 2000. Go on with offset=200.]")
    assert across == "a:150:x\nb:1:x\n[Shown: 2 of over 2000. Go on with offset=151.]"
    assert capped == "b:1850:x\n[Shown: 1 of over 2000. Narrow the search.]"
    assert files == "b\n[Shown: 1 of 2.]"


def test_text_in_any_form_is_searched_and_the_rest_is_not(fx):
    plant(fx.work, {"crlf": "key\r\n", "latin": b"\xe9\nkey", "marked": "key".encode("utf-8-sig")})
    plant(fx.work, {"wide": "key".encode("utf-16"), "binary": b"\0\nkey", "ignored": "key", ".gitignore": "ignored"})
    plant(fx.work, {"huge": "key\n" * 4000, "-": "key", "--help": "key", "endless": "key\n" + "x" * (34 << 20)})
    os.truncate(fx.work / "huge", 1 << 30)
    os.mkfifo(fx.work / "fifo")
    [result] = play(fx, grep("^key$"))
    *hits, note = result.split("\n")
    assert hits == ["-:1:key", "--help:1:key", "crlf:1:key", "latin:2:key", "marked:1:key", "wide:1:key"]
    assert "1 file could not be read, such as endless" in note


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_searched(fx):
    plant(fx.work, {os.fsdecode(b"caf\xe9"): "key"})
    assert play(fx, grep("key")) == ["caf\ufffd:1:key"]


def test_a_long_line_is_shown_around_its_match(fx):
    plant(fx.work, {"a": "x" * 300_000 + "key" + "y" * 300_000})
    assert play(fx, grep("key")) == [f"a:1:…{'x' * 100}key{'y' * 197}…"]


def test_a_pattern_that_could_cross_lines_is_tried_on_each_alone(fx):
    plant(fx.work, {"a": "some words\n" * 50_000})
    assert play(fx, grep("[^;]*absent", mode="count"))[0].startswith("No matches")


def test_denied_files_and_links_out_of_the_workspace_are_not_shown(fx):
    plant(fx.work, {".env": "key=secret", "a": "key"})
    plant(fx.home, {"outside": "key=secret"})
    (fx.work / "out").symlink_to(fx.home / "outside")
    (fx.work / "alias").symlink_to(".env")
    fx.settings({"permission": {"read": {".env": "deny"}}})
    [result] = play(fx, grep("key"), flags=())
    assert result.startswith("a:1:key\n[Left out: 3 files")


def test_the_model_is_told_the_same_with_ripgrep_and_without(fx):
    forms = [b"key\r\nkey key\r\n", "KEY é\nkey".encode("utf-16"), b"key \xe9", b"key\n" * 3000 + b"\0", b"", b"other"]
    names = [f"{folder}/{number}.{kind}" for folder in "ab" for kind in ("py", "log", "env") for number in range(6)]
    plant(fx.work, dict(zip(names, itertools.cycle(forms))) | {"a/.gitignore": "*.log\n!1.log", ".ignore": "*.py"})
    plant(fx.home, {"bin/rg": f'#!/bin/sh\necho "$@" >>{fx.home}/given; exec {require("rg")} "$@"'})
    (fx.home / "bin/rg").chmod(0o755)
    fx.settings({"permission": {"read": {"*.env": "deny"}}})
    modes = "matches", "files_with_matches", "count"
    steps = [grep(pattern, mode=mode) for pattern in ("key$", r"(?i)\bkey \w", "é") for mode in modes]
    fx.env["PATH"] = str(fx.home / "bin")
    patch_fx(fx, "import fx.permissions.shell.programs as programs; programs._SYSTEM = ()")
    with_ripgrep = play(fx, *steps, flags=())
    (fx.home / "bin/rg").unlink()
    assert play(fx, *steps, flags=()) == with_ripgrep
    assert "[10 matching lines in 7 files.]\n[Left out: 12 files" in with_ripgrep[2]
    given = (fx.home / "given").read_text()
    assert "b/0.log" in given
    assert not re.search(r"\.env|a/0\.log", given)


def test_a_runaway_expression_is_stopped(fx):
    plant(fx.work, {"a": "a" * 100 + "c ab"})
    patch_fx(fx, "import fx.workspace.search as search; search.SEARCH_SECONDS = 1")
    [result] = play(fx, grep("(a+)+b"))
    assert_fails(result, "tool_failed", "more than 1 s", "Simplify the pattern")


def test_each_failure_says_how_to_succeed(fx):
    expected = [
        (grep("f("), "invalid_pattern", "set literal"),
        (grep("[[:alpha:]]"), "invalid_pattern", "Python regular expression"),
        (grep("x", include="../*"), "invalid_pattern", "Put the folder in path"),
        (grep("x", path="missing"), "not_found", "Check the path"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
