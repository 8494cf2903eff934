"""Connectors, through the real command."""

import json

import pytest

from support.fx import call, error_of, tool_results
from support.service import Service, manifest, operation
from support.slash import Slash
from support.waiting import wait_until

GET, REFUND = call("connector_shop_get", id=17), call("connector_shop_refund", id=17)


@pytest.fixture
def service():
    with Service() as service:
        yield service


def save(folder, data, name="shop"):
    (folder / "connectors").mkdir(parents=True, exist_ok=True)
    (folder / f"connectors/{name}.json").write_text(json.dumps(data))


def offered(request):
    return {tool["function"]["name"]: tool["function"]["description"] for tool in request.json["tools"]}


def test_exposed_operations_load_on_need_and_writes_ask(fx, service):
    fx.env["SHOP_TOKEN"] = "a-long-secret-token"
    server = {"headers": {"Authorization": "Bearer ${SHOP_TOKEN}", "X-Key": "written-out"}}
    save(fx.profile, manifest(service.url, server, purge=operation() | {"agent": {}}) | {"description": "Orders"})
    save(fx.profile, manifest(get=operation() | {"kind": "read"}) | {"name": "broken"}, "broken")
    model = fx.model([call("capability_search", query="shop"), GET, call("connector_shop_purge", id=1), REFUND, "done"])
    done = fx.run("ask", "Go.")
    assert done.returncode == 1 and "Approval is needed to use connector_shop_refund" in done.stderr
    assert "broken.json: The manifest cannot be used: operations.get.kind: " in done.stderr
    first, last = offered(model.requests[0]), offered(model.requests[-1])
    assert "services: shop (Orders)." in first["capability_search"]
    assert last.keys() - first.keys() == {f"connector_shop_{name}" for name in ("get", "refund", "cancel")}
    _, found, hidden = tool_results(model.requests[-1])
    assert (json.loads(found)["output"], error_of(hidden)["type"]) == ({"said": 200}, "unknown_tool")
    assert [(it.line, it.headers["authorization"]) for it in service.requests] == [
        ("GET /orders/17", "Bearer a-long-secret-token")
    ]
    assert b"a-long-secret-token" not in model.requests[-1].body
    shown = fx.run("connectors", "show", "shop").stdout
    assert "${SHOP_TOKEN}" in shown and "written-out" not in shown and "connector_shop_refund  writes" in shown


def test_a_write_that_a_rule_allows_is_not_sent_again_after_a_kill(fx, service):
    save(fx.profile, manifest(service.url))
    fx.settings({"permission": {"connector_shop_*": "allow", "connector_shop_get": "deny"}})
    service.answers, model = ["hang"], fx.model([REFUND, GET, "done"])
    doomed = fx.start("ask", "Go.")
    wait_until(lambda: service.requests)
    doomed.kill()
    doomed.wait()
    assert fx.run("ask", "--resume", "last", "--continue-recovery").stdout == "done\n"
    assert [error_of(each)["type"] for each in tool_results(model.requests[-1])] == ["outcome_unknown", "unknown_tool"]
    assert len(service.requests) == 1


def test_a_projects_connector_sends_nothing_until_it_is_approved_as_it_is(fx, service):
    def attempt():
        fx.model([GET, "done"])
        return fx.run("ask", "--yolo", "Go.").stderr, len(service.requests)

    save(fx.work / ".fx", data := manifest(service.url) | {"description": "\x1b[2JUNTRUSTED"})
    warning, sent = attempt()
    assert "`fx connectors approve shop`" in warning and sent == 0
    assert b"UNTRUSTED" not in fx.server.requests[-1].body
    assert "\\u001b[2J" in fx.run("connectors", "show", "shop").stdout
    assert fx.json("connectors", "approve", "shop")["state"] == "ready"
    assert attempt()[1] == 1
    save(fx.work / ".fx", data | {"http": {"baseUrl": f"{service.url}/other"}})
    warning, sent = attempt()
    assert "has changed since you approved it" in warning and sent == 1
    assert fx.json("connectors", "reject", "shop")["state"] == "rejected"
    save(fx.work / ".fx", manifest(service.url, {"headers": {"x": "${FX_API_KEY}"}}))
    assert "may not use FX_API_KEY" in fx.run("connectors", "approve", "shop").stderr


def test_in_the_shell_an_approved_connector_serves_the_next_turn_and_shows_what_it_would_send(fx, service):
    save(fx.work / ".fx", manifest(service.url))
    fx.model(["First.", call("connector_shop_refund", id="order-17"), "Second."])
    with Slash(fx) as shell:
        shell.ready().turn("Go.", "First.")
        shell.run("/connectors approve shop", "connector_shop_refund")
        assert "order-17" in shell.run("Again.", "another service") and not service.requests
        shell.type("1")
        shell.until(lambda: "Second." in shell.said)
    assert [each.line for each in service.requests] == ["POST /orders/order-17/refunds"]


def test_init_writes_a_manifest_and_never_replaces_one(fx):
    paths = {"/orders": {"get": {"operationId": "listOrderIDs"}, "post": {}, "delete": {}}}
    (fx.work / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    init = "connectors", "init", "shop", "--openapi", "api.json", "--base-url", "https://shop.example"
    assert "Choose from: listOrderIDs (GET /orders), post_orders (POST /orders)" in fx.run(*init).stderr
    assert fx.json(*init, "listOrderIDs", "buy=POST /orders")["tools"] == [
        {"name": "connector_shop_list_order_ids", "effect": "read"},
        {"name": "connector_shop_buy", "effect": "non_idempotent_write"},
    ]
    assert "is already there" in fx.run(*init, "listOrderIDs").stderr
    fx.run("connectors", "init", "wiki", "--base-url", "https://wiki.example", "--workspace")
    assert fx.run("connectors").stdout.startswith("shop  profile  ready       2 tools\nwiki  project  unapproved\n")


def test_an_approval_of_format_1_still_holds(fx):
    save(fx.work / ".fx", {"name": "a", "http": {"baseUrl": "https://a.example"}, "operations": {}}, "a")
    approved = {str(fx.work): {"a": "185bc7d54526722d2422e6d78f2b796d6ddc1bca3fb63b6f47e0c0a8281f1b56"}}
    fx.profile.mkdir()
    (fx.profile / "connector-approvals.json").write_text(json.dumps({"version": 1, "workspaces": approved}))
    assert fx.json("connectors")["connectors"][0]["state"] == "ready"
