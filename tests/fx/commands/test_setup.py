import json
import re
import signal

import pytest

from support.fx import call, tool_results
from support.oauth import CLIENT, OAuthServer, approve, visit
from support.terminal import Terminal

KEY = "a-very-secret-key"
READY = call("ready")


@pytest.fixture(autouse=True)
def no_keyring(fx):
    fx.env["FX_DISABLE_KEYCHAIN"] = "1"


def saved(fx):
    return json.loads((fx.profile / "settings.json").read_text())


def test_a_script_sets_up_a_server_that_the_next_ask_uses(fx, serve):
    server = serve([READY, "Hi."], models=["only"])
    fx.settings({"theme": "dark"})
    data = fx.json("setup", "my-box", "--base-url", f"{server.url}/v1", "--key-stdin", input=f"{KEY}\n")
    assert data == {"kind": "setup", "provider": "my-box", "model": "only", "checked": True, "called_tool": True}
    assert saved(fx)["theme"] == "dark" and KEY not in json.dumps(saved(fx))
    assert fx.run("ask", "Go.").stdout == "Hi.\n"
    assert [(r.json["model"], r.headers["authorization"]) for r in server.requests] == [("only", f"Bearer {KEY}")] * 2
    assert len(server.others) == 1  # The catalog, which `ask` did not fetch again.
    assert fx.json("status")["context_window"] == 1_000_000

    elsewhere = serve([READY, "Hi."], models=["other"])
    assert fx.run("setup", "my-box", "--base-url", f"{elsewhere.url}/v1").returncode == 0
    assert fx.run("ask", "Go.").stdout == "Hi.\n"
    assert not any("authorization" in request.headers for request in (*elsewhere.requests, *elsewhere.others))


@pytest.mark.parametrize(
    ("protocol", "path"),
    [("openai-responses", "/responses"), ("anthropic-messages", "/messages"), ("ai-gateway", "/ai/language-model")],
)
def test_a_connection_may_speak_any_protocol(fx, serve, protocol, path):
    server = serve([READY])
    data = fx.json("setup", "--base-url", f"{server.url}/v1", "--protocol", protocol)
    assert (data["model"], data["called_tool"], server.requests[0].path) == ("mock-model", True, f"/v1{path}")
    assert saved(fx)["providers"]["custom"]["protocol"] == protocol


def test_the_gateway_gets_a_stored_key_and_the_model_flags(fx, serve):
    server = serve([READY, "Hi."])
    fx.env |= {"FX_GATEWAY_BASE_URL": server.url, "AI_GATEWAY_API_KEY": "older"}
    done = fx.run("setup", "gateway", "--key-stdin", input=KEY)
    assert "still use AI_GATEWAY_API_KEY" in done.stdout
    flags = "--config credential_source=stored_key --effort high --fast --provider-order a,b --provider-strict"
    assert fx.run("ask", *flags.split(), "Go.").stdout == "Hi.\n"
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"] * 2
    body = server.requests[-1].json
    routing = body["providerOptions"]["gateway"]
    assert (body["reasoning"], routing["speed"], routing["only"]) == ("high", "fast", ["a", "b"])


def test_a_plan_is_signed_in_to_on_the_way(fx):
    with OAuthServer([READY]) as server:
        fx.env |= {"FX_GROK_ISSUER": server.url, "FX_GROK_CLIENT_ID": CLIENT, "FX_NO_OPEN_BROWSER": "1"}
        with Terminal(fx, "setup", "grok", "--model", "m", columns=600) as terminal:
            terminal.wait_for("code_challenge")
            visit(approve(re.search(r"http://\S+code_challenge\S+", terminal.text)[0]))
            assert terminal.finish() == 0, terminal.text
    assert (server.faults, len(server.requests), saved(fx)["models"]) == ([], 1, {"grok": "m"})


def test_an_interrupt_does_not_wait_for_a_silent_model(fx, serve):
    server = serve([{"text": "Hi.", "stall": 0}])
    process = fx.start("setup", "--base-url", server.url)
    server.wait(1)
    process.send_signal(signal.SIGINT)
    assert fx.finish(process).returncode == 130
    assert not (fx.profile / "settings.json").exists()


def test_a_failed_check_saves_neither_key_nor_choice(fx, serve):
    server = serve([{"status": 401, "text": f"bad key {KEY}"}])
    done = fx.run("setup", "--base-url", f"{server.url}/v1", "--key-stdin", input=KEY)
    assert (done.returncode, done.stdout) == (1, "")
    assert "HTTP 401" in done.stderr and KEY not in done.stderr
    assert [path.parent.name for path in fx.profile.rglob("*") if path.is_file()] == ["catalogs"]


