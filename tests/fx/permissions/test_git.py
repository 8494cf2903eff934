"""Git that nobody reviewed runs no program that the repository names. Each trap is first seen to work."""

import os
import subprocess

import pytest

from fx.config.rules import Rule
from support.judging import commit, judged, step
from support.tool_calls import git, plant
from support.waiting import PATIENCE


class Trapped:
    def __init__(self, place):
        self.place, self.work, self.mark = place, place.work, place.home / "ran"
        self.program = str(place.home / "trap")
        self.script(place.home / "trap")
        plant(place.home, {".gitconfig": "[user]\nname = T\nemail = t@example.com\n"})
        commit(self.work, {"a.txt": "one\n", ".gitattributes": "*.txt filter=f.x diff=d merge=m\n"})
        plant(self.work, {"a.txt": "two\n"})

    def script(self, path):
        path.write_text(f"#!/bin/sh\n: > {self.mark}\nexit 1\n")
        path.chmod(0o755)

    def set(self, *keys, folder=None):
        for key in keys:
            git(folder or self.work, "config", key, self.program)

    def springs(self, argv, environment=None):
        self.mark.unlink(missing_ok=True)
        env = os.environ | (environment or {})
        self.done = subprocess.run(argv, cwd=self.work, env=env, input=b"", capture_output=True, timeout=PATIENCE)
        return self.mark.exists()

    def outcome(self, command, enforced="none"):
        """Runs it on the gate's terms if the gate lets it, and then as a user's shell would."""
        self.mark.unlink(missing_ok=True)
        judgement = judged(self.place, command, enforced=enforced)
        assert not self.mark.exists()
        if (outcome := step(judgement)) == "allow":
            assert not self.springs(judgement.terms.argv or ["sh", "-c", command], judgement.terms.environment)
            self.output = self.done.stdout.decode()
        assert self.springs(["sh", "-c", command]), self.done
        return outcome


@pytest.fixture
def repo(place):
    return Trapped(place)


@pytest.mark.parametrize("form", ["direct", "among other commands"])
@pytest.mark.parametrize(
    ("key", "command", "shows"),
    [
        ("core.fsmonitor", "git status --short", " M a.txt"),
        ("filter.f.x.clean", "git diff", "+two"),
        ("filter.f.x.process", "git diff", "+two"),
        ("diff.d.textconv", "git log -p", "+one"),
        ("diff.d.textconv", "git blame a.txt", "two"),
    ],
)
def test_a_read_runs_with_the_program_turned_off(repo, key, command, shows, form):
    repo.set(key)
    git(repo.work, "config", "filter.f.x.required", str("filter" in key))
    assert repo.outcome(*([command] if form == "direct" else [f"{command} | awk 1", "full"])) == "allow"
    assert shows in repo.output


@pytest.mark.parametrize("key", ["diff.external", "diff.d.command"])
def test_a_program_that_cannot_be_turned_off_is_reviewed(repo, key):
    repo.set(key)
    assert repo.outcome("git diff") == "review"


def test_a_signature_is_not_checked_by_the_repositorys_program(repo):
    text = git(repo.work, "cat-file", "commit", "HEAD").decode()
    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n\n"
    plant(repo.work, {"signed": text.replace("\n\n", signature, 1)})
    git(repo.work, "update-ref", "HEAD", git(repo.work, "hash-object", "-wt", "commit", "signed").decode().strip())
    repo.set("gpg.program")
    assert repo.outcome("git log '--format=%G?'") == "review"


def test_settings_in_an_included_file_count(repo):
    plant(repo.work, {"more": f'[filter "f.x"]\nclean = {repo.program}\n'})
    git(repo.work, "config", "include.path", "../more")
    assert repo.outcome("git diff") == "allow"


@pytest.mark.parametrize("command", ["git status", "git -C sub diff", "cd sub && git diff"])
def test_so_do_those_of_a_repository_inside(repo, command):
    commit(sub := repo.work / "sub", {"b.txt": "one\n", ".gitattributes": "*.txt filter=inner\n"})
    git(repo.work, "add", "sub")
    plant(sub, {"b.txt": "two\n"})
    os.utime(sub / "b.txt", (1, 1))
    repo.set("filter.inner.clean", folder=sub)
    assert repo.outcome(command) == "allow"


def test_and_those_of_a_bare_one_among_the_files(repo):
    git(repo.work, "clone", "-q", "--bare", ".", "vendor")
    plant(repo.work, {"vendor/info/attributes": "* diff=d\n"})
    repo.set("diff.d.textconv", folder=repo.work / "vendor")
    assert repo.outcome("git -C vendor log -p") == "allow"


