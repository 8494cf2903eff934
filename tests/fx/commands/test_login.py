"""Signing in and out through the real command. Each test fails if the strict server saw a rule broken."""

import json
import re
import signal
import stat
import threading
from pathlib import Path

import pytest

from support.fx import call
from support.oauth import CLIENT, approve, visit
from support.terminal import Terminal
from support.waiting import PATIENCE, wait_until

PROVIDERS = {"vercel": "gateway", "chatgpt": "codex", "codex": "codex", "grok": "grok"}


@pytest.fixture
def fx(fx, oauth):
    fx.env |= {f"FX_{vendor}_ISSUER": oauth.url for vendor in ("VERCEL", "CODEX", "GROK")}
    fx.env["FX_GATEWAY_BASE_URL"] = oauth.url
    return fx


@pytest.fixture
def ring(fx, tmp_path):
    (path := tmp_path / "ring.json").write_text("{}")
    del fx.env["FX_DISABLE_KEYCHAIN"]
    fx.env |= {"PYTHON_KEYRING_BACKEND": "support.keyrings.Ring", "TEST_KEYRING": str(path)}
    fx.env["PYTHONPATH"] = str(Path(__file__).parents[2])
    return path


def log_in(fx, oauth, *arguments):
    """Play the person, with a browser or a second device."""
    process = fx.start("login", *arguments)
    said, url = process.stderr.readline(), process.stderr.readline().strip()
    assert url.startswith(oauth.url), said
    if code := re.search(r"CODE-\d+", said):
        oauth.enter(code[0])
    else:
        assert visit(approve(url))[0] == 200
    return fx.finish(process)


def signed_in(fx, oauth, kind, lifetime=3600, **more):
    """Write the file that a sign-in leaves. Later versions must go on reading it."""
    tokens = oauth.sign_in(kind, lifetime)
    facts = {name: getattr(tokens, name) for name in ("expires_at", "account_id", "client_id", "kind", "issuer")}
    secret = {"access_token": tokens.access_token, "refresh_token": tokens.refresh_token}
    fx.settings({"provider": PROVIDERS[kind], "model": "m"})
    (path := fx.profile / "credentials" / f"{PROVIDERS[kind]}.login.json").parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"version": 1, "facts": facts | more, "secret": secret}))
    return path


def files_with_tokens(fx, oauth):
    files = [path for path in fx.home.rglob("*") if path.is_file()]
    return [path.name for path in files if any(token.encode() in path.read_bytes() for token in oauth.issued)]


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("vercel", ["--client-id", CLIENT]),
        ("chatgpt", ["codex"]),
        ("codex", ["codex", "--client-id", CLIENT]),
        ("codex", ["codex", "--device", "--client-id", CLIENT]),
        ("grok", ["grok", "--client-id", CLIENT]),
        ("grok", ["grok", "--device", "--client-id", CLIENT]),
    ],
    ids=str,
)
def test_after_a_sign_in_a_prompt_works_and_after_signing_out_nothing_is_left(fx, oauth, kind, arguments):
    done = log_in(fx, oauth, *arguments)
    assert done.returncode == 0 and f" on {PROVIDERS[kind]}." in done.stdout, done.stderr
    oauth.expire_access_tokens()
    asked = fx.run("ask", "Go.")
    assert (asked.stdout, [login.kind for login in oauth.logins], len(oauth.refreshes)) == ("Hi\n", [kind], 1)
    assert oauth.requests[-1].headers.get("x-vercel-ai-gateway-team") == ("team_1" if kind == "vercel" else None)
    path = fx.profile / "credentials" / f"{PROVIDERS[kind]}.login.json"
    assert files_with_tokens(fx, oauth) == [path.name]
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent, fx.profile)] == [0o600, 0o700, 0o700]
    assert fx.json("logout", *arguments[:1] * (kind != "vercel"))["revoked"]
    assert (oauth.logins[0].ended, files_with_tokens(fx, oauth)) == (True, [])


def test_on_a_terminal_the_address_can_be_pasted_and_a_second_sign_in_keeps_the_registration(fx, oauth):
    with Terminal(fx, "login", "chatgpt", columns=1000) as terminal:
        terminal.wait_for("paste the address")
        callback = approve(re.search(r"http\S+", terminal.text)[0])
        terminal.type(callback.replace("state=", "state=x") + "\n")
        terminal.wait_for("belongs to another sign-in")
        terminal.type(callback + "\n")
        assert terminal.finish() == 0 and terminal.is_as_found
    assert log_in(fx, oauth, "codex").returncode == 0
    hosts = {re.search(r"host_id=([^&]+)", r.path)[1] for r in oauth.seen if "/authorize" in r.path}
    assert (len(hosts), [login.client for login in oauth.logins]) == (1, ["issued-1"] * 2)


