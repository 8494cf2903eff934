"""Each target takes any bytes, and raises if a parser breaks its promise. `seeds` are sound inputs to start from."""

import asyncio
import contextlib
import functools
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import msgspec

import libfx
from fx.config.rules import Rule
from fx.workspace.edits import EditError
from fx.workspace.encoding import BinaryFileError, decode_file
from fx.workspace.hunks import apply_hunks
from fx.workspace.index.ignores import Rules, _rules
from fx.workspace.patches import parse_patch
from fx.workspace.patterns import compile_glob, git_regex
from libfx.builtins.skills import front_matter
from libfx.core import records as r
from libfx.core.checkpoints import Maker, decode_checkpoint, decode_export, encode_checkpoint
from libfx.core.conversation import Conversation
from libfx.core.fold import fold
from libfx.core.projection import Projector, to_line
from libfx.core.session_info import info_after
from libfx.core.state import State
from libfx.core.steps import Policy, next_step
from libfx.core.text import decode_text
from libfx.models.wires import client_for
from libfx.net.sse import SseParser
from model_wires import WIRES, Reply
from support.judging import judged, step

TESTS = Path(__file__).parent.parent
PATHS = {
    "openai-chat-completions": "completions",
    "openai-responses": "responses",
    "anthropic-messages": "messages",
    "ai-gateway": "language-model",
}


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]
    is_json: bool = False
    """Each line is a JSON value, so most mutations should keep it one."""


def events(data):
    """How a stream is cut into pieces changes nothing."""

    def parsed(size):
        parser = SseParser()
        found = [event for start in range(0, len(data), size) for event in parser.feed(data[start : start + size])]
        return found + parser.finish()

    assert parsed(1) == parsed(7) == parsed(len(data) or 1)


class _Canned:
    """A transport, and its one response."""

    status = 200

    def __init__(self, answer):
        self.answer, self.bodies = answer, []

    async def send(self, method, url, headers, body):
        self.bodies.append(body)
        return self

    async def read(self):
        piece, self.answer = self.answer, b""
        return piece

    def header(self, name):
        return None

    async def close(self):
        pass


def _ask(protocol, messages, answer, heard):
    transport, provider = _Canned(answer), libfx.Provider("p", base_url="http://127.0.0.1/v1", protocol=protocol)
    listener = SimpleNamespace(
        text=lambda text: heard.append(r.TextWritten(text)),
        reasoning=lambda text: heard.append(r.ReasoningWritten(text)),
        calling=lambda: None,
        notice=str.encode,
    )
    try:
        return asyncio.run(client_for(provider, transport).reply(libfx.ModelRequest("m", "", messages), listener, {}))
    except libfx.ModelError as error:
        str(error).encode()
        return None
    finally:
        assert all(isinstance(json.loads(body or b"{}"), dict) for body in transport.bodies)


def wire(protocol, data):
    """A reply is refused as a ModelError, or else can be stored, and sent back on its own wire and on another."""
    lines, records = data.split(b"\n"), [r.Prompt("m", (r.Text("Go."),)), r.TurnStarted("m")]
    answer = data if len(lines) == 1 else b"".join(b"data: %b\n\n" % line for line in lines)
    if not (reply := _ask(protocol, [libfx.UserMessage("Go.")], answer, records)):
        return
    calls = [(f"{call.id}{number or ''}" or "id", call) for number, call in enumerate(reply.calls)]
    records += [r.CallRequested(id, call.name, call.arguments) for id, call in calls]
    records += [r.Replied(reply.finish, reply.usage, reply.origin, reply.replay, reply.sources)]
    records += [r.CallEnded(id, call.name, "Done.", "succeeded") for id, call in calls]
    conversation = Conversation()
    for position, record in enumerate(_stored(msgspec.json.encode(records)), 1):
        conversation.add(r.Entry(position, 1, 0, record))
    for each in {protocol, list(PATHS)[len(data) % len(PATHS)]}:
        _ask(each, conversation.messages, b"", [])


_stored = msgspec.json.Decoder(list[r.Record]).decode


def _replies(protocol):
    steps = [
        {"text": ["Hel", "lo"], "reasoning": "Hm."},
        {"text": "Two.", "reasoning": "So.", "tools": [{"name": "read", "arguments": {"path": "a"}}, {"name": "b"}]},
    ]
    for encoded in (WIRES[PATHS[protocol]](Reply.from_step(each, "m", 100)) for each in steps):
        yield b"\n".join(data for _, data in SseParser().feed(b"".join(encoded.content + encoded.ending)))
        yield json.dumps(encoded.whole).encode()


