import pytest

from fx.config.rules import Rule
from fx.permissions.access import Access, Need
from fx.permissions.calls import needs_of
from fx.permissions.consent import grant_for
from fx.permissions.gate import verdict_on
from fx.permissions.policy import Policy
from fx.workspace.paths import Workspace
from support.judging import commit, judged, policy, step
from support.tool_calls import git, plant


def bash(rules):
    return [Rule("bash", pattern, action) for pattern, action in rules.items()]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status", "allow"),
        ("git commit -m 'a; b'", "allow"),
        ("git diff | grep x", "allow"),
        ("git fetch 2>&1 | tail -n 3", "allow"),
        ("git log HEAD~2\ngit fetch", "allow"),
        ("make > log", "allow"),
        ("git status; touch x", "ask"),
        ("git status\ntouch x", "ask"),
        ("git log > file", "ask"),
        ("git log $(id)", "ask"),
        ("git log *", "ask"),
        ("GIT_PAGER=x git log", "ask"),
        ("git log | cat /etc/passwd", "ask"),
        ("./git status", "ask"),
        ("xargs git add", "ask"),
        ("git status; if", "ask"),
        ("ls", "ask"),
    ],
)
def test_a_wildcard_allows_a_command_only_if_it_covers_every_part(place, command, expected):
    rules = bash({"git *": "allow", "grep *": "allow", "xargs *": "allow", "make > log": "allow"})
    assert step(judged(place, command, rules), "ask") == expected


@pytest.mark.parametrize(
    "command",
    [
        *("rm", "rm f", "git status && rm f", "echo $(rm f)", "echo `rm f`", 'echo "$(rm f)"', "cat <(rm f)"),
        *("'r'm f", r"\rm f", "/bin/rm f", "RM f", "=rm f", "A=1 rm f", "A=$(rm f)", ">x rm f", "! rm f", "(rm f) &"),
        *("env -u A B=1 rm f", "ls | xargs -n 1 rm", "sudo -u me nice -n 5 timeout 3 rm f", "command rm f"),
        *("sh -c 'rm f'", "bash -lc \"zsh -c 'rm f'\"", "eval rm f", "sh <<< 'rm f'", "bash <<E\nrm f\nE"),
        *("find . -exec rm {} +", "uv run rm f", "env -S 'rm f'", "trap 'rm f' EXIT", "f() { rm f; }", "time rm f"),
        *("for f in a; do rm $f; done", "cat <<E\n$(rm f)\nE", "r\\\nm f", "ls\n\\rm f", "echo ${x:-`rm f`}"),
        *("git  push", "git 'push' origin", "git -C . push", "git 2>&1 push", "rm f; if", "$'rm' f"),
    ],
)
def test_a_deny_finds_its_command_wherever_it_is(place, command):
    rules = bash({"*": "allow", "rm *": "deny", "git push*": "deny"})
    assert step(judged(place, command, rules, enforced="full")) == "deny"


@pytest.mark.parametrize("command", ["$X f", "$(echo rm) f", "r? f", "echo rm f | sh", 'sh -c "$X"', "{rm,f}"])
def test_a_command_that_hides_what_it_runs_is_put_to_the_user_if_there_are_rules_to_keep(place, command):
    assert step(judged(place, command, bash({"*": "allow", "rm *": "deny"}), enforced="full")) == "ask"


@pytest.mark.parametrize("command", ["echo rm f", "grep 'a; rm f' x", "cat <<'E'\n$(rm f)\nE", "command -v rm"])
def test_a_deny_leaves_mere_words_alone(place, command):
    assert step(judged(place, command, bash({"rm *": "deny"}), enforced="full")) == "allow"


def test_a_later_allow_lifts_a_deny_of_everything_for_its_own_commands(place):
    rules = bash({"*": "deny", "git *": "allow", "wc *": "allow"})
    commands = "git log | wc -l", "git log; touch x", "git log > x"
    assert [step(judged(place, command, rules)) for command in commands] == ["allow", "deny", "deny"]


