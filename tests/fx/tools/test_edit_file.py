import codecs
import os

import pytest

from support.fx import together
from support.tool_calls import assert_fails, edit, plant, play


def edited(fx, *cases):
    """Edit a file for each (content, old, new), and return what each then holds, with its result."""
    plant(fx.work, {str(n): content for n, (content, _, _) in enumerate(cases)})
    results = play(fx, *(edit(str(n), old, new) for n, (_, old, new) in enumerate(cases)))
    return [(fx.work / str(n)).read_bytes() for n in range(len(cases))], results


def test_new_lines_take_the_files_endings_and_others_keep_theirs(fx):
    files, _ = edited(
        fx,
        (b"a\r\nb\r\n", "a\nb\n", "a\nnew\nb\n"),
        (b"a\r\nb\r\n", "b", "b\nc"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd"),
        (b"a\nb\n", "a\r\nb", "a\r\nB"),
    )
    assert files == [b"a\r\nnew\r\nb\r\n", b"a\r\nb\r\nc\r\n", b"a\r\nb\nC\r\nd\n", b"a\nB\n"]


def test_a_byte_order_mark_and_a_missing_last_newline_stay(fx):
    mark = codecs.BOM_UTF8
    files, _ = edited(fx, (mark + b"a\nb\n", "a", "A"), (b"a\nb", "b\n", "B\nC\n"), (b"a\nb", "b", "b\n"))
    assert files == [mark + b"A\nb\n", b"a\nB\nC", b"a\nb\n"]


def test_other_encodings_keep_every_other_byte(fx):
    texts = {"latin-1": "café\n", "gbk": "你好丂\n", "shift-jis": "表示\n", "utf-16": "你好 😀\n"}
    files, _ = edited(fx, *((f"{text}x = 1\n{text}".encode(codec), "x = 1", "x = 2") for codec, text in texts.items()))
    assert files == [f"{text}x = 2\n{text}".encode(codec) for codec, text in texts.items()]


def test_an_edit_that_could_damage_an_unknown_encoding_is_refused(fx):
    cases = [(b"caf\xe9\n", "caf\ufffd", "th\ufffd"), (b"caf\xe9\n", "caf", "thé"), ("表n".encode("sjis"), "\\n", "x")]
    files, results = edited(fx, *cases)
    assert files == [content for content, _, _ in cases]
    for result in results:
        assert_fails(result, "encoding", "not UTF-8")
    assert "keeps the file's encoding" in results[1]


def test_spaces_sent_for_tabs_are_written_as_tabs(fx):
    files, [result] = edited(fx, (b"f():\n\tif a:\n\t\tb\n", "    if a:\n        b\n", "    if a:\n        b\n    c\n"))
    assert files == [b"f():\n\tif a:\n\t\tb\n\tc\n"]
    assert "check the result" in result


def test_a_miss_shows_the_nearest_lines_with_their_whitespace(fx):
    content = b"top\n\tif ready:\n\t\tlaunch(1) \nend\n"
    files, [result] = edited(fx, (content, "    if ready:\n        launch(2)", "x"))
    assert files == [content]
    assert_fails(result, "no_match", "2: →if ready:\n3: →→launch(1)·")


def test_a_loose_match_changes_only_its_span_and_the_diff_has_the_real_text(fx):
    content = "“top”  \nsay(“hi”)  \nx = 1\n‘end’ \n"
    files, [result] = edited(fx, (content, 'say("hi")\nx = 1', 'say("hi")\nx = 2'))
    assert files == [content.replace("1", "2").encode()]
    assert result.endswith("@@ -1,4 +1,4 @@\n “top”  \n say(“hi”)  \n-x = 1\n+x = 2\n ‘end’ ")


def test_two_matches_change_nothing_and_give_both_lines(fx):
    cases = [(b"a\nx\nb\nx\n", "x", "y"), ("a\n“x”\nb\n“x”\n".encode(), '"x"', "y")]
    files, results = edited(fx, *cases, (b"a\nx x\n", "x", "y"))
    assert files == [*(content for content, _, _ in cases), b"a\nx x\n"]
    for result, where in zip(results, ["lines 2, 4", "lines 2, 4", "2 places, at line 2."], strict=True):
        assert_fails(result, "ambiguous_match", where, "replace_all")


def test_replace_all_changes_every_place(fx):
    plant(fx.work, {"a": "x x\r\nx\n", "many": "x" * 100_000})
    done, refused = play(fx, edit("a", "x", "xy", replace_all=True), edit("many", "x", "y", replace_all=True))
    assert (fx.work / "a").read_bytes() == b"xy xy\r\nxy\n"
    assert "in 3 places" in done
    assert_fails(refused, "unsupported", "sed")


def test_the_inode_its_links_and_its_mode_are_kept(fx):
    plant(fx.work, {"script": "echo one\n"})
    script = fx.work / "script"
    script.chmod(0o755)
    (fx.work / "soft").symlink_to("script")
    (fx.work / "hard").hardlink_to(script)
    before = script.stat()
    play(fx, edit("soft", "one", "a longer text"), edit("soft", "a longer text", "2"))
    assert os.readlink(fx.work / "soft") == "script"
    assert (fx.work / "hard").read_text() == "echo 2\n"
    assert (script.stat().st_ino, script.stat().st_mode) == (before.st_ino, before.st_mode)


def test_permission_is_judged_on_a_links_target(fx):
    plant(fx.home, {"outside": "old"})
    (fx.work / "link").symlink_to(fx.home / "outside")
    fx.settings({"permission_mode": "ask"})
    fx.model([edit("link", "old", "new"), "done"])
    done = fx.run("ask", "Go.")
    assert done.returncode == 1
    assert f"change {fx.home / 'outside'}" in done.stderr
    assert (fx.home / "outside").read_text() == "old"


def test_a_loop_of_links_does_not_hide_where_a_path_leads(fx):
    plant(fx.home, {"outside": "old"})
    (fx.work / "link").symlink_to(fx.home / "outside")
    (fx.work / "loop").symlink_to("loop")
    fx.settings({"permission_mode": "auto"})
    fx.model([edit("loop/../link", "old", "new"), "done"])
    assert len(fx.json("ask", "Go.")["tool_calls"]) == 1
    assert (fx.home / "outside").read_text() == "old"


def test_edits_in_one_reply_land_in_order(fx):
    plant(fx.work, {"a": "one\ntwo\n"})
    play(fx, together(edit("a", "one", "1"), edit("a", "two", "2"), edit("a", "1\n2", "both")))
    assert (fx.work / "a").read_text() == "both\n"


@pytest.mark.parametrize("rule", ["deny", "ask"])
def test_a_file_that_may_not_be_read_is_not_shown_by_an_edit(fx, rule):
    plant(fx.work, {".env": "TOKEN=hunter2\nDEBUG=0\n"})
    fx.settings({"permission_mode": "auto", "permission": {"read": {".env": rule}}})
    wrong, right = play(fx, edit(".env", "TOKEN=hunter9", ""), edit(".env", "DEBUG=0", "DEBUG=1"), flags=())
    assert "hunter2" not in wrong + right
    assert (wrong == right) == (rule == "deny")  # Else guesses would tell what it holds.
    assert (fx.work / ".env").read_text() == f"TOKEN=hunter2\nDEBUG={int(rule == 'ask')}\n"


def test_each_failure_says_how_to_succeed(fx):
    plant(fx.work, {"a": "it’s\n", "binary": b"a\0b", "large": "a\n" * (5 << 20)})
    expected = [
        (edit("missing", "a", "b"), "not_found", "by its name. write_file makes"),
        (edit(".", "a", "b"), "file_error", "path of a file"),
        (edit("a", "", "b"), "no_match", "write_file"),
        (edit("a", "nothing like it", "b"), "no_match", "Read the file again"),
        (edit("a", "it", "it"), "no_change", "differ"),
        (edit("a", "it's", "it’s"), "no_change", "differ"),
        (edit("binary", "a", "b"), "unsupported", "shell"),
        (edit("large", "a", "b"), "unsupported", "shell"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
