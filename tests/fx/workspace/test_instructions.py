import os

import pytest

from fx.workspace.instructions import MAX_BYTES, project_instructions
from fx.workspace.paths import Workspace


def load(folder):
    warnings = []
    return project_instructions(Workspace(str(folder)), warnings.append), warnings


def test_a_long_file_is_cut_between_lines_with_a_warning(fx):
    (fx.work / "AGENTS.md").write_text("A rule to keep.\n" * MAX_BYTES)
    text, [warning] = load(fx.work)
    assert text.endswith(f"A rule to keep.\n\n[{warning}]")
    assert len(text) < MAX_BYTES + 200


@pytest.mark.parametrize("target", ["../home/private", "loop/../out", "loop", "fifo"])
def test_a_link_out_of_the_workspace_or_to_no_real_file_is_not_loaded(fx, target):
    (fx.home / "private").write_text("secret")
    os.mkfifo(fx.work / "fifo")
    for name, leads_to in {"AGENTS.md": target, "loop": "loop", "out": "../home/private"}.items():
        (fx.work / name).symlink_to(leads_to)
    text, [warning] = load(fx.work)
    assert text == ""
    assert "not loaded" in warning
