import os
import stat
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from fx.workspace import listing
from fx.workspace.index import cache, walk
from fx.workspace.listing import list_files
from support.tool_calls import plant

FILES = [f"{number:02}/file" for number in range(60)]


@pytest.fixture
def root(home, git):
    plant(home / "root", dict.fromkeys(FILES, ""))
    git(home / "root", "init")
    git(home / "root", "add", "00")
    return home / "root"


@pytest.fixture
def relist(root, monkeypatch):
    """Lists as if a minute had passed. Gives the files, and the folders that had to be read."""
    read, scandir = [], os.scandir
    monkeypatch.setattr(cache, "time", SimpleNamespace(time_ns=lambda: time.time_ns() + 60 * 10**9))

    def run(folder=root):
        read.clear()
        with monkeypatch.context() as patch:
            patch.setattr(os, "scandir", lambda path: read.append(os.path.basename(path[:-1])) or scandir(path))
            return list_files(str(folder)).files, list(map(os.fsdecode, read))

    return run


def test_only_what_has_changed_is_read_again(root, relist, git):
    plant(root, {"05/.gitignore": ""})
    git(root, "status")
    assert len(relist()[1]) == 61
    git(root, "update-index", "--index-version=4")
    assert relist(root / "07") == (["file"], [])
    assert relist()[1] == []
    times = os.stat(root / "07")
    plant(root, {"07/new": "", "05/.gitignore": "*"})
    os.utime(root / "07", ns=(times.st_atime_ns, times.st_mtime_ns))  # As tar and rsync do.
    assert relist() == (sorted({*FILES, "07/new"} - {"05/file"}), ["05", "07"])


@pytest.mark.parametrize("tick", [4_000_001, 2 * 10**9], ids=["fine", "coarse"])
def test_a_change_within_one_tick_of_the_clock_is_seen(root, monkeypatch, tick):
    monkeypatch.setattr(walk, "stamp_of", lambda _: (tick, tick, 1, 1))
    monkeypatch.setattr(cache, "time", SimpleNamespace(time_ns=lambda: 2 * tick - 1))
    assert list_files(str(root)).files == FILES
    plant(root, {"59/new": ""})
    assert list_files(str(root)).files == [*FILES, "59/new"]


def test_a_snapshot_is_saved_privately_and_dropped_if_damaged(home, relist):
    relist()
    [saved] = (home / ".fx/index").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (saved.parent, saved)] == [0o700, 0o600]
    good = saved.read_bytes()
    for data in (good, good.replace(b"07/file", b"07/fill"), good[:-9], b""):
        saved.write_bytes(data)
        cache._recent.clear()
        files, read = relist()
        assert (files, len(read)) == (FILES, 0 if data == good else 61)


def test_old_snapshots_make_way(home, relist):
    plant(home / ".fx/index", {str(number): "" for number in range(40)})
    relist()
    assert len(os.listdir(home / ".fx/index")) == cache.MAX_SAVED


def test_a_profile_that_is_missing_or_unwritable_is_left_alone(home, relist):
    (home / ".fx").rmdir()
    assert relist()[0] == FILES
    assert not (home / ".fx").exists()
    plant(home, {".fx/index": "in the way"})
    cache._recent.clear()
    assert relist()[0] == FILES


def test_a_listing_can_be_stopped_and_has_a_limit(root, monkeypatch):
    with pytest.raises(listing.Stopped):
        list_files(str(root), lambda: True)
    monkeypatch.setattr(listing, "MAX_ENTRIES", 100)
    with pytest.raises(listing.TooManyFiles):
        list_files(str(root))


def test_listing_starts_no_process(root):
    code = """if True:
        import os, sys
        from fx.workspace.listing import list_files
        starts = "subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system"
        sys.addaudithook(lambda event, _: event in starts and os._exit(1))
        print(len(list_files(os.getcwd()).files))
    """
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root) == b"60\n"
