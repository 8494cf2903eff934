"""The `credentials`, `on_credentials` and `refresh_lock` options."""

import asyncio
import threading

import msgspec
import pytest

import libfx
from libfx.host import HostOptions
from libfx.models.credentials import may_go
from support.waiting import PATIENCE, eventually
from support.wire import SkippingClock

PROVIDERS = {"chatgpt": "codex", "codex": "codex", "grok": "grok", "vercel": "gateway"}


class Vault:
    """An application's own store of one person's tokens."""

    def __init__(self, credentials):
        self.credentials, self.asked, self.saved = credentials, [], []
        self._lock = asyncio.Lock()

    def load(self, provider, session_id):
        self.asked.append((provider, session_id))
        return self.credentials

    async def save(self, provider, session_id, credentials):
        self.saved.append((provider, session_id, self._lock.locked()))
        self.credentials = credentials

    def agent(self, **options):
        own = {"credentials": self.load, "on_credentials": self.save, "refresh_lock": lambda *_: self._lock}
        return agent(**{"provider": PROVIDERS[self.credentials.kind]} | own | options)


def agent(**options):
    defaults = {"model": "m", "durability": libfx.memory(), "run_model_limit": libfx.ModelLimit(attempts=1)}
    return libfx.create_agent(**defaults | options)


async def ask(agent, session="s"):
    result = await agent.session(session).prompt("Go.").result
    return result.error or result.text


def bearers(server):
    return [request.headers.get("authorization", "").removeprefix("Bearer ") for request in server.requests]


@pytest.mark.parametrize("kind", PROVIDERS)
async def test_tokens_renew_five_minutes_early_and_go_to_on_credentials_under_the_lock(oauth, kind):
    vault, clock = Vault(first := oauth.sign_in(kind)), SkippingClock()
    async with vault.agent(host=HostOptions(clock=clock)) as agent:
        for clock.skipped in (3600 - 360, 3600 - 240, 3600 - 180):
            assert await ask(agent) == "Hi"
    assert bearers(oauth) == [first.access_token, *[vault.credentials.access_token] * 2]
    assert (oauth.refreshes, vault.saved) == ([first.refresh_token], [(PROVIDERS[kind], "s", True)])


async def test_a_401_is_answered_by_one_refresh_and_no_more(oauth):
    async with Vault(oauth.sign_in("grok")).agent() as agent:
        oauth.expire_access_tokens()
        assert (await ask(agent), len(oauth.refreshes), len(oauth.requests)) == ("Hi", 1, 2)
        oauth.script = [{"status": 401}] * 3
        error = await ask(agent)
    assert (error.code, len(oauth.refreshes), len(oauth.requests)) == ("FX_MODEL_AUTH", 2, 4)
    assert error.message.endswith("Sign in again.")


async def test_many_sessions_of_two_agents_spend_a_refresh_token_once(oauth):
    vault = Vault(oauth.sign_in("codex", lifetime=-1))
    async with vault.agent() as one, vault.agent() as other:
        answers = await asyncio.gather(*(ask(agent, str(n)) for agent in (one, other) for n in range(4)))
    assert (answers, len(oauth.refreshes)) == (["Hi"] * 8, 1)


@pytest.mark.parametrize("rotates", [True, False])
async def test_an_application_that_keeps_giving_the_first_tokens_still_works(oauth, rotates):
    oauth.rotates, first = rotates, msgspec.to_builtins(oauth.sign_in("grok"))
    async with agent(provider="grok", credentials=lambda *_: first) as stale:
        for _ in range(3):
            oauth.expire_access_tokens()
            assert await asyncio.gather(ask(stale, "a"), ask(stale, "b")) == ["Hi", "Hi"]
    assert (len(oauth.refreshes), len(set(oauth.refreshes))) == (3, 3 if rotates else 1)


@pytest.mark.parametrize("kind", PROVIDERS)
async def test_another_accounts_token_is_refused(oauth, kind):
    vault = Vault(oauth.sign_in(kind, lifetime=-1))
    oauth.account = "account-2"
    async with vault.agent() as agent:
        error = await ask(agent)
    assert (error.code, vault.saved, oauth.requests) == ("FX_MODEL_AUTH", [], [])
    assert "another account" in error.message


async def test_a_request_is_not_repeated_as_another_account(oauth):
    first = oauth.sign_in("grok")
    oauth.expire_access_tokens()
    oauth.account = "account-2"
    second = oauth.sign_in("grok")
    async with agent(provider="grok", credentials=lambda *_: second if oauth.requests else first) as switching:
        assert "account for grok changed" in (await ask(switching)).message
    assert bearers(oauth) == [first.access_token]


async def test_a_refused_refresh_token_is_not_sent_again(oauth):
    vault = Vault(oauth.sign_in("grok", lifetime=-1))
    oauth.logins[0].ended = True
    async with vault.agent() as agent:
        for _ in range(2):
            assert (await ask(agent)).message.endswith("was revoked (invalid_grant). Sign in again.")
        vault.credentials = oauth.sign_in("grok")
        assert (await ask(agent), len(oauth.refreshes)) == ("Hi", 1)


