import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import libfx
from libfx import ModelInfo, Prices
from libfx.models.catalog_entries import read_catalog

YES, NO = {"supported": True}, {"supported": False}


async def listed(provider, pages, **options):
    """What `list_models` makes of these answers, which a client gives without opening a socket."""
    requests = []

    def answer(request):
        requests.append(request)
        page = pages.get(str(request.url))
        return httpx2.Response(404) if page is None else httpx2.Response(200, json=page)

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(answer)) as client:
        return await libfx.list_models(provider, http_client=client, **options), requests


async def test_the_gateway_lists_language_models_with_prices_and_no_key(monkeypatch):
    monkeypatch.delenv("AI_GATEWAY_API_KEY", raising=False)
    monkeypatch.delenv("VERCEL_OIDC_TOKEN", raising=False)
    big = {
        "id": "a/big",
        "type": "language",
        "context_window": 200_000,
        "max_tokens": 200_000,
        "tags": ["tool-use", "vision", "reasoning"],
        "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": ["low", "high"]}],
        "pricing": {"input": "0.000003", "output": "0.000015", "input_cache_read": "0.0000003", "fast": {"input": "1"}},
    }
    plain = {"id": "a/plain", "type": "language", "tags": ["implicit-caching"], "pricing": {"input": "0.000001"}}
    data = [big, plain, {"id": "a/bare"}, {"id": "a/painter", "type": "image"}]
    models, [request] = await listed("gateway", {"https://ai-gateway.vercel.sh/v1/models": {"data": data}})
    assert models == {
        "a/big": ModelInfo(
            context_window=200_000,
            supports_vision=True,
            efforts=("low", "high"),
            supports_fast=True,
            prices=Prices(3, 15, 0.3),
        ),
        "a/plain": ModelInfo(supports_tool_use=False, supports_vision=False, efforts=()),
        "a/bare": ModelInfo(),
    }
    assert "authorization" not in request.headers


