import os
import subprocess
import sys

import pytest

import fx as fx_package
import libfx
from support.fx import call
from support.waiting import PATIENCE


def modules_after(fx, *arguments):
    program = "import sys; from fx.cli.main import main; code = main(); print(*sys.modules); sys.exit(code)"
    command = [sys.executable, "-P", "-c", program, *arguments]
    options = {"cwd": fx.work, "env": fx.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    return set(subprocess.check_output(command, text=True, **options).splitlines()[-1].split())


def test_both_packages_have_one_version(fx):
    assert fx_package.__version__ == libfx.__version__
    assert fx.run("--version").stdout == fx.run("-v").stdout == f"{libfx.__version__}\n"


def test_version_and_help_import_next_to_nothing(fx):
    heavy = {"libfx", "asyncio", "msgspec", "sqlite3", "json", "rich", "difflib"}
    modules = modules_after(fx, "--version")
    assert {name for name in modules if name.startswith("fx")} == {"fx", "fx.cli", "fx.cli.main"}
    assert not heavy & (modules | modules_after(fx, "help", "ask"))


def test_a_plain_ask_imports_only_what_it_uses(fx):
    (fx.work / "a.txt").write_text("a\n")
    fx.settings({"permission": {"bash": {"git *": "allow"}}})
    fx.model([call("read_file", path="a.txt"), "done"])
    modules = modules_after(fx, "ask", "Go.")
    assert {"httptools", "sqlite3"} <= modules
    assert not modules & {"rich", "markdown_it", "pygments", "httpx2", "difflib", "argparse", "termios"}
    assert not modules & {"fx.cli.demo", "fx.cli.help", "fx.commands.doctor", "fx.workspace.search"}


def test_a_failure_has_its_commands_kind_and_no_error_number(fx):
    missing = fx.json("replay", "gone.cast")
    assert (missing["kind"], missing["error"]) == ("replay", "Cannot use gone.cast: No such file or directory.")
    assert fx.json("session", "migrate", "--bogus")["kind"] == "session_migration"


def test_help_goes_to_stdout_and_makes_no_profile(fx):
    overview, ask = fx.run("help"), fx.run("ask", "--help")
    assert (overview.returncode, overview.stderr, ask.returncode) == (0, "", 0)
    assert overview.stdout == fx.run("-h").stdout == fx.run().stdout
    assert "--continue-recovery" in ask.stdout
    assert ask.stdout == fx.run("help", "ask").stdout
    assert fx.run("help", "nothing").returncode == 2
    assert not fx.profile.exists()


def test_the_settings_that_help_shows_can_be_pasted(fx):
    text = fx.run("help", "settings").stdout
    fx.settings(text[text.index("\n{") : text.index("\n}") + 2])
    fx.env["OPENROUTER_API_KEY"] = "key"
    assert fx.json("status")["auth"] == "OPENROUTER_API_KEY"


def test_with_no_model_ask_says_in_a_few_lines_how_to_get_one(fx):
    done = fx.run("ask", "Hello.")
    assert (done.returncode, done.stdout) == (1, "")
    assert len(done.stderr.splitlines()) <= 8
    assert all(advice in done.stderr for advice in ("--base-url", "FX_API_KEY", "settings.json", "fx demo"))
    assert not fx.profile.exists()


def test_the_demo_repairs_its_project_and_leaves_nothing(fx, tmp_path):
    (scratch := tmp_path / "scratch with spaces").mkdir()
    server = fx.model([])
    fx.env["TMPDIR"] = str(scratch)
    fx.settings("{ not even valid")
    done = fx.run("demo")
    assert done.returncode == 0, done.stderr
    assert "scripted" in done.stdout.splitlines()[0]
    assert done.stdout.index("FAILED (failures=1)") < done.stdout.index("+    if len") < done.stdout.index("  OK\n")
    assert server.requests == os.listdir(scratch) == os.listdir(fx.work) == []
    assert os.listdir(fx.profile) == ["settings.json"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_output_that_cannot_be_written_is_a_failure(fx):
    fx.model(["An answer."])
    with open("/dev/full", "w") as full:
        done = fx.run("ask", "Go.", stdout=full)
    assert done.returncode == 1
    assert "could not be written: No space left" in done.stderr


def test_the_work_goes_on_when_the_reader_has_gone(fx):
    fx.model([{"text": "Writing."} | call("write_file", path="a.txt", content="a"), "done"])
    reader, writer = os.pipe()
    os.close(reader)
    done = fx.run("ask", "Go.", stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, (fx.work / "a.txt").read_text()) == (0, "a")


def test_a_long_reply_is_whole_through_a_non_blocking_pipe(fx):
    fx.model([reply := "0123456789" * 100_000])
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    process = fx.start("ask", "--no-save", "Go.", stdout=writer)
    os.close(writer)
    with open(reader) as pipe:
        assert len(pipe.read()) == len(reply) + 1
    assert fx.finish(process).returncode == 0
