import pytest

from fx.config.rules import Rule
from fx.permissions.access import Access, access_of
from fx.permissions.gate import judge
from fx.permissions.rules import decide, localized
from fx.workspace.paths import Workspace


def bash(rules):
    return [Rule("bash", pattern, action) for pattern, action in rules.items()]


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("git status", "allow"),
        ("git commit -m 'a; b'", "allow"),
        ("git push origin", "deny"),
        ("git  push", "deny"),
        ("git 'push' origin", "deny"),
        ("git status && git push", "deny"),
        ("echo $(git push)", "deny"),
        ("git status; touch x", None),
        ("git status\ntouch x", None),
        ("git log > file", None),
        ("git log $(id)", None),
        ("make | tee log", "allow"),
        ("ls", None),
    ],
)
def test_a_wildcard_allows_only_a_plain_command_and_denies_any_part(command, action):
    rules = bash({"git *": "allow", "git push*": "deny", "make | tee log": "allow"})
    assert decide([rules], Access("bash", command)) == action


def test_the_last_match_wins_but_no_set_lifts_anothers_deny():
    allow, ask, deny = (bash({"ls": action}) for action in ("allow", "ask", "deny"))
    access = Access("bash", "ls")
    assert decide([deny + allow], access) == decide([allow, ask], access) == "allow"
    assert decide([allow, deny], access) == decide([deny, allow], access) == "deny"


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("*.env", "deep/er/.env", True),
        ("**/.env", ".env", True),
        ("./a.txt", "a.txt", True),
        ("keys/**", "keys", True),
        ("keys/", "keys/a/b", True),
        ("keys/**", "keystone", False),
        ("app/[id].ts", "app/[id].ts", True),
        ("a?.txt", "abc.txt", False),
        ("{work}/keys/*", "keys/a", True),
        ("{work}/keys/", "keys/a", True),
        ("~/.ssh/*", "~/.ssh/id", True),
        ("/*", "../outside", True),
        ("/*", "inside", False),
    ],
)
def test_path_patterns(fx, monkeypatch, pattern, path, matches):
    monkeypatch.setenv("HOME", str(fx.home))
    workspace = Workspace(str(fx.work))
    rule = localized(Rule("read", pattern.format(work=fx.work), "deny"), workspace)
    access = access_of("read_file", {"path": path}, workspace, str(fx.profile))
    assert decide([[rule]], access) == ("deny" if matches else None)


@pytest.mark.parametrize(
    ("tool", "path", "in_ask", "in_auto"),
    [
        ("read_file", "a.txt", "allow", "allow"),
        ("grep_files", ".", "allow", "allow"),
        ("edit_file", "a.txt", "ask", "allow"),
        ("write_file", "new/a.txt", "ask", "allow"),
        ("write_file", ".git/hooks/pre-commit", "ask", "ask"),
        ("write_file", "sub/.GIT/config", "ask", "ask"),
        ("write_file", "../work-2/a.txt", "ask", "ask"),
        ("glob_files", "..", "ask", "ask"),
        ("read_file", "link/a.txt", "ask", "ask"),
        ("write_file", "dangling", "ask", "ask"),
        ("write_file", "profile/settings.json", "ask", "ask"),
        ("shell", "", "ask", "ask"),
    ],
)
def test_what_each_mode_frees(fx, tool, path, in_ask, in_auto):
    (fx.work / "link").symlink_to(fx.home)
    (fx.work / "dangling").symlink_to(fx.home / "new.txt")
    input = {"path": path, "command": "ls", "cwd": None}
    access = access_of(tool, input, Workspace(str(fx.work)), str(fx.work / "profile"))
    assert [judge(mode, [], access) for mode in ("ask", "auto", "yolo")] == [in_ask, in_auto, "allow"]