async def test_anthropic_is_read_page_by_page(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    effort = {"supported": True, "low": YES, "high": YES, "max": NO, "xhigh": None}
    new = {"id": "new", "type": "model", "max_input_tokens": 1_000_000, "max_tokens": 128_000}
    new["capabilities"] = {"effort": effort, "image_input": YES}
    old = {"id": "old", "type": "model", "capabilities": {"effort": NO | {"low": NO}}}
    url = "https://api.anthropic.com/v1/models?limit=1000"
    pages = {
        url: {"data": [new], "has_more": True, "last_id": "a&b"},
        f"{url}&after_id=a%26b": {"data": [old, {"id": "gone", "lifecycle": "retired"}], "has_more": False},
    }
    models, requests = await listed("anthropic", pages, api_key="key")
    known = ModelInfo(
        context_window=1_000_000, max_output_tokens=128_000, supports_vision=True, efforts=("low", "high")
    )
    assert models == {"new": known, "old": ModelInfo()}
    assert (requests[1].headers["x-api-key"], requests[1].headers["anthropic-version"]) == ("key", "2023-06-01")


@pytest.mark.parametrize(
    ("provider", "url", "body", "expected"),
    [
        (
            "openai",
            "https://api.openai.com/v1/models",
            {"data": [{"id": id} for id in ("gpt", "text-embedding-3-small", "tts-1", "whisper-1")]},
            {"gpt": ModelInfo()},
        ),
        (
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai/models",
            {"data": [{"id": "models/gemini", "owned_by": "google"}]},
            {"gemini": ModelInfo()},
        ),
        (
            "xai",
            "https://api.x.ai/v1/language-models",
            {
                "models": [
                    {
                        "id": "grok-1",
                        "aliases": ["grok"],
                        "input_modalities": ["text"],
                        "prompt_text_token_price": 20_000,
                        "cached_prompt_text_token_price": 5000,
                        "completion_text_token_price": 100_000,
                    }
                ]
            },
            dict.fromkeys(("grok-1", "grok"), ModelInfo(supports_vision=False, prices=Prices(2, 10, 0.5))),
        ),
        (
            "openrouter",
            "https://openrouter.ai/api/v1/models",
            {
                "data": [
                    {
                        "id": "a/free",
                        "context_length": 8192,
                        "architecture": {"input_modalities": ["text", "image"], "output_modalities": ["text"]},
                        "supported_parameters": ["tools", "reasoning"],
                        "reasoning": {"supported_efforts": ["high", None, "low"]},
                        "pricing": {"prompt": "0", "completion": "0"},
                    },
                    {"id": "auto", "supported_parameters": ["seed"], "pricing": {"prompt": "-1", "completion": "-1"}},
                    {"id": "a/painter", "architecture": {"output_modalities": ["image"]}},
                ]
            },
            {
                "a/free": ModelInfo(
                    context_window=8192, supports_vision=True, efforts=("low", "high"), prices=Prices(0, 0)
                ),
                "auto": ModelInfo(supports_tool_use=False, efforts=()),
            },
        ),
        (
            "codex",
            "https://chatgpt.com/backend-api/codex/models?client_version=0.148.0",
            {
                "models": [
                    {
                        "slug": "gpt",
                        "visibility": "list",
                        "context_window": 272_000,
                        "supported_reasoning_levels": [{"effort": "low"}],
                        "additional_speed_tiers": ["fast"],
                    },
                    {"slug": "secret", "visibility": "hide"},
                ]
            },
            {"gpt": ModelInfo(context_window=272_000, efforts=("low",), supports_fast=True, supports_ultrafast=False)},
        ),
        (
            "grok",
            "https://cli-chat-proxy.grok.com/v1/models",
            {
                "data": [
                    {"id": "row", "model": "grok", "api_backend": "responses", "reasoning_efforts": [{"value": "low"}]},
                    {"model": "older", "api_backend": "chat_completions"},
                ]
            },
            {"grok": ModelInfo(efforts=("low",))},
        ),
        (
            "llamacpp",
            "http://127.0.0.1:8080/v1/models",
            {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx": 2048, "n_ctx_train": 8192}}]},
            {"m": ModelInfo(context_window=2048)},
        ),
        ("ollama", "http://127.0.0.1:11434/v1/models", {"object": "list", "data": None}, {}),
        (
            libfx.Provider("other", "https://models.example/v1"),
            "https://models.example/v1/models",
            [{"id": "m", "max_model_len": 4096, "pricing": {"input": 0.88, "output": 0.88}}],
            {"m": ModelInfo(context_window=4096)},
        ),
    ],
)
async def test_each_shape_is_read(provider, url, body, expected, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert (await listed(provider, {url: body}))[0] == expected


async def test_llama_cpp_is_believed_on_the_window_that_it_serves_and_not_the_trained_one(serve):
    listing = {"data": [{"id": "m.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 262_144}}]}
    for props, window in (({"/props": {"default_generation_settings": {"n_ctx": 8192}}}, 8192), ({}, None)):
        server = serve([], pages={"/v1/models": listing} | props)
        models = await libfx.list_models(libfx.Provider("local", f"{server.url}/v1"))
        assert models == {"m.gguf": ModelInfo(context_window=window)}


@pytest.mark.parametrize("body", [{"status": "ok"}, "text", b"<html>Sign in</html>"])
async def test_an_answer_that_is_no_catalog_is_a_model_error(serve, body):
    server = serve([], pages={"/v1/models": body})
    with pytest.raises(libfx.ModelError, match="local"):
        await libfx.list_models(libfx.Provider("local", f"{server.url}/v1"))


_FIELDS = st.sampled_from(
    """id slug model type tags aliases pricing input output context_window max_input_tokens max_tokens capabilities
    effort supported low reasoning_options values supported_reasoning_levels prompt_text_token_price service_tiers
    completion_text_token_price additional_speed_tiers supported_parameters architecture api_backend""".split()  # noqa: SIM905
)
_JSON = st.recursive(
    _FIELDS | st.sampled_from(["nan", "1e999", "0.1", "\x1b[2J", "\ud800", 10**400, True, None, -1, 7, 0.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_FIELDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(_FIELDS, _JSON, max_size=5), _JSON)
def test_an_odd_entry_costs_nothing_but_its_own_facts(fields, other):
    models = read_catalog([{"id": "odd"} | fields, other, {"id": "sound", "context_window": 9}])
    assert models["sound"] == ModelInfo(context_window=9)
    for id, info in models.items():
        assert "".join([id, *(info.efforts or ())]).isprintable()
        assert info.context_window is None or 0 < info.context_window < 2**31
        assert info.prices is None or 0 <= info.prices.input < 1e6


async def test_a_list_that_is_cut_short_is_a_lost_connection():
    async def half():
        yield b'{"data": [{"id": "m"'
        raise httpx2.ReadError("the server closed the connection")

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, content=half()))) as c:
        with pytest.raises(libfx.ModelError, match="closed the connection") as caught:
            await libfx.list_models("ollama", http_client=c)
    assert caught.value.retryable
