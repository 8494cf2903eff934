import os

import pytest

from support.fx import call, error_of, tool_results
from support.saved import said


@pytest.fixture
def shared(fx):
    (folder := fx.home / "shared").mkdir()
    (folder / "a.txt").write_text("a")
    return folder


def test_a_saved_folder_is_inside_the_workspace_until_it_is_removed(fx, shared):
    (fx.work / "link").symlink_to(shared)
    added = fx.json("workspace", "add", "link")
    entry = {"path": str(shared), "saved": True, "command_line": False, "available": True, "active": True}
    assert (added["changed"], added["runtime_changed"], added["additional_directories"]) == (True, True, [entry])
    assert not fx.json("workspace", "add", "~/shared/")["changed"]

    fx.results(call("write_file", path="~/shared/b.txt", content="b"), flags=())
    assert (shared / "b.txt").exists()
    assert len(fx.server.requests) == 2  # None was a review.
    assert str(shared) in said(fx.server.requests[0], "system")[0]

    fx.model([call("read_file", path="~/shared/a.txt")])
    assert fx.json("ask", "--ask", "--no-additional-dirs", "Go.")["error"] == "NonInteractivePermissionRequired"
    assert fx.json("workspace", "remove", "link")["additional_directories"] == []


def test_a_folder_that_is_gone_or_leads_elsewhere_stays_listed_and_gives_no_access(fx, shared):
    fx.run("workspace", "add", str(shared))
    shared.rename(fx.home / "private")
    assert f"{shared}  saved, unavailable" in fx.run("workspace").stdout
    shared.symlink_to("private")
    fx.model([call("read_file", path="~/shared/a.txt")])
    assert fx.json("ask", "--ask", "Go.")["error"] == "NonInteractivePermissionRequired"
    assert fx.json("workspace", "remove", str(shared))["saved_changed"]


def test_add_dir_is_for_one_run_and_takes_any_name(fx):
    os.mkdir(folder := os.fsencode(fx.home) + b"/caf\xe9")
    (fx.work / "link").symlink_to(os.fsdecode(folder))
    (fx.work / "link/a.txt").write_text("a")
    server = fx.model([call("read_file", path="link/a.txt"), "Done."])
    assert fx.run("--add-dir", folder, "ask", "--ask", "Go.").returncode == 0
    assert tool_results(server.requests[-1]) == ["1\ta"]
    assert "not UTF-8" in fx.json("workspace", "add", "link")["error"]
    cleared = fx.json("--add-dir", "link", "workspace", "clear")
    assert (cleared["saved_changed"], cleared["launch_flag_can_restore"]) == (False, True)
    assert not (fx.profile / "settings.json").exists()


def test_adding_the_home_folder_does_not_open_the_profile(fx):
    fx.settings({})
    [result] = fx.results(call("read_file", path="~/.fx/settings.json"), flags=("--add-dir", "~"))
    assert error_of(result)["reason"] == "policy_denied"


def test_what_cannot_be_added_says_why(fx, shared):
    fx.settings({"workspaces": {str(fx.work): {"additional_directories": [f"/gone/{n}" for n in range(16)]}}})
    problems = {"nowhere": "does not exist", "~/shared/a.txt": "not a folder", ".": "already", "~/shared": "at most 16"}
    for path, problem in problems.items():
        assert problem in fx.json("workspace", "add", path)["error"]
