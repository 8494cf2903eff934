"""No history that libfx sends is one that a provider refuses."""

import asyncio
import json
import random
from base64 import b64encode

import pytest
from loopback_http import Request
from msgspec.structs import replace

import libfx
from libfx import AssistantMessage, ToolCall, ToolMessage, UserMessage
from libfx.api.providers import client_for
from libfx.core.images import identify
from libfx.net.transport import DefaultTransport
from support.pictures import image, png
from support.processes import sharing
from support.shapes import check_official
from support.strict import PROTOCOLS, Strict, history, judge, kinds, model_of, wire_of
from support.wire import Client

PICTURE = png()
SEEN = identify(PICTURE)
GO, CALL = UserMessage("Go."), ToolCall("echo", "{}", "a")
ASKED, ANSWERED = AssistantMessage("Looking.", (CALL,)), ToolMessage("Found.", "a", "echo")


class Deaf:
    def __getattr__(self, _):
        return lambda *_: None


def with_call(**fields):
    call = replace(CALL, **fields)
    return [GO, AssistantMessage("", (call,)), replace(ANSWERED, call_id=call.id)]


BAD_HISTORIES = {
    "call without result": [GO, ASKED, GO],
    "result after a prompt": [GO, ASKED, GO, ANSWERED],
    "result without call": [GO, ANSWERED, GO],
    "blank texts": [GO, AssistantMessage(" \n"), UserMessage(""), replace(ASKED, text=" "), replace(ANSWERED, text="")],
    "broken arguments": with_call(arguments='{"a'),
    "arguments that are no object": with_call(arguments="[1]"),
    "unfit id": with_call(id="functions.echo:0"),
    "long id": with_call(id="x" * 65),
    "repeated id": [*with_call(), *with_call()],
    "unfit name": with_call(name="mcp.server/" + "x" * 64),
    "another model's reasoning": [GO, AssistantMessage("Hi", (), "Hm", "q/n", {"field": "reasoning"}), GO],
    "lone surrogates": [UserMessage("\ud83d"), replace(ASKED, text="\udc00"), replace(ANSWERED, text="a\udcff")],
    "image in a result": [GO, ASKED, replace(ANSWERED, images=(SEEN,))],
    "image that is gone": [UserMessage("", (replace(SEEN, sha256="gone"),))],
    "a reply first": [AssistantMessage("Hello."), GO],
    "a reply last": [GO, AssistantMessage("Half")],
    "nothing": [],
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_every_bad_history_is_repaired(serve, protocol):
    server = serve(strict := Strict())
    client = client_for(libfx.Provider("p", server.url, protocol=protocol), transport := DefaultTransport())
    for messages in BAD_HISTORIES.values():
        await client.reply(libfx.ModelRequest("m", "", messages, images={SEEN.sha256: PICTURE}), Deaf(), {})
    await transport.close()
    assert (strict.refusals, len(server.requests)) == ([], len(BAD_HISTORIES))


def _without(text):
    """Take out the message, or else the item, that holds a text."""

    def spoil(body):
        key = next(key for key in ("messages", "input", "prompt") if key in body)
        body[key] = [message for message in body[key] if text not in json.dumps(message)]
        return json.dumps(body)

    return spoil


def _swap(old, new):
    return lambda body: json.dumps(body).replace(old, new)


SPOILED = [
    (_without("RESULT-2"), "call without result"),
    (_without("ARGUMENT"), "result without call"),
    (_swap("SAID", " "), "blank text"),
    (_swap("RESULT-2", ""), "blank text"),
    (_swap("id-2", "id.2"), "bad call id"),
    (_swap("id-2", "i" * 65), "bad call id"),
    (_swap("id-2", "id-1"), "repeated call id"),
    (_swap("echo", "e.cho"), "bad tool name"),
    (lambda body: _swap('{"text": "ARGUMENT"}', '"{"')(body).replace('ARGUMENT\\"}', ""), "bad arguments"),
    (_swap("THOUGHT", "CHANGED"), "invalid signature"),
    (_swap("SAID", "\\ud83d"), "no low surrogate"),
    (_swap("image/png", "image/gif"), "bad image"),
    (_swap(b64encode(PICTURE).decode(), ""), "bad image"),
]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_the_strict_server_refuses_each_fault(serve, protocol):
    steps = [
        {"reasoning": "THOUGHT", "text": "SAID", "tools": [{"id": "id-1", "name": "echo"}]},
        {"tools": [{"id": "id-2", "name": "echo", "arguments": {"text": "ARGUMENT"}}]},
    ]
    results = iter(["RESULT-1", "RESULT-2"])
    echo = libfx.Tool("echo", "Echo.", {}, lambda *_: next(results), idempotent=True)
    server = serve(Strict(lambda _: steps.pop(0) if steps else "Done."))
    async with Client(server.url, provider={"protocol": protocol}, tools=[echo]) as client:
        await client.ask([image(PICTURE), {"type": "text", "text": "Go."}])
        await client.ask()
    good = server.requests[-1]

    def verdict(body, **headers):
        return judge(Request("POST", good.path, good.headers | headers, body.encode(), 0, 0))

    assert verdict(good.body.decode()) is None
    assert [verdict(spoil(json.loads(good.body))) for spoil, _ in SPOILED] == [reason for _, reason in SPOILED]
    assert verdict(good.body.decode(), authorization="Bearer another") == "invalid signature"
    assert verdict(good.body.decode(), **{"ai-language-model-id": "another"}) == "invalid signature"


MODELS = ["m", "claude-opus-5", "claude-haiku-4-5", "mistral/small", "gemini-3", "deepseek-chat", "gpt-6", "blind"]
DEATHS = ["ReasoningWritten", "TextWritten", "CallRequested", "Replied", "CallStarted", "CallEnded", "TurnStarted"]
TEXTS = ["", " \n", "Some words.", "é\u2028\U0001f600", "half \ud83d"]


def random_reply(rng):
    names, ids = ["echo", "echo", "look", "a.b c"], ["", "same", "functions.echo:0", "x" * 70, "AbCdEf123"]
    arguments = ['{"text": "a"}', '{"text": " "}', "", '{"te', "[]", '{"text": "\\ud800"}']
    step = {"text": rng.choice(TEXTS)} | ({"reasoning": rng.choice(["Hm.", " é "])} if rng.random() < 0.7 else {})
    step["tools"] = [
        {"id": rng.choice(ids), "name": rng.choice(names), "arguments": rng.choice(arguments)}
        for _ in range(rng.choice([0, 0, 1, 1, 3]))
    ]
    return step | rng.choice([{}] * 7 + [{"finish": "length"}, {"finish": "content_filter"}, {"cut": rng.randrange(8)}])


@libfx.tool(idempotent=True)
async def look():
    return libfx.ToolResult("", images=[PICTURE])


@libfx.tool(idempotent=False, requires_approval=False)
async def echo(text: str = ""):
    return text


async def random_life(rng, server, process):
    """One process, with a model of its own, takes a turn. It may die in the middle."""
    name, protocol = rng.choice(MODELS), rng.choice(PROTOCOLS)
    if rng.random() < 0.5:
        name, protocol = "claude-haiku-4-5", PROTOCOLS[2 + rng.randrange(2)]  # So that models meet their own replies.
    if rng.random() < 0.5:
        process.die_at(rng.choice(DEATHS), stored=rng.random() < 0.5)
    async with Client(
        server.url,
        model=name,
        info=libfx.ModelInfo(supports_vision=name != "blind"),
        provider={"protocol": protocol, "api_key": rng.choice(["one", "one", "two"])},
        tools=[echo, look],
        durability=process,
        attempts=1,
        max_steps=rng.choice([1, 4]),
        close_cut_turns=rng.random() < 0.3,
    ) as client:
        session = client.agent.session("s")
        await session.set_config_option("effort", rng.choice(["auto", "high"]))
        turn = session.prompt(rng.choice(["Go.", "half \udc00", [image(PICTURE)]]))
        ends = [asyncio.ensure_future(turn.result), asyncio.ensure_future(process.dead.wait())]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        for end in ends:
            end.cancel()
        await asyncio.gather(*ends, return_exceptions=True)
    return process.dead.is_set()


@pytest.mark.parametrize("seed", range(6))
async def test_a_random_session_with_crashes_and_changes_of_model_is_never_refused(serve, seed):
    users, models = random.Random(seed), random.Random(-seed)
    server, new_process = serve(strict := Strict(lambda _: random_reply(models))), sharing("memory", None)
    deaths = [await random_life(users, server, new_process()) for _ in range(16)]
    assert strict.refusals == []
    assert any(deaths) and len({(wire_of(each), model_of(each)) for each in server.requests}) > 3
    assert any("reasoning" in kinds(request) for request in server.requests)
    for wire, request in {wire_of(request): request for request in server.requests}.items():
        if wire in ("messages", "responses"):
            check_official(wire, request.json)
    assert len(history(server.requests[-1])) > 16
