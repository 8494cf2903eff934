import base64
import io
import json
import random
import re

import pytest
from PIL import Image

import libfx
from libfx.models.images import MAX_BYTES, fit_image, is_oversized
from support.fx import call, together, tool_results
from support.pictures import name_of
from support.tool_calls import assert_fails, plant, read


def picture(size=(8, 6), format="PNG", mode="RGB", color="red", **options):
    Image.new(mode, size, color).save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def sent(request):
    """The type that each image was sent as, and the image."""
    found = re.findall(r"data:image/(\w+);base64,([^\"]+)", request.body.decode())
    return [(kind, Image.open(io.BytesIO(base64.b64decode(data)))) for kind, data in found]


def test_attached_images_go_by_their_bytes_and_are_scaled_down(fx):
    turned = Image.Exif()
    turned[0x0112] = 6
    plant(fx.work, {"really-jpeg.png": picture(format="JPEG"), "photo": picture((4000, 1000), "JPEG", exif=turned)})
    server = fx.model(["Red.", "Still red."])
    assert fx.run("ask", "--image", "really-jpeg.png", "--image", "photo", "Colour?").stdout == "Red.\n"
    assert [(kind, image.size) for kind, image in sent(server.requests[0])] == [("jpeg", (8, 6)), ("jpeg", (500, 2000))]
    fx.run("ask", "--resume", "last", "And now?")
    assert server.requests[1].json["messages"][1] == server.requests[0].json["messages"][1]


def test_at_most_20_mib_of_images_are_sent(fx):
    plant(fx.work, {f"{side}.png": picture((side, side)).ljust(7 << 19, b"\0") for side in range(1, 7)})
    server = fx.model([together(*(read(f"{side}.png") for side in range(1, 7))), "Red."])
    fx.run("ask", "Colours?")
    assert len(sent(server.requests[1])) == 5


def test_a_saved_session_names_the_images_of_its_prompts(fx):
    plant(fx.work, {"a.png": (data := picture())})
    fx.model(["Red."])
    id, name = fx.json("ask", "--image", "a.png", "Colour?")["session_id"], name_of(data)
    [turn] = fx.json("session", id)["history"]
    assert turn["user"]["images"] == [{"sha256": name, "mime_type": "image/png", "size_bytes": len(data)}]
    assert f"┃ Colour?\n┃ [Image {name[:12]}]\nRed." in fx.run("session", id).stdout


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "No such file"), (b"", "not a PNG"), (picture((99, 99))[:60], "damaged"), (b"\0" * (21 << 20), "20 MiB")],
    ids=["absent", "empty", "cut", "large"],
)
def test_a_bad_image_is_refused_before_anything_is_saved(fx, content, said):
    plant(fx.work, {} if content is None else {"a.png": content})
    server = fx.model([])
    done = fx.run("ask", "--image", "a.png", "Look.")
    assert (done.returncode, server.requests, fx.json("sessions")["count"]) == (1, [], 0)
    assert said in done.stderr


def test_read_file_shows_an_image_and_survives_a_bad_one(fx):
    plant(fx.work, {"shot": picture((3000, 300)), "cut.png": picture((99, 99))[:60], "notes": "GIF89a is a format\n"})
    _, cut, notes = fx.results(read("shot"), read("cut.png"), read("notes"))
    assert [(kind, image.size) for kind, image in sent(fx.server.requests[-1])] == [("png", (2000, 200))]
    assert_fails(cut, "bad_image", "damaged")
    assert notes == "1\tGIF89a is a format"


def blind_model(fx, script, **others):
    server = fx.model(script)
    del fx.env["FX_BASE_URL"]
    models = {"mock": {"supports_vision": False}, **others}
    connection = {"protocol": "openai-chat-completions", "base_url": f"{server.url}/v1", "auth": {"type": "none"}}
    fx.settings({"providers": {"local": connection | {"model_metadata": models}}})
    plant(fx.work, {"a.png": picture(), "b.gif": picture((3, 3), "GIF")})
    return server


def test_another_model_looks_for_one_that_cannot(fx):
    def script(request):
        if request.json["model"] == "eyes":
            return f"Sizes: {[image.size for _, image in sent(request)]}, and more than the limit"
        assert not sent(request)
        id = re.search(r"id is (\w+)", json.dumps(request.json["messages"]))[1]
        looks = [call("vision", focus="Size?", image_ids=[each], paths=["b.gif"]) for each in ("0", id)]
        return [read("b.gif"), *looks, "done"][len(tool_results(request))]

    server = blind_model(fx, script, eyes={"supports_vision": True})
    done = fx.run("ask", "--context-limit=image_adapter_output_bytes=23", "--image", "a.png", "Look.")
    assert done.stdout == "done\n" and "was cut" in done.stderr
    direct, wrong, seen = tool_results(server.requests[-1])
    assert_fails(direct, "image", "Call vision")
    assert_fails(wrong, "not_found", "latest ids")
    assert seen == "Sizes: [(8, 6), (3, 3)]\n[The description was cut at image_adapter_output_bytes (23).]"


def test_with_no_model_that_sees_the_user_is_told(fx):
    server = blind_model(fx, [])
    assert "vision_model" in fx.run("ask", "--image", "a.png", "Look.").stderr
    assert not server.requests


async def test_the_sdk_scales_what_it_sends_and_keeps_the_original(serve):
    server, wide = serve(["ok"]), picture((9000, 90), "WEBP")
    provider = libfx.Provider("local", f"{server.url}/v1")
    async with libfx.create_agent(model="m", provider=provider, durability=libfx.memory()) as agent:
        session = agent.session()
        await session.prompt([{"type": "image", "data": wide}, {"type": "image", "data": wide[:40]}]).result
        assert (await session.messages()).messages[0].images[0].size_bytes == len(wide)
    assert [(kind, image.size) for kind, image in sent(server.requests[0])] == [("jpeg", (2000, 20))]


@pytest.mark.parametrize(
    "options",
    [
        {"format": "PNG", "mode": "I;16", "color": 30000},
        {"format": "GIF", "mode": "P"},
        {"format": "JPEG", "mode": "CMYK", "progressive": True},
        {"format": "WEBP"},
        {"format": "WEBP", "lossless": True},
        {"format": "WEBP", "mode": "RGBA", "color": (255, 0, 0, 99)},
    ],
)
def test_each_format_is_measured_and_fitted(options):
    for size, oversized in [((2000, 3), False), ((2001, 3), True), ((3, 2001), True)]:
        data = picture(size, **options)
        assert is_oversized(data) == oversized
        assert (fit_image(data) != data) == oversized
        fitted = Image.open(io.BytesIO(fit_image(data)))
        assert max(fitted.size) == 2000
        assert not oversized or fitted.convert("RGB").getpixel((1, 1)) != (255, 255, 255)


def test_noise_is_brought_under_the_byte_limit():
    Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(1200 * 1200 * 3)).save(saved := io.BytesIO(), "PNG")
    assert len(fit_image(saved.getvalue())) <= MAX_BYTES < saved.tell()
    assert len(fit_image(saved.getvalue(), 50_000)) <= 50_000
