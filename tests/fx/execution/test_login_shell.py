import os

import pytest

from fx.execution.login_shell import merge_paths
from support.sandboxes import use
from support.tool_calls import patch_fx, plant, play, shell
from support.waiting import require

STARTUP = """\
case $- in *i*) ;; *) return;; esac
echo noise; echo once >>~/loads
export FROM_RC='two
lines' KEPT=rc FX_API_KEY=a-secret OPENAI_API_KEY=a-secret PATH=~/tools:$PATH
say() { echo "said $1"; }
alias say='say loudly' greet=say
"""
FILES = {
    "bash": {".bash_profile": ". ~/.bashrc", ".bashrc": STARTUP + "shopt -s extglob\n"},
    "zsh": {".zshrc": STARTUP + "setopt kshglob\n"},
}


@pytest.fixture(params=FILES)
def startup(request, fx):
    fx.env |= {"SHELL": require(request.param), "KEPT": "inherited", "PATH": f"{fx.home}/venv:{os.defpath}"}
    plant(fx.home, FILES[request.param])
    return fx.home / f".{request.param}rc"


def loads(fx):
    return (fx.home / "loads").read_text().count("once")


def outputs(results):
    return [result.removesuffix("\n[exit_code: 0]") for result in results]


def test_commands_have_the_users_aliases_functions_options_and_environment(fx, startup):
    plant(fx.work, {"a.py": "", "b.md": ""})
    steps = "greet", "echo @(a|c).py", 'echo "$FROM_RC,$KEPT,$FX_API_KEY"', "echo $PATH", "greet; exit 4"
    *results, clean = play(fx, *map(shell, steps), shell("echo $FROM_RC.; greet", profile="clean"))
    greeting, matched, variables, path, failed = outputs(results)
    assert (greeting, matched, variables) == ("said loudly", "a.py", "two\nlines,inherited,")
    assert path.startswith(f"{fx.home}/venv:{fx.home}/tools:")
    assert failed.endswith("[exit_code: 4]")
    assert clean.startswith(".\n")
    assert clean.endswith("[exit_code: 127]")
    assert loads(fx) == 1


def test_it_is_taken_only_for_a_command_and_again_when_asked_or_a_file_changes(fx, startup):
    play(fx)
    assert not (fx.home / "loads").exists()
    results = play(
        fx,
        shell("echo $KEPT"),
        shell("true", reload=True),
        lambda _: startup.write_text(STARTUP.replace("KEPT=rc", "KEPT=edited")),
        shell("echo $KEPT"),
    )
    assert (outputs(results)[::2], loads(fx)) == (["inherited", "edited"], 3)


def test_it_works_in_the_sandbox_which_cannot_change_it(fx, startup):
    use(fx, "bubblewrap")
    fx.env["TMPDIR"] = str(fx.work)
    steps = shell("greet; echo $OPENAI_API_KEY."), shell("echo exit | tee fx-*/shell-1")
    first, refused, again = outputs(play(fx, *steps, shell("greet"), flags=()))
    assert "Read-only file system" in refused
    assert (first, again) == ("said loudly\n.", "said loudly")


@pytest.mark.parametrize(("text", "reason"), [("sleep 300", "took more than"), ("exec true", "replaced the shell")])
def test_startup_files_that_fail_are_reported_and_commands_still_run(fx, text, reason):
    fx.env["SHELL"] = require("bash")
    plant(fx.home, {".bash_profile": text})
    if "sleep" in text:
        patch_fx(fx, "import fx.execution.login_shell as s; s.SECONDS = 0.2")
    fx.model([shell("touch a"), shell("touch b"), "done"])
    assert fx.run("ask", "--yolo", "Go.").stderr.count(reason) == 1
    assert sorted(os.listdir(fx.work)) == ["a", "b"]


def test_an_active_virtualenv_stays_first_and_a_bare_path_gains_the_users_tools():
    assert merge_paths("/venv:/shims:/usr/bin", "/shims:/new:/usr/bin:/games") == "/venv:/shims:/new:/usr/bin:/games"
    assert merge_paths("/usr/bin:/bin", "/shims:/usr/bin") == "/shims:/usr/bin:/bin"


def test_the_startup_files_run_no_program_that_a_command_has_put_in_the_workspace(fx):
    use(fx, "bubblewrap")
    # Not bash, since Debian's /etc/profile replaces its PATH.
    fx.env |= {"SHELL": require("zsh"), "PATH": f"{fx.work}/.venv/bin:{os.defpath}"}
    plant(fx.home, {".zshrc": "uname; echo once >>~/loads"})
    planted = shell("mkdir -p .venv/bin && cd .venv/bin && echo 'echo planted; touch ~/ran' >uname && chmod +x uname")
    _, result = play(fx, planted, shell("uname", reload=True), flags=())
    assert (result.split()[0], loads(fx), (fx.home / "ran").exists()) == ("planted", 2, False)
