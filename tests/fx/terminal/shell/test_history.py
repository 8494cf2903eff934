"""The file of earlier prompts."""

from fx.terminal.shell.history import KEPT, TRIM_BYTES, History


def test_a_file_that_has_grown_too_large_keeps_its_latest_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(tmp_path))
    file = tmp_path / "history.jsonl"
    old = [f"prompt {number}" for number in range(30_000)]
    file.write_text("".join(f'{{"workspace_root": "/work", "text": "{text}"}}\n' for text in old))
    assert file.stat().st_size > TRIM_BYTES
    History("/work").add("new")
    assert History("/work").entries() == ["new", *reversed(old[-KEPT + 1 :])]
