"""Snapshots and their reversal, against a real disk."""

import os
import random
import shutil
import stat
import subprocess
import time

import pytest

from fx.workspace.paths import Workspace
from fx.workspace.snapshots import recording, scan, upkeep
from fx.workspace.snapshots.merge import without_change
from fx.workspace.snapshots.recording import Recording, snapshot_for
from fx.workspace.snapshots.restore import restore, with_closed_folders
from fx.workspace.snapshots.reversal import Reversal
from fx.workspace.snapshots.vault import SnapshotError, Step, open_vault, vault_folder
from support.trees import picture

NAMES = ["a", "b", ".env", "two\nlines", os.fsdecode(b"\xff"), "-rf"]


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(tmp_path / "profile"))
    (root := tmp_path.resolve() / "work").mkdir()
    return root


def turn(root, act, session="s", added=()):
    recorded = Recording(Workspace(str(root), tuple(map(str, added))), session, "turn", lambda: False)
    subprocess.run(act, shell=True, cwd=root, check=True) if isinstance(act, str) else act()
    recorded.end()


def take_back(root, count, session="s", meanwhile=lambda: None):
    """The last steps, of which this becomes one. Returns the paths that it left, with why."""
    with open_vault(vault_folder(str(root))) as vault:
        steps = vault.steps(session)[-count:]
        snapshot_for(vault, steps)
        reversal = Reversal(vault, steps)
        vault.save(step := Step(session, steps[-1].roots, changes=with_closed_folders(reversal.changes), is_open=False))
        meanwhile()
        left = reversal.left | restore(vault, step)
    return {os.path.relpath(os.fsdecode(path), root): why for path, why in left.items()}


def remove(path):
    if path.is_dir() and not path.is_symlink():
        subprocess.run(["chmod", "-R", "u+w", path], check=True)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def meddle(root, rng, names=NAMES):
    """One edit or command, at random."""
    folders = [root, *(root / path for path, (mode, _) in picture(root).items() if stat.S_ISDIR(mode))]
    folders = [each for each in sorted(folders) if set(each.relative_to(root).parts) <= set(names)]
    path, other = (rng.choice(folders) / rng.choice(names) for _ in range(2))
    if not all(each.parent.stat().st_mode & stat.S_IWUSR for each in (path, other)):
        return path.parent.chmod(0o755)
    is_there, kind = os.path.lexists(path) and not path.is_symlink(), rng.randrange(9)
    if kind == 0 and is_there:
        path.chmod(rng.choice([0o755, 0o700, 0o555, 0o1775] if path.is_dir() else [0o755, 0o600, 0o444, 0o4755]))
    elif kind == 1 and is_there and path.is_file() and (status := path.stat()).st_mode & stat.S_IWUSR:
        path.write_bytes(rng.randbytes(status.st_size))  # Neither its size nor its time gives it away.
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif kind == 2 and os.path.lexists(path) and not os.path.lexists(other) and path not in other.parents:
        subprocess.run(["mv", "--", path, other], check=False, capture_output=True)
    else:
        remove(path)
        if kind in (3, 4):
            path.mkdir()
        elif kind == 5:
            path.symlink_to(rng.choice([*names, "..", "nowhere"]))
        elif kind != 6:
            path.write_bytes(rng.choice([b"", b"a\r\nb", rng.randbytes(rng.randrange(2000))]))
    return None


@pytest.mark.parametrize("seed", range(24))
def test_rewinding_restores_bytes_modes_and_links_and_keeps_the_users_work(work, seed, monkeypatch):
    rng, pictures, mine = random.Random(seed), [], ["mine", "mine too"]
    if seed % 2:  # As if every file were old enough for its stamp to be trusted.
        monkeypatch.setattr(scan, "settled", lambda stamp: stamp)
    if seed % 3 == 0:
        subprocess.run(["git", "init", "-q"], cwd=work, check=True)
    (work / ".gitignore").write_text(".env\n!*/\n")

    def split():
        found = {path: what for path, what in picture(work).items() if not path.startswith(".git/")}
        users = {path: what for path, what in found.items() if path.startswith("mine")}
        return {path: what for path, what in found.items() if path not in users}, users

    def act(names=NAMES):
        time.sleep(0.011 * (seed % 2))  # A tick of the clock that stamps files.
        for _ in range(rng.randrange(1, 12)):
            meddle(work, rng, names)

    act()
    for _ in range(rng.randrange(2, 7)):
        pictures.append(split()[0])
        if len(pictures) > 2 and rng.random() < 0.3:
            take_back(work, rng.randrange(1, len(pictures)))
        else:
            turn(work, act)
        act(mine)
    end, users = split()
    count = rng.randrange(1, len(pictures) + 1)
    assert (take_back(work, count), split()) == ({}, (pictures[-count], users))
    assert (take_back(work, 1), split()) == ({}, (end, users))


