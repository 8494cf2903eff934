import codecs
import json
import os

import pytest

from support.fx import call, together
from support.tool_calls import assert_fails, edit, handle_in, patch_fx, plant, play, read, write

RESUME = ("--yolo", "--resume", "last")


def test_it_creates_folders_and_writes_the_content_as_sent(fx):
    [result] = play(fx, write("new/deep/é.txt", "a\r\nb\u2028\nc"))
    assert (fx.work / "new/deep/é.txt").read_bytes() == "a\r\nb\u2028\nc".encode()
    assert result == "Created new/deep/é.txt (3 lines)."


def test_a_rewrite_keeps_the_mark_the_encoding_and_the_endings(fx):
    codecs_by_name = {"marked": "utf-8-sig", "plain": "utf-8", "wide": "utf-16"}
    plant(fx.work, {name: "old\r\n".encode(codec) for name, codec in codecs_by_name.items()})
    plant(fx.work, {"twice": codecs.BOM_UTF8 + b"old"})
    play(fx, *(write(name, "né\nw\n") for name in codecs_by_name), write("twice", "\ufeffnew"))
    for name, codec in codecs_by_name.items():
        assert (fx.work / name).read_bytes() == "né\r\nw\r\n".encode(codec)
    assert (fx.work / "twice").read_bytes() == codecs.BOM_UTF8 + b"new"


def test_a_replacement_character_is_never_written_over_what_it_stood_for(fx):
    files = {"latin": b"caf\xe9\n", "wide": "caf\ud800\n".encode("utf-16", "surrogatepass")}
    plant(fx.work, files)
    for result in play(fx, *(write(name, "caf\ufffd!\n") for name in files)):
        assert_fails(result, "encoding", "ASCII parts")
    assert {name: (fx.work / name).read_bytes() for name in files} == files


def test_no_providers_key_is_shown_and_its_mask_is_never_written_over_it(fx):
    keys = {"ANTHROPIC_API_KEY": "sk-ant-0123456789", "VERCEL_OIDC_TOKEN": "token-0123456789", "MINE": "k-0123456789"}
    fx.env |= keys
    connection = {"protocol": "ai-gateway", "base_url": "http://127.0.0.1:1", "auth": {"type": "bearer", "env": "MINE"}}
    fx.settings({"providers": {"mine": connection}})
    kept = {"xai.key": {"api_key": "xai-0123456789"}, "codex.login": {"refresh_token": "renews-0123456789"}}
    for name, secret in kept.items():
        plant(fx.profile, {f"credentials/{name}.json": json.dumps({"version": 1, "facts": {}, "secret": secret})})
        keys |= secret
    plant(fx.profile, {"credentials/gemini.key.json": "{damaged"})
    plant(fx.work, {"keys": (before := " ".join(keys.values()))})
    shown, refused = play(fx, read("keys"), write("keys", "[masked]\nDEBUG=1"))
    assert shown == "1\t" + " ".join(["[masked]"] * 5)
    assert_fails(refused, "masked", "other lines")
    assert (fx.work / "keys").read_text() == before


def test_a_rewrite_goes_through_links_and_keeps_the_mode(fx):
    plant(fx.work, {"script": "a long first version"})
    (fx.work / "script").chmod(0o750)
    (fx.work / "soft").symlink_to("script")
    (fx.work / "hard").hardlink_to(fx.work / "script")
    play(fx, write("soft", "short"))
    assert (fx.work / "soft").is_symlink()
    assert (fx.work / "hard").read_text() == "short"
    assert (fx.work / "script").stat().st_mode & 0o777 == 0o750


def test_what_the_user_saved_is_safe_until_it_has_been_read(fx):
    plant(fx.work, {"a": "one"})
    _, refused, _, seen, done = play(
        fx,
        read("a"),
        lambda _: (fx.work / "a").write_text("two"),
        write("./a", "mine"),
        edit("a", "w", "W"),
        read("a"),
        write("a", "mine"),
    )
    assert_fails(refused, "stale_file", "Read it again")
    assert (seen, done) == ("1\ttWo", "Replaced a (1 line).")


