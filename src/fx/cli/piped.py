"""The prompt of `fx ask`: its words, and what is piped in."""

import os
import select

import libfx
from fx.cli.arguments import UsageError
from fx.terminal.streams import DIM, Stream
from libfx.host import decode_text

MAX_BYTES = 8 * 1024 * 1024
FIRST_BYTE_SECONDS = 0.3
PATIENCE_SECONDS = 3
_STDIN = 0


def read_prompt(words: list[str], err: Stream) -> str:
    given = " ".join(word for word in words if word != "-").strip()
    must_wait = not words or "-" in words
    piped = ""
    if os.isatty(_STDIN):
        piped = _read_all(err) if "-" in words else ""
    elif must_wait or _is_in_typed_pipeline() or _is_ready(FIRST_BYTE_SECONDS):
        piped = _read_all(err)
    else:
        # A caller often leaves its own stdin open, and waiting for that to end would hang.
        err.line("fx: Nothing came on stdin, so it was not read. To wait for it, add - to the prompt.", DIM)
    if not given and not piped.strip():
        raise UsageError('Give a prompt, as in: fx ask "why does the build fail?"')
    return "\n\n".join(text for text in (given, piped.rstrip("\n")) if text.strip())


def _is_in_typed_pipeline() -> bool:
    """Whether a person typed `make | fx ask ...`. Their shell then puts fx in the process group of `make`."""
    try:
        return os.getpgrp() not in (os.getpid(), os.getpgid(os.getppid())) and _is_in_foreground()
    except OSError:
        return False


def _is_in_foreground() -> bool:
    with open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()


def _is_ready(seconds: float) -> bool:
    try:
        return bool(select.select([_STDIN], [], [], seconds)[0])
    except OSError:
        return True


def _read_all(err: Stream) -> str:
    data = bytearray()
    warned = False
    while len(data) <= MAX_BYTES:
        if not _is_ready(PATIENCE_SECONDS):
            if not warned:
                err.line("fx: Waiting for the end of stdin.", DIM)
            warned = True
            continue
        try:
            piece = os.read(_STDIN, 1 << 20)
        except OSError:  # It is closed, or not open for reading.
            piece = b""
        if not piece:
            is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            return decode_text(bytes(data)) if is_utf16 else data.decode("utf-8-sig", "replace")
        data += piece
    raise libfx.FxError(
        f"The piped input is larger than {MAX_BYTES >> 20} MiB. Save it to a file, and name the file in the prompt.",
        code="FX_INPUT_TOO_LARGE",
    )