@pytest.mark.parametrize("fails", ["refused", "interrupted"])
def test_a_sign_in_that_fails_leaves_the_earlier_one(fx, oauth, fails):
    before, oauth.denies = (path := signed_in(fx, oauth, "grok")).read_bytes(), True
    if fails == "refused":
        done = log_in(fx, oauth, "grok")
    else:
        (process := fx.start("login", "grok")).stderr.readline()
        process.send_signal(signal.SIGINT)
        done = fx.finish(process)
    assert (done.returncode, path.read_bytes()) == (1 if fails == "refused" else 130, before)


@pytest.mark.parametrize(
    ("arguments", "variable"),
    [([], "FX_OAUTH_CLIENT_ID"), (["grok"], "FX_GROK_CLIENT_ID"), (["codex", "--device"], "FX_CODEX_CLIENT_ID")],
    ids=str,
)
def test_a_missing_client_id_is_explained_before_any_request(fx, oauth, arguments, variable):
    failure = fx.json("login", *arguments)
    assert (failure["code"], oauth.seen) == ("MissingClientId", [])
    assert f"--client-id ID`, or set {variable}." in failure["error"]


def test_an_issuer_that_is_not_on_this_machine_is_an_error(fx, oauth):
    fx.env["FX_GROK_ISSUER"] = oauth.url.replace("127.0.0.1", "127.1")  # A spelling that passes for remote.
    assert "Check FX_GROK_ISSUER" in fx.json("login", "grok", "--client-id", CLIENT)["error"]
    assert oauth.seen == []


def test_the_browser_is_opened_unless_that_is_turned_off(fx, oauth, tmp_path):
    for opener in ("xdg-open", "open"):
        (tmp_path / opener).write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/opened\n')
        (tmp_path / opener).chmod(0o700)
    fx.env |= {"PATH": f"{tmp_path}:{fx.env['PATH']}", "DISPLAY": ":0", "FX_GROK_CLIENT_ID": CLIENT}
    log_in(fx, oauth, "grok", "--device")
    del fx.env["FX_NO_OPEN_BROWSER"]
    log_in(fx, oauth, "grok")
    opened = wait_until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text().splitlines())
    assert [url.partition("?")[0] for url in opened] == [f"{oauth.url}/oauth2/authorize"]


def test_two_processes_that_refresh_at_once_spend_the_token_once(fx, oauth):
    signed_in(fx, oauth, "grok")
    together = threading.Barrier(2)
    step = oauth._script

    def refuse_both_together(request):
        if len(oauth.requests) <= 2:
            together.wait(PATIENCE)
            return {"status": 401}
        return step(request)

    # The refresh is held for long enough that a process which took no lock would send its own.
    oauth._script, oauth.before_refresh = refuse_both_together, lambda: threading.Event().wait(0.5)
    both = [fx.start("ask", "Go.") for _ in range(2)]
    assert ([fx.finish(process).stdout for process in both], len(oauth.refreshes)) == (["Hi\n"] * 2, 1)


def test_a_process_killed_while_it_holds_the_lock_blocks_nobody(fx, oauth):
    signed_in(fx, oauth, "grok", lifetime=-1)
    oauth.rotates, release = False, threading.Event()
    oauth.before_refresh = lambda: release.wait(PATIENCE)
    holder = fx.start("ask", "Go.")
    wait_until(lambda: oauth.refreshes)
    waiter = fx.start("ask", "Go.")
    holder.kill()
    release.set()
    assert fx.finish(waiter).stdout == "Hi\n"


def test_a_revoked_sign_in_says_how_to_get_another(fx, oauth):
    signed_in(fx, oauth, "chatgpt", lifetime=-1)
    oauth.logins[0].ended = True
    failure = fx.json("ask", "Go.")
    assert (failure["exit_code"], failure["error"]) == (1, "FX_MODEL_AUTH")
    assert failure["auth_failure"]["message"].endswith("(invalid_grant). Run `fx login codex`.")
    assert fx.json("status")["auth_help"] == "The sign-in has expired. Run `fx login codex`."
    assert fx.run("ask", "Go.").stderr.endswith("Run `fx login codex`.\n") and len(oauth.refreshes) == 1


def test_a_command_that_prints_the_tokens_shows_and_stores_none(fx, oauth):
    path = signed_in(fx, oauth, "grok")
    oauth.script = [call("shell", command=f"cat {path}")]
    done = fx.run("ask", "--yolo", "Go.")
    assert b"[masked]" in oauth.requests[1].body and files_with_tokens(fx, oauth) == [path.name]
    assert not any(token in f"{done}{oauth.requests[1].body}" for token in oauth.issued)


