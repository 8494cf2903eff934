import os
import random

import pytest

from fx.workspace.git.config import read_config
from fx.workspace.git.index import read_index
from fx.workspace.git.layout import Repository, Unreadable, find_repository
from fx.workspace.listing import list_files
from support.git_listing import ls_files
from support.tool_calls import plant


@pytest.fixture
def agrees(git):
    def check(folder):
        listed = git(folder, "ls-files", "-zco", "--exclude-standard").split("\0")[:-1]
        assert ls_files(str(folder)) == sorted(set(listed))
        return listed

    return check


@pytest.fixture
def commit(git):
    def make(folder, files, *options):
        plant(folder, files)
        git(folder, "init", *options)
        git(folder, "add", "-f", ".")
        git(folder, "commit", "-m", "files")
        return folder

    return make


def test_a_worktree_has_its_own_index_and_settings_and_shares_the_rest(home, git, commit, agrees):
    main, linked = commit(home / "main", {"a": ""}), home / "linked"
    git(main, "worktree", "add", linked)
    git(main, "config", "extensions.worktreeConfig", "true")
    git(linked, "config", "--worktree", "core.excludesFile", "~/own")
    plant(home, {"own": "*.o", "main/.git/info/exclude": "*.log", "main/b.o": ""})
    plant(linked, dict.fromkeys(["b.o", "c.log", "d.log"], ""))
    git(linked, "add", "-f", "d.log")
    assert (sorted(agrees(main)), agrees(linked)) == (["a", "b.o"], ["a", "d.log"])
    assert find_repository(str(linked)) == Repository(str(linked), f"{main}/.git/worktrees/linked", f"{main}/.git")


def test_submodules_and_nested_repositories_are_one_entry_to_git_but_are_searched(home, git, commit, agrees):
    library, root = commit(home / "library", {"code": "", ".gitignore": "*.o"}), commit(home / "root", {"a": ""})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    commit(root / "nested", {"b.log": ""})
    plant(root, {".gitignore": "*.log\nvendor", "vendor/library/code.o": "", "false/.git/x": "", "false/c": ""})
    assert {"vendor/library", "nested/", "false/c"} < set(agrees(root))
    agrees(root / "vendor/library")
    inner = ["nested/b.log", "vendor/library/.gitignore", "vendor/library/code"]
    assert list_files(str(root)).files == [".gitignore", ".gitmodules", "a", "false/c", *inner]
    assert list_files(str(root / "vendor")).files == ["library/.gitignore", "library/code"]


@pytest.mark.parametrize("kind", ["sha1", "sha256"])
def test_a_sparse_checkout_lists_what_is_not_on_disk_and_obeys_its_ignore_files(kind, home, git, commit, agrees):
    files = {f"{top}/deep/name-{number}": "" for top in ("in", "out") for number in range(60)}
    root = commit(home / "root", files | {"out/.gitignore": "*.o"}, f"--object-format={kind}")
    commit(root, {"out/deep/more": "", "in/deep/more": "", "in/deep/most": ""})  # So that trees are stored as deltas.
    git(root, "sparse-checkout", "set", "--sparse-index", "in")
    assert "out/\n" in git(root, "ls-files", "--sparse")
    assert "out/deep/more" in agrees(root)
    for by_offset in ("true", "false"):
        git(root, "-c", f"repack.useDeltaBaseOffset={by_offset}", "repack", "-adf")
        os.utime(root / ".git/index")
        assert "out/deep/more" in agrees(root)
    git(home, "clone", "--shared", "--sparse", root, "borrower")
    git(home / "borrower", "sparse-checkout", "set", "--sparse-index", "in")
    assert "out/deep/more" in agrees(home / "borrower")
    git(root, "sparse-checkout", "set", "--no-sparse-index", "in")
    plant(root, {"out/new.o": "", "out/new.c": ""})
    assert {"out/new.o", "out/new.c"} & set(agrees(root)) == {"out/new.c"}
    assert "out/deep/more" not in list_files(str(root)).files


def test_an_ignore_file_over_the_limit_is_not_heeded_off_the_disk_either(home, git, commit):
    root = commit(home / "root", {"in/a": "", "out/.gitignore": "*.o\n#" + "x" * (1 << 20)})
    git(root, "sparse-checkout", "set", "in")
    plant(root, {"out/new.o": ""})
    assert list_files(str(root)).files == ["in/a", "out/new.o"]


@pytest.mark.parametrize("version", ["2", "4"])
def test_a_split_index_with_long_runs_of_changes(version, home, git, commit, agrees):
    root = commit(home / "root", {f"{top}/{'n' * 150}{number}": "" for top in "abc" for number in range(140)})
    plant(root, {".git/info/exclude": "*"})
    git(root, "config", "splitIndex.maxPercentChange", "100")
    git(root, "update-index", "--index-version", version)  # With a change of version, git would not split it.
    git(root, "update-index", "--split-index")
    git(root, "rm", "-r", "--cached", "b")
    plant(root, {f"c/{'n' * 150}{number}": "changed" for number in range(141)})
    git(root, "add", "-f", "c")
    assert b"link" in (root / ".git/index").read_bytes()
    assert len(agrees(root)) == 281


def test_a_file_in_conflict_is_listed_once(home, git, commit, agrees):
    root = commit(home / "root", {"a": "base"}, "-b", "main")
    git(root, "switch", "-c", "other")
    commit(root, {"a": "theirs"})
    git(root, "switch", "main")
    commit(root, {"a": "ours"})
    git(root, "merge", "other", check=False)
    assert agrees(root) == ["a"] * 3


@pytest.mark.parametrize("name", ["index", "config", "info/exclude", "commondir", "HEAD"])
@pytest.mark.parametrize(
    "spoil", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path), lambda p: p.write_text("[")]
)
def test_a_repository_with_a_spoilt_part_is_still_searched(name, spoil, home, git):
    git(home, "init", "root")
    plant(root := home / "root", {"a": "", "b.o": "", ".gitignore": "*.o"})
    (root / ".git" / name).unlink(missing_ok=True)
    spoil(root / ".git" / name)
    assert list_files(str(root)).files == [".gitignore", "a"]


def test_config_that_includes_itself_is_refused(home, git):
    git(home, "init")
    plant(home, {".git/config": "[include]\n" + "path = config\n" * 9})
    with pytest.raises(Unreadable, match="included too many times"):
        ls_files(str(home))


def test_damage_to_an_index_or_a_pack_is_reported_or_harmless(home, git, commit):
    root, rng, refused = commit(home / "root", {f"{top}/b/c": top for top in "xyz"}), random.Random(0), 0
    git(root, "sparse-checkout", "set", "--sparse-index", "x")
    git(root, "repack", "-ad")
    layout = find_repository(str(root))
    for path in [root / ".git/index", *root.glob(".git/objects/pack/*")]:
        good = path.read_bytes()
        path.chmod(0o600)
        for at in rng.choices(range(len(good)), k=100):
            path.write_bytes(good[:at] + rng.choice([b"", rng.randbytes(1) + good[at + 1 :]]))
            try:
                read_index(layout, read_config(layout))
            except Unreadable:
                refused += 1
        path.write_bytes(good)
    assert refused > 50
