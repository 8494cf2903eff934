"""Draw docs/screen.svg: the real shell, on a pseudo-terminal, at work in a small project with a scripted model.

Run it with the Python of scripts/venv.
"""

import contextlib
import itertools
import sys
import tempfile
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

from model_server import ModelServer  # noqa: E402
from support.fx import Fx, call, together  # noqa: E402
from support.shell import Shell  # noqa: E402

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 19, 18
FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
FILES = {
    "backoff.py": '''def delay(attempt, base=0.5, cap=30):
    """Seconds to wait before the next attempt."""
    return max(cap, base * 2**attempt)
''',
    "test_backoff.py": """import unittest

from backoff import delay


class Delay(unittest.TestCase):
    def test_it_doubles(self):
        self.assertEqual([delay(n) for n in range(3)], [0.5, 1, 2])

    def test_it_is_capped(self):
        self.assertEqual(delay(10), 30)
""",
}
PROMPT = "The first retry waits 30 seconds. Find out why, and fix it."
REPLY = """\
`delay` took the **larger** of the cap and the backoff, so no wait was ever shorter than the cap. \
It now takes the smaller, and both tests pass.

| Attempt | Before | After |
|--:|--:|--:|
| 0 | 30 s | 0.5 s |
| 10 | 512 s | 30 s |

To keep clients from retrying in step, you could also add jitter:

```python
return random.uniform(0, min(cap, base * 2**attempt))
```
"""
SCRIPT = [
    together(call("grep_files", pattern="delay"), *(call("read_file", path=name) for name in FILES)),
    call("edit_file", path="backoff.py", old_string="max(", new_string="min("),
    call("shell", command="python3 -m unittest 2>&1 | tail -3"),
    REPLY,
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        fx = Fx(Path(folder), lambda script: stack.enter_context(ModelServer(script)))
        fx.model(SCRIPT)
        fx.env |= {"FX_MODEL": "scripted", "FX_THEME": "dark"}
        fx.settings({"permission": {"shell": "allow"}})
        for name, text in FILES.items():
            (fx.work / name).write_text(text)
        with Shell(fx, columns=84, rows=60) as shell:
            shell.ready().send(PROMPT)
            shell.until(lambda: "jitter" in shell.text and "Working" not in shell.text)
            (ROOT / "docs/screen.svg").write_text(picture(shell.screen))


def picture(screen, ground: str = "#16181d", ink: str = "#dcdfe4") -> str:
    """A pyte screen, down to its last row that is not empty."""
    rows = max(row for row, text in enumerate(screen.shown) if text) + 1
    width, height = round(screen.columns * CELL_WIDTH + 2 * MARGIN), rows * CELL_HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            f' font-family="{FONTS}" font-size="14" fill="{ink}">',
            f'<rect width="{width}" height="{height}" rx="8" fill="{ground}"/>',
            *filter(None, (_row(screen, row) for row in range(rows))),
            "</svg>\n",
        ]
    )


def _row(screen, row: int) -> str:
    """Each word is placed on its own cell, so that columns line up in any font."""
    words = []
    cells = ((column, screen.buffer[row][column]) for column in range(screen.columns))
    for (is_blank, look), run in itertools.groupby(cells, lambda at: (at[1].data == " ", at[1]._replace(data=""))):
        columns, characters = zip(*run, strict=True)
        if not is_blank:
            style = f' fill="#{look.fg}"' * (look.fg != "default")
            style += ' font-weight="bold"' * look.bold + ' font-style="italic"' * look.italics
            style += ' text-decoration="underline"' * look.underscore
            text = escape("".join(character.data for character in characters))
            words.append(f'<tspan x="{MARGIN + columns[0] * CELL_WIDTH:.1f}"{style}>{text}</tspan>')
    return f'<text y="{MARGIN + row * CELL_HEIGHT + 14}">{"".join(words)}</text>' if words else ""


if __name__ == "__main__":
    main()
