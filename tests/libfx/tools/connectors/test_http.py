"""The HTTP connector against a real socket, and the fence against a real kill."""

import json
import socket
import subprocess
import sys
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import libfx
from libfx.host import manifest_of
from libfx.tools.connectors.requests import request_for
from support.sdk import call, error_in, play, results_seen, scripted
from support.service import Service, manifest, operation, tools_of
from support.waiting import eventually

UNKNOWN = "outcome_unknown"


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr("libfx.engine.calls.RETRY_SECONDS", 0)
    with Service() as service:
        yield service


@pytest.fixture(params=["direct", "httpx"])
def options(request):
    import httpx2

    return {"http_client": httpx2.AsyncClient(verify=False)} if request.param == "httpx" else {}


async def results(data, *calls, **options):
    try:
        return (await play([*calls, "done"], tool_sources=tools_of(libfx.HttpConnector(data, **options))))[1]
    finally:
        if "http_client" in options:
            await options["http_client"].aclose()


async def test_arguments_go_where_the_manifest_puts_them(service, options, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-long-secret-token\n")
    route = {"query": {"dry": "dry-run"}, "headers": {"tenant": "X-Tenant", "key": "X-Key"}}
    data = manifest(
        f"{service.url}/v1/",
        {"headers": {"Authorization": "Bearer ${SHOP_TOKEN}", "X-Key": "ours"}},
        find=operation(arguments=["tags", "where", "none"]),
        note=operation("POST", arguments=["dry", "tenant", "key", "text"], **route),
        put=operation("PUT", arguments=["items", "force"], body="items", encodedSlashes=True),
        form=operation("POST", arguments=["card"], encoding="form"),
    )
    service.answers = [(200, {"echo": "Bearer a-long-secret-token"})]
    first, *_ = await results(
        data,
        call("shop_find", id="é ?#%2F{id}", tags=["a&b=c", 2], where={"paid": True}, none=None),
        call("shop_note", id=17.0, dry=False, tenant="acme", key="theirs", text='"},\r\n'),
        call("shop_put", id="group/project", items=[1], force=True),
        call("shop_form", id=1, card={"cvc": "1&2"}),
        **options,
    )
    assert [(each.line, each.body) for each in service.requests] == [
        ("GET /v1/orders/%C3%A9%20%3F%23%252F%7Bid%7D?tags=a%26b%3Dc&tags=2&where%5Bpaid%5D=true", b""),
        ("POST /v1/orders/17?dry-run=false", b'{"text":"\\"},\\r\\n"}'),
        ("PUT /v1/orders/group%2Fproject?force=true", b"[1]"),
        ("POST /v1/orders/1", b"card%5Bcvc%5D=1%262"),
    ]
    sent = service.requests[1].headers
    assert (sent["x-tenant"], sent.get_all("x-key")) == ("acme", ["ours"])
    assert sent["authorization"] == "Bearer a-long-secret-token"
    keys = [each.headers["idempotency-key"] for each in service.requests]
    assert keys[0] is None and len({*keys}) == 4
    assert json.loads(first.text) == {"branch": "ok", "output": {"echo": "[masked]"}}


@pytest.mark.parametrize(
    "arguments",
    [{"id": each} for each in ("..", ".", "", None, [], "1/refunds", "..\\admin", "x" * 9000)]
    + [{"id": 1, "tenant": "a\r\nX-Admin: 1"}, {"id": 1, "tenant": "é"}, {"id": 1, "_method": "DELETE"}],
    ids=range(11),
)
async def test_an_argument_that_would_change_the_request_is_refused_before_any_approval(arguments):
    note = operation("POST", arguments=["tenant"], headers={"tenant": "X-Tenant"}, agent={"approval": "recommended"})
    with Service() as service:
        [result] = await results(manifest(service.url, note=note), call("shop_note", **arguments))
    assert (error_in(result)["type"], service.requests) == ("invalid_arguments", [])


ROUTE = manifest_of(libfx.Connector(manifest(get=operation(path="/a/{id}/b", arguments=["q"])))).operations["get"].http
TEXT = st.text(st.sampled_from("/\\.%2Ff?#&=+; \r\né{}"), max_size=8)


@settings(max_examples=100)
@given(TEXT, TEXT)
def test_a_server_reads_back_each_value_as_it_was(id, q):
    try:
        url = urlsplit(request_for(ROUTE, {"id": id, "q": q}).target)
    except ValueError:
        assert id in ("", ".", "..") or {*id} & {*"/\\"}
    else:
        assert (unquote(url.path).split("/"), parse_qsl(url.query, True)) == (["", "a", id, "b"], [("q", q)])


async def test_what_each_answer_comes_to(service, options):
    table = {
        201: ("succeeded", 1, "succeeded"),
        303: ("failed", 1, UNKNOWN),
        404: ("failed", 1, "failed"),
        408: ("failed", 3, UNKNOWN),
        429: ("failed", 1, "failed"),
        500: ("failed", 1, UNKNOWN),
        503: ("failed", 3, UNKNOWN),
    } | dict.fromkeys(["drop", "reset", "cut", "garbage"], ("failed", 3, UNKNOWN))
    calls, lines, statuses = [], [], []
    for id, (answer, (query, attempts, write)) in enumerate(table.items()):
        given = (answer, {}, {"location": "/elsewhere", "retry-after": "7"}) if isinstance(answer, int) else answer
        service.answers += [given] * (attempts + 2)
        calls += [call(f"shop_{name}", id=id) for name in ("get", "refund", "cancel")]
        lines += [f"GET /orders/{id}"] * attempts + [f"POST /orders/{id}/refunds", f"DELETE /orders/{id}"]
        statuses += [query, write, write]
    seen = await results(manifest(service.url), *calls, **options)
    assert ([each.status for each in seen], [each.line for each in service.requests]) == (statuses, lines)
    assert error_in(seen[13])["message"].startswith("not sent; the provider asked to retry later")
    assert "after 7 s" in error_in(seen[13])["suggestion"]


async def test_a_manifest_can_give_a_status_its_own_meaning(service):
    pay = operation("POST", statuses={"409": "alreadyPaid", "4XX": "uncertain"})
    service.answers = [409, 400, 429]
    data = manifest(service.url, pay=pay | {"branches": {"alreadyPaid": "required"}})
    seen = await results(data, *[call("shop_pay", id=1)] * 3)
    assert [each.status for each in seen] == ["succeeded", UNKNOWN, UNKNOWN]
    assert json.loads(seen[0].text) == {"branch": "alreadyPaid", "output": {"status": 409, "body": {"said": 409}}}


async def test_a_refused_connection_proves_that_nothing_was_sent_and_silence_does_not(service, options):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        [refused] = await results(manifest(url), call("shop_refund", id=1), **options)
    assert (refused.status, error_in(refused)["type"]) == ("failed", "not_sent")
    service.answers = ["hang"]
    [silent] = await results(manifest(service.url, {"timeoutSeconds": 0.05}), call("shop_refund", id=1))
    assert silent.status == UNKNOWN and "No whole answer came in 0.05 s" in silent.text


async def test_bodies_of_any_size_and_kind(service):
    latin, picture = {"content-type": "text/plain; charset=latin-1"}, {"content-type": "image/png"}
    service.answers = [(200, ["x" * 3_000_000]), (200, b"caf\xe9", latin), (200, b"\x89\0", picture), (200, b"")]
    large, *rest = [json.loads(it.text) for it in await results(manifest(service.url), *[call("shop_get", id=1)] * 4)]
    assert (large["truncated_output_bytes"], large["output"][:4]) == (3_000_004, '["xx')
    assert [each["output"] for each in rest] == ["café", "[2 bytes of image/png, which are not text]", None]


def test_credentials_are_not_sent_in_the_clear():
    with pytest.raises(ValueError, match=r"http\.baseUrl: it must be https"):
        libfx.HttpConnector(manifest("http://shop.example"), headers={"Authorization": "Bearer x"})


async def test_a_cancelled_write_is_unknown(service):
    service.answers = ["hang"]
    tools = tools_of(libfx.HttpConnector(manifest(service.url)))
    async with scripted([call("shop_refund", id=1)], tool_sources=tools)[0] as agent:
        turn = agent.prompt("Go.")
        await eventually(lambda: service.requests)
        await turn.cancel()
        assert [event.status async for event in turn.lines() if event.type == "tool_end"] == [UNKNOWN]


DOOMED = """
import json, sys, libfx, libfx.sync
shop, name = libfx.HttpConnector(json.loads(sys.argv[1])), sys.argv[2]
model = libfx.ScriptedModel([libfx.ScriptedModel.call(f"shop_{name}", id=17)])
source = libfx.ConnectorToolSource([libfx.connector_tool(shop, name)])
agent = libfx.sync.create_agent(model=model, tool_sources=[source], durability=libfx.local("."))
agent.session("s").prompt("Go.").result
"""


@pytest.mark.parametrize(
    ("name", "then", "status", "sent"),
    [
        ("refund", 200, UNKNOWN, 1),
        ("get", 200, "succeeded", 2),
        ("cancel", 200, "succeeded", 2),
        ("cancel", 404, UNKNOWN, 2),
    ],
)
async def test_a_kill_while_the_service_holds_the_request(service, tmp_path, name, then, status, sent):
    service.answers, data = ["hang", then], manifest(service.url)
    with subprocess.Popen([sys.executable, "-c", DOOMED, json.dumps(data), name], cwd=tmp_path) as doomed:
        try:
            await eventually(lambda: service.requests)
        finally:
            doomed.kill()
    agent, model = scripted(lambda _: "done", libfx.local(tmp_path), tool_sources=tools_of(libfx.HttpConnector(data)))
    async with agent:
        assert (await agent.session("s").resume().result).text == "done"
    assert (results_seen(model)[0].status, len(service.requests)) == (status, sent)
    assert len({each.headers["idempotency-key"] for each in service.requests}) == 1


async def test_nothing_is_sent_until_its_claim_is_stored(service, process):
    async def refuse_claims(append, lease, position, records, **options):
        if any(type(record).__name__ == "CallStarted" for record in records):
            refused.append(len(service.requests))
            del here.intercept["append"]
            raise libfx.FxStoreError("The disk is full.")
        return await append(lease, position, records, **options)

    here, refused = process(), []
    here.intercept["append"] = refuse_claims
    tools = tools_of(libfx.HttpConnector(manifest(service.url)))
    _, [result] = await play([call("shop_refund", id=1), "done"], durability=here, tool_sources=tools)
    assert (refused, result.status, len(service.requests)) == ([0], "succeeded", 1)
