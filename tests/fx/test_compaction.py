import threading

from support.fx import call, tool_results
from support.shell import ESC, ctrl, said
from support.slash import Slash

NOTES = "I counted the sheep."


def with_notes(steps, notes=NOTES):
    left = iter(steps)
    return lambda request: notes if b"You write the notes" in request.body else next(left)


def sheep(fx, count):
    for number in range(count):
        (fx.work / f"{number}.txt").write_text(f"sheep-{number}\n" + "baa baa black sheep\n" * 250)
    return [call("read_file", path=f"{number}.txt") for number in range(count)]


def test_a_long_ask_compacts_and_its_tools_make_up_for_what_is_gone(fx):
    (fx.work / "sub").mkdir()
    (fx.work / "sub/AGENTS.md").write_text("Use tabs here.")
    (fx.work / "sub/a.txt").write_text("old\n")
    write = call("write_file", path="sub/a.txt", content="new\n")
    steps = [call("read_file", path="sub/a.txt"), *sheep(fx, 12), call("read_tool_result", search=["sheep-0"])]
    server = fx.model(with_notes([*steps, write, write, "Done."]))
    fx.settings({"context_window": 32_000})
    fx.env["FX_AUTO_COMPACT_PERCENT"] = "50"

    done = fx.run("ask", "--yolo", "Count them,  exactly.")

    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "● Compact the conversation\n  Compacted the conversation from about" in done.stderr
    assert "● Search earlier messages for sheep-0\n" in done.stderr
    assert max(len(request.body) for request in server.requests) < 4 * 16_500
    assert said(server.requests[-1])[0] == "Count them,  exactly."
    found, deferred, written = tool_results(server.requests[-1])[-3:]
    assert "T2:\n" in found and "Use tabs here." in deferred and "read_tool_result has what it held" in written
    id = fx.json("session", "last")["id"]
    turn, first, *_ = fx.json("session", id)["history"]
    assert len(turn["execution"]["tool_calls"]) == 16
    assert first == {"kind": "compacted_summary", "summary": NOTES, "removed_turn_count": 1, "compaction_count": 1}
    assert NOTES in fx.run("session", id).stdout


def test_an_overflow_from_the_provider_is_compacted_and_retried(fx):
    overflow = {"status": 400, "text": "This model's maximum context length is 8192 tokens."}
    server = fx.model(with_notes([*sheep(fx, 4), overflow, "Done."]))

    assert fx.run("ask", "--yolo", "Count.").stdout == "Done.\n"
    assert NOTES.encode() in server.requests[-1].body and b"sheep-0" not in server.requests[-1].body


def test_a_kill_during_a_summary_loses_nothing(fx):
    overflow = {"status": 400, "text": "The prompt is too long."}
    server = fx.model([*sheep(fx, 4), overflow, {"text": "Half a", "stall": 2}, NOTES, "Done."])
    process = fx.start("ask", "--yolo", "Count.")
    server.wait(6)
    process.kill()
    process.wait()

    assert fx.run("ask", "--yolo", "--resume", "last", "--continue-recovery").stdout == "Done.\n"
    assert server.requests[6].body == server.requests[5].body
    assert NOTES.encode() in server.requests[-1].body and b"Half a" not in server.requests[-1].body


def test_compact_in_the_shell_can_be_stopped_and_its_summary_read(fx):
    server = fx.model([*sheep(fx, 3), "Three.", {"text": "No.", "hold": (1, threading.Event())}, NOTES, "Still three."])
    with Slash(fx) as shell:
        shell.ready().run("/compact", "nothing to compact")
        shell.turn("Count.", "Three.")
        shell.send("/compact")
        shell.wait_for("Compacting")
        server.wait(5)
        shell.type(ESC)
        shell.wait_for("Interrupted.")
        shell.idle().send("/compact the black ones")
        shell.wait_for("Ctrl+O shows the summary.")
        shell.idle().type(ctrl("o"))
        shell.wait_for(NOTES)
        shell.type(ESC)
        shell.wait_gone(NOTES)
        shell.turn("Again?", "Still three.")
    assert b"the black ones" in server.requests[-2].body
    assert said(server.requests[-1]) == ["Count.", "(continue)", "Again?"]
    assert b"sheep-0" not in server.requests[-1].body
    assert fx.json("session", "last")["history_len"] == 2


def test_a_guessed_window_is_named_once_when_it_makes_fx_compact(fx):
    for known in ({}, {"FX_CONTEXT_WINDOW": "32768"}):
        fx.model(with_notes([*sheep(fx, 12), "Done."]))
        told = fx.run("ask", "Count.", env=fx.env | known | {"FX_AUTO_COMPACT_PERCENT": "30"}).stderr
        assert told.count("● Compact") > 1 and told.count("fx assumes 32,768 tokens") == (not known)


def test_compact_leaves_paused_work_paused_and_finished_work_finished(fx):
    server = fx.model([sheep(fx, 1)[0] | {"usage": [90, 10]}, sheep(fx, 1)[0] | {"usage": [900, 100]}, "One."])
    with Slash(fx, "--max-tokens", "500") as shell:
        shell.ready().run("Count.", "The work is paused")
        shell.idle().run("/compact", "budget of 500 tokens")
        shell.idle().turn("/budget tokens 1m", "One.")
        shell.run("/budget tokens 2", "of 2")
        shell.run("/compact", "budget of 2 tokens")
        shell.idle().run("/continue", "no unfinished turn")
        assert shell.text.count("The work is paused") == 1
    assert len(server.requests) == 3


def test_the_shell_too_names_a_guessed_window(fx):
    fx.model(with_notes([*sheep(fx, 5), "Five."]))
    fx.env["FX_AUTO_COMPACT_PERCENT"] = "30"
    with Slash(fx) as shell:
        shell.ready().turn("Count.", "Five.")
        assert shell.said.count("fx assumes 32,768 tokens") == 1
