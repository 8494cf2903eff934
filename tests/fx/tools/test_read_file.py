import os
import re
import sys

import pytest

from support.tool_calls import assert_fails, plant, play, read


def test_lines_are_numbered_and_only_a_newline_ends_one(fx):
    text = "a\r\n\nb\u2028c\x0cd"
    plant(fx.work, {"plain": text, "marked": text.encode("utf-8-sig"), "wide": text.encode("utf-16"), "empty": ""})
    results = play(fx, read("plain"), read("marked"), read("wide"), read("empty"))
    assert results == ["1\ta\n2\t\n3\tb\u2028c\x0cd"] * 3 + ["[The file is empty.]"]


def test_a_page_says_what_is_left(fx):
    plant(fx.work, {"a": "".join(f"line {n}\n" for n in range(1, 2501))})
    first, middle, last, most = play(
        fx, read("a"), read("a", start_line=7, line_count=2), read("a", start_line=2500), read("a", line_count=9999)
    )
    assert first.endswith("400\tline 400\n[Shown: lines 1-400. There are 2100 more lines; go on with start_line=401.]")
    assert middle.startswith("7\tline 7\n8\tline 8\n[Shown: lines 7-8.")
    assert last == "2500\tline 2500"
    assert most.endswith("start_line=2001.]")


def test_pages_fit_the_result_limit_and_miss_no_line(fx):
    lines = [f"{n} {'é' * 100}" for n in range(40)]
    plant(fx.work, {"a": "\n".join(lines)})
    fx.settings({"max_tool_result_bytes": 2048})

    def go_on(results):
        return (more := re.search(r"start_line=(\d+)", results[-1])) and read("a", start_line=int(more[1]))

    pages = play(fx, read("a"), *[go_on] * 20)
    assert max(len(page.encode()) for page in pages) <= 2048
    assert re.findall(r"(?m)^\d+\t(.*)", "\n".join(pages)) == lines


def test_a_huge_log_gives_a_small_page(fx):
    with (fx.work / "log").open("wb") as log:
        log.write(b"an entry\n" * 5000)
        log.truncate(2 << 30)
    first, endless = play(fx, read("log", start_line=3, line_count=1), read("log", start_line=5001))
    assert first == f"3\tan entry\n[Shown: lines 3-3. There are {(2 << 30) - 27} more bytes; go on with start_line=4.]"
    assert "[line cut]" in endless
    assert "Line 5001 is too long to find its end" in endless
    assert "start_line" not in endless
    assert len(endless) < 3000


def test_a_long_line_is_cut_between_characters(fx):
    plant(fx.work, {"a": "你" * 200_000 + "\nnext\n"})
    [result] = play(fx, read("a"))
    cut, following, note = result.split("\n")
    assert (cut, following) == (f"1\t{'你' * 666} [line cut]", "2\tnext")
    assert "sed -n 1p" in note


def test_bytes_that_are_not_utf8_are_pointed_out(fx):
    plant(fx.work, {"short": b"caf\xe9\n", "long": b"caf\xe9" * 1000})
    for result in play(fx, read("short"), read("long")):
        assert result.startswith("1\tcaf\ufffd")
        assert "not UTF-8" in result and "Edit only its ASCII parts" in result


def test_any_name_can_be_read(fx):
    names = ["a b", "-n", "new\nline", "*", "$HOME", "~other", "你好", 'q"\\', "trailing "]
    plant(fx.work, dict.fromkeys(names, "here"))
    plant(fx.home, {"notes": "here"})
    paths = [*names, "~/notes", "../home/notes", str(fx.home / "notes")]
    assert play(fx, *map(read, paths)) == ["1\there"] * len(paths)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_file_that_does_not_know_its_size_can_be_read(fx):
    [result] = play(fx, read("/proc/self/status"))
    assert result.startswith("1\tName:")


def test_each_failure_says_how_to_succeed(fx):
    plant(fx.work, {"a": "1\n2\n", "image": b"\x89PNG\0\0"})
    os.mkfifo(fx.work / "fifo")
    (fx.work / "loop").symlink_to("loop")
    expected = [
        (read("missing"), "not_found", "glob_files"),
        (read("caf\ufffd"), "not_found", "through shell"),
        (read("."), "file_error", "glob_files with that path"),
        (read("fifo"), "file_error", "use shell"),
        (read("/dev/zero"), "file_error", "use shell"),
        (read("loop"), "file_error", "form a loop"),
        (read("x" * 5000), "file_error", "shorter name"),
        (read("a\0"), "invalid_path", "NUL"),
        (read("image"), "binary_file", "6 bytes"),
        (read("a", start_line=3), "tool_failed", "only 2 lines"),
        (read("a", start_line=0), "invalid_arguments", "start_line"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