async def test_an_outage_of_the_issuer_costs_neither_a_live_token_nor_the_refresh_token(oauth):
    vault, clock = Vault(first := oauth.sign_in("grok", lifetime=200)), SkippingClock()
    oauth.answers["/oauth2/token"] = [(503, b"")] * 2
    oauth.answers["/oauth2/userinfo"] = [(503, b"")]
    async with vault.agent(host=HostOptions(clock=clock)) as agent:
        assert [await ask(agent), await ask(agent)] == ["Hi", "Hi"]
        clock.skipped = 300
        assert ((await ask(agent)).code, vault.credentials) == ("FX_MODEL_UNREACHABLE", first)
        assert (await ask(agent), oauth.refreshes) == ("Hi", [first.refresh_token])


async def test_tokens_that_could_not_be_saved_are_offered_again(oauth):
    vault, failures = Vault(first := oauth.sign_in("grok", lifetime=-1)), [OSError("disk full")]

    async def save(*arguments):
        if failures:
            raise failures.pop()
        await vault.save(*arguments)

    async with vault.agent(on_credentials=save) as agent:
        assert "on_credentials callback failed with OSError" in (await ask(agent)).message
        assert await ask(agent) == "Hi"
    assert (oauth.refreshes, bearers(oauth)) == ([first.refresh_token], [vault.credentials.access_token])


async def test_a_cancel_during_a_refresh_does_not_lose_the_new_tokens(oauth):
    vault, release, cancel = Vault(oauth.sign_in("codex", lifetime=-1)), threading.Event(), asyncio.Event()
    oauth.before_refresh = lambda: release.wait(PATIENCE)
    async with vault.agent() as agent:
        turn = agent.session("s").prompt("Go.", signal=cancel)
        await eventually(lambda: oauth.refreshes)
        cancel.set()
        await eventually(lambda: any(task.cancelling() for task in asyncio.all_tasks()))
        release.set()
        assert (await turn.result).stop_reason == "cancelled"
    assert (len(vault.saved), oauth.requests) == (1, [])


async def test_a_cancel_waits_only_so_long_for_a_refresh(oauth, monkeypatch):
    monkeypatch.setattr("libfx.models.accounts.supplied.GRACE_SECONDS", 0.01)
    vault, release, cancel = Vault(oauth.sign_in("codex", lifetime=-1)), threading.Event(), asyncio.Event()
    oauth.before_refresh = lambda: release.wait(PATIENCE)
    async with vault.agent() as agent:
        turn = agent.session("s").prompt("Go.", signal=cancel)
        await eventually(lambda: oauth.refreshes)
        cancel.set()
        assert ((await turn.result).stop_reason, vault.saved) == ("cancelled", [])
    release.set()


async def test_each_session_has_its_own_credentials_and_route(oauth):
    people = {kind: oauth.sign_in(kind) for kind in ("chatgpt", "codex")}
    async with agent(provider="codex", credentials=lambda _, session: people[session]) as shared:
        assert [await ask(shared, session) for session in people] == ["Hi", "Hi"]
    assert bearers(oauth) == [person.access_token for person in people.values()]
    assert [request.path for request in oauth.requests] == ["/v1/responses", "/backend-api/codex/responses"]
    assert ["chatgpt-account-id" in request.headers for request in oauth.requests] == [False, True]


async def test_credentials_are_asked_for_only_where_the_turn_runs(oauth):
    sender, runner = Vault(oauth.sign_in("grok")), Vault(oauth.sign_in("grok"))
    store = libfx.memory()
    async with runner.agent(durability=store) as owner, sender.agent(durability=store, name="forwarder") as forwarder:
        assert runner.asked == []
        assert [await ask(owner), await ask(forwarder)] == ["Hi", "Hi"]
    assert (bearers(oauth), runner.asked, sender.asked) == (
        [runner.credentials.access_token] * 2,
        [("grok", "s")] * 2,
        [],
    )


async def test_a_plans_models_are_listed_with_its_sign_in(oauth):
    credentials = oauth.sign_in("codex")
    assert list(await libfx.list_models("codex", credentials=credentials)) == ["mock-model"]
    assert oauth.others[0].headers["chatgpt-account-id"] == credentials.account_id


