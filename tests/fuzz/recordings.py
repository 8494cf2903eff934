"""What `fx replay` plays."""

import json
import re
import tempfile

import libfx
from fuzz.mutations import SIZES, pieces
from fx.commands.report import json_line
from fx.terminal.cells import width
from fx.terminal.tapes.grid import Grid
from fx.terminal.tapes.replay import replay

OUTPUTS = [
    b"a\tb\r\n\x1b[1;38:5:75mlong enough to wrap\x1b[0m\x1b[2A\x1b[3G\x1b[K\x1b7\x1b[2;3H\x1b[1J\x1b8\bc",
    b"\x1b]2;title\x07a\x1b[?1049h\x1b[?7lthe other screen\x1b[?1049l\x1bP+q\x1b\\\x1b(B\x1b[2 q\x1b[>1u\x1bD",
    "你好 👩\u200d💻\r\ne\u0301\x9b\x1b[3C🇫🇷".encode(),
]


def recording(data):
    """It is refused as an InvalidRecording, or each frame is plain text, and the report holds as JSON."""
    frames = []
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        try:
            report = replay(file.name, on_frame=frames.append)
        except libfx.FxError as error:
            assert error.code == "InvalidRecording"
            return
    assert json.loads(json_line(report.data))["frame_count"] == len(frames)
    assert all(frame["delta_ms"] >= 0 for frame in report.data["frames"])
    assert all(map(_is_plain, [*frames, report.text]))


def recordings():
    header = {"version": 2, "width": 9, "height": 3, "timestamp": 1_700_000_000, "env": {"TERM": "xterm"}}
    for output in OUTPUTS:
        first, second = pieces(text := output.decode(), len(text) // 2 + 1)
        events = [[0.5, "o", first], [1, "r", "5x2"], [1, "i", "q"], [0, "m", ""], [2, "o", second], [3, "r", "20x9"]]
        yield "\n".join(map(json.dumps, [header, *events])).encode()


def screen(data):
    """Output leaves plain text that fits the screen, before a resize and after. Where ASCII is cut changes nothing."""
    text, screens = data.decode(errors="replace"), set()
    for size in SIZES:
        grid = Grid(7, 3)
        for piece in pieces(text, size):
            grid.feed(piece)
        screens.add(grid.text)
        for columns, rows in (7, 3), (4, 2):
            grid.resize(columns, rows)
            lines = grid.text.split("\n")
            assert _is_plain(grid.text) and len(lines) <= rows and max(map(width, lines)) <= columns
    assert len(screens) == 1 or not text.isascii()


def _is_plain(text):
    return not re.search("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff]", text)
