import asyncio
import base64

import libfx
from fx.commands import session_search
from libfx.host import Archive
from support.fx import call, is_running
from support.saved import SLOW, kill_during_slow_command, said
from support.shell import BACKSPACE, DOWN, ENTER, ESC, LEFT, PAGE_UP, RIGHT, TAB, ctrl
from support.slash import Slash
from support.waiting import wait_until

HOME, END = "\x1b[H", "\x1b[F"


def save(fx, conversations, folder=None):
    """Store sessions, oldest first, each given as an id and its prompts and replies in turn."""

    async def store():
        model = libfx.ScriptedModel([reply for texts in conversations.values() for reply in texts[1::2]])
        async with libfx.create_agent(name="fx", model=model, durability=libfx.local(fx.profile / "sessions")) as agent:
            for id, texts in conversations.items():
                for prompt in texts[::2]:
                    await agent.session(id, scope=str(folder or fx.work)).prompt(prompt).result

    asyncio.run(store())


def test_a_session_is_renamed_reset_left_and_resumed(fx):
    server = fx.model(["Reply one.", "Reply two.", "Reply three.", "Reply four."])
    fx.env["SSH_TTY"] = "1"  # So that a Mac's own clipboard is left alone.
    with Slash(fx) as shell:
        shell.ready().run("/copy", "no reply to copy")
        shell.run("/continue", "no unfinished turn")
        shell.turn("First", "Reply one.")
        shell.run("/rename", "Use: /rename TITLE")
        shell.run("/rename The  big job", "now named: The big job")
        shell.run("/reset now", "Use: /reset")
        shell.run("/reset", "The context was reset")
        shell.turn("Second", "Reply two.")
        shell.run("/copy", "Copied the last reply")
        assert base64.b64encode(b"Reply two.") in shell.received
        shell.run("/plan", "Plan mode is on")
        shell.run("/plan", "Plan mode is off")
        shell.run("/new", "new session")
        shell.turn("Third", "Reply three.")
        shell.send("/resume big")
        shell.wait_selected("The big job")
        shell.type(ENTER)
        shell.wait_for("Reply two.", 2)
        shell.turn("Fourth", "Reply four.")
        shell.send("/exit")
        assert shell.finish() == 0
    assert [said(request, "user") for request in server.requests] == [
        ["First"],
        ["Second"],
        ["Third"],
        ["Second", "Fourth"],
    ]
    assert [each["title"] for each in fx.json("sessions")["sessions"]] == ["The big job", "Third"]


def test_a_cut_turn_is_not_run_by_renaming_nor_lost_by_resetting(fx):
    server = fx.model([SLOW, "It was cut."])
    kill_during_slow_command(fx)
    with Slash(fx) as shell:
        shell.ready().run("/resume last", "The last turn is unfinished")
        shell.run("/rename Deployment", "now named")
        shell.run("/reset", "/continue finishes it, and /new leaves it")
        assert len(server.requests) == 1
        shell.turn("/continue", "It was cut.")
    assert (fx.work / "runs").read_text() == "ran\n"


def test_background_commands_outlast_clear_and_not_new(fx):
    def server(name):
        return call(
            "shell", command=f"echo $$ > {name}; echo at http://localhost:4321/; exec sleep 600", yield_time_ms=300
        )

    fx.model([server("one"), server("two"), "Both run."])
    with Slash(fx, "--yolo") as shell:
        shell.ready().run("/background", "No command has run in the background")
        shell.turn("Serve", "Both run.")
        wait_until(lambda: (fx.work / "two").exists() and (fx.work / "two").read_text())
        one, two = (int((fx.work / name).read_text()) for name in ("one", "two"))
        shell.run("/clear", "new session")
        assert shell.run("/background", "shell-1").count("running") == 2
        shell.run("/background logs 1", ".log at http://localhost:4321/")
        shell.run("/background open last", "localhost:4321")
        shell.run("/background stop", "Use: /background")
        shell.run("/background stop 9", "no background command 9")
        shell.run("/background stop 1", "state stopped")
        assert (is_running(one), is_running(two)) == (False, True)
        shell.run("/new", "Background commands stopped: 1")
        assert not is_running(two)


def test_the_picker_finds_what_was_said_in_any_folder(fx):
    fx.model([])
    save(fx, {"far": ["Elsewhere", "A zebra again."]}, fx.home)
    save(fx, {"old": ["Oldest \x1b[2J task", "Nothing.", "And then?", "The ZEBRA crossed the road."]})
    save(fx, {f"s{number}": [f"Task {number}", "Done."] for number in range(3)})
    with Slash(fx, "-r") as shell:
        shell.page("Sessions in this folder")
        shell.wait_selected("Task 2")
        shell.type(DOWN)
        shell.wait_selected("Task 1")
        shell.type("road zebra")
        shell.wait_selected("ZEBRA crossed the road")
        assert "Oldest ␛[2J task" in shell.text and "2 turns · old" in shell.text and "Task" not in shell.text
        shell.type(ctrl("u") + "zebra again!")
        shell.wait_for("Nothing matches in this folder")
        shell.type(BACKSPACE + TAB + ENTER)  # Enter comes before the search has ended.
        shell.wait_closed()
        shell.wait_for("┃ Elsewhere")
        shell.run("/resume old", "crossed the road.")


def test_a_search_reads_on_past_its_first_page_and_each_journal_once(fx, monkeypatch):
    save(fx, {f"s{number}": ["Go", f"{'Some words before it. ' * 3}Found {number % 2}."] for number in range(5)})
    monkeypatch.setattr(session_search, "PAGE", 2)
    monkeypatch.setattr(session_search, "TOGETHER", 2)

    async def look():
        async with Archive(libfx.local(fx.profile / "sessions")) as archive:
            finder = session_search.SessionSearch(archive)
            assert len([hit async for hit in finder.find("found", None)]) == 5
            archive.spoken = None
            return [(hit.info.id, hit.excerpt) async for hit in finder.find("found 0", None)]

    assert asyncio.run(look()) == [(id, "…before it. Found 0.") for id in ("s4", "s2", "s0")]


def test_the_transcript_pages_through_tool_output_and_gives_the_draft_back(fx):
    (fx.work / "long.txt").write_text("".join(f"line {number} of the file\n" for number in range(60)))
    fx.model([call("read_file", path="long.txt"), "Reply one.", "Reply two."])
    with Slash(fx, rows=20) as shell:
        shell.ready().type(ctrl("o"))
        shell.wait_for("Nothing has been said")
        shell.turn("First", "Reply one.")
        shell.turn("Second", "Reply two.")
        shell.type("half a thought")
        shell.wait_draft("half a thought")
        before = shell.text
        assert "line 30 of" not in before
        shell.type(ctrl("o"))
        shell.page("First")
        shell.wait_for("Reply two.")
        for keys, shown in [
            (PAGE_UP, "line 45 of"),
            (HOME, "┃ First"),
            (RIGHT, "┃ Second"),
            (LEFT, "┃ First"),
            (END, "Reply two."),
        ]:
            assert shown not in shell.text
            shell.type(keys)
            shell.wait_for(shown)
        shell.type(ctrl("o"))
        shell.until(lambda: shell.text == before)
        shell.type(ctrl("o"))
        shell.page("First")
        shell.type(ESC)
        shell.until(lambda: shell.text == before)
