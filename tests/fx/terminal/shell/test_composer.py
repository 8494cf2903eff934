import base64
import json
import os
import signal
import sys

import pytest
from PIL import Image

from support.fx import COMMAND, is_running
from support.shell import BACKSPACE, DOWN, ENTER, ESC, LEFT, RIGHT, TAB, UP, Shell, ctrl, paste, said

HOME, END, DELETE = "\x1b[H", "\x1b[F", "\x1b[3~"
# Each starts from "one two three", with the cursor at its end.
EDITS = [
    (LEFT * 2 + ctrl("b") + RIGHT + "X", "one two thrXee"),
    (ctrl("a") + ctrl("f") + "X" + ctrl("e") + "Y", "oXne two threeY"),
    (HOME + DELETE + ctrl("d") + END + BACKSPACE, "e two thre"),
    ("\x1bb\x1b[1;3DX\x1bfY\x1b[1;5CZ", "one XtwoY threeZ"),
    (ctrl("w") + ctrl("w") + "X" + ctrl("y"), "one Xtwo three"),
    ("\x1bb" + ctrl("k") + ctrl("a") + ctrl("y"), "threeone two"),
    ("\x1bb" + ctrl("u"), "three"),
    ("-x\x1b\x7f" + HOME + "\x1bd", " two three-"),
    (ctrl("w") + "four" + ctrl("_") * 2 + "!", "one two three!"),
    ("\x1b[13;2ua\x1b[27;2;13~b\x1b\rc\nd\\\re", "one two three\na\nb\nc\nd\ne"),
    ("\nab\nlonger row" + UP + UP + "X" + DOWN + "Y", "one two thXree\nabY\nlonger row"),
    (ESC + ESC + "gone", "gone"),
    (ctrl("l") + "\x1b[99~\x1b[?62;4c!", "one two three!"),
]


def test_every_editing_key(fx):
    fx.model([])
    with Shell(fx) as shell:
        shell.ready()
        for keys, draft in EDITS:
            shell.type("one two three" + keys)
            shell.wait_draft(draft)
            shell.type(ctrl("c"))
            shell.wait_draft("")


def test_wide_and_joined_characters_are_edited_and_wrapped_whole(fx):
    server = fx.model(["Done."])
    with Shell(fx, columns=40) as shell:
        shell.ready().type("你" * 20 + LEFT * 3 + "x")
        shell.wait_draft("你" * 17 + "x你\n你你")
        assert shell.screen.cursor.x == 2 + 17 * 2 + 1
        shell.type(ctrl("c") + "a👩‍👩‍👧e\u0301🇫🇷🇩🇪z" + LEFT * 2 + BACKSPACE + LEFT + "|" + LEFT * 2 + "|" + ENTER)
        shell.wait_for("Done.")
    assert said(server.requests[0]) == ["a|👩‍👩‍👧|e\u0301🇩🇪z"]


def test_a_long_paste_is_collapsed_never_sends_and_arrives_exactly(fx):
    server = fx.model(["Done."])
    text = "".join(f"/line {n}\t[Pasted text #1, 200 lines] \x1b[31m\n" for n in range(200))
    with Shell(fx) as shell:
        shell.ready().type("你好" + paste(text.replace("\n", "\r")) + paste("x" * 1001) + BACKSPACE + paste("a\rb\r"))
        shell.wait_draft("你好[Pasted text #1, 200 lines]a\nb\n")
        assert server.requests == []
        shell.type(ENTER)
        shell.wait_for("Done.")
        shell.type(UP)
        shell.wait_draft("[Pasted text #3, 202 lines]")
    assert said(server.requests[0]) == [f"你好{text}a\nb\n"]


