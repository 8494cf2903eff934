"""Searches files for a regular expression. It runs as a script, with only the standard library.

A runaway expression holds the interpreter's lock, so only a separate process can be stopped.
It reads a request on stdin and writes what it found, both marshalled, since fx runs on the same interpreter.
"""

import codecs
import marshal
import os
import re
import signal
import stat
import sys
from collections.abc import Iterator

BLOCK_BYTES = 1 << 20
LONGEST_LINE = 32 << 20
MAX_LINE_CHARS = 300
UNREADABLE, NOT_UTF8 = -1, -2
"""They stand in place of a file's count."""
_FIRST_BYTES = 8192
_DECODERS = {codecs.BOM_UTF16_LE: codecs.utf_16_le_decode, codecs.BOM_UTF16_BE: codecs.utf_16_be_decode}

Hit = list[tuple[int, str]]
"""The number and text of a matching line, and then those of its neighbours."""


class Binary(Exception):
    pass


class Scanner:
    def __init__(self, pattern: str, *, ignore_case: bool, context: int) -> None:
        compiled = re.compile(pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
        self._search = compiled.search
        # Trying a whole block first is quick, but wrong or quadratic for an expression that can cross a line's end.
        self._can_screen = not re.search(r"\\[ADSWZz]|\[\^|\(\?[^:]|[*+?}]\+", pattern)
        can_count = self._can_screen and not compiled.groups  # With groups, findall would not give whole matches.
        self._to_line_ends = re.compile(f"(?:{pattern}).*", compiled.flags).findall if can_count else None
        self._context = context
        self.met_undecoded = False
        """Whether the last file had bytes that are not of its encoding."""

    def count(self, blocks: Iterator[str], enough: int = sys.maxsize) -> int:
        """The number of matching lines, or any number over `enough` if it is that."""
        count, self.met_undecoded = 0, False
        for text in blocks:
            if count > enough:
                continue  # The rest is still read, since a NUL there makes the file binary.
            self.met_undecoded |= "\ufffd" in text
            if self._to_line_ends:
                # Each match stands for one line, unless one is empty or crosses a line's end.
                if all(found := self._to_line_ends(text)) and "\n" not in "".join(found):
                    count += len(found)
                    continue
            elif self._can_screen and not self._search(text):
                continue
            count += len(list(filter(self._search, text.split("\n"))))
        return count

    def scan(self, blocks: Iterator[str], limit: int, enough: int = sys.maxsize) -> tuple[int, list[Hit]]:
        """What `count` gives, and the first `limit` of those lines."""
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
            if hits and len(hits) == limit and first > hits[-1][0][0] + context:
                return count + self.count(blocks, enough - count), hits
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
    end = start + MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def read_blocks(path: str, size: int = BLOCK_BYTES) -> Iterator[str]:
    """Whole lines, with no newline after a block's last. Raises OSError, or Binary on meeting a NUL."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        if not stat.S_ISREG((status := os.fstat(fd)).st_mode):
            raise OSError
        data, text, begun = os.read(fd, size if size < _FIRST_BYTES else _FIRST_BYTES), "", False
        decode, left = _DECODERS.get(data[:2], codecs.utf_8_decode), status.st_size - len(data)
        while data:
            # Most files take one read. One that is not of the size it claims is read until it ends.
            following = os.read(fd, min(size, max(left, _FIRST_BYTES))) if left else b""
            fresh, used = decode(data, "replace", not following)
            if "\0" in fresh:
                raise Binary
            if not begun:
                begun = bool(fresh := fresh.lstrip("\ufeff"))
            whole, newline, text = (text + fresh).rpartition("\n")
            if newline:
                yield whole.removesuffix("\r").replace("\r\n", "\n") if "\r" in whole else whole
            if len(text) > LONGEST_LINE:
                raise OSError
            if not following:
                break
            data, left = data[used:] + following, left - len(following)
        if text:
            yield text
    finally:
        os.close(fd)


def main() -> None:
    request = marshal.loads(sys.stdin.buffer.read())
    signal.alarm(request["seconds"])  # Ends this process even if fx is no longer there to.
    os.chdir(request["folder"])
    scanner = Scanner(request["pattern"], ignore_case=request["ignore_case"], context=request["context"])
    limit, max_lines, max_files = request["limit"], request["max_lines"], request["max_files"]
    found, lines, files = [], 0, 0
    for path in request["paths"]:
        blocks, enough = read_blocks(path), max_lines - lines if max_lines else 0 if max_files else sys.maxsize
        try:
            count, hits = scanner.scan(blocks, limit, enough) if limit else (scanner.count(blocks, enough), ())
        except Binary:
            continue
        except OSError:
            count, hits = UNREADABLE, ()
        if not count and request["names_legacy"] and scanner.met_undecoded:
            count = NOT_UTF8
        if count:
            found.append((path, count, hits))
        if count > 0:
            limit, lines, files = limit - len(hits), lines + count, files + 1
            if (max_lines and lines > max_lines) or (max_files and files > max_files):
                break
    sys.stdout.buffer.write(marshal.dumps(found))


if __name__ == "__main__":
    main()
