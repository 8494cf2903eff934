"""What a terminal sends, and what it is sent."""

import re

from fuzz.mutations import SIZES, pieces
from fx.terminal.cells import unstyled, width
from fx.terminal.shell.keys import Decoder, Key
from fx.terminal.views.look import Look
from fx.terminal.views.markdown import Markdown
from fx.terminal.views.theme import Theme

KEYS = [
    b"a\x01\x1b[1;5C\x1bOA\x1b\x1b[B\x1bb\x1b[27;2;13~\x1b[97:65;6u\x1b[3;4R",
    b"\x1b]11;rgb:0/0/0\x1b\\\x1b[200~a\r\x1b[201~",
]
REPLIES = [
    b"# A\n> - **b** `c` [d](e) ~~f~~\n>   1. _g_\n\n---\n    h\n```python\n'''i\n'''\n```",
    "| a | 你好 |\n|:-|-:|\n| `|` | 👩\u200d💻 e\u0301 \t |\n".encode() + b"word " * 50,
]


def keys(data):
    """How the input is cut changes no key, and none is held for good. As a paste, it is one piece of text."""
    text = data.decode(errors="replace")[:200]  # A report that is longer is not waited for.
    whole, *others = (_typed(text, size) for size in SIZES)
    assert others == [whole] * len(others)
    if "\x1b[201~" not in text:
        assert _typed(f"\x1b[200~{text}\x1b[201~", 7) == [Key("paste", re.sub("\r\n?", "\n", text))]


def _typed(text, size):
    decoder = Decoder()
    found = [key for piece in pieces(text, size) for key in decoder.feed(piece)] + decoder.settle()
    assert decoder.patience is None
    return found


def markdown(data):
    """How a reply is cut changes no line. Each fits the screen, and holds no control character but styles."""
    text, look = data.decode(errors="replace"), Look(Theme(), (20, 40, 80)[len(data) % 3], expanded=True)
    whole, parts = Markdown(look), Markdown(look)
    lines, streamed = whole.add(text) + whole.end(), [line for piece in pieces(text, 7) for line in parts.add(piece)]
    for line in lines + parts.live():
        assert width(line) <= look.columns and not re.search("[\0-\x1f\x7f-\x9f]", unstyled(line))
    assert streamed + parts.end() == lines
