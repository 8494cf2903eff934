import os

from support.fx import call
from support.tool_calls import assert_fails, git, plant, play


def glob(pattern, **options):
    return call("glob_files", pattern=pattern, **options)


def test_patterns(fx):
    plant(fx.work, dict.fromkeys(["a.py", ".b.py", "src/c.py", "src/d.ts", "src/deep/e.tsx", "app/[id]/f"], ""))
    expected = [
        (glob("*.py"), ".b.py a.py src/c.py"),
        (glob("./*.py"), ".b.py a.py"),
        (glob(f"{fx.work}/*.py"), ".b.py a.py"),
        (glob("src/*"), "src/c.py src/d.ts"),
        (glob("src/"), "src/c.py src/d.ts src/deep/e.tsx"),
        (glob("src/**/*.{ts,tsx}"), "src/d.ts src/deep/e.tsx"),
        (glob("[!a].??"), "src/c.py src/d.ts"),
        (glob(r"app/\[id]/*"), "app/[id]/f"),
        (glob("deep/*", path="src"), "src/deep/e.tsx"),
        (glob("*.py", mode="count"), "3 files match."),
    ]
    *results, hint = play(fx, *(step for step, _ in expected), glob("app/[id]/*"))
    assert [result.replace("\n", " ") for result in results] == [paths for _, paths in expected]
    assert r"write \[" in hint


def test_a_long_list_keeps_the_files_nearest_the_top(fx):
    plant(fx.work, dict.fromkeys([*(f"a/{n}" for n in range(120)), "z"], ""))
    [result] = play(fx, glob("*"))
    *paths, note = result.split("\n")
    assert (len(paths), paths[-1]) == (100, "z")
    assert "100 of 121" in note


def test_an_ignored_folder_is_listed_only_when_it_is_named(fx):
    git(fx.work, "init")
    plant(fx.work, {".gitignore": "node_modules\ndist\nout/*\n", ".venv/.gitignore": "*"})
    plant(fx.work, dict.fromkeys(["a.js", "node_modules/b.js", "node_modules/dist/c.js", "out/d.js", ".venv/e.js"], ""))
    results = play(fx, *(glob("*.js", path=path) for path in (".", "node_modules", "out", ".venv")))
    assert results == ["a.js", "node_modules/b.js\nnode_modules/dist/c.js", "out/d.js", ".venv/e.js"]


def test_pipes_and_links_to_folders_are_passed_over(fx):
    plant(fx.work, {"a": ""})
    os.mkfifo(fx.work / ".gitignore")
    for name, target in {"again": ".", "loop": "loop", "broken": "nowhere", "link": "a"}.items():
        (fx.work / name).symlink_to(target)
    assert play(fx, glob("*")) == ["a\nlink"]


def test_no_pattern_runs_away(fx):
    stars, folders = "*a" * 30 + "*b", "**/a/" * 20 + "b"
    plant(fx.work, {"a" * 100: "", "a/" * 60 + "c": "", ".gitignore": f"{stars}\n{folders}\n"})
    results = play(fx, *(glob(pattern, mode="count") for pattern in (stars, folders, "*")))
    assert results == ["0 files match.", "0 files match.", "3 files match."]


def test_each_failure_says_how_to_succeed(fx):
    plant(fx.work, {"file": ""})
    expected = [
        (glob("../*"), "invalid_pattern", "Put the folder in path"),
        (glob(f"{fx.home}/*"), "invalid_pattern", "Put the folder in path"),
        (glob("[z-a]"), "invalid_pattern", "backslash"),
        (glob("{a,b}" * 20), "invalid_pattern", "too many alternatives"),
        (glob("*", path="missing"), "not_found", "Check the path"),
        (glob("*", path="file"), "file_error", "a folder is needed"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