def test_the_last_match_wins_but_no_set_lifts_anothers_deny(place):
    allow, ask, deny = (bash({"ls": action}) for action in ("allow", "ask", "deny"))
    sets = [deny + allow], [allow, ask], [allow, deny], [deny, allow]
    assert [policy(place, *each).on_command("bash", "ls") for each in sets] == ["allow", "allow", "deny", "deny"]


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("*.env", "deep/er/.env", True),
        ("*.env", ".ENV", True),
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
        ("link", "link", True),
        ("target", "link", True),
    ],
)
def test_path_patterns(place, pattern, path, matches):
    (place.work / "link").symlink_to("target")
    rule = Rule("read", pattern.format(work=place.work), "deny")
    assert policy(place, [rule]).need_for_path("read", path).rule == ("deny" if matches else None)


@pytest.mark.parametrize(
    ("tool", "path", "in_ask", "in_auto"),
    [
        ("read_file", "a.txt", "allow", "allow"),
        ("grep_files", ".", "allow", "allow"),
        ("edit_file", "a.txt", "ask", "allow"),
        ("write_file", "new/a.txt", "ask", "allow"),
        ("write_file", ".git/hooks/pre-commit", "ask", "review"),
        ("write_file", "app/.ENVRC", "ask", "review"),
        ("write_file", ".zlogout", "ask", "review"),
        ("write_file", "LaunchAgents/a.plist", "ask", "review"),
        ("write_file", "sub/.GIT/config", "ask", "review"),
        ("write_file", "../work-2/a.txt", "ask", "review"),
        ("glob_files", "..", "ask", "review"),
        ("read_file", "link/a.txt", "ask", "review"),
        ("write_file", "dangling", "ask", "review"),
        ("read_file", "link/.ssh/id", "ask", "ask"),
        ("read_file", "~/.config/gh/hosts.yml", "ask", "ask"),
        ("read_file", "link/.fx/credentials/openai", "deny", "deny"),
        ("write_file", "~/.fx/settings.json", "deny", "deny"),
        ("write_file", "~/.fx/skills/a/SKILL.md", "deny", "deny"),
        ("read_file", "/proc/self/environ", "deny", "deny"),
        ("web_fetch", "", "allow", "allow"),
        ("vision", "", "ask", "allow"),
        ("mcp_crm_delete", "", "ask", "review"),
    ],
)
def test_what_each_mode_frees(place, tool, path, in_ask, in_auto):
    (place.work / "link").symlink_to(place.home)
    (place.work / "dangling").symlink_to(place.home / "new.txt")
    [need] = needs_of(tool, {"path": path, "url": "https://example.com/"}, policy(place))
    assert [verdict_on(need, mode) for mode in ("ask", "auto", "yolo")] == [in_ask, in_auto, "allow"]


@pytest.mark.parametrize(
    ("root", "path", "expected"),
    [(".config", "fish/a.fish", "review"), (".config", "nvim/init.lua", "allow"), (".config/fish", "a.fish", "allow")],
)
def test_what_starts_at_login_is_reviewed_from_any_folder_above_it(place, root, path, expected):
    (place.home / root).mkdir(parents=True, exist_ok=True)
    [need] = needs_of("write_file", {"path": path}, Policy(Workspace(str(place.home / root)), []))
    assert verdict_on(need, "auto") == expected


@pytest.mark.parametrize(
    ("rule", "otherwise", "session", "expected"),
    [
        ("allow", "closed", {"remembered": "allow"}, "deny"),
        ("deny", "free", {"remembered": "allow", "granted": True}, "deny"),
        ("allow", "free", {"remembered": "deny", "granted": True}, "deny"),
        ("ask", "review", {"remembered": "allow"}, "allow"),
        ("ask", "free", {}, "ask"),
        ("ask", "review", {"granted": True}, "allow"),
        ("allow", "ask", {}, "allow"),
    ],
)
def test_the_order(rule, otherwise, session, expected):
    assert verdict_on(Need(Access("x"), rule, otherwise), "auto", **session) == expected


