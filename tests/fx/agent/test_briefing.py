import os

import pytest

from support.fx import call, error_of, together, tool_results
from support.saved import said

RULE = "In this folder, use tabs."
READ = call("read_file", path="lib/a.txt")
WRITE = call("write_file", path="lib/deep/b.txt", content="b")


@pytest.fixture(autouse=True)
def library(fx):
    (fx.work / "lib").mkdir()
    (fx.work / "lib/AGENTS.md").write_text(RULE)
    (fx.work / "lib/a.txt").write_text("a")


def test_reads_go_ahead_and_bring_the_instructions_once(fx):
    results = fx.results(together(READ, call("glob_files", pattern="a.*", path="lib"), READ), READ, WRITE)
    assert results[0].startswith("1\ta\n\n")
    assert [result.count(RULE) for result in results] == [1, 0, 0, 0, 0]
    assert (fx.work / "lib/deep/b.txt").exists()
    assert not any(RULE in prompt for prompt in said(fx.server.requests[-1], "system"))


def test_a_change_waits_for_the_instructions_and_a_new_process_knows_that_they_were_given(fx):
    server = fx.model([together(WRITE, call("shell", command="touch after")), "Paused.", WRITE, "Done."])
    done = fx.run("ask", "--yolo", "Go.")
    deferred, skipped = tool_results(server.requests[-1])
    assert deferred.startswith("This call did not run yet")
    assert deferred.endswith(f"from {fx.work}/lib/AGENTS.md:\n\n{RULE}")
    assert error_of(skipped)["type"] == "skipped"
    assert not (fx.work / "lib/deep").exists()
    assert "deferred" in done.stderr
    fx.run("ask", "--yolo", "--resume", "last", "Go on.")
    assert (fx.work / "lib/deep/b.txt").exists()
    assert server.requests[-1].body.count(RULE.encode()) == 1
    assert server.requests[2].body.startswith(server.requests[1].body[:-2])


def test_a_change_that_was_written_beside_the_first_read_still_waits(fx):
    read, deferred = fx.results(together(READ, call("shell", command="touch made", cwd="lib")))
    assert RULE in read
    assert "an earlier result of this reply" in deferred
    assert not (fx.work / "lib/made").exists()


@pytest.mark.parametrize("make", [lambda path: path.write_text("\n"), os.mkfifo, lambda path: path.symlink_to(path)])
def test_a_file_with_nothing_to_load_holds_up_nothing(fx, make):
    (fx.work / "lib/AGENTS.md").unlink()
    make(fx.work / "lib/AGENTS.md")
    fx.results(WRITE)
    assert (fx.work / "lib/deep/b.txt").exists()


def test_nothing_comes_from_an_added_folder_or_with_context_off(fx):
    assert fx.results(READ, flags=("--config", "context=false")) == ["1\ta"]
    (fx.work / "lib").rename(fx.home / "lib")
    assert fx.results(call("read_file", path="~/lib/a.txt"), flags=("--ask", "--add-dir", "~/lib")) == ["1\ta"]
    assert RULE.encode() not in fx.server.requests[-1].body


def test_instructions_do_not_show_what_the_rules_hide(fx):
    fx.settings({"permission": {"read": {".env": "deny", "lib/**": "deny"}}})
    (fx.work / ".env").write_text("TOKEN=hunter2")
    (fx.work / "app").mkdir()
    (fx.work / "AGENTS.md").symlink_to(".env")
    (fx.work / "app/AGENTS.md").symlink_to("../.env")
    fx.results(WRITE, call("write_file", path="app/c.txt", content="c"), flags=())
    assert b"hunter2" not in fx.server.requests[-1].body
    assert RULE.encode() not in fx.server.requests[-1].body
