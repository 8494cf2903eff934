import json
import os
import subprocess
import sys

import pytest

from fx.config.document import ConfigError
from fx.config.saving import save_settings, section
from support.waiting import PATIENCE


@pytest.fixture
def file(fx, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(fx.profile))
    return fx.profile / "settings.json"


def test_a_first_save_is_private(file):
    assert save_settings(lambda data: section(data, "a", "b").update(c=1))
    assert json.loads(file.read_text()) == {"a": {"b": {"c": 1}}}
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_unknown_keys_their_order_the_link_and_the_mode_are_kept(file, tmp_path):
    text = '{"z": "é \\ud800", "permission": {"b*": "deny", "a*": "allow"}}'
    (real := tmp_path / "dotfiles.json").write_text(text, encoding="utf-8-sig")
    real.chmod(0o640)
    file.parent.mkdir()
    file.symlink_to(real)
    save_settings(lambda data: data.update(model="m"))
    assert json.dumps(json.loads(real.read_text())) == json.dumps(json.loads(text) | {"model": "m"})
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_the_last_five_versions_are_kept_and_no_change_writes_nothing(file):
    for number in range(8):
        assert save_settings(lambda data, number=number: data.update(n=number))
    assert not save_settings(lambda data: data.update(n=7))
    assert [json.loads(copy.read_text())["n"] for copy in sorted((file.parent / "backups").iterdir())] == [
        6,
        5,
        4,
        3,
        2,
    ]


def test_a_change_of_order_alone_is_saved(fx, file):
    fx.settings({"permission": {"a": "deny", "*": "allow"}})
    assert save_settings(lambda data: data["permission"].update(a=data["permission"].pop("a")))
    assert list(json.loads(file.read_text())["permission"]) == ["*", "a"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"permission": {"bash": "deny",}}', "line 1, column 31"),
        ('{"models": []}', '"models" in the settings is not'),
        (json.dumps({"x": "x" * 65_520}), "larger than 64 KiB"),
    ],
    ids=["broken", "wrong type", "full"],
)
def test_a_file_that_cannot_take_the_change_is_left_alone(fx, file, text, said):
    fx.settings(text)
    with pytest.raises(ConfigError, match=said):
        save_settings(lambda data: section(data, "models").update(a="m"))
    assert file.read_text() == text


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(fx, file):
    fx.settings(text := '{"a": 1}')
    program = """import resource
from fx.config.saving import save_settings
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
save_settings(lambda data: data.update(b="b" * 200))"""
    done = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True, timeout=PATIENCE)
    assert "It is as it was" in done.stderr
    assert (file.read_text(), sorted(os.listdir(fx.profile))) == (text, ["backups", "settings.json", "settings.lock"])


def test_processes_that_save_at_once_all_survive(file):
    program = """import sys
from fx.config.saving import save_settings
print(flush=True), sys.stdin.read()
for n in range(15):
    save_settings(lambda data: data.update({f"{sys.argv[1]}{n}": n}))"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", program, "a"], **pipes) as one,
        subprocess.Popen([sys.executable, "-c", program, "b"], **pipes) as two,
    ):
        assert one.stdout.readline() and two.stdout.readline()
        one.stdin.close(), two.stdin.close()
    assert json.loads(file.read_text()) == {f"{name}{n}": n for name in "ab" for n in range(15)}
