import json
import os

import pytest

from support.fx import call, error_of, together, tool_results

TOUCH = call("shell", command="touch made")


@pytest.mark.parametrize(
    ("flags", "step"),
    [
        (["--ask", "--prompt-permissions"], TOUCH),
        ([], call("shell", command="touch made; if")),
        (["--ask"], call("write_file", path="made", content="x")),
        (["--auto"], call("write_file", path="link/.ssh/made", content="x")),
    ],
)
def test_a_headless_run_fails_instead_of_waiting_for_approval(fx, flags, step):
    (fx.work / "link").symlink_to(fx.home)
    server = fx.model([together(step, call("write_file", path="after", content="x"))])
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        done = fx.run("ask", "--json", *flags, "Go.", stdin=stdin)
    data = json.loads(done.stdout)
    assert (done.returncode, data["error"], data["steps"]) == (1, "NonInteractivePermissionRequired", 0)
    assert "--yolo" in done.stderr
    assert (os.listdir(fx.work), os.listdir(fx.home), len(server.requests)) == (["link"], [".fx"], 1)


def test_the_work_goes_on_once_permission_is_given(fx):
    server = fx.model([TOUCH, TOUCH, "Done."])
    assert "--continue-recovery" in fx.run("ask", "--ask", "Go.").stderr
    assert fx.run("ask", "--resume", "last", "--continue-recovery", "--yolo").returncode == 0
    assert error_of(tool_results(server.requests[-1])[0])["reason"] == "permission_required"
    assert (fx.work / "made").exists()


def test_rules_allow_and_deny_without_asking_and_the_turn_goes_on(fx):
    rules = {"shell": {"touch *": "allow", "touch no*": "deny"}, "edit": {"*.lock": "deny"}, "read": {"~/*": "allow"}}
    fx.settings({"permission": rules, "workspaces": {str(fx.work): {"permission": {"edit": "allow"}}}})
    (fx.home / "notes").write_text("from home\n")
    (fx.work / "alias").symlink_to("uv.lock")
    writes = [call("write_file", path=path, content="x") for path in ("uv.lock", "alias", "a.txt")]
    steps = TOUCH, call("shell", command="touch yes; touch no"), *writes, call("read_file", path="~/notes")
    _, *denied, _, read = fx.results(*steps, flags=["--ask"])
    assert [(error["type"], error["reason"]) for error in map(error_of, denied)] == [
        ("tool_permission_denied", "policy_denied")
    ] * 3
    assert "from home" in read
    assert sorted(os.listdir(fx.work)) == ["a.txt", "alias", "made"]


def test_an_ask_rule_holds_in_auto_and_yolo_skips_every_rule(fx):
    fx.settings({"permission": {"edit": "ask", "bash": "deny"}})
    fx.model([write := call("write_file", path="a.txt", content="x")])
    assert fx.json("ask", "Go.")["error"] == "NonInteractivePermissionRequired"
    assert "shell" not in [tool["function"]["name"] for tool in fx.server.requests[0].json["tools"]]
    fx.results(write, TOUCH, flags=["--full-access"])
    assert sorted(os.listdir(fx.work)) == ["a.txt", "made"]


def test_a_search_shows_nothing_that_rules_or_links_put_out_of_reach(fx):
    fx.settings({"permission": {"read": {"*.env": "deny"}, "grep": {"private/**": "deny"}}})
    (fx.work / "private").mkdir()
    for path in (fx.work / "prod.env", fx.work / "private/a.txt", fx.home / "outside.txt"):
        path.write_text("token=hidden\n")
    (fx.work / "open.txt").write_text("token=public\n")
    (fx.work / "link.txt").symlink_to(fx.home / "outside.txt")
    searches = [call("grep_files", pattern="token", path=path) for path in (".", "prod.env", "private")]
    results = fx.results(*searches, call("read_file", path="./private/../prod.env"), flags=[])
    assert "token=public" in results[0]
    assert "token=hidden" not in "".join(results)


def test_a_path_that_cannot_be_resolved_is_refused_with_advice_to_correct_it(fx):
    [result] = fx.results(call("write_file", path="a\0b", content=""), flags=())
    assert "Correct it" in result