@pytest.mark.parametrize(
    "steps",
    [[edit("a", "t", "T"), write("a", "mine")], [together(read("a"), write("a", "mine"))]],
    ids=["an edit", "a read in the same reply"],
)
def test_only_a_read_that_the_model_has_seen_clears_a_conflict(fx, steps):
    plant(fx.work, {"a": "one"})
    results = play(fx, read("a"), lambda _: (fx.work / "a").write_text("two"), *steps)
    assert_fails(results[-1], "stale_file")
    assert (fx.work / "a").read_text().lower() == "two"


def test_a_touch_and_the_agents_own_changes_are_no_conflict(fx):
    plant(fx.work, {"a": "one"})
    results = play(
        fx,
        read("a"),
        lambda _: os.utime(fx.work / "a", (1, 1)),
        write("a", "two"),
        edit("a", "two", "three"),
        together(write("a", "four"), edit("a", "four", "five"), write("a", "six")),
    )
    assert (fx.work / "a").read_text() == "six", results


def test_what_was_read_is_remembered_after_a_resume(fx):
    plant(fx.work, {"changed": "one", "same": "one"})
    play(fx, read("changed"), read("same"))
    plant(fx.work, {"changed": "two"})
    refused, done = play(fx, write("changed", "mine"), write("same", "mine"), flags=RESUME)
    assert_fails(refused, "stale_file")
    assert done == "Replaced same (1 line)."
    assert (fx.work / "changed").read_text() == "two"


def test_a_file_replaced_unread_can_be_had_back(fx):
    plant(fx.work, {"a": "precious"})
    _, kept = play(fx, write("a", "new"), lambda results: call("read_tool_result", handle=handle_in(results[0])))
    assert kept.startswith("precious\n")


def test_one_that_may_not_be_read_could_not_be_had_back_so_it_stays(fx):
    plant(fx.work, {"a": "precious"})
    fx.settings({"permission_mode": "auto", "permission": {"read": {"a": "deny"}}})
    assert_fails(*play(fx, write("a", "new"), flags=()), "closed_file")
    assert (fx.work / "a").read_text() == "precious"


def test_a_write_that_runs_out_of_room_leaves_the_old_content(fx):
    limit = 1 << 20
    files = {"grows": "start\n" + "x" * (limit - 100), "over": "start\n" + "a line\n" * (limit // 6)}
    plant(fx.work, files)
    patch_fx(fx, f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))")
    results = play(fx, edit("grows", "start", "s" * 200), edit("over", "start", "s"), flags=("--yolo", "--no-save"))
    results += play(fx, write("new", "x" * (limit + 1)), flags=("--yolo", "--no-save"))
    for result in results:
        assert_fails(result, "file_error", "disk is full")
    assert {path.name: path.read_text() == files.get(path.name) for path in fx.work.iterdir()} == {
        "grows": True,
        "over": True,
    }


def test_each_failure_says_how_to_succeed(fx):
    plant(fx.work, {"file": "text", "binary": b"\0"})
    os.mkfifo(fx.work / "fifo")
    expected = [
        (write(".", "x"), "file_error", "path of a file"),
        (write("new/", "x"), "file_error", "path of a file"),
        (write("file/below", "x"), "file_error", "a folder is needed"),
        (write("fifo", "x"), "file_error", "use shell"),
        (write("binary", "x"), "unsupported", "remove it"),
        (write("large", "x" * ((4 << 20) + 1)), "too_large", "program"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
    assert sorted(os.listdir(fx.work)) == ["binary", "fifo", "file"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_left_alone(fx):
    plant(fx.work, {"a": "old"})
    (fx.work / "a").chmod(0o444)
    [result] = play(fx, write("a", "new"))
    assert_fails(result, "file_error", "permissions")
    assert (fx.work / "a").read_text() == "old"
