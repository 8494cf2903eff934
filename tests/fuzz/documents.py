"""JSON that is stored, or that a developer gives."""

import contextlib
import json
from pathlib import Path

import msgspec

import libfx
from libfx.core import records as r
from libfx.core.checkpoints import Maker, decode_checkpoint, decode_export, encode_checkpoint
from libfx.core.conversation import Conversation
from libfx.core.fold import fold
from libfx.core.projection import Projector, to_line
from libfx.core.session_info import info_after
from libfx.core.state import State
from libfx.core.steps import Policy, next_step
from libfx.tools.connectors.manifest import read_manifest

TESTS = Path(__file__).parent.parent


def journal(data):
    """Records, a line each, are refused as an FxError, or else can be read in every way, and have a next step."""
    lines = enumerate(data.split(b"\n"), 1)
    entries = b",".join(b'{"position":%d,"epoch":1,"at":1,"record":%b}' % line for line in lines)
    state, conversation, projector = State(), Conversation(), Projector("s")
    with contextlib.suppress(libfx.FxError):
        for entry in decode_export(b'{"format":1,"entries":[%b]}' % entries).entries:
            state = fold(state, entry)
            conversation.add(entry)
            info_after(libfx.SessionInfo("s", "a", None, 0, 0), [entry])
            if event := projector.project(entry):
                to_line(event)
            next_step(state, 1, Policy())
    if checkpoint := decode_checkpoint(encode_checkpoint(state, Maker())):
        next_step(checkpoint.state, 1, Policy())


def journals():
    for folder in TESTS.glob("formats/[0-9]*"):
        whole = [entry["record"] for entry in json.loads((folder / "export.json").read_bytes())["entries"]]
        opening = [r.Prompt("text", ()), r.TurnStarted("text"), r.CallRequested("text", "a", "{}"), r.Replied("stop")]
        for records in (whole, *([*opening, each] for each in json.loads((folder / "records.json").read_bytes()))):
            yield b"\n".join(map(msgspec.json.encode, records))


def openapi(data):
    """A document is refused as a ValueError, or gives a manifest that holds when it is saved as JSON."""
    try:
        manifest = libfx.openapi_manifest(json.loads(data), ["a"], name="shop") if data.startswith(b"{") else {}
    except (ValueError, RecursionError):
        return
    assert not manifest or read_manifest(msgspec.json.decode(msgspec.json.encode(manifest)))


def openapis():
    line = {"$ref": "#/components/schemas/Line"}
    count = {"type": "integer", "nullable": True, "maximum": float("inf")}
    fields = {"parts": {"type": "array", "items": line}, "n": {"allOf": [count]}}
    id = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    query = {"name": "q", "in": "query", "style": "form", "explode": False, "schema": {"type": "array"}}
    parameters = [{"$ref": "#/components/parameters/Id"}, query]
    body = {"requestBody": {"required": True, "content": {"application/json": {"schema": line}}}}
    for method, more in ("get", {}), ("post", body):
        document = {
            "openapi": "3.0.0",
            "info": {"title": "Shop"},
            "servers": [{"url": "https://{host}/v1", "variables": {"host": {"default": "shop.example"}}}],
            "paths": {"/orders/{id}": {method: {"operationId": "a", "parameters": parameters, **more}}},
            "components": {"parameters": {"Id": id}, "schemas": {"Line": {"type": "object", "properties": fields}}},
        }
        yield json.dumps(document).encode()