def test_a_missing_object_is_not_fetched_through_the_repositorys_ssh_command(repo):
    blob = git(repo.work, "rev-parse", "HEAD:a.txt").decode().strip()
    (repo.work / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for key, value in {"remote.o.url": "nowhere.invalid:x", "remote.o.promisor": "true"}.items():
        git(repo.work, "config", key, value)
    repo.set("core.sshCommand")
    assert repo.outcome("GIT_NO_LAZY_FETCH=0 git show HEAD:a.txt") == "review"
    terms = judged(repo.place, "git show HEAD:a.txt").terms
    assert not repo.springs(terms.argv, terms.environment | {"GIT_NO_LAZY_FETCH": "0"})


@pytest.mark.parametrize("key", ["core.pager", "pager.log"])
def test_no_pager_starts_even_at_a_terminal(repo, key):
    repo.set(key)
    terms, (master, slave) = judged(repo.place, "git log").terms, os.openpty()
    with open(master), open(slave):
        for environment, runs in ((terms.environment, False), ({}, True)):
            subprocess.run(terms.argv, env=os.environ | environment, stdout=slave, timeout=PATIENCE)
            assert repo.mark.exists() == runs


def test_a_status_runs_no_hook(repo):
    repo.script(repo.work / ".git/hooks/post-index-change")
    os.utime(repo.work / ".gitattributes", (1, 1))
    assert repo.outcome("git status") == "allow"


@pytest.mark.parametrize("trap", ["hook", "hooks elsewhere", "filter"])
def test_a_commit_is_reviewed_rather_than_made_without_its_hooks_or_filters(repo, trap):
    if trap == "filter":
        repo.set("filter.f.x.clean")
    else:
        if trap == "hooks elsewhere":
            git(repo.work, "config", "core.hooksPath", "hooks")
        (hooks := repo.work / (".git/hooks" if trap == "hook" else "hooks")).mkdir(exist_ok=True)
        repo.script(hooks / "pre-commit")
    assert repo.outcome("git commit -am x", "full") == "review"
    terms = judged(repo.place, "git commit -am x", enforced="full").terms
    assert (terms.git_writable, terms.environment, terms.argv) == (True, {}, None)


def test_a_plain_commit_is_free_in_a_sandbox_and_opens_no_editor(repo):
    repo.set("core.editor", "core.fsmonitor")
    assert repo.outcome("git commit -a", "full") == "allow"
    terms = judged(repo.place, "git checkout -b topic && git add -A && git commit -m 'Say two'", enforced="full").terms
    assert terms.git_writable
    assert not repo.springs(terms.argv, terms.environment)
    assert git(repo.work, "log", "-1", "--format=%s", "topic") == b"Say two\n"
    assert [step(judged(repo.place, "git commit -m x", enforced=each)) for each in ("none", "landlock")] == [
        "review"
    ] * 2


def test_git_is_not_taken_from_the_workspace(repo, monkeypatch):
    repo.script(repo.work / "git")
    monkeypatch.setenv("PATH", f"{repo.work}:{os.environ['PATH']}")
    assert repo.outcome("git status") == "allow"


def test_settings_that_cannot_be_read_hold_the_command(repo):
    plant(repo.work, {".git/config": "[broken"})
    assert step(judged(repo.place, "git status")) == "review"


@pytest.mark.parametrize(
    "command",
    [
        *("git diff --output=x", "git diff /etc/passwd a.txt", "git -C .. status", "git -c core.pager=x log"),
        *("git grep -Ox y", "git diff --ext-diff", "git branch -D x", "git config core.pager x", "git status --help"),
        *(
            "sort -o a a",
            "uniq a b",
            "sed -n '1w x' a",
            "find . -delete",
            "rg --pre x y",
            "tail -f a",
            "ls ..",
            "ls > a",
        ),
        *("cat /etc/passwd", "cd .. && ls", "npm run build", "./ls", "A=1 ls", "ls &", "grep -R x ."),
    ],
)
def test_with_no_full_sandbox_only_what_reads_the_workspace_is_free(place, command):
    assert [step(judged(place, command, enforced=each)) for each in ("none", "landlock")] == ["review"] * 2


def test_git_does_not_show_a_closed_file_unreviewed(repo):
    def steps(*commands):
        return [step(judged(repo.place, each, [Rule("read", ".env", "deny")], enforced="full")) for each in commands]

    assert steps("git diff", "git status", "git log --stat") == ["allow"] * 3
    commit(repo.work, {".env": "token"})
    assert steps("git diff", "git show", "git log -p", "git grep token", "git show | awk 1") == ["review"] * 5


def test_a_file_that_is_closed_elsewhere_does_not_hold_up_git(repo):
    def showing(pattern, command="git show"):
        return step(judged(repo.place, command, [Rule("read", pattern, "deny")], enforced="full"))

    other = repo.place.home / "other"
    other.mkdir()
    commit(other, {"secret": "token"})
    assert [showing(f"{other}/", command) for command in ("git show", "git log -p | awk 1")] == ["allow"] * 2
    assert showing(f"{other}/", f"git -C {other} show") == "review"
    assert [showing(each) for each in (f"{repo.work}/gone", "/*.pem", f"{repo.work.parent}/w*")] == ["review"] * 3
    git(repo.work, "worktree", "add", str(other / "linked"))
    assert showing(f"{other}/") == "review"
