import json
import sys

import pytest

from fx.commands.drafts import read_draft
from support.fx import call
from support.saved import said
from support.tool_calls import git, plant

GH = f"""#!{sys.executable}
import json, sys
open("gh.log", "a").write(json.dumps([*sys.argv[1:], sys.stdin.read()]))
sys.exit("push the branch first") if sys.argv[1] == "pr" else print("https://example.com/issues/1")
"""


@pytest.fixture
def gh(fx):
    git(fx.work, "init")
    plant(fx.home, {"bin/gh": GH})
    (fx.home / "bin/gh").chmod(0o755)
    fx.env["PATH"] = f"{fx.home}/bin:{fx.env['PATH']}"
    return fx.work / "gh.log"


def test_only_the_draft_is_printed(fx, gh):
    server = fx.model([{"text": "Let me look.", **call("shell", command="git status")}, "Fix add\n\nIt subtracted."])
    assert fx.run("pr", "--yolo", "mention", "the tests").stdout == "Fix add\n\nIt subtracted.\n"
    [prompt] = said(server.requests[0], "user")
    assert prompt.startswith("Write a pull request") and prompt.endswith("mention the tests")
    assert not gh.exists()


def test_create_hands_gh_the_draft_as_text(fx, gh):
    fx.model(["--web $(date)\n\n`a` é"])
    assert fx.run("issue", "--create").stdout == "https://example.com/issues/1\n"
    assert json.loads(gh.read_text()) == ["issue", "create", "--title=--web $(date)", "--body-file=-", "`a` é"]


def test_a_failure_of_gh_keeps_the_draft_and_an_empty_reply_creates_nothing(fx, gh):
    fx.model([" ", "Fix add\n\nIt subtracted."])
    assert (fx.run("pr", "--create").returncode, gh.exists()) == (1, False)
    done = fx.run("pr", "--create")
    assert done.returncode == 1 and "It subtracted." in done.stderr and "push the branch first" in done.stderr


def test_what_is_missing_is_said_before_the_model_is_asked(fx):
    server = fx.model([])
    assert "needs a git repository" in fx.run("pr").stderr
    git(fx.work, "init")
    assert "needs gh" in fx.run("issue", "--create", env=fx.env | {"PATH": str(fx.home)}).stderr
    assert server.requests == []


@pytest.mark.parametrize("reply", ["# A\nB", "**Title:** A\n\nB", "Title: A\r\n\r\nB", "```md\n**A**\n\nB\n```"])
def test_a_dressed_up_draft_is_read(reply):
    assert read_draft(reply) == ("A", "B")
