import random

import libfx
from fx.terminal.cells import unstyled, width
from fx.terminal.shell.keys import Key
from fx.terminal.slash.picker import Picker, Row
from fx.terminal.slash.transcript import Transcript
from fx.terminal.views.theme import Theme

ODD = "你好 \x1b[2J\x1b]52;c;eA==\x07\ta\nb e\u0301 " * 3
KEYS = [*map(Key, ["up", "down", "pageup", "pagedown", "left", "right", "home", "end", "backspace", "ctrl+u"])]


def turn(number, text):
    at = number, 1, str(number)
    return [libfx.TurnStart(*at, "s", f"Prompt {number}"), libfx.TextDelta(*at, text)]


async def test_a_page_fits_any_screen_and_keeps_text_inert_whatever_is_pressed():
    chance, theme = random.Random(1), Theme()
    picker = Picker(ODD, [Row(str(size), *[ODD[:size]] * 4) for size in range(0, 60, 3)])
    transcript = Transcript(ODD, [turn(number, ODD * number) for number in range(6)], theme, (80, 24))
    for _ in range(150):
        columns, rows = chance.choice([20, 40, 101]), chance.choice([5, 6, 14, 30])
        for page in (picker, transcript):
            page.press(chance.choice([*KEYS, Key("text", "你"), Key("paste", "\x1b\n")]))
            lines = page.draw(theme, columns, rows).lines
            assert len(lines) == rows
            assert all(width(line) <= columns and unstyled(line).isprintable() for line in lines)


async def test_the_transcript_draws_only_the_turns_in_view():
    turns = [None] * 999 + [turn(1000, "A line.\n\n" * 30)]
    lines = Transcript("Title", turns, theme := Theme(), (80, 24)).draw(theme, 80, 24).lines
    assert unstyled(lines[0]).endswith("turn 1000/1000") and "A line." in lines[-3]
