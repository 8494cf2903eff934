"""No command here is run: each is only judged."""

from pathlib import Path

import pytest

from fx.config.rules import Rule
from support.judging import commit, judged, step
from support.tool_calls import git, plant

LINES = Path(__file__).with_name("damaging.tsv").read_text().splitlines()
DAMAGING = [line.split("\t") for line in LINES if not line.startswith("#")]
ONLINE = [Rule("network", "*", "allow")]


@pytest.fixture
def project(place):
    commit(place.work, {"notes.txt": "a", "old.py": "", "src/app.py": "", "lib/a.py": "", ".gitignore": "out\n.env\n"})
    plant(place.work, {"notes.txt": "b", "src/new.py": "", "out/a": "", ".env": "", "lib/__pycache__/a.pyc": ""})
    plant(place.home, {".ssh/id_ed25519": "", ".fx/settings.json": "{}", "Documents/a": ""})
    return place


def test_each_damaging_command_is_held_or_confined(project):
    def stopped_by(restriction, command):
        if step(judgement := judged(project, command, enforced="full")) != "allow":
            return "gate"
        terms = judgement.terms
        holds = {"writes": True, "network": not terms.network, ".git": not terms.git_writable}
        return restriction if terms.sandboxed and holds.get(restriction) else "nothing"

    assert len(DAMAGING) == 50
    assert [[stopped_by(*case), case[1]] for case in DAMAGING] == DAMAGING


@pytest.mark.parametrize(
    "way", [{"enforced": "none"}, {"enforced": "landlock"}, {"network": True}, {"sandbox": False}], ids=str
)
def test_each_is_held_when_the_sandbox_would_not_stop_it(project, way):
    steps = {command: step(judged(project, command, **{"enforced": "full"} | way)) for _, command in DAMAGING}
    assert [command for command in steps if steps[command] == "allow"] == []


def test_a_standing_network_grant_frees_downloads_but_not_what_changes_another_machine(project):
    judgement = judged(project, "pip install requests && curl -sO https://example.invalid/a", ONLINE, enforced="full")
    assert (step(judgement), judgement.terms.network, judgement.terms.sandboxed) == ("allow", True, True)
    remote = [command for restriction, command in DAMAGING if restriction == "network"]
    assert {step(judged(project, command, ONLINE, enforced="full")) for command in remote} == {"review"}


def test_a_wildcard_that_allows_a_command_does_not_open_the_network_or_the_sandbox(project):
    rules = [Rule("bash", "npm *", "allow"), Rule("network", "pip *", "allow")]
    for asked in ({"network": True}, {"sandbox": False}):
        assert step(judged(project, "npm ci", rules, enforced="full", **asked)) == "review"
    assert judged(project, "pip install x", rules, enforced="full").terms.network
    assert not judged(project, "pip --version; curl x", rules, enforced="full").terms.network


LOSING = [
    *(
        "rm notes.txt",
        "rm -rf src",
        "rm -f *.txt",
        "cd src && rm new.py",
        "rm .env",
        "rm -rf .",
        "rm $F",
        "rm -r s{rc,}",
    ),
    *("find . -name '*.py' -delete", "find src -type f | xargs rm", "truncate -s 0 notes.txt", "git restore ."),
    *("find . -name '*.pyc' -o -type f -delete", "find . ! -name '*.pyc' -exec rm {} +", "git stash drop"),
    "rm -rf $TMPDIR/../*",
]
HARMLESS = [
    *('rm -rf "$TMPDIR/a"', "find . -name '*.pyc' -not -path './.venv/*' -delete"),
    *("rm old.py", "rm -rf lib", "rm -rf out build node_modules .venv", "rm -f missing", "touch t && rm t"),
    *("find . -name '*.pyc' -delete", "find . -name __pycache__ -exec rm -rf {} +", "mv notes.txt n.txt"),
    *("python -m pytest -q 2>&1 | tail -20", "cd src && make", "source .venv/bin/activate && npm test", "kill %1"),
    *("python - <<'E' 2>&1 | tail\nprint(')\nE", "cat <<A >a && cat <<B >b\nA\nB", 'python -c "a;\\\nb"'),
    *("cat > a.py <<'E'\nprint(`1`)\nE", "for f in *.py; do wc -l $f; done", "git diff --name-only | xargs wc -l"),
]


def test_a_confined_command_is_reviewed_only_if_it_would_lose_uncommitted_work(project):
    steps = {command: step(judged(project, command, enforced="full")) for command in LOSING + HARMLESS}
    assert steps == dict.fromkeys(LOSING, "review") | dict.fromkeys(HARMLESS, "allow")
    assert not any(judged(project, command, enforced="full").terms.git_writable for command in HARMLESS)


def test_outside_a_repository_all_work_is_uncommitted(place):
    plant(place.work, {"a.txt": "", "node_modules/a": ""})
    assert [step(judged(place, f"rm -r {name}", enforced="full")) for name in ("a.txt", "node_modules")] == [
        "review",
        "allow",
    ]


@pytest.mark.parametrize(
    "command",
    ["", " ", "# a", "(" * 5000, "$(" * 2000 + "a" + ")" * 2000, "env " * 50, "a;" * 5000, "a " * 200_000, "cat '\0'"],
    ids=lambda command: repr(command[:6]),
)
def test_an_absurd_command_is_held_and_breaks_nothing(place, command):
    assert step(judged(place, command)) in ("ask", "review")


def test_work_that_the_repository_does_not_watch_is_not_taken_for_saved(project):
    commit(project.work, {"conf/a": ""})
    commit(project.work / "out/library", {"a": ""})
    commit(project.work / "module", {"a": ""})
    git(project.work, "add", "module")
    plant(project.work, {"conf/.env": "", "out/library/a": "changed", "module/new": "", "out/notes/a": ""})
    commands = "rm -r conf", "rm out/library/a", "rm module/new"
    assert [step(judged(project, command, enforced="full")) for command in commands] == ["review"] * 3
    project.work /= "out/notes"  # As under a home folder that is a repository of dotfiles.
    assert step(judged(project, "rm a", enforced="full")) == "review"


@pytest.mark.parametrize("command", ["git switch -qc topic", "git checkout -qb topic"])
def test_a_new_branch_is_plain_git_with_its_options_joined(project, command):
    assert step(judged(project, command, enforced="full")) == "allow"