def patch(data):
    """A file and a patch, with a form feed between. What is refused is an EditError, and what is made can be saved."""
    content, _, text = data.rpartition(b"\f")
    with contextlib.suppress(EditError, BinaryFileError):
        file = decode_file(content)
        for each in parse_patch(text.decode(errors="replace")):
            file.encode(apply_hunks(file, each.hunks))


def ignore(data):
    """The short cuts agree with trying each rule in turn. A path and the rules have a form feed between them."""
    path, _, text = data.rpartition(b"\f")
    path, fold, is_folder = b"/".join(filter(None, path.split(b"/"))) or b"a", bool(len(data) & 1), bool(len(data) & 2)
    folder, slash, name = path.rpartition(b"/")
    keeps = True
    for negated, pattern in _rules(text, is_folder):
        subject = path if b"/" in pattern else name
        regex = git_regex(pattern.removeprefix(b"/"), fold=fold)
        keeps = negated if re.fullmatch(regex, subject.lower() if fold else subject, re.DOTALL) else keeps
    assert bool(Rules(text, b"", None, fold=fold).kept(folder + slash, [name], are_folders=is_folder)) == keeps
    with contextlib.suppress(ValueError):
        compile_glob(text.decode(errors="replace")).fullmatch(path.decode(errors="replace"))


def command(data):
    """Any text gets a ruling, and none lets a denied command before or after it run unasked. Nothing is run."""
    text, denied = data.decode(errors="replace"), [Rule("bash", "shred *", "deny")]
    place = SimpleNamespace(work=Path(_empty_folder().name).resolve())
    step(judged(place, text, enforced="full"))
    # An unclosed here-document would make the last line its text.
    for joined in (f"shred x\n{text}", *[f"{text}\n\nshred x"] * ("<<" not in text.replace("\\\n", ""))):
        assert step(judged(place, joined, denied)) in ("deny", "ask")


_empty_folder = functools.cache(tempfile.TemporaryDirectory)


def _commands():
    lines = (TESTS / "fx/execution/everyday.txt").read_bytes().splitlines()
    lines += [row.split(b"\t")[-1] for row in (TESTS / "fx/permissions/damaging.tsv").read_bytes().splitlines()]
    return [line.replace(b"\\n", b"\n") for line in lines]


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


def _journals():
    for folder in TESTS.glob("formats/[0-9]*"):
        whole = [entry["record"] for entry in json.loads((folder / "export.json").read_bytes())["entries"]]
        opening = [r.Prompt("text", ()), r.TurnStarted("text"), r.CallRequested("text", "a", "{}"), r.Replied("stop")]
        for records in (whole, *([*opening, each] for each in json.loads((folder / "records.json").read_bytes()))):
            yield b"\n".join(map(msgspec.json.encode, records))


def skill(data):
    """Front matter is refused as a ValueError, or gives fields of one line, and a body that the file ends with."""
    with contextlib.suppress(ValueError):
        fields, body = front_matter.split(text := decode_text(data))
        assert text.endswith(body)
        assert not [value for value in fields.values() if "\n" in value or "\x1b" in value]


_PATCH = b"""def a():\r\n\treturn 1\r\n\r\ndef b():\r\n\treturn 1\f*** Begin Patch
*** Update File: a.py\n*** Move to: b.py\n@@ def b():\n-\treturn 1\n+\treturn 2\n*** End of File
*** Add File: c\n+new\n*** Delete File: d\n*** End Patch"""
_SMALL_PATCH = b"a\n b\nc\n\f*** Begin Patch\n*** Update File: a\n@@\n a\n- b\n+x\n@@\n-c\n*** End Patch"

TARGETS = {
    "events": Target(events, lambda: [b"\xef\xbb\xbfevent: a\r\ndata: 1\r\ndata:2\r\n\r\n: note\rdata\n\n"]),
    **{
        path: Target(functools.partial(wire, protocol), functools.partial(_replies, protocol), is_json=True)
        for protocol, path in PATHS.items()
    },
    "patch": Target(patch, lambda: [_PATCH, _SMALL_PATCH]),
    "ignore": Target(ignore, lambda: [b"src/A.o\f*.o\n!/src/[a-c].o\n**/b?/\n\\#x \nsrc/**\n[[:upper:]]*\n{a,b}"]),
    "command": Target(command, _commands),
    "journal": Target(journal, _journals, is_json=True),
    "skill": Target(skill, lambda: [b"---\nname: 'a' # b\ndescription: >-\n  c\n---\nd", b'---\nname: "\\u00e9"\n...']),
}
