import pytest

from support.fx import call
from support.saved import SLOW, kill_during_slow_command, said


def system_prompt(fx, *flags):
    server = fx.model(["ok"])
    done = fx.run("ask", "--no-save", *flags, "Go.")
    assert done.returncode == 0, done.stderr
    [prompt] = said(server.requests[0], "system")
    return prompt, done.stderr


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_agents_md_is_loaded_however_it_was_saved(fx, codec):
    (fx.work / "AGENTS.md").write_bytes("# Règles\r\nUse tabs.\r\n".encode(codec))
    prompt, warnings = system_prompt(fx)
    assert prompt.startswith("You are fx")
    assert prompt.endswith("\n\n# Règles\nUse tabs.")
    assert str(fx.work) in prompt
    assert warnings == ""


def test_system_replaces_only_fxs_own_text_and_context_turns_off_only_the_projects(fx):
    (fx.work / "AGENTS.md").write_text("Use tabs.")
    replaced, _ = system_prompt(fx, "--system", "Be a pirate.")
    assert replaced.startswith("Be a pirate.\n\nThe workspace is")
    assert replaced.endswith("Use tabs.")
    bare, _ = system_prompt(fx, "--config", "context=false")
    assert bare.startswith("You are fx")
    assert "Use tabs." not in bare


def test_an_agents_md_that_links_out_of_the_workspace_is_not_sent(fx):
    (fx.home / "private").write_text("A private note.")
    (fx.work / "AGENTS.md").symlink_to(fx.home / "private")
    prompt, warnings = system_prompt(fx)
    assert "private note" not in prompt
    assert f"outside {fx.work}" in warnings


def test_a_long_agents_md_is_cut_at_a_line_and_both_sides_are_told(fx):
    (fx.work / "AGENTS.md").write_text("A whole line.\n" * 10_000)
    prompt, warnings = system_prompt(fx)
    assert f"A whole line.\n\n[{fx.work}/AGENTS.md is longer than project_instruction_file_bytes (65536)" in prompt
    assert warnings.count("is longer than") == 1
    off = ["--context-limit=project_instruction_file_bytes=off", "--context-limit=project_instructions_total_bytes=off"]
    prompt, warnings = system_prompt(fx, *off)
    assert (prompt.count("A whole line."), warnings) == (10_000, "")


def test_each_request_starts_with_the_bytes_of_the_last_across_turns_and_a_crash(fx):
    (fx.work / "AGENTS.md").write_text("Écrivez bien.\n")
    spaced = {"tools": [{"name": "read_file", "arguments": '{ "path" :  "AGENTS.md" }'}]}
    server = fx.model([spaced, "One.", call("shell", command="seq 20000"), SLOW, "Two.", "Three."])
    fx.run("ask", "First.")
    kill_during_slow_command(fx, "--resume", "last")
    fx.run("ask", "--resume", "last", "--continue-recovery")
    assert fx.run("ask", "--ask", "--resume", "last", "Last.").stdout == "Three.\n"
    for earlier, later in zip(server.requests[:-1], server.requests[1:], strict=True):
        assert earlier.body.endswith(b"]}")
        assert later.body.startswith(earlier.body[:-2] + b",")
