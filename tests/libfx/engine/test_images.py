import contextlib
import sqlite3

import pytest

import libfx
from support.pictures import image, name_of, png
from support.sdk import call, scripted


class Media:
    """A media store that raises each of `errors` before it answers."""

    def __init__(self):
        self.kept, self.puts, self.errors = {}, [], []

    def __len__(self):
        return len(self.kept)

    async def put(self, key, data, mime_type):
        if self.errors:
            raise self.errors.pop()
        self.puts.append(key)
        self.kept[key] = data
        return f"media://{key}"

    async def get(self, key):
        if self.errors:
            raise self.errors.pop()
        return self.kept.get(key)


camera = libfx.tool(name="camera", effect="read")(lambda: libfx.ToolResult("Snap.", images=[png("tool")]))


async def test_an_image_is_stored_once_and_before_the_record_that_holds_its_name(process):
    data, limits = png("secret"), libfx.Limits(checkpoint_after_bytes=1)
    agent, _ = scripted([call("camera"), "ok"], here := process(), tools=[camera], limits=limits)
    async with agent:
        for _ in range(2):
            await agent.session("s").prompt([image(data), image(data)], message_id="m").result
    assert here.results("put_blob") == [name_of(data), name_of(png("tool"))]
    for name in here.results("put_blob"):
        assert next(each.name for each in here.done if name in str(each)) == "put_blob"
    assert "pixels" not in str([each for each in here.done if "blob" not in each.name])


async def test_a_failed_write_of_an_image_records_nothing_and_holds_no_later_prompt_up(process):
    (media := Media()).errors.append(OSError("No space left on device"))
    agent, model = scripted(lambda _: "ok", process(), media_store=media)
    async with agent:
        session = agent.session("s")
        failed, later = session.prompt([image(png())], message_id="m"), session.prompt("Later.")
        with pytest.raises(libfx.FxError, match="No space left") as refusal:
            await failed.accepted
        await later.result
        assert not (await session.prompt([image(png())], message_id="m").result).repeated
    assert refusal.value.code == "FX_IMAGE_STORE_FAILED"
    assert [len(message.images) for message in model.requests[-1].messages] == [0, 0, 1]


async def test_a_directory_keeps_prompt_and_tool_images_by_hash_for_any_process(process, tmp_path):
    options = {"media_store": libfx.LocalDirectoryMediaStore(tmp_path / "media"), "tools": [camera]}
    async with scripted([call("camera"), "ok"], here := process(), **options)[0] as agent:
        await agent.session("s").prompt([image(png())]).result
    agent, model = scripted(["ok"], process(), **options)
    async with agent:
        await agent.session("s").prompt("Again.").result
    files = {file.name: file.read_bytes() for file in (tmp_path / "media/sha256").iterdir()}
    assert files == model.requests[0].images == {name_of(data): data for data in (png(), png("tool"))}
    uri = (tmp_path / "media/sha256" / name_of(png())).as_uri()
    assert model.requests[0].messages[0].images == (libfx.Image(name_of(png()), "image/png", len(png()), uri),)
    assert here.results("put_blob") == []


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_bytes(png("other"))])
async def test_a_lost_or_altered_image_ends_the_turn_by_name_until_it_is_sent_again(process, tmp_path, harm):
    media = libfx.LocalDirectoryMediaStore(tmp_path)
    async with scripted(["ok"], process(), media_store=media)[0] as agent:
        await agent.session("s").prompt([image(png())]).result
    harm(tmp_path / "sha256" / name_of(png()))
    async with scripted(["mended"], process(), media_store=media)[0] as agent:
        error = (await agent.session("s").prompt("Again.").result).error
        assert (error.code, name_of(png()) in error.message) == ("FX_JOURNAL_IMAGE_MISSING", True)
        assert (await agent.session("s").prompt([image(png())]).result).text == "mended"


async def test_an_image_altered_in_the_database_ends_the_turn_until_it_is_sent_again(tmp_path):
    async with scripted(["ok"], libfx.local(tmp_path))[0] as agent:
        await agent.session("s").prompt([image(png())]).result
    with contextlib.closing(sqlite3.connect(tmp_path / "sessions.db")) as db, db:
        db.execute("UPDATE blobs SET data = ?", [png("other")])
    async with scripted(["mended"], libfx.local(tmp_path))[0] as agent:
        assert (await agent.session("s").prompt("Again.").result).error.code == "FX_JOURNAL_IMAGE_MISSING"
        assert (await agent.session("s").prompt([image(png())]).result).text == "mended"


async def test_only_the_newest_images_stay_in_context_and_the_rest_are_not_needed(process):
    media, sent = Media(), [png(n, size) for n, size in enumerate((100, 100, 100, 250))]
    limits = libfx.Limits(context_images=2, context_image_bytes=300)
    agent, model = scripted(lambda _: "ok", process(), media_store=media, limits=limits)
    async with agent:
        for data in sent:
            await agent.session("s").prompt([image(data)]).result
    assert [list(request.images.values()) for request in model.requests] == [sent[:1], sent[:2], sent[1:3], sent[3:]]
    media.kept = {key: data for key, data in media.kept.items() if data == sent[3]}
    async with scripted(["ok"], process(), media_store=media, limits=limits)[0] as agent:
        assert (await agent.session("s").prompt("Again.").result).text == "ok"


async def test_by_default_a_hundred_images_stay_in_context():
    agent, model = scripted(lambda _: "ok")
    async with agent:
        for start in range(0, 104, 8):
            await agent.prompt([image(png(n)) for n in range(start, start + 8)]).result
    assert list(model.requests[-1].images.values()) == [png(n) for n in range(4, 104)]


async def test_an_image_store_that_does_not_answer_delays_the_turn_and_does_not_fail_it(process, monkeypatch):
    monkeypatch.setattr("libfx.engine.requests.IMAGE_RETRY_SECONDS", 0.01)
    media, events = Media(), []
    agent, model = scripted(["ok"], here := process(), media_store=media, on_event=events.append)
    claiming = here.pause_before("claim")
    async with agent:
        await (turn := agent.session("s").prompt(["Go.", image(png())])).accepted
        media.errors += [TimeoutError()] * 4  # More than a turn may crash, or a request may fail.
        claiming.go.set()
        assert await turn.result == libfx.TurnResult("end_turn", "ok")
    errors = [event.error.code for event in events if event.type == "session.error"]
    assert (errors, len(model.requests[0].messages)) == (["FX_IMAGE_STORE_FAILED"] * 4, 1)


async def test_a_turn_that_only_a_resume_may_take_up_says_so_when_it_yields(process):
    media = Media()
    agent, _ = scripted(["ok"], here := process(), media_store=media, close_cut_turns=True)
    claiming = here.pause_before("claim")
    async with agent:
        await (turn := agent.session("s").prompt([image(png())])).accepted
        media.errors.append(TimeoutError())
        claiming.go.set()
        with pytest.raises(libfx.FxError, match="Resume it"):
            await turn.result
        assert (await agent.session("s").resume().result).text == "ok"


@pytest.mark.parametrize("key", ["../x", "sha256/../../x", "sha256/" + "A" * 64])
async def test_a_directory_takes_only_hashes_as_keys(tmp_path, key):
    with pytest.raises(ValueError, match="not a media key"):
        await libfx.LocalDirectoryMediaStore(tmp_path / "a" / "b").put(key, png(), "image/png")
