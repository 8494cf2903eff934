"""What holds on all four wires."""

import re
import subprocess
import sys

import pytest

import libfx
from libfx.models.images import MAX_BYTES
from model_wires import WIRES, Reply
from support.pictures import image, png
from support.shapes import Misshapen, check_official
from support.strict import PROTOCOLS, Strict, history, kinds, wire_of
from support.wire import Client, ask, calls, delta, stream

CHAT, RESPONSES, MESSAGES, GATEWAY = PROTOCOLS
THOUGHTFUL = calls("a") | {"reasoning": "Hm, é.", "text": "Let me see."}
each_wire = pytest.mark.parametrize("protocol", PROTOCOLS)


def strictly(*steps):
    left = iter(steps)
    return Strict(lambda _: next(left))


def on(protocol, **provider):
    return {"provider": {"protocol": protocol, **provider}}


def notices(outcome):
    return [event.text for event in outcome.of(libfx.Notice)]


@libfx.tool(idempotent=True)
async def look():
    """Take a picture."""
    return libfx.ToolResult("A picture.", images=[png("tool")])


LOOK = {"tools": [{"name": "look"}, {"name": "missing"}]}


@each_wire
async def test_a_turn_streams_runs_tools_and_replays_its_reasoning(serve, protocol):
    server = serve(strictly(THOUGHTFUL | {"usage": [10, 5]}, {"text": ["Do", "ne."], "usage": [20, 2]}))
    outcome, echoed = await ask(server, **on(protocol))
    assert (outcome.reasoning, echoed, outcome.result.usage) == ("Hm, é.", ["a"], libfx.Usage(30, 7))
    assert "".join(event.delta for event in outcome.of(libfx.TextDelta)).endswith("Done.")
    assert kinds(server.requests[1]) == ["user", "reasoning", "text", "call", "result"]
    assert len({request.connection for request in server.requests}) == 1


@each_wire
async def test_each_request_extends_the_last_across_steps_turns_and_agents(serve, tmp_path, protocol):
    server = serve(strictly(THOUGHTFUL, calls("a", ""), "one", THOUGHTFUL, "two", THOUGHTFUL, "three"))
    options = {"instructions": "Be brief.", "model": libfx.Model("m", "high"), **on(protocol)}
    async with Client(server.url, durability=libfx.local(tmp_path), **options) as client:
        await client.ask()
        await client.ask()
    await ask(server, durability=libfx.local(tmp_path), **options)
    bodies = [request.body for request in server.requests]
    assert len(bodies) == 7
    assert all(later.startswith(bodies[at].removesuffix(b"]}") + b",") for at, later in enumerate(bodies[1:]))


@each_wire
async def test_reasoning_goes_back_only_to_its_provider_account_and_model(serve, tmp_path, protocol):
    server, elsewhere = serve(strictly(THOUGHTFUL, *["Fine."] * 5)), serve(Strict())
    other_protocol = PROTOCOLS[PROTOCOLS.index(protocol) - 1]

    async def replayed(server, protocol, key, model):
        await ask(server, model=model, durability=libfx.local(tmp_path), **on(protocol, api_key=key))
        return "Hm, é.".encode() in server.requests[-1].body

    assert await replayed(server, protocol, "one", "m")
    assert not await replayed(server, protocol, "two", "m")
    assert not await replayed(server, protocol, "one", "n")
    assert not await replayed(server, other_protocol, "one", "m")
    assert not await replayed(elsewhere, protocol, "one", "m")
    assert await replayed(server, protocol, "one", "m")
    assert len(server.requests) == 6


@each_wire
@pytest.mark.parametrize("said", ["invalid_encrypted_content", "This block is bound to a different conversation"])
async def test_reasoning_that_is_refused_stays_stripped_and_later_reasoning_is_kept(serve, tmp_path, protocol, said):
    server = serve([THOUGHTFUL, {"status": 400, "text": said}, THOUGHTFUL, "Done.", "Again."])
    outcome, _ = await ask(server, durability=libfx.local(tmp_path), **on(protocol))
    await ask(server, durability=libfx.local(tmp_path), **on(protocol))
    assert (outcome.result.stop_reason, outcome.retried) == ("end_turn", [])
    assert [kinds(request).count("reasoning") for request in server.requests] == [0, 1, 0, 1, 1]
    assert server.requests[4].body.startswith(server.requests[3].body.removesuffix(b"]}"))


