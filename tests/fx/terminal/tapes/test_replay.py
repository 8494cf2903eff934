import json
import stat

import pyte
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fx.terminal.tapes.grid import Grid
from support.screens import Screen
from support.shell import ESC, paste
from support.slash import Slash

HEADER = '{"version": 2, "width": 10, "height": 3, "timestamp": 1700000000}\n'
KEY = "sk-" + "0123456789abcdefghij" * 4


def test_a_recording_replays_as_the_screen_was_even_after_a_kill_and_masks_a_wrapped_key(fx):
    fx.model(["# 你好\n\n" + "A line of the reply.\n\n" * 12])
    with Slash(fx, "--record", columns=50, rows=14) as shell:
        shell.ready().turn("Hi", "A line of the reply.")
        shell.send("/help")
        shell.page("Commands and keys")
        shell.type(ESC)
        shell.wait_closed()
        shell.type(paste(f"use {KEY}"))
        shell.until(lambda: KEY[-10:] in shell.draft)
        shown = "\n".join(shell.screen.shown).rstrip()
        shell.process.kill()
        shell.finish()
    [tape] = (fx.profile / "recordings").iterdir()
    assert stat.S_IMODE(tape.stat().st_mode) == 0o600 and "0123456789" not in tape.read_text()
    replayed = fx.run("replay", tape).stdout.removesuffix("\n")
    assert "*" * 40 in replayed
    assert "".join(was if now == "*" else now for now, was in zip(replayed, shown, strict=True)) == shown
    assert "Commands and keys" in fx.run("replay", tape, "--frames").stdout


def test_a_recording_that_cannot_be_made_stops_fx_at_once(fx):
    fx.model([])
    fx.env["FX_RECORD"] = str(fx.work)
    with Slash(fx) as shell:
        assert shell.finish() == 1
        assert "Cannot record to" in shell.text and shell.is_as_found


def test_replay_reports_frames_and_writes_screens(fx):
    events = [[0.5, "o", "one\r\n\x1b[3"], [0.75, "o", "1mtwø"], [1, "r", "2x2"], [1, "i", "q"]]
    (fx.work / "t.cast").write_text(HEADER + "".join(f"{json.dumps(event)}\n" for event in events) + '[2, "o", "cu')
    frames = [(500, "stdout", 8), (250, "stdout", 6), (250, "resize", 3), (0, "stdin", 1)]
    assert fx.json("replay", "t.cast", "--golden", "last.txt", "--frames-dir", "frames") == {
        "cols": 10,
        "rows": 3,
        "epoch_ms": 1_700_000_000_000,
        "version": 2,
        "frames": [{"delta_ms": delta, "kind": kind, "len": size} for delta, kind, size in frames],
        "frame_count": 4,
        "resize_count": 1,
        "stdout_bytes": 14,
    }
    assert (fx.work / "last.txt").read_text() == "on\ntw\n"
    assert [path.read_text() for path in sorted((fx.work / "frames").iterdir())][:2] == ["one\n", "one\ntwø\n"]
    assert "the recording itself" in fx.run("replay", "t.cast", "--golden", "t.cast").stderr


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (HEADER.replace("10", "99999"), "its first line is no header"),
        (HEADER + "[1, 2]\n", "line 2 is no event"),
        (HEADER + '[1, "r", "0x9"]\n', "'0x9' is no size"),
    ],
)
def test_what_is_no_recording_is_refused(fx, content, why):
    (fx.work / "t.cast").write_text(content)
    failure = fx.json("replay", "t.cast")
    assert (failure["kind"], failure["code"]) == ("replay", "InvalidRecording") and why in failure["error"]


_MOVES = [f"\x1b[{count}{final}" for count in ("", 2, 9) for final in "ABCG"]
_ERASES = [f"\x1b[{mode}{final}" for mode in ("", 1, 2) for final in "JK"]
_OTHERS = ["\x1b[1;38;5;75m", "\x1b]2;title\x07", "\x1b[?25l", "\x1b[H", "\x1b[2;3H", "\n", "\r\n"]
# Terminals differ on a cursor that has just filled a row, so each run of text ends with a return.
_TEXTS = st.text("abé ", max_size=20).map(lambda text: f"{text}\r")


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*_MOVES, *_ERASES, *_OTHERS]) | _TEXTS, max_size=30), st.integers(1, 9))
def test_the_grid_agrees_with_pyte_however_the_output_is_cut(parts, piece):
    grid, screen, output = Grid(7, 4), Screen(7, 4), "".join(parts)
    pyte.Stream(screen).feed(output)
    for at in range(0, len(output), piece):
        grid.feed(output[at : at + piece])
    assert grid.text == "\n".join(screen.shown).rstrip("\n")


@given(st.text("\x1b[]?;:0129HJKhl\\\x07\n\t\b你\u0301\x9b"))
def test_no_output_breaks_the_grid_or_gets_through_it(output):
    grid = Grid(1, 2)
    grid.feed(output)
    assert grid.text.replace("\n", "").isprintable()
