"""What the gate parsed is what shells run. Every program here is a stub that records its arguments."""

import os
import random
import shlex
import subprocess

import pytest

from fx.permissions.shell import plan
from fx.permissions.shell.syntax import Part, Unparseable, parse
from fx.permissions.shell.wrappers import unwrap
from support.judging import judged, step
from support.tool_calls import plant
from support.waiting import PATIENCE, require

SEED, COUNT = int(os.environ.get("FX_TEST_SEED", "5")), int(os.environ.get("FX_TEST_COUNT", "60"))
SHELLS = ["sh", "dash", "bash", "bash -O extglob", "zsh -f", "zsh -f -o extendedglob -o rcquotes"]
FORMS = r"""
pwd | ls -la src | cat -n a | head -n 5 a | tail -20 a | wc -l a | sort -rn a | uniq -c | cut -d, -f1 a | nl -ba a
du -sh src | grep -rn 'a b' src | grep -E "a\.b" a | rg -g '*.py' x | find . -name '*.py' -type f | sed -n '1,5p' a
echo 'a $b' | printf '%s\n' a | tr -d x | which node | basename a/b | dirname a/b | uname -a | whoami | true
git status --short | git diff --stat HEAD~1 -- a | git log --oneline -n 5 --format='%h %s' | git show HEAD^ | git branch
git blame -L 1,5 a | git ls-files | git rev-parse --abbrev-ref HEAD | git stash list | git remote -v | git grep -n x
git add -A | git commit -m "It's done" | git switch -c a/b | git stash pop | git tag -a v1 -m 'v 1' | git mv a b
"""
FORMS = [form for line in FORMS.strip().split("\n") for form in line.split(" | ")]
ORDINARY = ["a", "b1", "-n", "x=y", "a/b", "%s", "@", "+", ":", ",", "2", "'a b'", '"a b"', "''", "'$x;*'", r'"a\.b"']
TRICKY = [*"~^#!=*?[]{}()<>\\'\"$`&é\t\n\r\xa0", "HEAD~1", "\\\n", "\\ ", "{a,b}", "$'a'", "'\n'", '"!"', r'"\$"', "=a"]
JOINS = [" && ", "; ", "\n", " | ", "&&", ";", " 2>&1 | ", " 2>/dev/null; ", " >/dev/null && ", " &&\n"]


def generated(rng, names):
    def word():
        return "".join(rng.choice(TRICKY if rng.random() < 0.15 else ORDINARY) for _ in range(rng.randint(1, 3)))

    parts = [" ".join([rng.choice(names), *(word() for _ in range(rng.randint(0, 3)))]) for _ in range(3)]
    return parts[0] + "".join(rng.choice(JOINS) + part for part in parts[1 : rng.randint(1, 3)])


class Stubs:
    def __init__(self, place, names):
        self.folder, self.logs, self.work = place.home / "bin", place.home / "logs", place.work
        self.logs.mkdir()
        record = f'#!/bin/sh\nprintf "%s\\0" "${{0##*/}}" "$@" > {self.logs}/$CASE.$$\n'
        plant(self.folder, dict.fromkeys(names, record))
        for name in names:
            (self.folder / name).chmod(0o755)
        plant(place.work, dict.fromkeys(["a", "src/b.py", "HEAD", "b1"], ""))

    def run(self, shell, commands):
        """For each command, the arguments of every program that it started."""
        program, *options = shell.split()
        script = "".join(f"(export CASE={n}; eval {shlex.quote(text)}; wait)\n" for n, text in enumerate(commands))
        env = {"PATH": f"{self.folder}:{os.defpath}", "HOME": str(self.work), "LANG": "C.UTF-8"}
        argv = [require(program), *options, "-c", script]
        subprocess.run(argv, cwd=self.work, env=env, input=b"", capture_output=True, timeout=PATIENCE * 3)
        ran = [[] for _ in commands]
        for log in self.logs.iterdir():
            ran[int(log.stem)].append(os.fsdecode(log.read_bytes()).split("\0")[:-1])
            log.unlink()
        return [sorted(each) for each in ran]


def words_of(text):
    return sorted([word.text for word in link.words] for link in parse(text).chain if isinstance(link, Part))