@each_wire
async def test_reasoning_is_stripped_only_once(serve, protocol):
    server = serve([THOUGHTFUL, *[{"status": 400, "text": "Invalid signature"}] * 5])
    outcome, _ = await ask(server, **on(protocol))
    assert (outcome.result.error.code, len(server.requests)) == ("FX_MODEL_REJECTED", 3)


@each_wire
async def test_a_call_that_the_output_limit_cut_does_not_run_and_the_model_is_told(serve, protocol):
    server = serve(strictly({"tools": [{"name": "echo", "arguments": '{"text": "a'}], "finish": "length"}, "Sorry."))
    _, echoed = await ask(server, **on(protocol))
    assert echoed == [] and "output_limit" in history(server.requests[1])[-1].text


@each_wire
async def test_a_stream_that_stops_short_is_retried_and_runs_nothing(serve, protocol):
    server = serve([calls("cut") | {"text": "Half", "cut": 99}, "Whole."])
    outcome, echoed = await ask(server, **on(protocol))
    assert (outcome.result.text, echoed, len(outcome.retried)) == ("Whole.", [], 1)
    assert server.requests[0].body == server.requests[1].body


@each_wire
@pytest.mark.parametrize(("finish", "reason"), [("length", "max_output_tokens"), ("content_filter", "refused")])
async def test_why_a_reply_stopped_is_reported(serve, protocol, finish, reason):
    outcome, _ = await ask(serve([{"text": "So", "finish": finish}]), **on(protocol))
    assert outcome.result.stop_reason == reason


@pytest.mark.parametrize(("drops", "retried"), [({2}, []), ({2, 3}, ["FX_MODEL_UNREACHABLE"])])
async def test_a_kept_connection_that_the_server_drops_is_replaced_quietly(serve, drops, retried):
    def script(request):
        if len(server.requests) in drops:
            raise ConnectionAbortedError
        return calls("a") if len(server.requests) == 1 else "Done."

    outcome, echoed = await ask(server := serve(script))
    assert (outcome.result.text, echoed, outcome.retried) == ("Done.", ["a"], retried)


@each_wire
async def test_a_server_that_does_not_stream_is_understood(serve, protocol):
    def whole(request):
        step = THOUGHTFUL if len(history(request)) == 1 else {"text": "Done."}
        return {"body": WIRES[wire_of(request)](Reply.from_step(step | {"usage": [3, 1]}, "m", 0)).whole}

    outcome, echoed = await ask(serve(whole), **on(protocol))
    assert (outcome.result.usage, echoed) == (libfx.Usage(6, 2), ["a"]) and outcome.result.text.endswith("Done.")


@each_wire
@pytest.mark.parametrize(("vision", "size", "shown"), [(None, 0, 2), (False, 0, 0), (True, MAX_BYTES + 1, 1)], ids=str)
async def test_images_are_sent_or_else_a_note_is(serve, protocol, vision, size, shown):
    server = serve(strictly(LOOK, "Seen."))
    info = libfx.ModelInfo(supports_vision=vision)
    options = {"tools": [look], "info": info, "limits": libfx.Limits(image_bytes=2 * MAX_BYTES), **on(protocol)}
    outcome, _ = await ask(server, [image(png("user", size))], **options)
    last = server.requests[-1]
    assert outcome.result.stop_reason == "end_turn"
    assert (kinds(last).count("image"), last.body.count(b"image was left out")) == (shown, 2 - shown)


@each_wire
async def test_an_image_that_is_refused_does_not_end_the_session(serve, protocol):
    server = serve(Strict())
    async with Client(server.url, model="blind", **on(protocol)) as client:
        first, second = await client.ask([image(png())]), await client.ask()
    assert (first.result.text, second.result.text) == ("Fine.", "Fine.")
    assert [kinds(request).count("image") for request in server.requests] == [1, 0, 0]
    assert notices(first) == ["blind refused the images so far, so it gets a note in place of each."]


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (500, "this model is missing data required for image input"),
        (404, "No endpoints found that support image input"),
        (413, "Request Entity Too Large"),
        (400, "messages[1].content must be a string"),
    ],
)
async def test_nor_does_one_that_is_refused_in_other_words(serve, status, said):
    server = serve(lambda request: {"status": status, "text": said} if "image" in kinds(request) else "Fine.")
    async with Client(server.url) as client:
        first, second = await client.ask([image(png())]), await client.ask()
    assert (first.result.text, first.retried, second.result.text, len(server.requests)) == ("Fine.", [], "Fine.", 3)


