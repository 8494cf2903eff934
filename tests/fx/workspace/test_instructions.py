import os

import pytest

from fx.config.settings import ContextLimits
from fx.workspace.instructions import MAX_NESTED, Loader, nested_sources, standing_sources
from fx.workspace.paths import Workspace


@pytest.fixture
def load(fx, monkeypatch):
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.delenv("FX_HOME", raising=False)

    def load(folder=fx.work, **limits):
        warnings = []
        return Loader(ContextLimits(**limits), warnings.append).load(standing_sources(Workspace(str(folder)))), warnings

    return load


def write(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "AGENTS.md").write_text(text)


def bodies(text):
    return text.split("\n\n")[1::2]


def test_files_load_from_broad_to_narrow_and_only_from_below_home(fx, load):
    project = fx.home / "code/blank/app"
    texts = {fx.profile: "Mine.", fx.home: "Home.", fx.home.parent: "Above.", fx.home / "code": "Team."}
    for folder, text in (texts | {project.parent: " \n", project: "App.", fx.work: "Work."}).items():
        write(folder, text)
    assert bodies(load(project)[0]) == ["Mine.", "Team.", "App."]
    assert bodies(load(fx.work)[0]) == ["Mine.", "Work."]
    assert bodies(load(fx.home)[0]) == ["Mine.", "Home."]
    assert bodies(load(fx.profile)[0]) == ["Mine."]


def test_past_the_total_the_global_file_and_the_closest_are_kept_whole(fx, load):
    for folder, letter in {fx.profile: "g", fx.home / "a": "a", fx.home / "a/b": "b", fx.home / "a/b/c": "c"}.items():
        write(folder, letter * 10)
    text, [warning] = load(fx.home / "a/b/c", project_instructions_total_bytes=35)
    assert bodies(text) == ["g" * 10, "b" * 10, "c" * 10]
    assert warning.endswith(f"project_instructions_total_bytes (35): {fx.home}/a/AGENTS.md.")
    assert text.endswith(f"[{warning}]")


def test_a_long_file_is_cut_between_lines_with_a_warning(fx, load):
    write(fx.work, "A rule to keep.\n" * 100)
    text, [warning] = load(project_instruction_file_bytes=40)
    assert text.endswith(f":\n\nA rule to keep.\nA rule to keep.\n\n[{warning}]")
    assert "project_instruction_file_bytes (40)" in warning


@pytest.mark.parametrize("target", ["../home/private", "loop/../out", "loop", "fifo", ".", "gone", "binary"])
def test_a_link_out_of_the_workspace_or_to_no_text_file_is_not_loaded(fx, load, target):
    (fx.home / "private").write_text("secret")
    (fx.work / "binary").write_bytes(b"\x7fELF\n\0\0\0")
    os.mkfifo(fx.work / "fifo")
    for name, leads_to in {"AGENTS.md": target, "loop": "loop", "out": "../home/private"}.items():
        (fx.work / name).symlink_to(leads_to)
    text, [warning] = load()
    assert text == ""
    assert warning.startswith(f"{fx.work}/AGENTS.md was not loaded: ")


def test_the_global_file_may_link_to_the_users_dotfiles(fx, load):
    write(fx.home / "dotfiles", "Mine.")
    fx.profile.mkdir()
    (fx.profile / "AGENTS.md").symlink_to("../dotfiles/AGENTS.md")
    assert bodies(load()[0]) == ["Mine."]


def test_only_the_nearest_nested_files_count_and_none_of_a_dependency(fx):
    folders = [fx.work.joinpath(*["d"] * depth) for depth in range(40)]
    for folder in (*folders, fx.work / "d/node_modules/x"):
        write(folder, "Rule.")

    def found(path):
        return [os.path.dirname(source.path) for source in nested_sources(Workspace(str(fx.work)), str(path))]

    assert found(folders[-1] / "file") == list(map(str, folders[-MAX_NESTED:]))
    assert found(fx.work / "d/node_modules/x/index.js") == [str(folders[1])]
