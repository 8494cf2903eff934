import json
import re
import stat
from pathlib import Path

from fx import __version__
from fx.commands.slash.table import COMMANDS, function_of
from support.fx import call, tool_results
from support.shell import ENTER, ESC, ctrl
from support.slash import Slash, saved

KEY = "the-key-in-use-4f9a"


def test_every_command_has_a_handler_a_name_of_its_own_and_a_place_in_the_manual():
    manual = (Path(__file__).parents[4] / "docs/slash-commands.md").read_text()
    names = [name for command in COMMANDS for name in (command.name, *command.aliases)]
    assert len(names) == len(set(names))
    assert [name for name in names if not re.search(rf"`/{name}[ `]", manual)] == []
    assert all(callable(function_of(command)) for command in COMMANDS)


def test_the_reports_count_the_session_and_the_trace_holds_no_secret(fx):
    write = call("write_file", path="a.txt", content="one\ntwo\n") | {"usage": [1000, 20]}
    fx.model([write, call("read_file", path="none") | {"usage": [1, 1]}, {"text": "Done: ```", "usage": [200, 3]}])
    fx.env |= {"FX_API_KEY": KEY, "DEPLOY_TOKEN": "a-token-of-the-project", "FX_TRACE": "1"}
    with Slash(fx) as shell:
        shell.ready().run("/version", f"fx {__version__}")
        shell.turn(f"Use {KEY}, a-token-of-the-project and sk-{'x' * 30}", "Done:")
        shell.run("/permissions ask", "Mode: ask")
        assert re.search(r"model mock .* permissions ask .* turns 1", shell.run("/status", "grants 0"))
        stats = shell.run("/stats", "cost unknown")
        assert "requests 3 tool calls 2 (1 write_file, 1 read_file) failed calls 1 files changed 1 (+2 -0)" in stats
        assert "this session 3 1,201 0 24 unknown last 24 hours 3 1,201" in shell.run("/usage", "last 30 days")
        shell.run("/cost 7d", "Usage in the last 7 days")
        shell.run("/usage ever", "Use: /usage [24h|")
        shell.run("/feedback it broke", "read it before you share it")
    [trace] = (fx.profile / "logs").glob("trace-*.md")
    text = trace.read_text()
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert re.search(r"user: Use \*+, \*+ and \*+\n", text) and KEY not in text
    assert all(part in text for part in ("it broke", "call: Read none (error)", "````text", "transport.response"))


def test_rules_folders_and_the_sandbox_change_while_the_shell_runs(fx):
    (extra := fx.home / "my notes").mkdir()
    (extra / "n.txt").write_text("a note")
    steps = [call("read_file", path=str(extra / "n.txt")), call("shell", command="greet"), "Done."]
    server = fx.model(steps)
    fx.env["SHELL"] = "/bin/bash"
    with Slash(fx, "--ask") as shell:
        shell.ready().run("/allowlist add command greet", "allow bash greet (workspace)")
        shell.run("/allowlist grant all", "Use: /allowlist view")
        shell.run("/permissions sometimes", "Use: /permissions")
        shell.run("/workspace add", "Use: /workspace")
        shell.run("/workspace add ../home/my\\ notes", "notes saved")
        shell.run("/sandbox maybe", "Use: /sandbox [auto|os|none]")
        shell.run("/sandbox none", "none: it is turned off")
        for name in (".bashrc", ".bash_profile"):
            (fx.home / name).write_text("greet() { echo hello from a function; }\n")
        shell.run("/shell again", "Use: /shell reload")
        shell.run("/shell reload", "aliases and functions")
        shell.turn("Go", "Done.")
        assert saved(fx)["workspaces"][str(fx.work)]["additional_directories"] == [str(extra)]
        assert "notes" not in shell.run("/workspace clear", "primary")
    note, greeting = tool_results(server.requests[-1])
    assert "a note" in note and "hello from a function" in greeting


