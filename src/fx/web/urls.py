"""Checks a web address before the gate or the network sees it."""

import re

import httpx2

MAX_URL_CHARACTERS = 8192


def normalized(text: str, base: str | None = None) -> str:
    """One spelling, which every parser reads alike: so the host that rules judge is the host that is reached.

    Raises ValueError.
    """
    try:
        url = httpx2.URL(base).join(text.strip()) if base else httpx2.URL(text.strip())
        url = url.copy_with(fragment=None)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise ValueError(f"that is not a web address ({str(error)[:100]})") from None
    if url.scheme not in ("http", "https"):
        raise ValueError("the address must start with http:// or https://")
    if url.userinfo:
        raise ValueError("the address may not hold a user name or a password")
    if not re.fullmatch(rb"[a-z0-9_.:-]+", url.raw_host.lower()) or not 0 < (url.port or 1) < 65_536:
        raise ValueError("the address has no valid host and port")
    if len(str(url)) > MAX_URL_CHARACTERS:
        raise ValueError(f"the address is longer than {MAX_URL_CHARACTERS} characters")
    return str(url)
