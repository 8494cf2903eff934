"""Manifests, names, and what each answer of any connector comes to."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import libfx
from libfx import ConnectorResult, ConnectorRetry
from libfx.host import manifest_of
from support.sdk import call, error_in, play, scripted, until
from support.service import manifest, operation, tools_of


class Canned(libfx.Connector):
    def __init__(self, *answers, kind="mutation", name="send", **agent):
        branches = {"sent": "required", "defect": "required", "bounced": "optional", "odd": "optional"}
        agent = {"exposed": True, "branches": {"bounced": "rejected"}} | agent
        send = {"kind": kind, "inputSchema": {"type": "object"}, "branches": branches, "agent": agent}
        super().__init__({"name": "mail", "operations": {name: send}})
        self.answers, self.keys = list(answers), []

    async def call(self, operation, input, ctx):
        self.keys.append(ctx.execution_id)
        if isinstance(answer := self.answers.pop(0) if self.answers[1:] else self.answers[0], Exception):
            raise answer
        return answer


async def outcome(connector):
    return (await play([call("mail_send"), "done"], tool_sources=tools_of(connector)))[1][0]


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("listStoryIDs", "list_story_ids"),
        ("getHTTPResponse", "get_http_response"),
        ("getURLsForUser", "get_urls_for_user"),
        ("getAPIUsage", "get_api_usage"),
        ("SendV2Message", "send_v2_message"),
        ("send_Now", "send_now"),
        ("getS3Object", "get_s3_object"),
    ],
)
def test_default_names(given, name):
    assert libfx.connector_tool(Canned(name=given), given).name == f"mail_{name}"


def test_only_what_is_exposed_and_named_is_offered():
    shop = libfx.HttpConnector(manifest(hidden=operation() | {"agent": {}}, getÉtat=operation()))
    tools = [libfx.connector_tool(shop, name) for name in ("get", "cancel", "refund")]
    assert [tool.effect for tool in tools] == ["read", "idempotent_write", "non_idempotent_write"]
    assert libfx.connector_tool(shop, "getÉtat", name="state").name == "state"
    for name, problem in ("hidden", "operations.hidden.agent.exposed"), ("got", "It has: get, "), ("getÉtat", "name="):
        with pytest.raises(ValueError, match=problem):
            libfx.connector_tool(shop, name)
    for whole in shop, [shop]:
        with pytest.raises(TypeError, match="Name each operation"):
            libfx.ConnectorToolSource(whole)
    with pytest.raises(ValueError, match="Two operations would be named shop_get"):
        libfx.ConnectorToolSource([tools[0], libfx.connector_tool(shop, "refund", name="shop_get")])
    with pytest.raises(TypeError, match="has `call`"):
        libfx.connector_tool(libfx.Connector(manifest()), "get")


UNKNOWN = "outcome_unknown"


@pytest.mark.parametrize(
    ("answer", "query", "safe", "unsafe"),
    [
        (ConnectorResult("uncertain"), (UNKNOWN, 1), (UNKNOWN, 1), UNKNOWN),
        (ConnectorResult("defect"), ("failed", 1), (UNKNOWN, 1), UNKNOWN),
        (ConnectorResult("sent", may_have_dispatched=True), ("succeeded", 1), ("succeeded", 1), "succeeded"),
        (ConnectorResult("bounced", may_have_dispatched=True), ("failed", 1), (UNKNOWN, 1), UNKNOWN),
        (ConnectorResult("bounced"), ("failed", 1), ("failed", 1), "failed"),
        (ConnectorResult("odd"), ("failed", 1), (UNKNOWN, 1), UNKNOWN),
        (ConnectorResult("undeclared"), ("failed", 1), (UNKNOWN, 1), UNKNOWN),
        (ConnectorRetry(marker="notSent"), ("failed", 1), ("failed", 1), "failed"),
        (ConnectorRetry(marker="canResend"), ("failed", 1), ("failed", 1), "failed"),
        (ConnectorRetry(), ("failed", 3), (UNKNOWN, 3), UNKNOWN),
        (OSError("broke"), ("failed", 3), (UNKNOWN, 3), UNKNOWN),
        ("not a result", ("failed", 3), (UNKNOWN, 3), UNKNOWN),
    ],
)
async def test_what_each_answer_comes_to(monkeypatch, answer, query, safe, unsafe):
    monkeypatch.setattr("libfx.engine.calls.RETRY_SECONDS", 0)
    connectors = Canned(answer, kind="query"), Canned(answer, retry="safe"), Canned(answer)
    assert [((await outcome(each)).status, len(each.keys)) for each in connectors] == [query, safe, (unsafe, 1)]
    assert len(set(connectors[1].keys)) == 1


async def test_a_marker_speaks_only_for_its_own_attempt():
    error = error_in(await outcome(Canned(ConnectorRetry(marker="notSent", after_seconds=30))))
    assert error["message"] == "not sent; the provider asked to retry later."
    assert error["suggestion"] == "It is safe to call again, after 30 s."
    for second in ConnectorRetry(marker="notSent"), ConnectorResult("bounced"):
        assert (await outcome(Canned(ConnectorRetry(), second, retry="safe"))).status == UNKNOWN


@pytest.mark.parametrize("output", ["é" * 100_000, '"\n' * 100_000, [{"n": n} for n in range(20_000)]], ids=range(3))
async def test_a_long_result_is_cut_and_is_still_json(output):
    result = await outcome(Canned(ConnectorResult("sent", output)))
    whole = output if isinstance(output, str) else json.dumps(output, separators=(",", ":"))
    seen = json.loads(result.text)
    assert 50_000 < len(result.text.encode()) <= 64 * 1024 and whole.startswith(seen["output"])
    assert seen["truncated_output_bytes"] == result.detail["truncated_output_bytes"] == len(whole.encode())


async def test_a_recommended_approval_waits():
    mail = Canned(ConnectorResult("sent"), approval="recommended")
    async with scripted([call("mail_send"), "done"], tool_sources=tools_of(mail))[0] as agent:
        interrupt = await until(turn := agent.session("s").prompt("Go."), "interrupt_raised")
        assert mail.keys == []
        await agent.session("s").resolve_interrupt(interrupt.id, True)
        assert ((await turn.result).text, len(mail.keys)) == ("done", 1)


def changed(path, value):
    node = data = manifest()
    *parents, last = path.split(".")
    for key in parents:
        node = node.setdefault(key, {})
    node.pop(last) if value is ... else node.update({last: value})
    return data


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("version", 2),
        ("name", "a b"),
        ("operations", ...),
        ("operations", []),
        ("http.baseUrl", "shop.example"),
        ("http.baseUrl", "https://user:password@shop.example"),
        ("http.baseUrl", "${NO_SUCH_VARIABLE}"),
        ("http.timeoutSeconds", 0),
        ("http.headers.host", "elsewhere"),
        ("http.headers.x-key", "a\r\nb"),
        ("operations.get.kind", "read"),
        ("operations.get.kind", ...),
        ("operations.get.input_schema", {}),
        ("operations.get.inputSchema.type", "array"),
        ("operations.get.inputSchema.properties.id", "string"),
        ("operations.get.inputSchema.properties.id.maximum", "100"),
        ("operations.get.inputSchema.properties.id.items.type", "int"),
        ("operations.get.inputSchema.required", ["ID"]),
        ("operations.get.branches", {"ok": "optional"}),
        ("operations.get.agent.exposed", "true"),
        ("operations.get.agent.retry", True),
        ("operations.get.agent.branches", {"gone": "rejected"}),
        ("operations.get.http.method", "DELETE"),
        ("operations.get.http.path", "/orders/{order}"),
        ("operations.get.http.path", "@elsewhere/{id}"),
        ("operations.get.http.query", {"page": "page"}),
        ("operations.get.http.headers.id", "Authorization"),
        ("operations.get.http.body", "payload"),
        ("operations.get.http.statuses", {"404": "gone"}),
        ("operations.get.http.statuses.4xx", "ok"),
    ],
)
def test_a_bad_manifest_names_its_field(path, value):
    with pytest.raises(ValueError, match=f"^The manifest cannot be used: {re.escape(path)}: ") as caught:
        libfx.HttpConnector(changed(path, value))
    assert "password@" not in str(caught.value)


def test_a_wrong_word_is_told_the_right_ones():
    for path, value, words in (
        ("http.method", "get", "DELETE, GET, "),
        ("branches", {"ok": "yes"}, "optional, required"),
    ):
        with pytest.raises(ValueError, match=f"is not one of {words}"):
            libfx.HttpConnector(changed(f"operations.get.{path}", value))


FIELDS = ["name", "http", "http.headers", "operations.get", "operations.get.inputSchema.properties"]
FIELDS += [f"operations.get.{key}" for key in ("inputSchema", "branches", "agent", "http.path", "http.statuses")]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "type", "ok", ""]), inner),
)


@settings(max_examples=60)
@given(st.sampled_from(FIELDS), VALUES)
def test_any_value_in_any_field_is_taken_or_blamed(path, value):
    try:
        libfx.HttpConnector(changed(path, value))
    except ValueError as error:
        assert re.match(rf"The manifest cannot be used: {path.partition('.')[0]}\S*: ", str(error))


def test_files_are_read_as_editors_save_them(tmp_path):
    text = json.dumps(manifest() | {"description": "Café"}, indent=2, ensure_ascii=False)
    for encoding in "utf-8-sig", "utf-16", "cp1252":
        (path := tmp_path / "shop.json").write_text(text, encoding, newline="\r\n")
        assert manifest_of(libfx.HttpConnector(path)).description == "Café"
    twice = text.replace('"exposed": true', '"exposed": false, "exposed": true')
    for broken, problem in (twice, '"exposed" is given twice'), (text[:-2] + ",\n}", "line "), ("[" * 10**5, "nested"):
        path.write_text(broken)
        with pytest.raises(ValueError, match=f"shop.json cannot be used: .*{problem}"):
            libfx.HttpConnector(path)
    with pytest.raises(ValueError, match="no such file"):
        libfx.HttpConnector(tmp_path)
