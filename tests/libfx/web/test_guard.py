import asyncio

import pytest

TOKEN = "0123456789abcdef"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def outcome(headers, path="/sessions", kind="http", method="GET", query=""):
    from libfx.web import Guard

    sent = []

    async def inner(scope, receive, send):
        await send({"status": "passed"})

    async def send(message):
        sent.append(message.get("status") or message.get("code"))

    pairs = [(key.encode(), value.encode("latin-1")) for key, value in ({"host": "127.0.0.1:80"} | headers).items()]
    scope = {"type": kind, "path": path, "headers": pairs, "query_string": query.encode()}
    scope |= {"method": method} if kind == "http" else {}
    asyncio.run(Guard(inner, token=TOKEN, hosts=["Agents.test"])(scope, None, send))
    return sent[0]


def test_a_request_needs_the_token_unless_it_is_for_the_page():
    assert outcome(BEARER) == outcome({}, "/") == outcome({}, "/static/page.js") == "passed"
    for wrong in ("", "Bearer", "Bearer \xe9", f"Basic {TOKEN}", f"Bearer {TOKEN}0"):
        assert outcome({"authorization": wrong}) == 401
    assert outcome({}, query=f"token={TOKEN}") == outcome({"cookie": f"token={TOKEN}"}) == 401
    assert outcome({}, "/", method="POST") == outcome({}, "/static/../sessions") == 401


def test_only_its_own_names_and_its_own_pages_are_served():
    for host in ("localhost", "localhost:9", "[::1]:9", "agents.test:443"):
        assert outcome(BEARER | {"host": host, "origin": f"https://{host}"}) == "passed"
    for host in ("", "other.test", "localhost.other.test", "127.0.0.1:80@other.test"):
        assert outcome(BEARER | {"host": host}, "/") == 403
    for origin in ("null", "http://127.0.0.1:81", "http://other.test"):
        assert outcome(BEARER | {"origin": origin}) == 403


def test_a_websocket_gives_its_token_in_the_query():
    assert outcome({}, "/", "websocket", query=f"token={TOKEN}") == "passed"
    assert outcome({}, "/", "websocket") == 1008
    assert outcome({"origin": "http://other.test"}, "/", "websocket", query=f"token={TOKEN}") == 1008


def test_a_weak_token_is_refused():
    from libfx.web import Guard

    with pytest.raises(ValueError, match="at least 16"):
        Guard(None, token="")
    assert Guard(None).token != Guard(None).token