def test_a_server_with_no_catalog_is_given_a_model_and_a_window(fx, serve):
    server = serve(["I have no tools."], pages={"/v1/models": {"status": "ok"}})
    fx.env |= {"MY_KEY": KEY, "FX_MODEL": "other"}
    done = fx.run("setup", "--base-url", f"{server.url}/v1", "--model", "m", "--key-env", "MY_KEY")
    assert all(text in done.stdout for text in ("did not call the tool", "FX_MODEL overrides", "--context-window"))
    del fx.env["FX_MODEL"]
    assert "not tried" in fx.run("setup", "--context-window", "9000", "--no-check").stdout
    status = fx.json("status")
    assert (status["model"], status["auth"], status["context_window"], len(server.requests)) == ("m", "MY_KEY", 9000, 1)


def test_a_presets_key_is_sent_and_kept_from_commands(fx, serve):
    server = serve([READY, call("shell", command='echo "[$OPENROUTER_API_KEY|$XAI_API_KEY]"'), "Done."])
    fx.env |= {"OPENROUTER_API_KEY": KEY, "XAI_API_KEY": "the-projects"}
    assert fx.run("setup", "openrouter", "--base-url", f"{server.url}/v1").returncode == 0
    assert saved(fx)["providers"] == {"openrouter": {"base_url": f"{server.url}/v1"}}
    assert fx.run("ask", "--yolo", "Go.").returncode == 0
    assert tool_results(server.requests[-1])[0].startswith("[|[masked]]")
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Say which provider"),
        (["anthropic", "--no-check"], "Set ANTHROPIC_API_KEY"),
        (["nowhere"], 'no provider "nowhere"'),
        (["a b", "--base-url", "URL"], "a name is a letter"),
        (["--base-url", "URL", "--protocol", "morse"], "not one of"),
        (["codex", "--base-url", "URL", "--no-check"], "built in"),
        (["--base-url", "URL", "--model", "m\udcff", "--no-check"], "stray character"),
        (["--base-url", "URL"], "with --model ID. It has a, b."),
    ],
)
def test_without_a_terminal_it_says_what_is_missing(fx, serve, arguments, said):
    url = serve([], models=["a", "b"]).url
    done = fx.run("setup", *(word.replace("URL", url) for word in arguments))
    assert done.returncode == 1 and said in done.stderr
    assert not (fx.profile / "settings.json").exists()


def test_on_a_terminal_it_asks_hides_the_key_and_takes_a_second_one(fx, serve):
    server = serve([{"status": 401}, READY], models=[*(f"filler-{n}" for n in range(30)), "coder-1", "coder-2"])
    answers = [
        ("Which provider?", "12"),
        ("base URL", f"{server.url}/v1"),
        ("Which protocol?", ""),
        ("A name for it", "box"),
        ("if it needs none:", "a-mistyped-secret"),
        ("and 12 more", "coder"),
        ("2  coder-2", "2"),
        ("API key (not shown):", KEY),
    ]
    with Terminal(fx, "setup") as terminal:
        for question, answer in answers:
            terminal.wait_for(question)
            terminal.type(f"{answer}\n")
        assert terminal.finish() == 0
        assert "fx now uses coder-2 on box." in terminal.text
        assert b"secret" not in terminal.received.replace(b"secrets", b"") and terminal.is_as_found
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert fx.json("status")["auth"] == "stored_key"


@pytest.mark.parametrize(("key", "exit_code"), [("\x03", 130), ("\x1c", 131), ("\x04", 1)])
def test_leaving_at_the_key_restores_the_terminal_and_saves_nothing(fx, key, exit_code):
    with Terminal(fx, "setup", "anthropic", "--no-check") as terminal:
        terminal.wait_for("API key")
        terminal.type(key)
        assert terminal.finish() == exit_code and terminal.is_as_found
    assert not fx.profile.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_so_does_a_signal_at_the_key(fx, number):
    with Terminal(fx, "setup", "anthropic", "--no-check") as terminal:
        terminal.wait_for("API key")
        terminal.process.send_signal(number)
        assert terminal.finish() == 128 + number and terminal.is_as_found


def test_provider_lists_and_switches_without_a_request(fx):
    fx.env |= {"XAI_API_KEY": "key", "GEMINI_API_KEY": "key"}
    assert "*  xai" in fx.run("provider").stdout
    assert fx.json("provider", "gemini")["model"] == fx.json("status")["model"]
    assert fx.json("provider", "gemnii")["code"] == "NoModel"
    assert saved(fx) == {"provider": "gemini"}
    fx.env["FX_PROVIDER"] = "xai"
    text = fx.run("provider", "openai").stdout
    assert "Set OPENAI_API_KEY" in text and "FX_PROVIDER overrides" in text
