"""A file's bytes as text, in a way that gives the same bytes back."""

import codecs
import re

from msgspec import Struct

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
SNIFF_BYTES = 8192
LEGACY_ADVICE = "Edit only its ASCII parts. For the rest, run a script through shell that keeps the file's encoding."


class BinaryFileError(ValueError):
    pass


class TextFile(Struct, frozen=True):
    text: str
    mark: bytes = b""
    codec: str = "utf-8"
    """Or "ascii" for an encoding that we don't know, whose other bytes are kept as lone surrogates."""

    @property
    def is_legacy(self) -> bool:
        return self.codec == "ascii"

    def encode(self, text: str) -> bytes:
        """Other text, saved as this file was."""
        return self.mark + text.encode(self.codec, "surrogateescape" if self.is_legacy else "surrogatepass")


def is_utf16(start: bytes) -> bool:
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and start[2:4] != b"\0\0"


def is_binary(start: bytes) -> bool:
    return b"\0" in start[:SNIFF_BYTES] and not is_utf16(start)


def decode_file(data: bytes) -> TextFile:
    """Raises BinaryFileError."""
    if is_binary(data):
        raise BinaryFileError
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    codec = _MARKS.get(mark, "utf-8")
    body = data[len(mark) :]
    try:
        return TextFile(body.decode(codec, "strict" if codec == "utf-8" else "surrogatepass"), mark, codec)
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise BinaryFileError from None
        return TextFile(body.decode("ascii", "surrogateescape"), mark, "ascii")


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only a newline ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def usual_ending(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def saved_like(old: TextFile, content: str) -> tuple[str, bytes]:
    """The content with the byte-order mark, encoding and line endings of the file that it replaces."""
    text = content.removeprefix("\ufeff") if old.mark else content
    if usual_ending(old.text) == "\r\n":
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text, old.mark + text.encode() if old.is_legacy else old.encode(text)