def test_status_and_doctor_describe_a_sign_in_without_a_request(fx, oauth):
    signed_in(fx, oauth, "vercel", lifetime=-1, team="team_1")
    expected = {"auth": "fx_login", "auth_refreshable": True, "team": "team_1"}
    assert fx.json("status").items() >= (expected | {"auth_expired": True, "connected_providers": ["gateway"]}).items()
    assert (fx.json("doctor").items() >= expected.items(), oauth.seen) == (True, [])


def test_the_environment_comes_first_unless_the_settings_prefer_another_source(fx, oauth):
    signed_in(fx, oauth, "vercel")
    fx.env |= {"AI_GATEWAY_API_KEY": "a-key", "VERCEL_OIDC_TOKEN": "a-token"}
    sources = {None: "AI_GATEWAY_API_KEY", "vercel_oidc_token": "VERCEL_OIDC_TOKEN", "fx_login": "fx_login"}
    for preferred, source in sources.items():
        fx.settings({"credential_source": preferred})
        assert fx.json("status")["auth"] == source


def test_teams_are_listed_over_several_pages_and_the_choice_pays(fx, oauth):
    signed_in(fx, oauth, "vercel", lifetime=-1)
    oauth.teams.append({"id": "team_2", "slug": "other", "name": "Other"})
    listed = fx.json("teams")
    assert (listed["team"], [team["slug"] for team in listed["teams"]]) == (None, ["acme", "other"])
    assert "Run `fx teams`" in fx.json("credits")["error"]
    assert "Choose one of: acme, other" in fx.json("teams", "nobody")["error"]
    with Terminal(fx, "teams") as terminal:
        terminal.wait_for("Which team pays?")
        terminal.type("2\n")
        assert terminal.finish() == 0
    assert fx.json("balance") == {"kind": "credits", "balance": "1234.5", "used": "0.25", "plan": None}
    assert oauth.seen[-1].path == "/coding-agent/v1/credits?teamId=team_2"


def test_credits_with_a_key_never_show_an_unknown_amount_as_zero(fx, oauth):
    fx.env["AI_GATEWAY_API_KEY"] = "a-key"
    oauth.answers["/v1/credits"] = [(200, {"balance": "-1200.5"}), (200, {"balance": "NaN"}), (401, b"")]
    assert fx.run("credits").stdout.split() == ["balance", "-$1,200.50", "used", "unknown"]
    assert "held no balance" in fx.json("credits")["error"]
    assert fx.json("credits")["error"].endswith("Check the API key in AI_GATEWAY_API_KEY.")


def test_signing_out_works_when_the_vendor_is_down_or_the_file_is_damaged(fx, oauth):
    path = signed_in(fx, oauth, "grok")
    oauth.answers["/oauth2/revoke"] = [(503, b"")]
    assert ("could not be revoked" in fx.run("logout", "grok").stdout, path.exists()) == (True, False)
    path.write_text('{"version": 1, "facts": {"kind": "grok", "refresh_token": "half')
    assert f"{path} is damaged" in fx.json("ask", "Go.")["error_message"]
    assert [fx.json("logout", "grok")["removed"] for _ in range(2)] == [True, False]


def test_with_a_keyring_no_file_holds_a_token_and_only_a_request_opens_it(fx, oauth, ring):
    assert "the system keyring" in log_in(fx, oauth, "grok", "--client-id", CLIENT).stdout
    oauth.expire_access_tokens()
    assert (fx.run("ask", "Go.").stdout, files_with_tokens(fx, oauth)) == ("Hi\n", [])
    assert oauth.logins[0].refresh_token in ring.read_text()
    locked = fx.env | {"TEST_KEYRING_LOCKED": "1"}
    assert fx.json("status", env=locked)["auth_refreshable"]
    failure = fx.json("ask", "Go.", env=locked)
    assert "KeyringLocked. Unlock it" in failure["auth_failure"]["message"]
    assert (fx.json("logout", "grok")["revoked"], ring.read_text()) == (True, "{}")


def test_a_locked_keyring_gives_way_to_a_file(fx, oauth, ring):
    fx.env["TEST_KEYRING_LOCKED"] = "1"
    assert "grok.login.json" in log_in(fx, oauth, "grok", "--client-id", CLIENT).stdout
    assert files_with_tokens(fx, oauth) == ["grok.login.json"]


def test_a_key_in_the_environment_loads_no_keyring_and_no_oauth(fx, oauth, ring, serve):
    log_in(fx, oauth, "--client-id", CLIENT)
    fx.env |= {"AI_GATEWAY_API_KEY": "a-key", "FX_GATEWAY_BASE_URL": serve(["Hi"]).url, "PYTHONVERBOSE": "1"}
    done = fx.run("ask", "Go.")
    loaded = re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE)
    assert done.stdout == "Hi\n" and "libfx.models.access" in loaded
    assert [name for name in loaded if re.search("keyring|oauth|accounts", name)] == []