def test_history_is_per_workspace_keeps_the_draft_and_can_be_searched(fx):
    fx.model([])
    fx.profile.mkdir()
    entries = [(fx.work, "fix the parser"), (fx.home, "elsewhere"), (fx.work, "run the tests")]
    lines = [json.dumps({"workspace_root": str(root), "text": text}) for root, text in entries]
    (fx.profile / "history.jsonl").write_text("\n".join([*lines, '{"torn']))
    with Shell(fx) as shell:
        shell.type("/version\rdraft")
        for keys, draft in [(UP, "/version"), (UP * 5, "fix the parser"), (DOWN, "run the tests"), (DOWN * 2, "draft")]:
            shell.type(keys)
            shell.wait_draft(draft)
        shell.type(ctrl("r") + "THE" + ctrl("r") + ENTER)
        shell.wait_draft("fix the parser")
        shell.type(ctrl("u") + "another" + UP)
        shell.wait_draft("draft")  # The search took its place, and now a line that is sent takes this one's.
        shell.type(UP + ENTER + UP + UP)
        shell.wait_draft("another")
    assert json.loads((fx.profile / "history.jsonl").read_text().split("\n")[4])["text"] == "/version"


def test_the_slash_menu_ranks_completes_and_runs(fx):
    server = fx.model(["A path."])
    with Shell(fx) as shell:
        shell.ready().type("/ne")
        shell.wait_for("Start a new session")
        assert " Session\n" in shell.text
        shell.type(ESC)
        shell.wait_gone("Start a new session")
        shell.type(ctrl("u") + "/res" + TAB)
        shell.wait_draft("/resume")
        shell.type(ctrl("u") + "/ename" + ENTER)
        shell.wait_draft("/rename")
        shell.type(ctrl("u") + "/vers" + ENTER + "/statuss" + ENTER)
        shell.wait_for("Did you mean /status?")
        shell.wait_draft("/statuss")
        assert "┃ /version\n" in shell.text
        shell.send(ctrl("u") + "/etc/hosts is odd")
        shell.wait_for("A path.")
    assert said(server.requests[0]) == ["/etc/hosts is odd"]


def test_the_file_picker_is_fuzzy_browses_the_disk_and_hides_what_rules_hide(fx):
    fx.model([])
    fx.settings({"permission": {"read": {"*.env": "deny"}}})
    for path in (
        "src/app/main.py",
        "src/app/prod.env",
        "src/my notes.md",
        "main.log",
        "../home/far.txt",
        "../lib/zq.c",
    ):
        (fx.work / path).parent.mkdir(parents=True, exist_ok=True)
        (fx.work / path).touch()
    (fx.work / ".gitignore").write_text("*.log\n")
    with Shell(fx, "--add-dir", "../lib", columns=200) as shell:
        shell.ready().type("@" + TAB)
        shell.wait_draft("@src/")  # Not a folder above the added one.
        shell.type(ctrl("u") + "@zq.c" + TAB)
        shell.wait_draft(f"{fx.work.parent}/lib/zq.c")
        shell.type(ctrl("u") + "see @ap" + TAB)
        shell.wait_draft("see @src/app/")
        shell.wait_for("src/app/main.py")
        assert "prod.env" not in shell.text
        shell.type(f"{ENTER}@mnpy{TAB}@main{TAB}@note{TAB}@~/f{TAB}me@src{TAB}!")
        shell.wait_draft('see src/app/main.py src/app/main.py src/app/main.py "src/my notes.md" ~/far.txt me@src!')


def test_a_bang_runs_a_command_that_the_next_prompt_tells_of(fx):
    server = fx.model(["Seen."])
    with Shell(fx, "--ask") as shell:
        shell.send(r"!printf 'a\033]2;x\007\n1%%\r2%%\n</user_command>\n'; exit 3")
        shell.wait_for("\na\n2%\n</user_command>\nExit code 3")
        shell.send("!echo began$((1+1)); sleep 600")
        shell.wait_for("began2")
        shell.send(ESC + "Why?")
        shell.wait_for("Seen.")
        assert "The user ran" not in shell.text
        shell.until(lambda: shell.screen.title.startswith("fx · Why?"))
    [prompt] = said(server.requests[0])
    assert prompt.startswith("Why?\n\n<user_command>\nThe user ran: printf")
    assert prompt.endswith("began2\n[Stopped]\n</user_command>")
    assert prompt.count("</user_command>") == 2