@each_wire
async def test_reasoning_that_is_refused_in_unknown_words_costs_no_image(serve, protocol):
    server = serve([THOUGHTFUL, {"status": 400, "text": "Param incorrect"}, "Fine."])
    outcome, _ = await ask(server, [image(png())], **on(protocol))
    assert outcome.result.stop_reason == "end_turn" and notices(outcome) == []
    assert {"image", "reasoning"} & set(kinds(server.requests[-1])) == {"image"}


@each_wire
async def test_a_request_that_is_too_large_keeps_its_newest_images(serve, tmp_path, protocol):
    server = serve(lambda request: {"status": 413} if kinds(request).count("image") > 2 else "Fine.")
    prompts = [[image(png(1)), image(png(2))], [image(png(3))], "And now?"]
    outcomes = [(await ask(server, each, durability=libfx.local(tmp_path), **on(protocol)))[0] for each in prompts]
    assert [kinds(request).count("image") for request in server.requests] == [2, 3, 1, 1]
    assert server.requests[3].body.startswith(server.requests[2].body.removesuffix(b"]}"))
    assert notices(outcomes[1]) == ["The request was too large for acme, so earlier images are replaced by notes."]


@each_wire
@pytest.mark.parametrize(
    ("model", "said", "mark"),
    [
        (libfx.Model("claude-opus-5", fast=True), "Unsupported service_tier or speed", rb'"priority"|"fast"'),
        (libfx.Model("claude-opus-5", "xhigh"), "This model does not support that effort", rb'"xhigh"'),
    ],
)
async def test_a_tier_or_an_effort_that_is_refused_is_dropped_with_a_notice(serve, protocol, model, said, mark):
    server = serve([{"status": 400, "text": said}, "One.", "Two."])
    async with Client(server.url, model=model, **on(protocol)) as client:
        outcomes = [await client.ask(), await client.ask(session="another")]
    assert [bool(re.search(mark, request.body)) for request in server.requests] == [True, False, False]
    assert all("refused the" in notices(outcome)[0] for outcome in outcomes)


async def test_a_mistyped_effort_gets_the_providers_own_answer(serve):
    server = serve([{"status": 400, "text": "The effort must be low or high"}])
    outcome, _ = await ask(server, model=libfx.Model("m", "hgih"), **on(RESPONSES))
    assert "low or high" in outcome.result.error.message and len(server.requests) == 1


async def test_a_session_sets_its_own_speed(serve):
    server = serve(lambda _: "Hi")
    async with Client(server.url, model=libfx.Model("m", fast=True), **on(RESPONSES)) as client:
        session = client.agent.session("s")
        await session.prompt("Go.").result
        for key, value in [("ultrafast", "true"), ("ultrafast", "false"), ("fast", "true"), ("model", "n")]:
            await session.set_config_option(key, value)
            await session.prompt("Go.").result
        await session.set_model(libfx.Model("m"))
        await session.prompt("Go.").result
        with pytest.raises(ValueError, match="true or false"):
            await session.set_config_option("fast", "yes")
    tiers = [request.json.get("service_tier") for request in server.requests]
    assert tiers == ["priority", "ultrafast", None, "priority", "priority", None]


@each_wire
async def test_a_cost_comes_from_the_prices_and_is_otherwise_unknown(serve, protocol):
    server, priced = serve(lambda _: {"text": "Hi", "usage": [1000, 100]}), libfx.ModelInfo(prices=libfx.Prices(2, 10))
    costs = [(await ask(server, **on(protocol) | each))[0].result.usage.cost for each in ({"info": priced}, {})]
    async with Client(server.url, info=priced, **on(protocol)) as client:
        costs.append((await client.ask(model=libfx.Model("m", fast=True))).result.usage.cost)
    assert costs == [pytest.approx(0.003), None, None]


def test_a_sum_with_an_unknown_cost_is_unknown():
    known, unknown, nothing = libfx.Usage(1, 1, cost=0.5), libfx.Usage(1, 1), libfx.Usage()
    sums = [nothing + nothing, nothing + known + known, known + unknown + known, libfx.Usage(1, cost=0) + nothing]
    assert [usage.cost for usage in sums] == [None, 1, None, 0]


