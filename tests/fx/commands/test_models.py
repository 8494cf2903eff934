import asyncio
import os
import time

import libfx
from fx.commands.models import models
from fx.config.precedence import combine
from fx.config.settings import Layer

PRICED = {
    "id": "a/priced",
    "type": "language",
    "context_window": 200_000,
    "pricing": {"input": "0.000003", "output": "0.000015"},
}
CATALOG = {"/v1/models": {"data": [{"id": "b/bare"}, PRICED, {"id": "c/\x1b[2J"}]}}


def test_the_catalog_is_listed_searched_and_kept_for_when_the_server_is_down(fx, serve):
    server = serve([], pages=CATALOG)
    fx.env |= {"FX_GATEWAY_BASE_URL": server.url, "FX_MODEL": "a/priced"}
    assert [line.split() for line in fx.run("models").stdout.splitlines()[1:]] == [
        ["*", "a/priced", "200,000", "3", "/", "15"],
        ["b/bare", "unknown", "unknown"],
    ]
    data = fx.json("models", "BARE")
    assert (data["count"], data["shown_count"], data["more_count"], data["ids"]) == (2, 1, 1, ["b/bare"])
    assert (data["private_models_hidden"], data["models"][0]["source"], data["models"][0]["prices"]) == (
        True,
        "gateway",
        None,
    )
    server.pages["/v1/models"] = b"<html>Down for repair</html>"
    done = fx.run("models")
    assert "a/priced" in done.stdout and "This list is from" in done.stderr
    assert fx.run("models", "--refresh").returncode == 1


def test_a_run_never_fetches_the_catalog_and_survives_a_damaged_one(fx):
    server = fx.model(["One.", "Two."])
    assert fx.run("ask", "Go.").stdout == "One.\n"
    assert server.others == []
    assert fx.json("models")["ids"] == ["mock-model"]
    [cached] = (fx.profile / "catalogs").iterdir()
    cached.write_bytes(cached.read_bytes()[:40] + b"\xff")
    assert fx.run("ask", "Go.").stdout == "Two.\n"
    assert len(server.others) == 1


def test_first_call_tool_choice_none_offers_no_tools(fx):
    server = fx.model(["Hi."])
    fx.settings({"first_call_tool_choice": "none"})
    assert fx.run("ask", "Go.").returncode == 0
    assert "tools" not in server.requests[0].json


def test_a_hosted_catalog_is_fetched_once_an_hour(fx, monkeypatch):
    asked, now = [], time.time()

    async def list_models(provider):
        asked.append(provider.name)
        return {f"model-{len(asked)}": libfx.ModelInfo()}

    def listed(later, **options):
        monkeypatch.setattr(time, "time", lambda: now + later)
        return asyncio.run(models(combine([Layer(source="flag", provider="openrouter")]), print, **options)).data["ids"]

    monkeypatch.setattr(os, "environ", {"HOME": str(fx.home)})
    monkeypatch.setattr(libfx, "list_models", list_models)
    assert listed(0) + listed(3599) + listed(3601) + listed(3602, refresh=True) == [f"model-{n}" for n in (1, 1, 2, 3)]


def test_a_catalogs_prices_and_efforts_apply_to_later_runs(fx):
    entry = PRICED | {"reasoning_options": [{"type": "effort", "values": ["low"]}]}
    server = fx.model([{"text": "Hi.", "usage": [1000, 100]}], pages={"/v1/models": {"data": [entry]}})
    fx.env["FX_MODEL"] = "a/priced"
    assert fx.run("models").returncode == 0
    assert fx.json("ask", "--effort", "high", "Go.")["error"] == "LIBFX_MODEL_UNSUPPORTED_EFFORT"
    assert fx.run("ask", "--effort", "low", "Go.").returncode == 0
    assert (len(server.requests), fx.json("usage")["totals"]["spend"]) == (1, 0.0045)
