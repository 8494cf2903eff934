"""Choosing makes no request, so these name hosted providers freely."""

import os

import pytest

from fx.cli.arguments import UsageError, parse
from fx.cli.flags import launch_from
from fx.config.choice import choose_model, window_advice
from fx.config.credentials import save_key
from fx.config.document import ConfigError
from libfx import Model, Prices

LOCAL = {"protocol": "openai-chat-completions", "base_url": "http://127.0.0.1:9/v1", "auth": {"type": "none"}}


@pytest.fixture
def choose(fx, monkeypatch):
    def choose(*flags, settings=None, **variables):
        monkeypatch.setattr(os, "environ", {"HOME": str(fx.home), "FX_DISABLE_KEYCHAIN": "1"} | variables)
        fx.settings(settings or {})
        choose.settings = launch_from(parse(["ask", *flags])).settings()
        return choose_model(choose.settings)

    return choose


def named(choice):
    return choice.provider.name, choice.model.id


def test_with_no_setting_the_first_key_decides_unless_a_model_names_its_maker(choose):
    keys = {"GEMINI_API_KEY": "g", "ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": " "}
    choice = choose(**keys)
    assert (choice.provider.name, choice.provider.api_key, choice.model_source) == ("anthropic", "a", "default")
    assert named(choose("--model", "google/g-1.5", **keys)) == ("gemini", "g-1.5")
    assert named(choose(FX_MODEL="qwen/q", OPENROUTER_API_KEY="r", **keys)) == ("openrouter", "qwen/q")
    assert choose(VERCEL_OIDC_TOKEN="t", **keys).provider.name == "gateway"
    assert choose(FX_PROVIDER="gemini", **keys).provider.api_key == "g"
    with pytest.raises(ConfigError, match="anthropic does not serve qwen/q"):
        choose("--model", "qwen/q", **keys)


def test_a_server_of_ones_own_is_never_passed_over_for_a_key(choose):
    assert choose(settings={"providers": {"mine": LOCAL}, "model": "m"}, OPENAI_API_KEY="k").provider.name == "mine"


def test_a_stored_key_is_used_when_the_environment_has_none_or_it_is_preferred(choose):
    with pytest.raises(ConfigError, match="No model is set up"):
        choose()
    save_key("xai", "stored")
    assert choose().route.credential == "stored_key"
    assert choose(XAI_API_KEY="k").route.credential == "XAI_API_KEY"
    assert choose(settings={"credential_source": "stored_key"}, XAI_API_KEY="k").route.credential == "stored_key"


def test_a_vendors_url_variable_moves_the_key_beside_it_but_not_a_stored_one(choose):
    moved = {"OPENAI_BASE_URL": "https://proxy.example/v1"}
    assert choose(OPENAI_API_KEY="k", **moved).provider.base_url == "https://proxy.example/v1"
    save_key("openai", "stored")
    assert choose(**moved).provider.base_url == "https://api.openai.com/v1"


def test_each_provider_keeps_its_own_model(choose):
    settings = {"model": "moonshotai/k", "codex_model": "c", "grok_model": "old", "models": {"grok": "g"}}
    models = [choose("--provider", name, settings=settings).model.id for name in ("gateway", "codex", "grok")]
    assert models == ["moonshotai/k", "c", "g"]
    assert choose("--provider", "openai", settings=settings).model_source == "default"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("openai", "Set OPENAI_API_KEY"),
        ("gateway", "`fx login`"),
        ("codex", "fx login codex"),
        ("ollama", "fx setup ollama"),
    ],
)
def test_what_a_preset_lacks_is_named(choose, name, said):
    with pytest.raises(ConfigError, match=said):
        choose("--provider", name).route.require_credential()


