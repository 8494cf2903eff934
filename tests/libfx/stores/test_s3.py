"""S3MediaStore against SeaweedFS's S3 server, which checks signatures. `.ci/run` installs it."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import libfx
from support.pictures import image, name_of, png
from support.sdk import call, scripted
from support.waiting import require, wait_until

KEY, SECRET = "test-key", "test-secret"
PICTURE = png(size=300_000)
NAME = f"sha256/{name_of(PICTURE)}"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def client_for(endpoint, secret=SECRET):
    import boto3
    from botocore.config import Config

    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": secret, "region_name": "us-east-1"}
    return boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}), **keys)


@pytest.fixture
def endpoint(monkeypatch):
    weed = require(str(Path(__file__).parents[3] / ".venv-s3/bin/weed"))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET, "DEFAULT_REGION": "us-east-1"}
    variables |= {"ENDPOINT_URL": endpoint, "EC2_METADATA_DISABLED": "true"}
    for name, value in (variables | {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with tempfile.TemporaryDirectory() as folder:  # Short enough for a socket's path.
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [user]}))
        options = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        options |= {"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "volume.minFreeSpace": "1MiB"}
        options |= {"master.volumeSizeLimitMB": 8, "master.peers": "none", "master.electionTimeout": "200ms"}
        options |= {f"{part}.localSocket": f"{folder}/{part}.sock" for part in ("s3", "filer")}
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        env = {"HOME": folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as server:

            def is_listening():
                assert server.poll() is None
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

            try:
                wait_until(is_listening)
                yield endpoint
            finally:
                server.kill()
                for port in ports.values():  # No option moves these.
                    for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                        left.unlink()


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # boto3 keeps its connections.
async def test_images_are_kept_in_a_bucket_and_checked_when_read(endpoint, tmp_path):
    (s3 := client_for(endpoint)).create_bucket(Bucket="media")
    shot = libfx.tool(name="shot", effect="read")(lambda: libfx.ToolResult("Taken.", images=[png("shot")]))

    async def turn(prompt, answers=("Seen.",), store=None):
        store = store or libfx.S3MediaStore("media", prefix="/app one/")
        agent, model = scripted(answers, libfx.local(tmp_path), tools=[shot], media_store=store)
        async with agent:
            return await agent.session("s").prompt(prompt).result, model.requests

    _, requests = await turn([image(PICTURE)], [call("shot"), "Seen."])
    assert requests[0].messages[0].images[0].uri == f"s3://media/app one/{NAME}"
    assert s3.head_object(Bucket="media", Key=f"app one/{NAME}")["ContentType"] == "image/png"
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and PICTURE[:100] in path.read_bytes()]
    _, [request] = await turn("Again.", store=libfx.S3MediaStore("media", prefix="app one", client=s3))
    assert set(request.images.values()) == {PICTURE, png("shot")}

    s3.put_object(Bucket="media", Key=f"app one/{NAME}", Body=png("another"))
    assert (await turn("Altered."))[0].error.code == "FX_JOURNAL_IMAGE_MISSING"
    assert (await turn([image(PICTURE)]))[0].text == "Seen."

    assert await libfx.S3MediaStore("media", client=s3).get(NAME) is None
    refused = libfx.S3MediaStore("media", client=client_for(endpoint, secret="wrong"))
    with pytest.raises(libfx.FxError, match="SignatureDoesNotMatch") as caught:
        await turn([image(png("new"))], store=refused)
    assert caught.value.code == "FX_IMAGE_STORE_FAILED"
    # Neither says that the image is gone.
    for store in refused, libfx.S3MediaStore("absent", client=s3):
        with pytest.raises(Exception, match=r"SignatureDoesNotMatch|NoSuchBucket"):
            await store.get(NAME)
    with pytest.raises(ValueError, match="not a media key"):
        await refused.get("../other")


def test_mistakes_are_refused_when_it_is_made(monkeypatch):
    with pytest.raises(ValueError, match="Give the name alone"):
        libfx.S3MediaStore("s3://media/app")
    with pytest.raises(TypeError, match=r"boto3\.client"):
        libfx.S3MediaStore("media", client="s3")
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(libfx.FxError, match=r"pip install '\.\[s3\]'"):
        libfx.S3MediaStore("media")
