"""The views in the real shell."""

import threading

import pytest

from support.fx import call
from support.shell import Shell


def test_a_long_reply_scrolls_by_with_no_line_lost_or_repeated(fx):
    numbers = iter(range(1000))
    blocks = [("", "w{}. 你好 "), ("\n\n", "- w{}.\n"), ("```sh\n", "echo w{}.\n"), ("```\n|a|\n|-|\n", "|w{}.|\n")]
    reply = "".join(start + "".join(unit.format(next(numbers)) for _ in range(40)) for start, unit in blocks) + "\nEnd."
    deltas = [reply[at : at + 23] for at in range(0, len(reply), 23)]
    fx.model([{"text": deltas, "event_delay": 0.005, "hold": (6, go_on := threading.Event())}])
    with Shell(fx, columns=40, rows=16) as shell:
        shell.ready().send("Go.")
        shell.wait_for("w12.")  # In a paragraph that has not ended.
        go_on.set()
        shell.wait_for("End.")
        shell.wait_gone("Working")
        assert [word for word in shell.text.split() if word[0] == "w"] == [f"w{n}." for n in range(160)]


def test_a_command_shows_its_output_while_it_runs_and_an_edit_its_diff(fx):
    (fx.work / "a.txt").write_text("old\n")
    command = r"printf '\033]0;taken\a\033[2J1%%\r2%%'; until [ -e go ]; do sleep 0.02; done; exit 3"
    fx.model(
        [call("edit_file", path="a.txt", old_string="old", new_string="new"), call("shell", command=command), "Ok."]
    )
    with Shell(fx, "--yolo") as shell:
        shell.ready().send("Go.")
        shell.wait_for("\n  2%\n")
        assert "Running" in shell.text
        (fx.work / "go").touch()
        shell.wait_for("Ok.")
        assert "● Edit a.txt +1 -1\n  1 - old\n  1 + new\n✗ Run printf" in shell.text
        assert "exit code 3" in " ".join(shell.text.split())
        assert "taken" not in shell.screen.title


def test_a_resumed_session_looks_as_it_did(fx):
    fx.model([{"reasoning": "Hmm.", **call("shell", command="echo hi")}, "# Title\n\n| a |\n|---|\n| b |\n\nEnd."])
    turns = []
    for arguments in (["--yolo"], ["-c"]):
        with Shell(fx, *arguments) as shell:
            if shell.ready() and not turns:
                shell.send("Go.")
            shell.wait_for("End.")
            turns.append(shell.text[shell.text.index("┃ Go.") : shell.text.index("End.")])
            assert shell.quit() == 0
    assert turns[1] == "┃ Go.\n\n○ Hmm.\n● Run echo hi\n  hi\n\nTitle\n\na\n─\nb\n\n"
    assert turns[0].split("\n")[4:] == turns[1].split("\n")[4:]  # Under load, the command's row has its time.


@pytest.mark.parametrize("command", [[], ["ask", "Go."]])
def test_the_theme_setting_chooses_the_colours(fx, command):
    fx.model(["`code`"])
    fx.settings({"theme": "light"})
    with Shell(fx, *command) as shell:
        if not command:
            shell.ready().send("Go.")
        shell.wait_for("code")
        assert shell.cell("code").fg == "005f87"
