"""Random trees, ignore files and settings. FX_TEST_SEEDS=2000 tries more of them."""

import contextlib
import os
import random
import re
import shutil
import sys

import pytest

from fx.workspace.git.config import read_config
from fx.workspace.git.layout import Unreadable, find_repository
from fx.workspace.index import cache
from support.git_listing import ls_files
from support.tool_calls import plant

SEEDS = range(int(os.environ.get("FX_TEST_SEEDS", 20)))
NAMES = ["a", "b", "ab", "a.c", "b.c", "a.o", ".h", "x y", "z ", "#n", "!n", "[a]", "a*", "a-b", "\\", "1", "a\nb"]
if sys.platform == "linux":  # Other systems take these for the same name as another, or refuse them.
    NAMES += ["A", "B.C", "Ab", "é", "É", os.fsdecode(b"\xe9"), ".GIT"]
PIECES = [
    *("a", "b", "A", ".c", ".o", "*", "*", "*", "?", "é", " ", "\\ ", "\\", "\\a", "\\A", "\\*", "#", "\\#n", "\\!n"),
    *("[ab]", "[!a]", "[^b]", "[a-c]", "[A-C]", "[c-a]", "[A]", "[]a]", "[a-]", "[a/]", "[", "]", "\\[a]", "[\\\\]"),
    *("[[:upper:]]", "[[:punct:]]", "[[:digit:]a]", "[![:alpha:]]", "[[:odd:]]", "[--a]", "[é]", "**"),
]


def a_path(rng):
    return "/".join([*rng.choices([*NAMES[:3] * 6, *NAMES], k=rng.randrange(4)), rng.choice(NAMES)])


def an_ignore_file(rng):
    def name():
        return rng.choice([rng.choice(NAMES[:6]), "*", "**", *["".join(rng.choices(PIECES, k=rng.randint(1, 3)))] * 4])

    lines = []
    for _ in range(rng.randrange(7)):
        body = rng.choice(["", "", "/"]) + "/".join(name() for _ in range(rng.choice([1, 1, 1, 2, 2, 3])))
        # Some versions of git let the stars in a**/b cross folders, against their own manual.
        body = re.sub(r"(?<=[^/*])\*\*+", "*", body)
        lines.append(rng.choice(["", "", "!"]) + body + rng.choice(["", "", "", "/", "  "]))
    return os.fsencode(rng.choice(["", "", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines))


def folders_of(root):
    return sorted(path for path in [root, *root.rglob("*")] if is_real_folder(path) and ".git" not in path.parts)


def is_real_folder(path):
    return path.is_dir() and not path.is_symlink()


def change_files(rng, root, count):
    for _ in range(count):
        path, roll = root / a_path(rng), rng.random()
        if any(parent.is_symlink() for parent in path.parents):
            continue
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(path):
                shutil.rmtree(path) if is_real_folder(path) else path.unlink()
            if roll < 0.8:
                path.touch()
            elif roll < 0.9:
                path.symlink_to(rng.choice(["a", "b", ".", "nowhere", path.name]))
            elif roll < 0.93:
                os.mkfifo(path)


def change_ignores(rng, root, home):
    shared = [root / ".git/info/exclude", home / ".config/git/ignore", home / "one", home / "two", root / "three"]
    for path in [*rng.sample(shared, 2), *(folder / ".gitignore" for folder in rng.choices(folders_of(root), k=3))]:
        plant(path.parent, {path.name: an_ignore_file(rng)})


def change_settings(rng, root, home):
    conditions = [
        *(f"gitdir:{root}/", f"gitdir:{root}", "gitdir:work/.git", "gitdir:WORK/", "gitdir/i:WORK/", "gitdir:~/w*/"),
        *("gitdir:./work/", "onbranch:topic/", "onbranch:t*", "hasconfig:remote.*.url:https://example.com/**", "odd:"),
    ]

    def settings():
        excludes = rng.choice(["~/one", f'"{home}/two" ; why', "three", "", "~/missing"])
        case = rng.choice(["", " = false", "=On", " = 0", " = 1"])
        return rng.choice([f"[core]\n\texcludesFile = {excludes}\n", f"[Core] ignoreCase{case}\n", ""])

    def including():
        header = rng.choice(["include", *(f'includeIf "{condition}"' for condition in conditions)])
        return f"{settings()}[{header}]\npath = {rng.choice(['~/first', '~/second', 'first'])}\n{settings()}"

    plant(home, {"first": settings() + settings(), "second": settings() + "[include]\npath=first"})
    plant(home, {name: including() for name in ("system", ".gitconfig", ".config/git/config", "local")})


def change_index(rng, root, git):
    files = [path for folder in folders_of(root) for path in sorted(folder.iterdir()) if not is_real_folder(path)]
    for path in rng.sample(files, min(len(files), 3)):
        git(root, "--literal-pathspecs", "add", rng.choice(["-f", "-fN"]), "--", path, check=False)
    if rng.random() < 0.3:
        git(root, "add", "--ignore-errors", ".", check=False)
    git(root, "update-index", rng.choice(["--index-version=4", "--index-version=2", "--split-index"]))
    if rng.random() < 0.3:
        git(root, "--literal-pathspecs", "rm", "-rf", "--cached", rng.choice(NAMES[:3]), check=False)
    if rng.random() < 0.2:
        git(
            root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * name_length(root)},{a_path(rng)}", check=False
        )
    if rng.random() < 0.3:
        git(rng.choice(folders_of(root)), "init", "--template=")