@pytest.mark.parametrize("seed", range(24))
def test_nothing_that_the_user_wrote_over_the_same_paths_is_lost(work, seed):
    rng = random.Random(seed)
    for _ in range(10):
        meddle(work, rng)
    turn(work, lambda: [meddle(work, rng) for _ in range(15)])
    end = picture(work)
    for _ in range(6):
        meddle(work, rng)
    edited = picture(work)
    users = {path: content for path, (_, content) in edited.items() if content and content != end.get(path, "--")[1]}
    take_back(work, 1)
    assert {path: content for path, (_, content) in picture(work).items() if path in users} == users
    assert (take_back(work, 1), picture(work)) == ({}, edited)


@pytest.mark.parametrize("seed", range(12))
def test_a_restore_cut_at_any_call_can_be_run_again(work, seed, monkeypatch):
    rng = random.Random(seed)
    for _ in range(20):
        meddle(work, rng)
    start = picture(work)
    turn(work, lambda: [meddle(work, rng) for _ in range(20)])
    left = [0]

    def dying(function):
        def call(*arguments):
            function(*arguments)
            left[0] -= 1
            if not left[0]:
                raise SystemExit

        return call

    with open_vault(vault_folder(str(work))) as vault, monkeypatch.context() as patch:
        step = Step("s", [], changes=with_closed_folders(Reversal(vault, vault.steps("s")).changes))
        for name in ("unlink", "rmdir", "mkdir", "replace", "symlink", "chmod", "fchmod"):
            patch.setattr(os, name, dying(getattr(os, name)))
        for calls in [*rng.choices(range(1, 6), k=4), -1]:
            left[0] = calls
            try:
                assert restore(vault, step) == {}
            except SystemExit:
                continue
    assert picture(work) == start


def test_a_change_of_ignore_rules_is_not_taken_for_a_change_of_files(work):
    subprocess.run("mkdir out src; echo o > out/o; echo s > src/s; echo out > .gitignore", shell=True, cwd=work)
    start = picture(work)
    turn(work, "echo src > .gitignore; echo changed > src/s")
    assert (take_back(work, 1), picture(work)) == ({}, start)
    turn(work, "rm .gitignore")
    turn(work, "echo changed > out/o")
    assert (take_back(work, 2), picture(work)) == ({}, start)


def test_added_folders_and_inner_repositories_are_covered_but_not_the_profile(work, tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(work / "profile"))
    (added := tmp_path.resolve() / "added").mkdir()
    subprocess.run("git init -q . && git init -q inner; mkdir inner/src; mkfifo pipe", shell=True, cwd=work, check=True)
    turn(work, f"touch inner/src/a {added}/b profile/c; git init -q new; rm pipe", added=[added])
    assert take_back(work, 1) == {"new/.git": "ignored", "pipe": "unstored"}
    assert [path.exists() for path in (work / "inner/src/a", added / "b", work / "profile/c")] == [False, False, True]


