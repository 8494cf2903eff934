import base64
import io
from math import inf

import pytest

import libfx
from support.pictures import image, name_of, png
from support.sdk import scripted, texts_seen

MIB = 1024 * 1024
LARGEST_IMAGE = 15 * MIB // 4


async def test_text_and_resources_reach_the_model_in_order(process):
    agent, model = scripted(["ok"], process())
    async with agent:
        blocks = "One.", {"type": "resource", "uri": "file:///a.py", "text": "x = 1"}, {"type": "text", "text": "Two."}
        await agent.prompt(blocks).result
    assert texts_seen(model) == ['One.\n\n<resource uri="file:///a.py">\nx = 1\n</resource>\n\nTwo.']


async def test_an_image_may_be_bytes_base64_a_path_or_an_open_file(process, tmp_path):
    (path := tmp_path / "a.png").write_bytes(data := png(size=100))
    forms = [
        image(data, mime_type="image/png"),
        image(bytearray(data)),
        image(base64.encodebytes(data).decode()),
        image(io.BytesIO(data)),
        image(path),
        {"type": "image", "file": str(path)},
        {"type": "image", "file": io.BytesIO(data)},
    ]
    agent, model = scripted(["ok"], process())
    async with agent:
        await agent.prompt(forms).result
    [request] = model.requests
    assert request.messages[0].images == (libfx.Image(name_of(data), "image/png", 100, f"sha256/{name_of(data)}"),) * 7
    assert request.images == {name_of(data): data}


async def test_an_images_type_is_read_from_its_bytes():
    starts = png(), b"\xff\xd8\xff\xe0", b"GIF87a", b"GIF89a", b"RIFF\n\0\0\0WEBP"
    agent, model = scripted(["ok"])
    async with agent:
        await agent.prompt([image(start) for start in starts]).result
    kinds = [each.mime_type.removeprefix("image/") for each in model.requests[0].messages[0].images]
    assert kinds == ["png", "jpeg", "gif", "gif", "webp"]


BAD = {
    "empty": (lambda: "", ValueError, "empty"),
    "blank": (lambda: [" ", {"type": "text", "text": "\n"}], ValueError, "empty"),
    "no blocks": (list, ValueError, "empty"),
    "nothing": (lambda: None, TypeError, "A prompt is"),
    "bare bytes": (png, TypeError, "A prompt is"),
    "unknown block": (lambda: [{"type": "audio"}], TypeError, "A prompt is"),
    "resource with no text": (lambda: [{"type": "resource", "uri": "a"}], TypeError, "A prompt is"),
    "image with no data": (lambda: [{"type": "image"}], TypeError, "image's data"),
    "text file": (lambda: [image(io.StringIO("x"))], TypeError, "binary mode"),
    "missing file": (lambda: [{"type": "image", "file": "no-such.png"}], FileNotFoundError, "no-such"),
    "bad base64": (lambda: [image(base64.b64encode(png()).decode() + "!")], ValueError, "base64"),
    "not an image": (lambda: [image(b"%PDF-1.7")], ValueError, "PNG, JPEG, GIF or WebP"),
    "another type": (lambda: [image(png(), mime_type="image/gif")], ValueError, "bytes are image/png"),
    "nine images": (lambda: [image(png(n)) for n in range(9)], ValueError, "at most 8"),
    "large image": (lambda: [image(png(size=LARGEST_IMAGE + 1))], libfx.FxError, "An image is larger"),
    "large together": (lambda: [image(png(1, 3 * MIB)), image(png(2, 3 * MIB + 1))], libfx.FxError, "together"),
    "long text": (lambda: "x" * 8 * MIB, libfx.FxError, "the limit is 8388608"),
    "long as JSON": (lambda: "x" + "\0" * 2 * MIB, libfx.FxError, "the limit is 8388608"),
}


@pytest.mark.parametrize("case", BAD)
async def test_bad_input_is_refused_before_the_store_is_touched(process, case):
    make, error, says = BAD[case]
    agent, _ = scripted([], here := process())
    async with agent:
        with pytest.raises(error, match=says) as refusal:
            agent.prompt(make())
        with pytest.raises(error, match=says):
            await agent.session().steer(make())
    assert here.done == []
    assert error is not libfx.FxError or refusal.value.code == "FX_INPUT_TOO_LARGE"


async def test_input_at_every_limit_is_taken(process):
    sizes = [LARGEST_IMAGE, 6 * MIB - LARGEST_IMAGE - 600, *[100] * 6]
    agent, model = scripted(["ok"], process(), name="a" * 64)
    async with agent:
        session = agent.session("s" * 128, instructions="i" * 65_536)
        blocks = ["x" * (8 * MIB - 70_000), *(image(png(n, size)) for n, size in enumerate(sizes))]
        assert (await session.prompt(blocks, message_id="._-" + "m" * 125).result).text == "ok"
    assert [len(data) for data in model.requests[0].images.values()] == sizes


async def test_the_context_and_settings_count_towards_the_limit():
    agent, _ = scripted([], limits=libfx.Limits(input_bytes=1000))
    async with agent:
        for options in ({"context": "c" * 600}, {"instructions": "i" * 600}):
            with pytest.raises(libfx.FxError, match="the limit is 1000"):
                agent.session(**options).prompt("p" * 600)


@pytest.mark.parametrize("limit", [1e6, inf])
async def test_a_limit_may_be_a_float_or_lifted(limit):
    agent, _ = scripted(["ok"], limits=libfx.Limits(image_bytes=limit))
    async with agent:
        assert (await agent.prompt([image(io.BytesIO(png()))]).result).text == "ok"


@pytest.mark.parametrize("id", ["", "m" * 129, "a b", "a:b", "é", "a\n", 7])
async def test_a_bad_id_is_refused_with_the_rule(id):
    async with scripted([])[0] as agent:
        with pytest.raises(ValueError, match="1 to 128 letters"):
            agent.prompt("Go.", message_id=id)
        with pytest.raises(libfx.FxError, match="1 to 128 letters") as refusal:
            await agent.open_session(id)
    assert refusal.value.code == "FX_SESSION_ID_INVALID"


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"context": {"user": object()}}, TypeError, "no JSON form"),
        ({"instructions": "é" * 32_769}, ValueError, "65536 bytes"),
        ({"instructions": len}, TypeError, "strings"),
        ({"model": 4}, TypeError, "model"),
    ],
)
async def test_a_bad_session_option_is_refused_at_once(options, error, says):
    async with scripted([])[0] as agent:
        with pytest.raises(error, match=says):
            agent.session(**options)


async def test_only_an_image_past_the_limit_is_resized_and_the_result_is_checked():
    asked, results = [], [b"GIF89a small", png(size=101), b"not an image"]

    def resize(data, mime_type):
        asked.append((len(data), mime_type))
        return results.pop(0)

    agent, model = scripted(["ok"], limits=libfx.Limits(image_bytes=100), resize_image=resize)
    async with agent:
        await agent.prompt([image(png(size=100)), image(io.BytesIO(png(size=5000)))]).result
        for error in (libfx.FxError, ValueError):
            with pytest.raises(error):
                agent.prompt([image(png(size=5000))])
    assert asked == [(5000, "image/png")] * 3
    assert [each.mime_type for each in model.requests[0].messages[0].images] == ["image/png", "image/gif"]
