import pyte
from hypothesis import given
from hypothesis import strategies as st

from fx.terminal.cells import graphemes, width
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.fuzzy import FuzzyFinder
from fx.terminal.shell.keys import Decoder, Key
from fx.terminal.shell.screen import Frame, Screen
from support import screens

SEQUENCES = ["a", "你", "\r", "\x1b[A", "\x1bOH", "\x1b[1;5C", "\x1b[13;2u", "\x1bb", "\x1b]11;rgb:0/0/0\x1b\\"]
SEQUENCES += ["\x1b[200~a\r\n\x1b[Ab\x1b[201~", "\x1b[?62c", "\x1b[3~"]
LETTERS = ["a", " ", "你", "e\u0301", "👩‍👧", "\t", "\n", "\x1b"]
KEYS = ["left", "right", "up", "down", "home", "end", "backspace", "delete", "alt+b", "alt+f", "alt+d"]
KEYS += ["ctrl+w", "ctrl+u", "ctrl+k", "ctrl+y", "ctrl+_"]


@given(st.lists(st.sampled_from(SEQUENCES)).map("".join), st.integers(1, 9))
def test_keys_are_the_same_however_they_are_split(text, size):
    decoder = Decoder()
    keys = [key for at in range(0, len(text), size) for key in decoder.feed(text[at : at + size])]
    assert keys == Decoder().feed(text)


@given(st.text("\x1b[]O;:~u0129?\x07\\aA\x00", max_size=30))
def test_the_decoder_comes_back_from_any_noise(noise):
    decoder = Decoder()
    decoder.feed(noise + "\x1b[201~")
    decoder.settle()
    assert decoder.feed("x") == [Key("text", "x")]


@given(st.lists(st.sampled_from([*(Key("text", each) for each in LETTERS), *map(Key, KEYS)])), st.integers(9, 20))
def test_the_cursor_splits_no_character_and_stays_in_view(keys, columns):
    editor = Editor()
    for key in keys:
        editor.press(key)
        assert set(graphemes(editor.text[: editor.cursor])) | set(graphemes(editor.text)) <= set(LETTERS)
        lines, (row, column) = editor.draw("> ", columns, 3)
        assert column <= width(lines[row]) <= columns
        assert column < columns


@given(st.lists(st.tuples(st.lists(st.text("ab", max_size=10), max_size=3), st.lists(st.text("xy你"), min_size=1))))
def test_the_screen_holds_every_final_line_once_and_then_only_the_last_frame(draws):
    terminal, printed = screens.Screen(10, 5), []
    screen = Screen(pyte.Stream(terminal).feed)
    for final, lines in draws:
        frame = Frame(lines, (len(lines) // 2, 0))
        screen.draw(final, frame, (10, 5))
        printed += final
        expected = "\n".join([*printed, *frame.fitted(10, 5).lines])
        assert "\n".join(terminal.scrollback + terminal.shown).rstrip() == expected.rstrip()


def test_a_name_beats_a_folder_and_a_run_of_letters_beats_scattered_ones():
    paths = ["src/m/a/i/n.c", "main/util.py", "lib/domain.py", "lib/main.py", "main.py", "lib/my_admin.py", "other"]
    assert list(FuzzyFinder(paths).find("Main")) == [
        "main.py",
        "lib/main.py",
        "main/util.py",
        "lib/domain.py",
        "lib/my_admin.py",
        "src/m/a/i/n.c",
    ]