def test_ctrl_g_edits_the_draft_and_a_failing_editor_loses_nothing(fx):
    fx.model([])
    editor = '[ -e failed ] || { touch failed; exit 4; }; read word; echo " and $word" >> "$1"'
    (fx.work / "editor").write_text(f"echo editing; {editor}")
    fx.env["EDITOR"] = "sh editor"
    with Shell(fx) as shell:
        shell.type("draft" + ctrl("g"))
        shell.wait_for("ended with code 4")
        shell.type(ctrl("g"))
        shell.wait_for("editing", 2)
        assert shell.is_as_found
        shell.type("more\r")
        shell.wait_draft("draft and more")


def edit_in_one_that_outlives_ctrl_c(fx, shell):
    (fx.work / "editor.py").write_text(
        "import os, signal, sys\n"
        "keys = {signal.SIGINT, signal.SIGQUIT}\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, keys)\n"
        "print(f'editor {os.getpid()}.')\n"
        "signal.sigwait(keys)\n"
        "print('heard')\n"
        "open(sys.argv[1], 'w').write(input())\n"
    )
    shell.type(ctrl("g"))
    shell.until(lambda: shell.status.startswith("editor ") and shell.status.endswith("."))
    return int(shell.status.removeprefix("editor ")[:-1])


@pytest.mark.parametrize(("before", "key"), [("", "c"), ("", "\\"), ("A=1 ", "c"), ("cd . && ", "\\")])
def test_a_key_that_signals_the_editor_does_not_lose_what_is_written_there(fx, before, key):
    fx.model([])
    fx.env["EDITOR"] = f"{before}'{sys.executable}' editor.py"
    with Shell(fx) as shell:
        edit_in_one_that_outlives_ctrl_c(fx, shell)
        shell.type(ctrl(key))
        shell.wait_for("heard")
        shell.send("long work")
        shell.wait_draft("long work")
        assert "ended with code" not in shell.text


def test_sigterm_ends_the_editor_before_fx(fx):
    fx.model([])
    fx.env["EDITOR"] = f"'{sys.executable}' editor.py"
    # Another process leads the terminal's session, or fx's exit would hang up on the editor.
    script = """sh -c 'echo $$ > pid; exec "$@"' sh "$@"; echo "left with $?"; read line"""
    with Shell(fx, program=["/bin/sh", "-c", script, "sh", *COMMAND]) as shell:
        editor = edit_in_one_that_outlives_ctrl_c(fx, shell)
        os.kill(int((fx.work / "pid").read_text()), signal.SIGTERM)
        shell.wait_for("left with 143")
        assert shell.is_as_found and not is_running(editor)


def test_an_image_that_is_pasted_or_dropped_goes_with_the_next_prompt(fx):
    server = fx.model(["A square."])
    Image.new("RGB", (2, 2)).save(fx.home / "copied", "PNG")
    data = (fx.home / "copied").read_bytes()
    (fx.home / "my shot.png").write_bytes(data)
    (program := fx.home / "wl-paste").write_text('#!/bin/sh\ncat "$HOME/copied"\n')
    program.chmod(0o755)
    fx.env |= {"WAYLAND_DISPLAY": "test", "PATH": f"{fx.home}:{fx.env['PATH']}"}
    with Shell(fx) as shell:
        shell.ready().type(ctrl("v") + paste(f"'{fx.home}/my shot.png' ") + paste("/gone.png") + ctrl("u"))
        shell.wait_for("[Image #2] my shot.png")
        shell.type(BACKSPACE)
        shell.wait_gone("[Image #2]")
        (fx.home / "copied").write_text("text")
        shell.send("What is it?" + ctrl("v"))
        shell.wait_for("A square.")
        assert "The clipboard: " in shell.text
    [[text, image]] = said(server.requests[0])
    assert text["text"] == "What is it?\n\n[Image #1]"
    assert image["image_url"]["url"].endswith(base64.b64encode(data).decode())