def sample(seed, count, names, wanted):
    rng, found = random.Random(seed), []
    while len(found) < count:
        text = generated(rng, names)
        try:
            stubbed = all(part.words[0].text in names for part in parse(text).parts)
            found += [text] if stubbed and wanted(text) else []
        except Unparseable:
            continue
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_a_command_that_a_wildcard_may_allow_runs_as_parsed(place, shell):
    commands = sample(SEED, COUNT, ["one", "two"], lambda text: parse(text).portable)
    ran = Stubs(place, ["one", "two"]).run(shell, commands)
    assert dict(zip(commands, ran, strict=True)) == {text: words_of(text) for text in commands}


@pytest.mark.parametrize("shell", SHELLS)
def test_every_form_that_is_not_reviewed_runs_as_parsed(place, monkeypatch, shell):
    stubs = Stubs(place, {form.split()[0] for form in FORMS})
    monkeypatch.setattr(plan, "trusted", lambda name, _: f"{stubs.folder}/{name}")
    monkeypatch.setattr(plan, "_harden", lambda *_: {})

    def direct(text):
        judgement = judged(place, text, enforced="full" if "git" in text else "none")
        return step(judgement) == "allow" and judgement.terms.argv and judgement.terms.argv[-1]

    message = 'git commit -m "$(cat <<\'EOF\'\nFix `it`\n\nIt\'s "$done".\nEOF\n)"'
    commands = [*FORMS, message, *sample(SEED, COUNT // 2, ["echo", "cat", "grep", "ls"], direct)]
    assert [text for text in commands if not direct(text)] == []
    ran = stubs.run(shell, [direct(text) for text in commands])
    for argv in (argv for each in ran for argv in each if argv[0] == "git"):
        assert [argv.pop(1), argv.pop(1)] == ["-C", str(place.work)]
    assert dict(zip(commands, ran, strict=True)) == {text: words_of(text) for text in commands}
    assert ran[len(FORMS)] == [["git", "commit", "-m", 'Fix `it`\n\nIt\'s "$done".']]


NESTS = [
    *("echo $({})", "echo `{}`", 'echo "$({})"', 'echo "`{}`"', "echo ${{x:-$({})}}", "echo ${{x:-`{}`}}", "({})"),
    *("{{ {}; }}", "echo a\n{}", "echo a\n\\{}", "echo a # b\n{}", "echo a#b; {}", "echo \\\n a; {}", "x=$({})"),
    *("cat <<E\n$({})\nE", "cat <<E\n`{}`\nE", "cat <<-E\n\t$({})\n\tE", "cat <<E | {}\na\nE", "cat <<E\na\nE\n{}"),
    *("cat <<'E' 2>&1 | {}\na\nE", "cat <<'E' >/dev/null; {}\nE", "echo \"<<'E' 2>&1 | cat\n\"; {}\nE"),
    *(
        "cat <<E 2>&1 | cat\n$({})\nE",
        "cat <<-'E' 2>&1 | cat\n\tE\n{}\nE",
        'echo "$\\\n({})"',
        "sh <<'E' 2>&1 | cat\n{}\nE",
    ),
    *("cat <({})", "echo $((1 + $({})))", "[[ -n $({}) ]]", "if {}; then :; fi", "case a in a) {};; esac", "! {}"),
    *("env A=1 {}", "echo a | xargs {}", "sh -c {!r}", "eval {!r}", "echo a >/dev/null {}; {}", ": > $({})a", "{} &"),
    *("echo 'a\\'; {}", 'echo "a\\\\"; {}', "echo $'a\\''; {}", "echo a\\ #; {}", "nice {}", "echo ${{x#$({})}}"),
]


@pytest.mark.parametrize("shell", ["bash", "zsh -f"])
def test_no_command_that_runs_is_missed(place, shell):
    rng, unseen = random.Random(SEED), []
    commands = [nest.format("one", "one") for nest in NESTS]
    commands += [rng.choice(NESTS).format(*[rng.choice(commands[: len(NESTS)])] * 2) for _ in range(COUNT * 20)]
    for text in commands:
        try:
            contents = unwrap(parse(text))
        except Unparseable:
            continue
        if not contents.opaque and "one" not in (part.name for part in contents.parts):
            unseen.append(text)
    control, *ran = Stubs(place, ["one"]).run(shell, ["echo $(one)", *unseen])
    assert control == [["one"]]
    missed = [text for text, programs in zip(unseen, ran, strict=True) if programs]
    assert not missed, missed
