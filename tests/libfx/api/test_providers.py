import json

import httpx2
import pytest

import libfx
from libfx import Model, ModelInfo
from libfx.models.presets import PRESETS

GATEWAY = "https://ai-gateway.vercel.sh/v4/ai/language-model"
ANTHROPIC = "https://api.anthropic.com/v1/messages"
OPENAI = "https://api.openai.com/v1/responses"


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for preset in PRESETS.values():
        for name in filter(None, (*preset.key_variables, preset.url_variable, "VERCEL_OIDC_TOKEN")):
            monkeypatch.delenv(name, raising=False)


async def attempt(session_model=None, **options):
    """One turn's result and requests. The client refuses each of them, and opens no socket."""
    requests = []

    def refuse(request):
        requests.append(request)
        return httpx2.Response(400, json={"error": {"message": "refused"}})

    async with (
        httpx2.AsyncClient(transport=httpx2.MockTransport(refuse)) as client,
        libfx.create_agent(durability=libfx.memory(), http_client=client, **options) as agent,
    ):
        session = agent.session("s")
        if session_model:
            await session.set_model(session_model)
        return await session.prompt("Go.").result, requests


async def sent(**options):
    """The address, model and key of the only request."""
    _, [request] = await attempt(**options)
    key = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
    return str(request.url), request.headers.get("ai-language-model-id") or json.loads(request.content)["model"], key


@pytest.mark.parametrize(
    ("variable", "model", "url", "id"),
    [
        ("ANTHROPIC_API_KEY", "anthropic/claude-opus-5.5", ANTHROPIC, "claude-opus-5-5"),
        ("OPENAI_API_KEY", "openai/gpt-6.2-sol", OPENAI, "gpt-6.2-sol"),
        ("XAI_API_KEY", "spacexai/grok-4.7", "https://api.x.ai/v1/responses", "grok-4.7"),
        ("GEMINI_API_KEY", "google/g", "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", "g"),
    ],
)
async def test_a_model_goes_to_its_maker_if_there_is_a_key_and_else_to_the_gateway(
    monkeypatch, variable, model, url, id
):
    monkeypatch.setenv("AI_GATEWAY_API_KEY", "for-the-gateway")
    assert await sent(model=model) == (GATEWAY, model, "for-the-gateway")
    monkeypatch.setenv(variable, " for-the-maker\n")
    assert await sent(model=model) == (url, id, "for-the-maker")
    assert await sent(model=model, provider="gateway") == (GATEWAY, model, "for-the-gateway")


async def test_a_given_key_goes_only_to_the_vendor_that_issued_it(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    model = "anthropic/claude"
    assert await sent(model=model, api_key="vck_1") == (GATEWAY, model, "vck_1")
    assert await sent(model=model, api_key="sk-ant-1") == (ANTHROPIC, "claude", "sk-ant-1")
    assert await sent(model=model, api_key="sk-or-1") == (
        "https://openrouter.ai/api/v1/chat/completions",
        model,
        "sk-or-1",
    )
    result, requests = await attempt(model=model, api_key="sk-proj-1")
    assert (requests, result.error.code) == ([], "FX_MODEL_NOT_FOUND")


async def test_a_key_follows_the_address_that_is_set_beside_it(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://proxy.example/")
    assert await sent(model="anthropic/c") == ("https://proxy.example/v1/messages", "c", "key")


async def test_a_local_preset_needs_no_key_and_keeps_an_id_whole():
    assert await sent(model="openai/oss", provider="lmstudio") == (
        "http://127.0.0.1:1234/v1/chat/completions",
        "openai/oss",
        "",
    )


async def test_the_gateway_has_a_default_model_and_takes_a_vercel_token(monkeypatch):
    monkeypatch.setenv("VERCEL_OIDC_TOKEN", "token")
    assert await sent() == (GATEWAY, PRESETS["gateway"].default_model, "token")


async def test_a_sessions_own_model_is_translated_too():
    options = {"provider": "anthropic", "api_key": "key", "model": "first"}
    assert (await sent(session_model="anthropic/claude-4.5", **options))[1] == "claude-4-5"


async def test_a_loopback_address_may_stand_in_for_the_gateway(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    url = "http://127.0.0.1:9/chat"
    assert await sent(model="openai/m", gateway_chat_url=url) == (url, "openai/m", "")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "anthropic/claude"}, "Set ANTHROPIC_API_KEY or AI_GATEWAY_API_KEY,"),
        ({"model": "m", "provider": "openrouter"}, "Set OPENROUTER_API_KEY,"),
        ({"model": "m", "provider": "codex"}, "needs a sign-in"),
    ],
)
async def test_with_no_key_nothing_is_sent(options, said):
    result, requests = await attempt(**options)
    assert (requests, result.error.code) == ([], "FX_MODEL_AUTH")
    assert said in result.error.message


@pytest.mark.parametrize(
    "catalog",
    [
        {"m": ModelInfo(efforts=("low", "high"), supports_fast=False)},
        {
            "models": [
                {
                    "slug": "m",
                    "supported_reasoning_levels": [{"effort": "low"}, {"effort": "high"}],
                    "additional_speed_tiers": [],
                }
            ]
        },
    ],
)
async def test_what_the_catalog_rules_out_is_refused_and_the_rest_is_sent(catalog):
    options = {"provider": "ollama", "model_catalog": catalog}
    result, requests = await attempt(model=Model("m", "max"), **options)
    assert (requests, result.error.code) == ([], "LIBFX_MODEL_UNSUPPORTED_EFFORT")
    assert "low, high" in result.error.message
    result, requests = await attempt(model=Model("m", fast=True), **options)
    assert (requests, result.error.code) == ([], "LIBFX_MODEL_UNSUPPORTED_FAST")
    for model, effort in ((Model("m", "low"), "low"), (Model("unlisted", "max"), "max"), (Model("m", "default"), None)):
        _, [request] = await attempt(model=model, **options)
        assert json.loads(request.content).get("reasoning_effort") == effort


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({}, TypeError, "model must be given"),
        ({"model": "bare"}, TypeError, "Say where bare is served"),
        ({"provider": "openai"}, TypeError, "list_models"),
        ({"model": "m", "provider": "opneai"}, ValueError, "openai, anthropic"),
        ({"model": "m", "provider": "grok", "api_key": "k"}, ValueError, "takes no api_key"),
        ({"model": "m", "provider": libfx.Provider("p", "https://p.example"), "api_key": "k"}, ValueError, "itself"),
        ({"model": "a/m", "gateway_chat_url": "https://ai-gateway.vercel.sh.example/"}, ValueError, "on this machine"),
        ({"model": "a/m", "gateway_chat_url": "http://127.0.0.1@p.example/"}, ValueError, "on this machine"),
        ({"model": "m", "provider": "openai", "gateway_chat_url": "http://127.0.0.1:9"}, ValueError, "only to"),
        ({"model": "a/m", "model_catalog": {"m": 1}}, ValueError, "catalog"),
    ],
)
def test_a_bad_choice_is_named(options, error, said):
    with pytest.raises(error, match=said):
        libfx.create_agent(durability=libfx.memory(), **options)
