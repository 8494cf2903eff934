"""The profile that any release left is read whole, and what a later one leaves is refused and kept."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

import libfx
from formats.profiles import KEPT_KEY, REMEMBER, TYPED, unpack_profile, use_keyring
from formats.test_formats import narrowed
from fx.terminal.shell.history import History
from libfx.host import read_ledger
from support.forks import Forks
from support.fx import call, error_of, tool_results
from support.tour import KEY, Tour

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/profile.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, fx):
    steps = iter([call("shell", command="make"), call("subagent", action="message", agent="helper", message="Well?")])
    fx.model(lambda _: next(steps, "Still here."))
    del fx.env["FX_BASE_URL"], fx.env["FX_MODEL"]
    use_keyring(fx)
    return unpack_profile(request.param, fx)


def test_commands_say_what_they_said_and_the_session_goes_on(fx, stored):
    with Forks(fx) as forks:
        now = Tour(fx, forks, stored["session"]).play("\n".join(stored["answers"]))
        now = json.loads(json.dumps(now).replace(stored["top"], str(fx.home.parent)))
        assert narrowed(now, stored["answers"]) == stored["answers"]

        signed_in = forks.json("status", "--provider", "gateway")
        assert (signed_in["auth"], signed_in["team"]) == ("fx_login", "team_1")
        resume = "ask", "--resume", stored["session"]
        assert forks.json(*resume, "More.")["error"] == "FX_SPEND_LIMIT"
        for provider, key in {"work": KEY, "kept": KEPT_KEY}.items():
            assert forks.json(*resume, "--max-tokens", "0", "--provider", provider, "More.")["exit_code"] == 0
            assert fx.server.requests[-1].headers["authorization"] == f"Bearer {key}"
    *earlier, denied, answered = tool_results(fx.server.requests[-1])
    assert (len(earlier), error_of(denied)["reason"]) == (6, "policy_denied") and "Still here." in answered
    assert b"Remember 17." in fx.server.requests[2].body and len(tool_results(fx.server.requests[2])) == 0


async def test_the_history_and_the_usage_are_kept(fx, stored, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(fx.profile))
    assert {*TYPED, REMEMBER} <= {entry.strip() for entry in History(str(fx.work)).entries()}
    statement = await read_ledger(libfx.local(fx.profile / "sessions"), "fx", 0)
    assert {model: tally.requests for model, tally in statement.models.items()} == {"work/m": 6}


@pytest.mark.parametrize("stored", RELEASES[:1], indirect=True, ids=[""])
def test_what_a_later_release_wrote_is_refused_and_left_as_it_is(fx, stored):
    uses = {
        "credentials/work.key.json": ["ask --provider work Go."],
        "mcp-approvals.json": ["mcp trust approve docs", "mcp list"],
        "connector-approvals.json": ["connectors reject wiki", "connectors"],
        "sessions/sessions.db": ["sessions", "usage", f"session delete {stored['session']}", "session recover last"],
    }
    with Forks(fx) as forks:
        for name, lines in uses.items():
            if (path := fx.profile / name).suffix == ".db":
                with contextlib.closing(sqlite3.connect(path)) as db:
                    db.execute("PRAGMA user_version = 999")
            else:
                path.write_text('{"version": 999, "secret": [], "workspaces": []}')
            before = path.read_bytes()
            for line in lines:
                done = forks.run(*line.split())
                assert "Upgrade" in done.stdout + done.stderr and path.read_bytes() == before, done
