"""Follows redirects to a page, and gives its text."""

import asyncio
import contextlib
import re
import sys
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from msgspec import Struct

from fx.web.download import Download, download
from fx.web.errors import WebError
from fx.web.urls import normalized
from fx.workspace.encoding import is_binary
from libfx.host import decode_text

MAX_REDIRECTS = 10
CACHE_SECONDS = 15 * 60
CACHE_CHARACTERS = 16 << 20
CONVERT_SECONDS = 30


class Page(Struct, frozen=True):
    url: str
    status: int
    size: int
    text: str
    location: str | None = None
    """Where it redirects to."""


class Pages:
    """Each hop is cached on its own, so that the rules have their say on a cached redirect too."""

    def __init__(self, *, proxy_resolves: bool = False, clock: Callable[[], float] = time.monotonic) -> None:
        self._proxy_resolves = proxy_resolves
        self._clock = clock
        self._cache: dict[str, tuple[float, Page]] = {}

    async def fetch(self, url: str, may_follow: Callable[[str], bool]) -> tuple[Page, bool]:
        """The page, and whether it came from the cache. `may_follow` is asked about each other domain."""
        first = _domain(url)
        for _ in range(MAX_REDIRECTS + 1):
            expiry, cached = self._cache.get(url, (0, None))
            page = cached if cached and self._clock() < expiry else self._keep(await self._load(url))
            if page.location is None:
                return page, page is cached
            url = page.location
            if _domain(url) != first and not may_follow(_domain(url)):
                message = f"The page redirects to {url}, whose domain the user's rules restrict."
                raise WebError("redirected", message, "To ask for it, call web_fetch with that address.")
        raise WebError("redirected", f"The page redirects more than {MAX_REDIRECTS} times.")

    async def _load(self, url: str) -> Page:
        got = await download(url, proxy_resolves=self._proxy_resolves)
        if got.status in (301, 302, 303, 307, 308) and "location" in got.headers:
            try:
                return Page(url, got.status, 0, "", normalized(got.headers["location"], url))
            except ValueError as error:
                raise WebError("redirected", f"The page redirects, but {error}.") from None
        if not 200 <= got.status < 300:
            raise WebError("http_error", f"{url} answered with HTTP {got.status}.")
        return Page(url, got.status, len(got.body), await _text(got, url))

    def _keep(self, page: Page) -> Page:
        now = self._clock()
        self._cache = {url: kept for url, kept in self._cache.items() if now < kept[0] and url != page.url}
        self._cache[page.url] = now + CACHE_SECONDS, page
        while sum(len(kept.text) for _, kept in self._cache.values()) > CACHE_CHARACTERS:
            del self._cache[next(iter(self._cache))]
        return page


def _domain(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".")


async def _text(got: Download, url: str) -> str:
    declared = got.headers.get("content-type", "").lower()
    kind = declared.partition(";")[0].strip()
    charset = re.search(r"""charset=["']?([\w-]+)""", declared)
    if "html" in kind or (not kind and got.body.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html"))):
        return await _markdown(got.body, url, charset[1] if charset else "")
    if is_binary(got.body) or got.body.startswith(b"%PDF-") or re.match(r"image/(?!svg)|audio/|video/", kind):
        message = f"That is not text: it is {kind[:80] or 'a file'}, of {len(got.body)} bytes."
        raise WebError("not_text", message, "To download it, use shell.")
    with contextlib.suppress(LookupError, ValueError):
        return got.body.decode(charset[1] if charset else "utf-8-sig")
    return decode_text(got.body)


async def _markdown(html: bytes, url: str, charset: str) -> str:
    """In a process of its own, since a page can take minutes and gigabytes, and a thread cannot be stopped."""
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-P", "-m", "fx.web.markdown", url, charset)
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL)
    try:
        async with asyncio.timeout(CONVERT_SECONDS):
            text, _ = await process.communicate(html)
    except TimeoutError:
        raise WebError("too_large", f"The page took over {CONVERT_SECONDS} s to turn into text.") from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
    if process.returncode:
        raise WebError("unreadable", "The page could not be turned into text.")
    return text.decode()
