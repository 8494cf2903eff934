import os
import resource

import pytest

from support.fx import call
from support.tool_calls import assert_fails, handle_in, plant, play, read, write

FLAGS = "--model", "openai/gpt-5-codex"


def patch(*lines):
    return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode & 0o700) for path in files}


@pytest.mark.parametrize(("model", "editor"), [("gpt-5.2", "apply_patch"), ("claude-opus-5", "edit_file")])
def test_a_model_gets_the_editor_that_it_was_trained_on(fx, model, editor):
    server = fx.model(["done"])
    fx.run("ask", "--model", model, "Go.")
    body = server.requests[0].body.decode()
    assert {name for name in ("apply_patch", "edit_file") if name in body} == {editor}


def test_one_patch_adds_changes_moves_and_deletes(fx):
    plant(fx.work, {"a": "\ufeffone\r\ntwo", "run": "old\n", "gone": "last words\n"})
    (fx.work / "run").chmod(0o755)
    os.link(fx.work / "a", fx.home / "twin")
    everything = patch(
        *("*** Update File: a", "@@", " one", "-two", "+2", "+3"),
        *("*** Update File: run", "*** Move to: bin/run", "-old", "+new"),
        *("*** Add File: sub/new", "+fresh", "*** Update File: sub/new", "+more"),
        "*** Delete File: gone",
    )
    result, kept, rewritten = play(
        fx,
        read("a"),
        everything,
        lambda results: call("read_tool_result", handle=handle_in(results[-1])),
        lambda _: write("sub/new", "whole\n") if (fx.work / "sub/new").read_text() == "fresh\nmore\n" else None,
        flags=FLAGS,
    )[1:]
    assert result.startswith("Updated a.\nMoved run to bin/run, and updated it.\nAdded sub/new.\n")
    assert "last words" in kept
    assert rewritten.startswith("Replaced")
    edited = "\ufeffone\r\n2\r\n3".encode()
    assert tree(fx.work) == {"a": (edited, 0o600), "bin/run": (b"new\n", 0o700), "sub/new": (b"whole\n", 0o600)}
    assert (fx.home / "twin").read_bytes() == edited


def test_a_patch_with_one_bad_part_changes_nothing(fx):
    plant(fx.work, {"a": "one\n", "b": "def total():\n    return 1\n", "binary": b"\0", "huge": "\n" * (9 << 20)})
    (fx.work / "link").symlink_to("a")
    before, good = tree(fx.work), ("*** Update File: a", "-one", "+1")
    cases = [
        (("*** Update File: b", " def total():", "-    return 2"), "no_match", "2: ····return 1"),
        (("*** Update File: absent", "+x"), "not_found", "absent"),
        (("*** Add File: b", "+x"), "exists", "b already exists"),
        (("*** Update File: b", "*** Move to: a"), "exists", "a already exists"),
        (("*** Delete File: link",), "unsupported", "is a link"),
        (("*** Delete File: b", "*** Delete File: b"), "not_found", "already"),
        (("*** Update File: binary", "+x"), "unsupported", "not a text file"),
        (("*** Update File: huge", "+x"), "too_large", "8 MiB"),
        (("*** Rename File: b",), "invalid_patch", "line 5"),
    ]
    results = play(fx, *(patch(*good, *lines) for lines, _, _ in cases), flags=FLAGS)
    for result, (_, kind, phrase) in zip(results, cases, strict=True):
        assert_fails(result, kind, phrase)
    assert tree(fx.work) == before


def test_a_write_that_fails_puts_earlier_files_back(fx):
    plant(fx.work, {"a": "one\n", "script": "x\n", "moved": "m\n"})
    (fx.work / "script").chmod(0o755)
    before = tree(fx.work)
    steps = "*** Update File: a", "-one", "+1", "*** Delete File: script", "*** Update File: moved", "*** Move to: to"
    [result] = play(
        fx,
        patch(*steps, "*** Add File: small", "+x", "*** Add File: large", "+" + "x" * 5000),
        flags=(*FLAGS, "--no-save"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert_fails(result, "file_error", "large", "No file changed")
    assert tree(fx.work) == before


@pytest.mark.parametrize("lines", [("*** Add File: .env", "+x"), ("*** Update File: a", "*** Move to: .env")])
def test_every_path_of_a_patch_passes_the_gate(fx, lines):
    plant(fx.work, {"a": "one\n"})
    fx.settings({"permission": {"edit": {".env": "deny"}}})
    [result] = play(fx, patch("*** Add File: fine", "+x", *lines), flags=FLAGS)
    assert_fails(result, "tool_permission_denied", ".env")
    assert list(tree(fx.work)) == ["a"]


def test_a_patch_does_not_hide_the_users_change_from_a_later_write(fx):
    plant(fx.work, {"a": "one\n"})
    user = lambda _: plant(fx.work, {"a": "one\nthe user's\n"})  # noqa: E731
    results = play(fx, read("a"), user, patch("*** Update File: a", "-one", "+1"), write("a", "x"), flags=FLAGS)
    assert_fails(results[-1], "stale_file")


@pytest.mark.parametrize(("rule", "kind"), [("deny", "tool_permission_denied"), ("ask", "closed_file")])
def test_a_file_that_may_not_be_read_cannot_be_moved_into_view_or_deleted(fx, rule, kind):
    plant(fx.work, {".env": "TOKEN=hunter2\n"})
    fx.settings({"permission": {"read": {".env": rule}}})
    steps = patch("*** Update File: .env", "*** Move to: open"), patch("*** Delete File: .env")
    for result in play(fx, *steps, flags=FLAGS):
        assert_fails(result, kind)
    assert list(tree(fx.work)) == [".env"]