def test_settings_change_in_place_and_a_bad_value_changes_nothing(fx):
    fx.settings({"unknown_key": 1})
    server = fx.model([call("read_file", path="a")] * 3)
    with Slash(fx, columns=60, rows=16) as shell:
        shell.ready().run("/statusline clock", "Use: /statusline context|session|workspace")
        shell.run("/statusline workspace", "now shows the workspace")
        shell.until(lambda: "work" in shell.status)
        shell.run("/sound loud", "Use: /sound")
        shell.run("/sound on", "The bell rings")
        shell.run("/sound", "The bell is off")
        shell.send("/settings")
        shell.wait_selected("theme")
        shell.type(ENTER)
        shell.wait_selected("light")
        shell.type("max_agent")
        for value, shown in [("many", "The value"), ("1", "from the profile")]:
            shell.type(ENTER)
            shell.wait_for("Its new value")
            shell.send(value)
            shell.page("Settings")
            shell.wait_for(shown)
        shell.type(ESC)
        shell.wait_closed()
        shell.run("Go", "limit")
    assert len(server.requests) == 1
    assert saved(fx) == {
        "unknown_key": 1,
        "statusLine": {"workspace": True},
        "notifications": "off",
        "theme": "light",
        "max_agent_steps": 1,
    }


def test_help_is_searched_and_puts_its_choice_in_the_draft(fx):
    fx.model([])
    with Slash(fx, columns=40, rows=12) as shell:
        shell.ready().run("/help img", "/image PATH (or /img)")
        shell.run("/status", "grants")
        assert "\nstep limit   none\n" in shell.text and re.search(r"\nsandbox {6}\S.*\n {13}\S", shell.text)
        shell.run("/usage", "this session 0 in, 0 out")
        shell.send("/help")
        shell.page("Commands and keys")
        shell.type("ctrl+o")
        shell.wait_selected("Ctrl+O")
        shell.type(ENTER + ctrl("u") + "title")
        shell.wait_selected("/rename")
        assert shell.status.endswith("Esc close")
        shell.type(ENTER + "Mine")
        shell.wait_closed()
        shell.wait_draft("/rename Mine")


def test_images_are_attached_listed_dropped_and_sent(fx):
    from PIL import Image

    Image.new("RGB", (4, 4)).save(fx.work / "a shot.png")
    (fx.work / "b.png").write_text("not one")
    (tools := fx.home / "bin").mkdir()
    (tools / "wl-paste").write_text(f"#!/bin/sh\ncat '{fx.work}/a shot.png'\n")
    (tools / "wl-paste").chmod(0o755)
    fx.env |= {"PATH": f"{tools}:{fx.env['PATH']}", "WAYLAND_DISPLAY": "test", "SSH_TTY": "1"}
    server = fx.model(["Seen."])
    with Slash(fx) as shell:
        shell.ready().run("/image", "Use: /image PATH")
        shell.run("/image b.png", "PNG")
        shell.run("/img 'a shot.png'", "[Image #1]")
        shell.run("/paste", "[Image #2]")
        shell.run("/images", "The next prompt takes a shot.png, from the clipboard.")
        shell.run("/images clear", "Dropped")
        shell.run("/images", "No image is attached")
        shell.run("/image a shot.png", "[Image #1]")
        shell.turn("Look", "Seen.")
    assert json.dumps(server.requests[0].json["messages"]).count("data:image/png") == 1


def test_the_menu_can_leave_out_topics_and_the_bell_can_follow_a_slow_command(fx):
    fx.model([])
    fx.settings({"slash_menu_categories": False})
    with Slash(fx) as shell:
        shell.ready().type("/tra")
        shell.wait_for("Write a private diagnostic")
        assert "General" not in shell.text
        shell.type("\x15")
        shell.run("/trace", "read it before you share it")
        shell.run("/transcript", "Nothing has been said")
        shell.run("/sound max", "after a slow command")
        rung = shell.screen.bells
        shell.send("!until [ -e go ]; do sleep 0.02; done")
        shell.wait_for("Running: Esc stops it")
        (fx.work / "go").touch()
        shell.until(lambda: shell.screen.bells > rung)
