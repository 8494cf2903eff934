import base64
import json

import pytest

import libfx
from support.pictures import image, name_of, png
from support.sdk import call, results_seen, scripted, texts_seen

FIRST_FORMAT = (
    b'{"format":1,"entries":[{"position":1,"epoch":0,"at":0,"record":{"type":"created","agent":"default"}},'
    b'{"position":2,"epoch":0,"at":0,"record":{"type":"copied","message":{"type":"user","text":"Hi."}}},'
    b'{"position":3,"epoch":0,"at":0,"record":{"type":"copied","message":{"type":"assistant","text":"Hello."}}}],'
    b'"blobs":{},"maker":{"version":"0.0.1","model":"old","tools":["gone"]}}'
)


async def exported(durability=None, prompt="Hi.", answers=("Hello.",), **options):
    async with scripted(answers, durability, **options)[0] as agent:
        await agent.prompt(prompt).result
        return await agent.checkpoint()


async def test_a_checkpoint_changes_nothing_and_starts_any_number_of_sessions_elsewhere(process):
    async with scripted(["Hello."], here := process())[0] as agent:
        await agent.session("s").prompt(["Hi.", image(png())]).result
    before = await here.records()
    data = await agent.session("s").checkpoint()
    assert await here.records() == before
    agent, model = scripted(lambda _: "ok", process(), checkpoint=data)
    async with agent:
        assert await agent.checkpoint() == data
        for id in "abb":
            await agent.session(id).prompt(id).result
    assert [texts_seen(model, n)[2:] for n in range(3)] == [["a"], ["b"], ["b", "ok", "b"]]
    assert all(texts_seen(model, n)[:2] == ["Hi.", "Hello."] for n in range(3))
    assert all(request.images == {name_of(png()): png()} for request in model.requests)


async def test_a_checkpoint_leaves_a_session_that_exists_as_it_is(process):
    async with scripted(["Own."], process())[0] as agent:
        await agent.session("s").prompt("1").result
    agent, model = scripted(["ok"], there := process(), checkpoint=await exported(prompt=[image(png())]))
    async with agent:
        await agent.session("s").prompt("2").result
    assert (texts_seen(model), there.results("put_blob")) == (["1", "Own.", "2"], [])


async def test_a_checkpoint_carries_the_plan_and_stored_results(process):
    def respond(request):
        handle = request.messages[3].text.rpartition('handle "')[2].partition('"')[0]
        return call("read_tool_result", handle=handle) if request.messages[-1].role == "user" else "ok"

    big = libfx.tool(name="big", effect="read")(lambda: "first line\n" * 10_000)
    options = {"tools": [big], "built_in_tools": ["write_todos", "read_tool_result"]}
    plan = call("write_todos", todos=[{"content": "Read it.", "status": "pending"}])
    data = await exported(answers=[[plan, call("big")], "ok"], **options)
    agent, model = scripted(respond, process(), checkpoint=data, **options)
    async with agent:
        await agent.session("s").prompt("Read on.").result
        assert [task.content for task in (await agent.session("s").snapshot()).plan.tasks] == ["Read it."]
    assert (results_seen(model)[-1].status, "first line" in results_seen(model)[-1].text) == ("succeeded", True)


async def test_images_go_to_the_new_agents_media_store_and_are_named_by_it(tmp_path):
    data = await exported(prompt=[image(png())], media_store=libfx.LocalDirectoryMediaStore(tmp_path / "old"))
    agent, model = scripted(["ok"], checkpoint=data, media_store=libfx.LocalDirectoryMediaStore(tmp_path / "new"))
    async with agent:
        await agent.prompt("Again.").result
    [named] = model.requests[0].messages[0].images
    assert named.uri == (file := tmp_path / "new/sha256" / named.sha256).as_uri()
    assert file.read_bytes() == png()


async def test_an_image_that_had_left_the_context_is_not_missed_under_a_higher_limit():
    data = await exported(prompt=["Hi.", image(png(1)), image(png(2))], limits=libfx.Limits(context_images=1))
    agent, model = scripted(["ok"], checkpoint=data)
    async with agent:
        assert (await agent.prompt("Again.").result).error is None
    assert (list(model.requests[0].images.values()), "left out" in texts_seen(model)[0]) == ([png(2)], True)


async def test_the_first_format_loads_and_what_has_changed_since_is_named():
    events = []
    agent, model = scripted(["ok"], checkpoint=FIRST_FORMAT, on_event=events.append)
    async with agent:
        await agent.prompt("Again.").result
    assert texts_seen(model) == ["Hi.", "Hello.", "Again."]
    assert [e.changed for e in events if e.type == "checkpoint.mismatch"] == [["version", "model", "tools"]]


def altered(data):
    return data.replace(base64.b64encode(png()), base64.b64encode(png("other")))


def reordered(data):
    return json.dumps((export := json.loads(data)) | {"entries": export["entries"][::-1]}).encode()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda _: b'{"format":2,"entries":"in some new form"}', "FX_JOURNAL_VERSION"),
        (lambda data: data[:-9], "FX_JOURNAL_INVALID"),
        (lambda _: b"", "FX_JOURNAL_INVALID"),
        (lambda _: b"\xff" * 9, "FX_JOURNAL_INVALID"),
        (altered, "FX_JOURNAL_INVALID"),
        (reordered, "FX_JOURNAL_INVALID"),
        (lambda data: data.ljust(32 * 1024 * 1024 + 1), "FX_CHECKPOINT_TOO_LARGE"),
    ],
)
async def test_a_checkpoint_that_is_newer_damaged_or_too_large_is_refused_at_creation(change, code):
    data = change(await exported(prompt=[image(png())]))
    with pytest.raises(libfx.FxError) as refusal:
        scripted([], checkpoint=data)
    assert refusal.value.code == code
    assert isinstance(refusal.value, libfx.FxJournalVersionError) == (code == "FX_JOURNAL_VERSION")


@pytest.mark.parametrize("prompt", ["x" * 2000, [image(png(size=900))]])
async def test_a_conversation_past_the_limit_is_not_exported(process, prompt):
    with pytest.raises(libfx.FxError, match="checkpoint_bytes") as refusal:
        await exported(process(), prompt, limits=libfx.Limits(checkpoint_bytes=1000))
    assert refusal.value.code == "FX_CHECKPOINT_TOO_LARGE"