def test_a_connection_under_a_presets_name_changes_only_what_it_gives(choose):
    known = {"m": {"context_window": 5000, "prices": {"input": 1, "output": 2}}}
    settings = {"providers": {"xai": {"base_url": "https://proxy.example/v1", "model_metadata": known}}, "model": "m"}
    provider = choose(settings=settings, XAI_API_KEY="k").provider
    assert (provider.base_url, provider.dialect, provider.api_key) == ("https://proxy.example/v1", "xai", "k")
    assert (provider.context_window("m"), provider.info("m").prices) == (5000, Prices(1, 2))


@pytest.mark.parametrize(
    ("providers", "said"),
    [
        ({"codex": {"base_url": "https://other.example"}}, "codex is built in"),
        ({"mine": {"base_url": "https://other.example"}}, 'needs "protocol"'),
        ({"mine": LOCAL | {"protocol": "openai"}}, "not one of openai-chat-completions, openai-responses"),
        ({"xai": {"model_metadata": {"m": {"prices": {"input": -1, "output": 1}}}}}, "prices.input"),
    ],
)
def test_a_bad_connection_is_placed(choose, providers, said):
    with pytest.raises(ConfigError, match=f"settings.json, line .*{said}"):
        choose(settings={"providers": providers})


def test_only_this_machine_may_stand_in_for_the_gateway(choose):
    choice = choose(FX_GATEWAY_CHAT_URL="http://127.0.0.1:9/chat", OPENAI_API_KEY="k")
    choice.route.require_credential()
    assert (choice.provider.base_url, choice.provider.chat_url) == (
        "http://127.0.0.1:9/v4/ai",
        "http://127.0.0.1:9/chat",
    )
    assert choose(FX_GATEWAY_BASE_URL="http://localhost:9").provider.chat_url is None
    for variable in ("FX_GATEWAY_BASE_URL", "FX_GATEWAY_CHAT_URL"):
        with pytest.raises(ConfigError, match=f"Check {variable}"):
            choose(AI_GATEWAY_API_KEY="k", **{variable: "https://other.example"})


def test_flags_beat_settings_and_the_last_one_wins(choose):
    settings = {"provider": "gateway", "model": "a/m", "effort": "low", "ultrafast_mode": True}
    settings |= {"provider_order": ["x"], "provider_strict": True}
    assert choose(settings=settings).model == Model("a/m", "low", ultrafast=True)
    assert choose("--fast", "--effort=auto", settings=settings).model == Model("a/m", fast=True)
    assert choose("--fast", "--no-fast", "--no-ultrafast", settings=settings).model == Model("a/m", "low")
    saved = choose(settings=settings).provider
    flagged = choose("--provider-order", "b, a", "--no-provider-strict", settings=settings).provider
    assert [(each.order, each.strict) for each in (saved, flagged)] == [(("x",), True), (("b", "a"), False)]
    for order in ("a,,b", ",".join("abcdefghi")):
        with pytest.raises(UsageError, match="1 to 8"):
            choose("--provider-order", order)


def test_an_effort_that_the_model_lacks_stops_a_flag_but_not_a_saved_setting(choose):
    settings = {"providers": {"mine": LOCAL | {"model_metadata": {"m": {"efforts": ["low"]}}}}, "model": "m"}
    with pytest.raises(ConfigError, match="Use one of: low") as caught:
        choose("--effort", "max", settings=settings)
    assert caught.value.code == "LIBFX_MODEL_UNSUPPORTED_EFFORT"
    choice = choose(settings=settings | {"effort": "max"})
    assert choice.model.effort is None and '"effort" is ignored' in choice.warnings[0]


def test_an_unknown_window_has_a_default_and_a_way_to_set_it(choose):
    choice = choose("--provider", "ollama", "--model", "m")
    assert "assumes 32,768 tokens" in window_advice(choice, choose.settings)
    choice = choose("--provider", "ollama", "--model", "m", settings={"context_window": 9000})
    assert (choice.provider.context_window("m"), window_advice(choice, choose.settings)) == (9000, "")