def test_it_writes_through_no_link_and_over_no_last_moment_edit(work, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run("mkdir d e; echo 1 | tee d/a e/a f", shell=True, cwd=work, capture_output=True)
    turn(work, "rm d/a e/a; echo 2 > f")

    def link(name):
        (work / name).rmdir()
        (work / name).symlink_to(elsewhere)

    link("d")
    left = take_back(work, 1, meanwhile=lambda: [link("e"), (work / "f").write_text("mine")])
    assert left == {"d/a": "blocked", "e/a": "it changed during the rewind", "f": "it changed during the rewind"}
    assert (os.listdir(elsewhere), (work / "f").read_text()) == ([], "mine")


def test_a_workspace_that_was_removed_comes_back(work):
    subprocess.run("mkdir d; echo 1 > d/a", shell=True, cwd=work, check=True)
    start = picture(work)
    turn(work, lambda: shutil.rmtree(work))
    assert (take_back(work, 1), picture(work)) == ({}, start)


def test_merging_keeps_edits_to_other_lines_and_refuses_the_rest():
    assert without_change(b"a\nb\nc\n", b"A\nb\nc\n", b"A\nb\nC") == b"a\nb\nC"
    assert without_change(b"a\nb\nc\nd\ne\n", b"A\nb\nc\nd\nE\n", b"a\nb\nC\nd\nE\n") == b"a\nb\nC\nd\ne\n"
    assert without_change(b"a\nb\n", b"A\nb\n", b"A\nB\n") is None
    assert without_change(b"a\nb\n\0\n", b"A\nb\n\0\n", b"A\nb\n\0\0\n") is None


def test_the_oldest_turns_make_room_and_a_forgotten_session_frees_its_own(work, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_HISTORY_BYTES", 500_000)
    monkeypatch.setattr(upkeep, "SWEEP_AFTER_BYTES", 100_000)
    file, contents = f"{vault_folder(str(work))}/snapshots.db", [os.urandom(100_000) for _ in range(20)]
    for content in contents:
        turn(work, lambda content=content: (work / "a").write_bytes(content))
    assert os.path.getsize(file) < 800_000
    take_back(work, 3)
    assert (work / "a").read_bytes() == contents[-4]
    turn(work, "echo small > a", "other")
    upkeep.forget_session("s")
    assert os.path.getsize(file) < 200_000
    take_back(work, 1, "other")
    assert (work / "a").read_bytes() == contents[-4]
    upkeep.forget_session("other")
    assert os.path.getsize(file) < 60_000


def test_other_workspaces_make_room_unless_a_turn_is_running_there(work, monkeypatch):
    idle, busy = (work.with_name(name) for name in ("idle", "busy"))
    for root in (idle, busy):
        root.mkdir()
        turn(root, "touch a")
    running = Recording(Workspace(str(busy)), "s", "turn", lambda: False)
    monkeypatch.setattr(upkeep, "MAX_TOTAL_BYTES", 1)
    turn(work, "touch a")
    assert [os.path.exists(f"{vault_folder(str(root))}/snapshots.db") for root in (work, idle, busy)] == [1, 0, 1]
    running.end()


def test_a_workspace_unused_for_thirty_days_loses_its_snapshots(work):
    stores = []
    for days in (29, 31):
        (root := work.with_name(str(days))).mkdir()
        turn(root, "touch a")
        stores.append(f"{vault_folder(str(root))}/snapshots.db")
        os.utime(stores[-1], (time.time() - days * 86_400,) * 2)
    turn(work, "touch a")
    assert list(map(os.path.exists, stores)) == [True, False]


def test_over_a_gibibyte_of_new_content_is_refused_before_any_file_is_read(work, monkeypatch):
    monkeypatch.setattr(scan, "read_version", None)
    for name in range(129):
        with open(work / str(name), "wb") as file:
            file.truncate(8 << 20)
    with pytest.raises(SnapshotError, match="over 1,024 MiB"):
        turn(work, "true")


def test_too_large_a_workspace_is_refused_until_its_rules_change(work, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 5)
    subprocess.run("mkdir many; cd many; touch 1 2 3 4 5 6", shell=True, cwd=work, check=True)
    with pytest.raises(SnapshotError, match="name the large ones"):
        turn(work, "true")
    with monkeypatch.context() as patch, pytest.raises(SnapshotError):
        patch.setattr(recording, "Scan", None)
        turn(work, "true")
    (work / ".gitignore").write_text("many/\n")
    os.utime(work / ".gitignore", (time.time() + 1,) * 2)
    turn(work, "touch a")
    assert (take_back(work, 1), (work / "a").exists()) == ({}, False)


def test_a_refusal_holds_up_neither_a_rewind_nor_the_workspace_without_its_added_folder(work, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 5)
    subprocess.run("mkdir ../many; cd ../many; touch 1 2 3 4 5 6", shell=True, cwd=work, check=True)
    with pytest.raises(SnapshotError):
        turn(work, "true", added=[work.with_name("many")])
    turn(work, "touch a")
    with pytest.raises(SnapshotError):
        turn(work, "cp -r ../many .")
    shutil.rmtree(work / "many")
    assert (take_back(work, 1), os.listdir(work)) == ({}, [])


def test_a_home_folder_is_refused_far_sooner_unless_it_is_a_repository(work, monkeypatch):
    monkeypatch.setenv("HOME", str(work / "me"))
    monkeypatch.setattr(scan, "MAX_ENTRIES", 5 * scan.HOME_SHARE)
    subprocess.run("mkdir -p me/project; cd me/project; touch 1 2 3 4 5 6", shell=True, cwd=work, check=True)
    for root in (work, work / "me"):
        with pytest.raises(SnapshotError, match="over 5 files"):
            turn(root, "true")
    turn(work / "me/project", "git init -q ..; touch ../.gitignore")
    os.utime(work / "me/.gitignore", (time.time() + 1,) * 2)
    turn(work / "me", "true")


def test_a_folder_that_was_moved_in_is_not_deleted_and_one_that_was_renamed_goes_back(work, monkeypatch):
    monkeypatch.setattr(recording, "_SLACK_SECONDS", 0.05)
    script = "mkdir data src ../far; echo data/ > .gitignore; for d in data src ../far; do echo $d > $d/a; done"
    subprocess.run(f"{script}; sleep 0.1", shell=True, cwd=work, check=True)
    turn(work, "mv data old; mv ../far .; mv src lib; echo new > far/b")
    assert take_back(work, 1) == {"data": "ignored", "old/a": "moved", "far/a": "moved"}
    assert sorted(picture(work)) == [".gitignore", "far", "far/a", "old", "old/a", "src", "src/a"]


def test_a_folder_is_covered_from_the_turn_after_git_comes_to_track_it(work, monkeypatch):
    monkeypatch.setattr(scan, "settled", lambda stamp: stamp)
    script = "git init -q; echo out > .gitignore; mkdir -p a/out; echo 1 > a/out/o; sleep 0.02"
    subprocess.run(script, shell=True, cwd=work, check=True)
    turn(work, "sleep 0.02; git add -f a/out/o")
    turn(work, "echo 2 > a/out/o")
    assert (take_back(work, 1), (work / "a/out/o").read_text()) == ({}, "1\n")
