"""Text from anywhere: made well-formed, so that every store and wire can carry it, and shortened."""

import codecs


def well_formed(text: str) -> str:
    """Join surrogate pairs and turn lone surrogates, which UTF-8 cannot hold, into U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode_text(data: bytes, *, cut: bool = False) -> str:
    """Text with plain newlines, from UTF-8, from UTF-16 with its mark, or else from Windows-1252.

    What was `cut` may end in the middle of a character.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(data) if cut else data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    if "\r" in text:  # Looking for one character is many times faster than for two.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff")


def abridge(text: str, limit: int) -> str:
    """Keep about `limit` bytes of a text's start and end, and say how much is missing between them."""
    data = text.encode(errors="surrogatepass")
    if len(data) <= limit:
        return text
    half = max(limit // 2, 0)
    head, tail = data[:half], data[len(data) - half :]
    # Cut between lines, unless that would give up most of a half.
    if (end := head.rfind(b"\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find(b"\n")) < half // 2:
        tail = tail[start + 1 :]
    first, last = head.decode(errors="ignore"), tail.decode(errors="ignore")
    return f"{first}\n[... {len(data) - len((first + last).encode())} bytes left out ...]\n{last}"


def one_line(text: str, limit: int) -> str:
    """Fold a text into one line of at most `limit` characters."""
    line = " ".join(text.split(maxsplit=limit))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
