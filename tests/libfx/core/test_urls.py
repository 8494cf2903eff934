import random
from urllib import parse

from libfx.core.urls import Url, parse_url, quote

PIECES = [*"aZ09.-_/:@?#%[]\\ \n\té٣", "localhost", ":80", ":0", ":65535", ":65536", "/v1", "[::1]"]


def outcome(read, url):
    try:
        return read(url)
    except ValueError:
        return None


def by_urllib(url):
    parts = parse.urlsplit(url)
    return Url(parts.scheme, parts.netloc, parts.hostname or "", parts.port, parts.path, parts.query)


def test_the_shortcuts_agree_with_urllib():
    dice = random.Random(1)
    for _ in range(5000):
        rest = "".join(dice.choices(PIECES, k=dice.randrange(5)))
        url = dice.choice(["http://", "https://a.b", "HTTP://", ""]) + rest
        assert outcome(parse_url, url) == outcome(by_urllib, url), url
        assert quote(rest, "/:") == parse.quote(rest, "/:")
