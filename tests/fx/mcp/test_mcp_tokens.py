"""The conformance suite signs in, but lets no token expire."""

import asyncio
import json
from urllib.request import urlopen

import keyring
import pytest

import libfx
from fx.mcp.entries import Entry, Fields
from fx.mcp.resolving import resolve
from fx.mcp.tokens import Tokens
from support.keyrings import Ring
from support.mcp_remote import Remote


async def test_tokens_live_in_the_keyring_and_are_refreshed_once_and_a_refused_one_is_dropped(tmp_path, monkeypatch):
    def client(**options):
        return libfx.McpClient(resolve(Entry("far", "profile", Fields("http", url=f"{remote.url}/mcp")), "", **options))

    async def echo():
        async with client() as later:
            return (await later.call_tool("echo", {"message": "hi"}))["content"][0]["text"]

    async def browse(url):
        visits.append(asyncio.create_task(asyncio.to_thread(lambda: urlopen(url).close())))

    (ring := tmp_path / "ring.json").write_text(json.dumps({}))
    monkeypatch.setenv("FX_HOME", str(profile := tmp_path / "profile"))
    monkeypatch.setenv("TEST_KEYRING", str(ring))
    monkeypatch.delenv("FX_DISABLE_KEYCHAIN", raising=False)
    monkeypatch.setattr(keyring.core, "_keyring_backend", Ring())
    visits = []
    with Remote(guarded=True) as remote:
        async with client(open_url=browse) as first:
            await first.sign_in()
        await asyncio.gather(*visits)
        assert remote.refresh in ring.read_text()
        assert not any(b"-token-" in path.read_bytes() for path in profile.rglob("*") if path.is_file())

        remote.access = "expired"
        assert await asyncio.gather(echo(), echo()) == ["echo: hi"] * 2
        assert remote.grants == ["code", "refresh-token-1"] and len(remote.calls) == 2

        async with client() as later:
            await later.list_tools()
            remote.access = "expired"
            with pytest.raises(libfx.McpError, match="the connection ended"):  # The first try's 401 no longer counts.
                await later.call_tool("trouble", {"how": "unanswered"})

        remote.access = remote.refresh = "revoked"
        for _ in range(2):
            with pytest.raises(libfx.McpError, match="needs authorization"):
                await echo()
        assert remote.grants[2:] == ["refresh-token-2", "refresh-token-3"]
    Tokens("far").secret.delete()
    assert json.loads(ring.read_text()) == {}
