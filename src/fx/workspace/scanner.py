"""Searches files for a regular expression. It runs as a script, with only the standard library.

A runaway expression holds the interpreter's lock, so only a separate process can be stopped.
It reads a JSON request on stdin, and writes a line of JSON for each file that matches.
"""

import codecs
import json
import os
import re
import signal
import stat
import sys
from collections.abc import Iterable, Iterator

BLOCK_BYTES = 1 << 20
LONGEST_LINE = 32 << 20
MAX_LINE_CHARS = 300
UNREADABLE, NOT_UTF8 = -1, -2
"""They stand in place of a file's count."""

Hit = list[tuple[int, str]]
"""The number and text of a matching line, and then those of its neighbours."""


class Binary(Exception):
    pass


class Scanner:
    def __init__(self, pattern: str, *, ignore_case: bool, context: int) -> None:
        self._search = re.compile(pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0)).search
        # Trying a whole block first is quick, but wrong or quadratic for an expression that can cross a line's end.
        self._can_screen = not re.search(r"\\[ADSWZz]|\[\^|\(\?[^:]|[*+?}]\+", pattern)
        self._context = context
        self.met_undecoded = False
        """Whether the last file had bytes that are not of its encoding."""

    def scan(self, blocks: Iterable[str], limit: int) -> tuple[int, list[Hit]]:
        """The number of matching lines, and the first `limit` of them."""
        count, hits, context, search = 0, list[Hit](), self._context, self._search
        before, first = list[str](), 1  # The lines just above this block, and the number of its first.
        self.met_undecoded = False
        for text in blocks:
            self.met_undecoded |= "\ufffd" in text
            for hit in hits[-context:] if context else ():
                following = text.split("\n", context)[: max(hit[0][0] + context + 1 - first, 0)]
                hit += ((number, _clip(line, 0)) for number, line in enumerate(following, first))
            if not self._can_screen or search(text):
                lines = text.split("\n")
                rows = [row for row, found in enumerate(map(search, lines), len(before)) if found]
                count += len(rows)
                if shown := rows[: limit - len(hits)]:
                    lines = before + lines
                    hits += (self._hit(lines, row, first - len(before)) for row in shown)
            if context:
                before = (before + text.rsplit("\n", context))[-context:]
            first += text.count("\n") + 1
        return count, hits

    def _hit(self, lines: list[str], row: int, first: int) -> Hit:
        found = self._search(lines[row])
        around = range(max(row - self._context, 0), min(row + self._context + 1, len(lines)))
        neighbours = [(first + near, _clip(lines[near], 0)) for near in around if near != row]
        return [(first + row, _clip(lines[row], found.start() if found else 0)), *neighbours]


def _clip(line: str, column: int) -> str:
    if len(line) <= MAX_LINE_CHARS:
        return line
    start = max(column - MAX_LINE_CHARS // 3, 0)
    return "…" * (start > 0) + line[start : start + MAX_LINE_CHARS] + "…" * (start + MAX_LINE_CHARS < len(line))


def read_blocks(path: str, size: int = BLOCK_BYTES) -> Iterator[str]:
    """Whole lines, with no newline after a block's last. Raises OSError, or Binary on meeting a NUL."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        if not stat.S_ISREG(os.fstat(fd).st_mode):
            raise OSError
        data, text = os.read(fd, min(size, 8192)), ""
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        decoder = codecs.getincrementaldecoder("utf-16" if utf16 else "utf-8")("replace")
        begun = False
        while data:
            following = os.read(fd, size if len(data) >= 4096 else min(size, 4096))
            if "\0" in (fresh := decoder.decode(data, final=not following)):
                raise Binary
            if not begun:
                begun = bool(fresh := fresh.lstrip("\ufeff"))
            whole, newline, text = (text + fresh).rpartition("\n")
            if newline:
                yield whole.removesuffix("\r").replace("\r\n", "\n")
            if len(text) > LONGEST_LINE:
                raise OSError
            data = following
        if text:
            yield text
    finally:
        os.close(fd)


def main() -> None:
    request = json.load(sys.stdin)
    signal.alarm(request["seconds"])  # Ends this process even if fx is no longer there to.
    os.chdir(request["folder"])
    scanner = Scanner(request["pattern"], ignore_case=request["ignore_case"], context=request["context"])
    limit, max_lines, max_files = request["limit"], request["max_lines"], request["max_files"]
    lines = files = 0
    for index, path in enumerate(request["paths"]):
        try:
            count, hits = scanner.scan(read_blocks(path), limit)
        except Binary:
            continue
        except OSError:
            count, hits = UNREADABLE, []
        if not count and request["names_legacy"] and scanner.met_undecoded:
            count = NOT_UTF8
        if count:
            sys.stdout.write(json.dumps([index, count, hits]) + "\n")
        if count > 0:
            limit, lines, files = limit - len(hits), lines + count, files + 1
            if (max_lines and lines > max_lines) or (max_files and files > max_files):
                break


if __name__ == "__main__":
    main()
