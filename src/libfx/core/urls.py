"""Web addresses. Nearly all are plain, and those do not wait for `urllib.parse`, which is slow to import."""

import re

from msgspec import Struct

_PLAIN = r"(https?)://(([a-z0-9.-]+)(?::([0-9]{1,5}))?)(/[A-Za-z0-9/._-]*)?"


class Url(Struct, frozen=True):
    scheme: str
    netloc: str
    hostname: str
    port: int | None
    path: str
    query: str = ""

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.netloc}"


def parse_url(url: str) -> Url:
    """As `urlsplit` reads it. Raises ValueError."""
    if found := re.fullmatch(_PLAIN, url):
        scheme, netloc, hostname, port, path = found.groups()
        if int(port or 0) < 1 << 16:
            return Url(scheme, netloc, hostname, int(port) if port else None, path or "")
    from urllib.parse import urlsplit

    parts = urlsplit(url)
    return Url(parts.scheme, parts.netloc, parts.hostname or "", parts.port, parts.path, parts.query)


def quote(text: str, safe: str) -> str:
    """Escape all but ASCII letters, digits, `_.-~` and what is `safe`."""
    if text.isascii() and all(each.isalnum() or each in f"_.-~{safe}" for each in text):
        return text
    from urllib import parse

    return parse.quote(text, safe)
