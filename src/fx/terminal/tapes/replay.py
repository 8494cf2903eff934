"""`replay`: plays a recording on a grid, and shows what was on the screen."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct

import libfx
from fx.commands.report import Report
from fx.terminal.tapes.grid import Grid

MAX_SIDE = 2000
MAX_LINE_BYTES = 16 << 20
_KINDS = {"o": "stdout", "i": "stdin", "r": "resize", "m": "marker"}
_Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
_Seconds = Annotated[float, Meta(ge=0, le=1e11)]
_Event = tuple[_Seconds, str, str]


class _Header(Struct):
    version: Literal[2]
    width: _Side
    height: _Side
    timestamp: _Seconds = 0


def replay(
    path: str, *, on_frame: Callable[[str], None] | None = None, golden: str | None = None, folder: str | None = None
) -> Report:
    """The report's text is the last screen. `golden` is a file for that, and `folder` gets a file for each frame.

    Raises FxError or OSError.
    """
    frames: list[dict[str, Any]] = []
    with open(path, "rb") as file:
        if golden and os.path.exists(golden) and os.path.samefile(golden, path):
            raise libfx.FxError("--golden names the recording itself. Choose another file.", code="InvalidArguments")
        header = _header(file, path)
        grid = Grid(header.width, header.height)
        last = 0
        if folder:
            os.makedirs(folder, exist_ok=True)
        for number, (seconds, code, text) in enumerate(_events(file, path), 1):
            if code == "o":
                grid.feed(text)
            elif code == "r":
                grid.resize(*_size(text, path))
            at = max(round(seconds * 1000), last)
            kind = _KINDS.get(code, "other")
            frames.append({"delta_ms": at - last, "kind": kind, "len": len(text.encode())})
            if on_frame:
                on_frame(f"--- frame {number}: {kind}, +{at - last} ms ---\n{grid.text}")
            if folder:
                _save(os.path.join(folder, f"{number:05}.txt"), grid)
            last = at
    if golden:
        _save(golden, grid)
    data = {
        "cols": header.width,
        "rows": header.height,
        "epoch_ms": int(header.timestamp * 1000),
        "version": header.version,
        "frames": frames,
        "frame_count": len(frames),
        "resize_count": sum(frame["kind"] == "resize" for frame in frames),
        "stdout_bytes": sum(frame["len"] for frame in frames if frame["kind"] == "stdout"),
    }
    return Report(data, grid.text)


def _header(file: BinaryIO, path: str) -> _Header:
    try:
        return msgspec.json.decode(file.readline(MAX_LINE_BYTES), type=_Header)
    except (ValueError, RecursionError) as error:
        raise _invalid(path, f"its first line is no header ({error})") from None


def _events(file: BinaryIO, path: str) -> Iterator[_Event]:
    """A last line that a crash cut short is passed over."""
    decode = msgspec.json.Decoder(_Event).decode
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 2):
        try:
            if line.strip():
                yield decode(line)
        except (ValueError, RecursionError) as error:
            if len(line) == MAX_LINE_BYTES:
                raise _invalid(path, f"line {number} is over {MAX_LINE_BYTES >> 20} MiB") from None
            if line.endswith(b"\n"):
                raise _invalid(path, f"line {number} is no event ({error})") from None


def _size(text: str, path: str) -> tuple[int, int]:
    found = re.fullmatch(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})", text)
    if not found or max(size := (int(found[1]), int(found[2]))) > MAX_SIDE:
        raise _invalid(path, f"{text[:20]!r} is no size of at most {MAX_SIDE}x{MAX_SIDE}")
    return size


def _save(path: str, grid: Grid) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(f"{grid.text}\n")


def _invalid(path: str, why: str) -> libfx.FxError:
    message = f"{path} is not an asciicast v2 recording: {why}. `fx --record` makes one."
    return libfx.FxError(message, code="InvalidRecording")
