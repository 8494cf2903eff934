import pytest

from fx.execution.environment import find_shell


@pytest.mark.parametrize(("login", "chosen"), [("zsh", "zsh"), ("fish", "bash"), ("gone/zsh", "bash")])
def test_the_users_shell_runs_commands_only_if_models_write_its_syntax(tmp_path, monkeypatch, login, chosen):
    for name in ("zsh", "fish", "bash"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SHELL", str(tmp_path / login))
    assert find_shell() == str(tmp_path / chosen)
