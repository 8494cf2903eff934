import pytest

from fx.workspace.listing import list_files
from support.tool_calls import git, plant

FILES = [
    *("a.log", "keep.log", "a.txt", "b.txt", "1.txt", "#hash", "!bang", "space ", "[x]", "é.txt", "]", "{a,b}"),
    *("build/out", "build/keep", "doc/a.txt", "doc/x/b.txt", "doc/x/y/c.log", "src/build", "src/a.log", "src/doc/d"),
]
TREES = {
    "names": {".gitignore": "*.log\n!keep.log\nbuild/\n"},
    "anchors": {".gitignore": "/a.txt\ndoc/*.txt\n/build\n"},
    "double stars": {".gitignore": "doc/**/b.txt\n***/y\nbuild/**\n!build/keep\nsrc/**/\n1**t\n"},
    "no way back into an ignored folder": {".gitignore": "build\n!build/keep\n"},
    "all but some": {".gitignore": "*\n!*/\n!*.txt\n"},
    "escapes": {".gitignore": "#hash\n\\!bang\nspace\\ \n\\[x\\]\na.txt   \n{a,b}\n"},
    "sets": {".gitignore": "[[:digit:]].txt\n[!b-z].log\n[\\]]\ndoc[!a]a.txt\n"},
    "saved on Windows": {".gitignore": "\ufeff*.log\r\nbuild/\r\n"},
    "nested": {".gitignore": "*.log\n", "src/.gitignore": "!a.log\n/doc\n", "doc/.gitignore": "x/*.txt\n"},
    "exclude": {".git/info/exclude": "*.txt\n", ".gitignore": "!b.txt\n"},
}


def listed(folder):
    return sorted(list_files(str(folder)).files)


@pytest.mark.parametrize("ignores", TREES.values(), ids=TREES)
def test_a_repository_is_listed_as_git_lists_it(tmp_path, ignores):
    git(tmp_path, "init")
    plant(tmp_path, dict.fromkeys(FILES, "") | ignores)
    for folder in (tmp_path, tmp_path / "doc"):
        by_git = git(folder, "ls-files", "-zco", "--exclude-standard").decode().split("\0")[:-1]
        assert listed(folder) == sorted(by_git)


def test_generated_folders_are_skipped_only_outside_a_repository(tmp_path):
    plant(tmp_path, {"a": "", "b.log": "", "node_modules/c": "", ".gitignore": "*.log"})
    assert listed(tmp_path) == [".gitignore", "a"]
    git(tmp_path, "init")
    assert listed(tmp_path) == [".gitignore", "a", "node_modules/c"]