def test_a_grant_covers_a_tree_but_not_what_is_guarded_in_it_nor_all_of_home(place):
    rules = policy(place)

    def covers(granted, wanted, permissions=("edit", "edit")):
        needs = map(rules.need_for_path, permissions, (granted, wanted))
        first, second = (grant_for(need, rules.workspace) for need in needs)
        return first.covers(second)

    assert covers("src/a.py", "src/deep/b.py")
    assert covers("~/notes/a", "~/notes/deep/b", ("read", "grep"))
    assert not covers("src/a.py", "src2/b.py")
    assert not covers("a.py", ".git/config")
    assert not covers("~/a", "~/b")
    assert not covers("src/a.py", "src/a.py", ("read", "edit"))


def test_a_web_rule_names_a_domain(place):
    rules = policy(place, [Rule("web_fetch", "example.com", "deny")])
    urls = "https://EXAMPLE.com./a", "https://a@example.com:8/", "https://example.com.other.test/"
    assert [needs_of("web_fetch", {"url": url}, rules)[0].rule for url in urls] == ["deny", "deny", None]


CLOSED = [Rule("read", "*.env", "deny"), Rule("read", "keys/", "ask"), Rule("edit", "*.lock", "deny")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((text, "deny") for text in ("cat .env", "cat .e*", "cat alias", "wc < .env", "git show HEAD:.env")),
        *(
            (text, "deny")
            for text in ("cd sub && cat prod.env", "x --file=.env", "cat ~/.fx/settings.json", "tar c ~/.fx")
        ),
        ("cat keys/a", "ask"),
        ("grep -r token .", "review"),
        ("rg token", "review"),
        ("cat open.txt", "allow"),
    ],
)
def test_no_command_reads_a_closed_file_unasked_even_without_a_sandbox(place, command, expected):
    plant(place.work, dict.fromkeys([".env", "sub/prod.env", "keys/a", "open.txt"], "token"))
    plant(place.home, {".fx/settings.json": "{}"})
    (place.work / "alias").symlink_to(".env")
    assert step(judged(place, command, CLOSED)) == expected


def test_a_sandbox_is_told_what_the_rules_close(place):
    plant(place.work, dict.fromkeys([".env", "a/b/prod.env", "keys/a", "uv.lock", "open.txt"], ""))
    terms = judged(place, "make", CLOSED, enforced="full").terms
    assert terms.hidden == tuple(f"{place.work}/{name}" for name in (".env", "a/b/prod.env", "keys"))
    assert terms.read_only == (f"{place.work}/uv.lock",)
    assert f"{place.work}/keys" not in judged(place, "cat keys/a", CLOSED, enforced="full").terms.hidden


def test_a_rule_to_ask_about_everything_does_not_hide_the_workspace_from_an_approved_command(place):
    judgement = judged(place, "make", [Rule("read", "*", "ask")], enforced="full")
    assert (step(judgement), judgement.terms.hidden) == ("ask", ())


def test_a_relative_deny_reaches_an_added_folder(place):
    plant(added := place.home / "lib", {".env": "", "a": ""})
    rules = Policy(Workspace(str(place.work), (str(added),)), [[Rule("read", ".env", "deny")]])
    assert [rules.may_show(str(added / name)) for name in (".env", "a")] == [False, True]
    assert rules.restricted("read", "deny") == [str(added / ".env")]


def test_an_edit_to_what_git_runs_is_reviewed_whatever_the_repository_calls_it(place):
    commit(place.work, {"a": ""})
    git(place.work, "config", "core.hooksPath", "tools/checks")
    git(place.work, "config", "include.path", "../team.conf")
    git(place.work, "init", "-q", "--separate-git-dir", "store")
    expected = dict.fromkeys(["tools/checks/pre-commit", "team.conf", "store/config"], "review") | {"tools/a": "auto"}
    assert {path: policy(place).need_for_path("edit", path).otherwise for path in expected} == expected
    git(place.work, "clone", "-q", "--bare", ".", str(bare := place.home / "bare"))
    git(bare, "worktree", "add", "-q", "tree")
    assert Policy(Workspace(str(bare / "tree")), []).need_for_path("edit", "a").otherwise == "auto"
