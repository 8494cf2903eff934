import json

import pytest

from fx.config.document import ConfigError
from fx.mcp.entries import Entry, Fields, read_entries
from fx.mcp.resolving import resolve


@pytest.fixture
def servers(tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(tmp_path))
    monkeypatch.setenv("TOKEN", "t0ken")
    monkeypatch.delenv("UNSET", raising=False)

    def read(content):
        (tmp_path / "mcp.json").write_text(content if isinstance(content, str) else json.dumps(content))
        return {name: resolve(entry, str(tmp_path)) for name, entry in read_entries("profile", "").items()}

    return read


def test_claude_code(servers):
    api = {"type": "http", "url": "${UNSET:-https://a.example}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}}
    found = servers({"mcpServers": {"api": api, "db": {"command": "npx", "args": ["-y", "db"], "env": {"PORT": 5}}}})
    assert (found["api"].url, found["api"].headers) == ("https://a.example/mcp", {"Authorization": "Bearer t0ken"})
    assert (found["db"].command, found["db"].environment) == (["npx", "-y", "db"], {"PORT": "5"})


def test_cursor(servers):
    line = {"command": "npx -y 'a b'", "env": {"K": "${env:TOKEN}"}}
    found = servers({"mcpServers": {"My Server": line, "old": {"url": "http://localhost:1/sse"}}})
    assert (found["My-Server"].command, found["My-Server"].environment) == (["npx", "-y", "a b"], {"K": "t0ken"})
    assert found["old"].type == "sse"


@pytest.mark.parametrize("form", ["{%s}", '{"mcp": {%s}}'])
def test_vs_code(servers, tmp_path, form):
    (tmp_path / ".env").write_text('# Keys\nexport A="x y"\nB=a#b # why\n')
    text = """ // Servers
        "inputs": [], "servers": {"fs": {"command": "x", /* , */ "envFile": "${workspaceFolder}/.env",
        "args": ["${workspaceFolder}", "//,]",],},}"""
    found = servers(form % text)["fs"]
    assert (found.command, found.environment) == (["x", str(tmp_path), "//,]"], {"A": "x y", "B": "a#b"})


def test_the_own_section_wins(servers):
    own = {"url": "https://a.example", "bearer_token_env": "TOKEN", "header_env": {"X-Key": "TOKEN"}}
    found = servers({"mcp": {"a": own}, "mcpServers": {"a": {"command": "x"}}})
    assert found["a"].headers == {"X-Key": "t0ken", "Authorization": "Bearer t0ken"}


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({}, 'needs a "command"'),
        (7, "expected `object`"),
        ({"command": "x", "startup_timeout_ms": "soon"}, "startup_timeout_ms: expected `int`"),
        ({"command": "x", "args": ["${UNSET}"]}, "needs the variable UNSET"),
        ({"command": "x", "args": ["${input:key}"]}, "Only VS Code"),
        ({"url": "https://a.example", "headers": {"authorization": "x"}}, "bearer_token_env"),
        ({"url": "https://a.example", "headers": {"A": "b\r\nC: d"}}, "HTTP does not allow"),
    ],
)
def test_a_bad_entry_says_why(servers, entry, problem):
    with pytest.raises(ConfigError, match=problem):
        servers({"mcp": {"a": entry}})


def test_an_approval_that_a_release_stored_still_matches():
    entry = Entry("a", "project", Fields(command="npx", args=["-y", "a"], environment={"B": "1", "A": "2"}))
    assert entry.fingerprint == "2a5a84f928c2567da4abf3107fd47e9fddcf85ae12da356866a014a990a9a0ab"