@pytest.mark.parametrize(
    ("protocol", "dialect", "model"),
    [
        (CHAT, "", libfx.Model("gpt-6", "high", fast=True)),
        (RESPONSES, "", libfx.Model("gpt-4.1")),
        (RESPONSES, "", libfx.Model("gpt-6", "max", ultrafast=True)),
        *((RESPONSES, dialect, libfx.Model("m", "low", fast=True)) for dialect in ("chatgpt", "codex")),
        *((RESPONSES, dialect, libfx.Model("grok-5", "low")) for dialect in ("xai", "grok")),
        (MESSAGES, "", libfx.Model("claude-opus-5", "minimal", fast=True)),
        (MESSAGES, "", libfx.Model("claude-opus-5", "none")),
        (MESSAGES, "", libfx.Model("claude-haiku-4-5", "high")),
    ],
    ids=lambda value: getattr(value, "id", value),
)
async def test_requests_fit_the_types_of_the_vendors_own_packages(serve, protocol, dialect, model):
    # Reasoning on Chat Completions is an extension, which OpenAI's types do not have.
    server = serve([LOOK | {"text": "Let me see."} | ({} if protocol == CHAT else {"reasoning": "Hm."}), "Seen."])
    search = libfx.ProviderTool("web_search", allowed_domains=[] if dialect in ("xai", "grok") else ["python.org"])
    options = {"instructions": "Be brief.", "tools": [look, search], "info": libfx.ModelInfo(max_output_tokens=9000)}
    async with Client(server.url, model=model.id, **options, **on(protocol, dialect=dialect)) as client:
        await client.ask([image(png()), {"type": "text", "text": "Go."}], model=model)
    assert kinds(server.requests[1]).count("image") == 2
    for request in server.requests:
        check_official(wire_of(request), request.json)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"max_token": 1}, "max_token is not in"),
        ({"max_tokens": "1"}, "max_tokens is not int"),
        ({"stream": 1}, "stream is not"),
        ({"tools": [{"description": "Nameless."}]}, "tools"),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": "a", "colour": "red"}]}]}, "colour"),
    ],
)
def test_the_check_of_types_is_strict(fault, says):
    check_official("messages", sound := {"model": "m", "stream": True, "max_tokens": 1, "messages": []})
    with pytest.raises(Misshapen, match=says):
        check_official("messages", sound | fault)


async def test_openrouter_searches_and_its_pages_and_cost_are_kept(serve):
    cited = [{"type": "url_citation", "url_citation": {"url": "https://a.org", "title": "A"}}]
    server = serve([stream(delta(content="A.", annotations=cited), {"usage": {"prompt_tokens": 1, "cost": 0.5}})])
    options = {"provider": libfx.Provider("my-openrouter", server.url), "tools": [libfx.ProviderTool("web_search")]}
    async with libfx.create_agent(model="m", durability=libfx.memory(), **options) as agent:
        result = await agent.session("s").prompt("Go.").result
        reply = (await agent.session("s").messages()).messages[-1]
    assert server.requests[0].json["tools"] == [{"type": "openrouter:web_search"}]
    assert (reply.sources, result.usage.cost) == ((libfx.WebSource("https://a.org", "A"),), 0.5)


async def test_a_provider_with_no_search_is_not_offered_it(serve):
    server = serve(["Hi"])
    outcome, _ = await ask(server, tools=[libfx.ProviderTool("web_search")])
    assert "tools" not in server.requests[0].json and "cannot search the web" in notices(outcome)[0]


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("code", {}, ValueError),
        ("web_search", {"allowed_domains": "a.org"}, TypeError),
        ("web_search", {"allowed_domains": ["a.org"], "blocked_domains": ["b.org"]}, ValueError),
    ],
)
def test_a_bad_provider_tool_is_refused_at_once(name, options, error):
    with pytest.raises(error):
        libfx.ProviderTool(name, **options)


def test_only_the_wire_in_use_is_imported():
    program = (
        "import sys, libfx; provider = libfx.Provider('p', 'http://localhost', protocol='ai-gateway');"
        "libfx.create_agent(model='m', provider=provider, durability=libfx.memory()); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    wires = {f"libfx.models.{wire}" for wire in ("chat", "responses", "anthropic", "gateway")}
    assert wires & set(modules) == {"libfx.models.gateway"}