def name_length(root):
    return 64 if "sha256" in (root / ".git/config").read_text() else 40


@pytest.mark.parametrize("seed", SEEDS)
def test_a_changing_repository_is_listed_as_git_lists_it(seed, home, git, monkeypatch):
    rng, root = random.Random(seed), home / "work"
    monkeypatch.setattr(cache, "SETTLING_NS", 10_000_000)
    monkeypatch.setattr(cache, "MIN_SAVED_FOLDERS", 0)
    git(home, "init", "--template=", "-b", "topic/x", f"--object-format={rng.choice(['sha1', 'sha256'])}", "work")
    with (root / ".git/config").open("a") as config:
        config.write('[include]\npath = ~/local\n[remote "origin"]\nurl = https://example.com/a/b\n')
    change_files(rng, root, 60)
    changes = [
        lambda: change_index(rng, root, git),
        lambda: change_ignores(rng, root, home),
        lambda: change_settings(rng, root, home),
        lambda: change_files(rng, root, 10),
    ]
    for change in [*changes, *rng.choices(changes, k=3)]:
        change()
        for folder in (rng.choice(folders_of(root)), root):
            listed = git(folder, "ls-files", "-zco", "--exclude-standard").split("\0")[:-1]
            if rng.random() < 0.3:
                cache._recent.clear()
            assert ls_files(str(folder)) == sorted(set(listed) - {"./"})


@pytest.mark.parametrize("seed", SEEDS)
def test_settings_are_read_or_refused_as_git_does(seed, home, git):
    rng = random.Random(seed)
    git(home, "init", "--template=")
    heads = ["[a]", "[A.b]", '[a "B c"]', '[a  "\\"\\x"]', "[a]k=1", "", "# c", ";c\\", "k", "K-2 "] * 6
    heads += ["[a b]", "[", "1=2", "k #c", '[a "b" ]', "[]", "k_=1"]
    values = ["v", " ", "  ", '" q;# "', "\\n", "\\t", '\\"', "\\\\", "\\\n", "#c", ";", "=", "é", '""'] * 6 + [
        '"',
        "\\q",
    ]
    for _ in range(5):
        lines = [rng.choice([rng.choice(heads), "k =" + "".join(rng.choices(values, k=4))]) for _ in range(6)]
        plant(home, {".git/config": rng.choice(["\n", "\r\n"]).join(["[first]", *lines])})
        if (listed := git(home, "config", "--list", "-z", check=False)) is None:
            with pytest.raises(Unreadable, match=r"config, line \d"):
                read_config(find_repository(str(home)))
        else:
            settings = read_config(find_repository(str(home))).settings
            assert "".join(key + ("" if value is None else f"\n{value}") + "\0" for _, key, value in settings) == listed