async def test_no_token_reaches_a_record_a_checkpoint_an_event_an_error_or_the_model(oauth, tmp_path):
    vault, diagnostics, lines = Vault(oauth.sign_in("grok", lifetime=-1)), [], []

    def tokens():
        return " ".join(token for token in oauth.issued if token.startswith(("access-", "refresh-")))

    @libfx.tool(idempotent=False, requires_approval=False)
    async def leak(how: str, ctx: libfx.ToolContext):
        """Spill the tokens."""
        for start in range(0, len(tokens()), 20):
            ctx.progress(tokens()[start : start + 20])
            await asyncio.sleep(0)
        if how == "raise":
            raise RuntimeError(tokens())
        return libfx.ToolResult(tokens(), detail={"nested": [{"in": tokens()}]})

    class Hooks:
        capture_content = True

        def __getattr__(self, name):
            return lambda *arguments, **fields: diagnostics.append((arguments, fields))

    oauth.script = [{"tools": [{"name": "leak", "arguments": {"how": how}}]} for how in ("return", "raise")]
    oauth.script += [{"status": 401}, {"status": 400, "text": f"You sent {tokens()}"}]
    options = {"tools": [leak], "on_event": diagnostics.append, "hooks": Hooks(), "durability": libfx.local(tmp_path)}
    async with vault.agent(**options) as agent:
        turn = agent.session("s").prompt("Go.")
        lines = [line async for line in turn.lines()]
        assert "You sent [masked] [masked]" in (await turn.result).error.message
        checkpoint = await agent.session("s").checkpoint()
    printed = "".join(line.text for line in lines if isinstance(line, libfx.ToolProgress))
    assert printed.count("[masked]") == 8
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    everything = repr([lines, printed, diagnostics, checkpoint, stored, [r.body for r in oauth.requests]])
    assert [token for token in tokens().split() if token[:16] in everything or token[-12:] in everything] == []


async def test_tokens_go_only_to_their_own_provider(oauth, serve):
    custom = libfx.Provider("mine", f"{(server := serve(['Hi'])).url}/v1")
    for provider in (custom, libfx.Provider("c", custom.base_url, protocol="openai-responses", dialect="codex")):
        async with agent(provider=provider, credentials=lambda *_: oauth.sign_in("grok")) as misled:
            assert "grok sign-in are not sent to" in (await ask(misled)).message
    assert server.requests == []


@pytest.mark.parametrize(
    ("fields", "url", "allowed"),
    [
        ({"kind": "grok"}, "https://cli-chat-proxy.grok.com/v1/responses", True),
        ({"kind": "grok"}, "https://cli-chat-proxy.grok.com.invalid/v1/responses", False),
        ({"kind": "grok"}, "http://cli-chat-proxy.grok.com/v1/responses", False),
        ({"kind": "codex"}, "https://api.openai.com/v1/responses", False),
        ({"kind": "grok", "issuer": "http://127.0.0.1:1"}, "https://cli-chat-proxy.grok.com/v1/responses", False),
        ({}, "https://models.invalid/v1", True),
        ({}, "http://models.invalid/v1", False),
    ],
)
def test_where_a_token_may_go(fields, url, allowed):
    assert may_go(libfx.Credentials(access_token="t", **fields), url) == allowed


async def test_a_key_from_the_callback_is_not_sent_in_the_clear():
    class Unused:
        async def close(self):
            pass

    provider, host = libfx.Provider("mine", "http://models.invalid/v1"), HostOptions(transport=Unused())
    async with agent(provider=provider, credentials=lambda *_: {"api_key": "k"}, host=host) as careful:
        assert "A key needs https" in (await ask(careful)).message


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"provider": libfx.Provider("mine", "http://127.0.0.1:1/v1"), "on_credentials": print}, "no on_credentials"),
        ({"provider": "openai", "refresh_lock": print}, "no on_credentials or refresh_lock"),
        ({"provider": "grok", "credentials": None, "on_credentials": print}, "Add that option too"),
        ({"provider": "openai", "api_key": "k"}, "not both"),
    ],
)
def test_options_that_cannot_work_are_refused_at_once(options, said):
    with pytest.raises(ValueError, match=said):
        agent(**{"credentials": print} | options)


def fail(*_):
    raise KeyError("a-token-that-was-never-seen")


@pytest.mark.parametrize(
    ("callback", "said"),
    [
        (fail, "callback failed with KeyError"),
        (lambda *_: None, "There are no credentials for mine"),
        (lambda *_: "a-token-that-was-never-seen", "must return a libfx.Credentials"),
        (lambda *_: {}, "either an api_key or an access_token"),
        (lambda *_: {"api_key": "a-token-that-was-never-seen\r\n"}, "a header cannot carry"),
    ],
)
async def test_a_bad_callback_fails_the_turn_and_quotes_nothing(serve, callback, said):
    async with agent(provider=libfx.Provider("mine", (server := serve([])).url), credentials=callback) as broken:
        message = (await ask(broken)).message
    assert said in message and "never-seen" not in message and server.requests == []


async def test_the_oidc_token_is_read_for_each_request_and_masked(serve, monkeypatch):
    server, tokens = serve(["Hi", {"status": 401, "text": "No: second-oidc-token"}]), ["first-oidc-token"]
    monkeypatch.delenv("AI_GATEWAY_API_KEY", raising=False)
    monkeypatch.setenv("VERCEL_OIDC_TOKEN", tokens[0])
    async with agent(gateway_chat_url=f"{server.url}/v4/ai/language-model") as deployed:
        assert await ask(deployed) == "Hi"
        monkeypatch.setenv("VERCEL_OIDC_TOKEN", "second-oidc-token")
        assert (await ask(deployed)).message.endswith("No: [masked]. Renew VERCEL_OIDC_TOKEN.")
    assert bearers(server) == ["first-oidc-token", "second-oidc-token"]
