"""`libfx.chatgpt` and `libfx.grok`, against a strict sign-in server."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import uuid
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import libfx
from libfx.core.clock import Clock
from libfx.models.accounts.vercel import Vercel
from libfx.models.credentials import secrets_of
from libfx.net.oauth.browser import Authorization
from libfx.net.oauth.id_token import claims_of
from libfx.net.transport import DefaultTransport
from support.oauth import CLIENT, approve, b64, jwt, visit
from support.waiting import eventually

HOST = str(uuid.uuid4())
MODULES = {"chatgpt": libfx.chatgpt, "codex": libfx.chatgpt, "grok": libfx.grok}


def browser_login(oauth, kind, **options):
    # The Codex route has fixed ports, which tests that run at once cannot share.
    own = {"host_id": HOST} if kind == "chatgpt" else {"client_id": CLIENT, "listen": kind != "codex"}
    return MODULES[kind].browser_login(app_name="test", issuer=oauth.url, **own | options)


async def by_paste(oauth, kind, **options):
    async with browser_login(oauth, kind, **options) as login:
        login.paste(f"  {approve(login.url)}\n")
        return await login.wait()


@pytest.mark.parametrize("kind", ["chatgpt", "grok"])
async def test_the_browser_comes_back_to_a_port_that_ignores_strangers_and_then_closes(oauth, kind):
    async with browser_login(oauth, kind) as login:
        callback = approve(login.url)
        port = urlsplit(callback).port
        with socket.create_connection(("127.0.0.1", port)), socket.create_connection(("127.0.0.1", port)) as noise:
            noise.sendall(b"\x16\x03\x01\r\n\r\n")
            for stray in (f"http://127.0.0.1:{port}/favicon.ico", callback.replace("state=", "state=x")):
                assert (await asyncio.to_thread(visit, stray))[0] == 400
            assert (await asyncio.to_thread(visit, callback))[0] == 200
            credentials = await login.wait()
    assert (credentials.kind, credentials.account_id) == (kind, "account-1")
    assert "access-" not in repr(credentials) + str(credentials)
    with socket.socket() as again:
        again.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        again.bind(("127.0.0.1", port))


@pytest.mark.parametrize("kind", MODULES)
async def test_a_pasted_address_signs_in_and_the_tokens_renew_and_revoke(oauth, kind):
    first = await by_paste(oauth, kind, listen=False)
    second = await MODULES[kind].refresh(first)
    assert (second.kind, second.account_id, second.client_id) == (kind, "account-1", first.client_id)
    assert not set(secrets_of(first)) & set(secrets_of(second))
    await MODULES[kind].revoke(second)
    with pytest.raises(libfx.SignInError, match="expired or was revoked") as caught:
        await MODULES[kind].refresh(second)
    assert caught.value.code == "FX_SIGN_IN_EXPIRED"


async def test_a_paste_from_another_attempt_is_refused_and_the_right_one_still_works(oauth):
    async with browser_login(oauth, "grok") as earlier, browser_login(oauth, "grok") as login:
        for wrong, why in ((approve(earlier.url), "another sign-in"), ("abc", "whole"), (login.url, "whole")):
            with pytest.raises(ValueError, match=why):
                login.paste(wrong)
        login.paste(approve(login.url))
        assert (await login.wait()).kind == "grok"


@given(st.text(), st.sampled_from(["", "http://[", "http://h/?code=c&state=", "?error=&state=%ff"]))
def test_no_text_passes_for_a_callback_or_breaks_the_reading_of_a_token(text, start):
    with pytest.raises(ValueError):
        Authorization().receive(start + text)
    assert isinstance(claims_of(f"a.{b64(text.encode())}.{text}"), dict)


async def test_the_client_id_that_openai_issues_is_used_ever_after(oauth):
    first = await by_paste(oauth, "chatgpt")
    assert first.client_id.startswith("issued-")
    assert (await by_paste(oauth, "chatgpt", client_id=first.client_id)).client_id == first.client_id
    asked = [dict(parse_qsl(urlsplit(r.path).query)) for r in oauth.seen if "/authorize" in r.path]
    assert [fields["ext_agent_host_id"] for fields in asked] == [f"urn:uuid:{HOST}"] * 2


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda claims: jwt(claims, key="a stranger's"), "signature is wrong"),
        (lambda claims: jwt(claims, alg="none"), "signature is wrong"),
        (lambda claims: jwt(claims).rpartition(".")[0] + ".", "signature is wrong"),
        (lambda claims: None, "signature is wrong"),
        (lambda claims: jwt(claims | {"iss": "http://127.0.0.1"}), "another issuer"),
        (lambda claims: jwt(claims | {"aud": "someone"}), "another client"),
        (lambda claims: jwt(claims | {"nonce": "old"}), "another sign-in"),
        (lambda claims: jwt(claims | {"exp": claims["exp"] - 600}), "has expired"),
    ],
)
async def test_a_bad_id_token_is_refused(oauth, make, problem):
    oauth.id_token = make
    with pytest.raises(libfx.SignInError, match=problem):
        await by_paste(oauth, "chatgpt")


async def test_a_refusal_and_a_missing_plan_are_named(oauth):
    oauth.granted_scope = "openid offline_access"
    with pytest.raises(libfx.SignInError, match="did not allow the use of your plan"):
        await by_paste(oauth, "chatgpt")
    oauth.denies = True
    with pytest.raises(libfx.SignInError, match="was refused: access_denied"):
        await by_paste(oauth, "chatgpt")


@pytest.mark.parametrize("kind", ["codex", "grok"])
async def test_a_device_code_waits_until_it_is_entered(oauth, kind):
    async with MODULES[kind].device_login(client_id=CLIENT, issuer=oauth.url) as login:
        waiting = asyncio.create_task(login.wait())
        await eventually(lambda: oauth.polls() >= 2)
        oauth.enter(login.user_code)
        assert ((await waiting).kind, (await waiting).account_id) == (kind, "account-1")


class Hurried(Clock):
    def __init__(self):
        self.sleeps = []

    def now(self):
        return sum(self.sleeps)

    async def sleep(self, seconds):
        self.sleeps.append(seconds)


@contextlib.asynccontextmanager
async def vercel(oauth, clock=None):
    transport = DefaultTransport()
    try:
        yield Vercel(transport, oauth.url, clock)
    finally:
        await transport.close()


async def test_polling_slows_down_when_told_outlasts_an_outage_and_ends_at_expiry(oauth):
    oauth.answers["/login/token"] = [(400, {"error": "slow_down"}), (503, b""), (400, {"error": "slow_down"})]
    async with vercel(oauth, clock := Hurried()) as issuer:
        with pytest.raises(libfx.SignInError, match="code expired"):
            await (await issuer.device_login(CLIENT)).wait()
    assert clock.sleeps[:5] == [0.05, 5.05, 5.05, 10.05, 10.05] and 580 < clock.now() < 600


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((400, {"error": "access_denied"}), "was refused"),
        ((400, {"error": "expired_token"}), "code expired"),
        ((401, {"error": "invalid_client"}), "Check the client id"),
        ((200, b"<html>Accept the terms</html>"), "a web page, not an API response. Check for a proxy"),
        ((403, b"<html>Blocked</html>"), "HTTP 403 with a web page"),
        ((200, {"token": "x"}), "could not be read"),
        ((200, {"access_token": "a\r\nx-injected: 1"}), "cannot be used"),
    ],
)
async def test_a_bad_answer_is_one_line(oauth, answer, said):
    oauth.answers["/login/token"] = [answer]
    async with vercel(oauth, Hurried()) as issuer:
        with pytest.raises(libfx.SignInError, match=said) as caught:
            await (await issuer.device_login(CLIENT)).wait()
    assert "\n" not in str(caught.value)


async def test_a_token_follows_no_redirect_and_no_foreign_endpoint_and_is_not_quoted_back(oauth, serve):
    elsewhere, credentials = serve([]), oauth.sign_in("vercel")
    oauth.answers["/login/token"] = [
        (307, b"", {"location": f"{elsewhere.url}/token"}),
        (400, {"error": "invalid_request", "error_description": f"Bad: {credentials.refresh_token}"}),
    ]
    oauth.answers["/.well-known/openid-configuration"] = [(200, {"token_endpoint": f"{elsewhere.url}/token"})]
    async with vercel(oauth) as issuer:
        for said in ("not its own", "redirect, which is not followed", r"Bad: \[masked\]"):
            with pytest.raises(libfx.SignInError, match=said):
                await issuer.refresh(credentials)
    assert elsewhere.others == []


@pytest.mark.parametrize(
    "issuer", ["https://example.invalid", "http://127.0.0.1@example.invalid", "127.0.0.1:1", "http://127.0.0.1:port"]
)
def test_only_loopback_may_stand_in_for_an_issuer(issuer):
    with pytest.raises(ValueError, match="loopback"):
        Vercel(None, issuer)
    with pytest.raises(ValueError, match="loopback"):
        libfx.Credentials(access_token="t", issuer=issuer)


async def test_one_vendor_is_never_sent_the_tokens_of_another(oauth):
    with pytest.raises(ValueError, match="not the credentials of a Grok sign-in"):
        await libfx.grok.refresh(oauth.sign_in("codex"))
    assert oauth.seen == []


def test_the_sign_in_modules_load_only_when_named():
    code = """import sys, libfx
loaded = lambda: any("oauth" in name or "accounts" in name for name in sys.modules)
print(loaded(), callable(libfx.grok.device_login), loaded())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True", "True"]
