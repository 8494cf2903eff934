"""How the gate reads a shell command."""

import functools
import shlex
import tempfile
from pathlib import Path
from types import SimpleNamespace

from fx.config.rules import Rule
from support.judging import judged, step

TESTS = Path(__file__).parent.parent


def command(data):
    """Any text gets a ruling, and none lets a denied command before or after it run unasked.

    What needs no review outside a sandbox would run as it was parsed. Nothing is run here.
    """
    text, denied = data.decode(errors="replace"), [Rule("bash", "shred *", "deny")]
    place = SimpleNamespace(work=Path(_empty_folder().name).resolve())
    step(judged(place, text, enforced="full"))
    unconfined = judged(place, text)
    assert unconfined.terms.argv or step(unconfined) != "allow"
    # An unclosed here-document would make the last line its text.
    joins = [f"shred x\n{text}", *[f"{text}\n\nshred x"] * ("<<" not in text.replace("\\\n", ""))]
    for joined in (*joins, shlex.join(["sh", "-c", joins[-1]])):
        assert step(judged(place, joined, denied)) in ("deny", "ask")


_empty_folder = functools.cache(tempfile.TemporaryDirectory)


def commands():
    lines = (TESTS / "fx/execution/everyday.txt").read_bytes().splitlines()
    lines += [row.split(b"\t")[-1] for row in (TESTS / "fx/permissions/damaging.tsv").read_bytes().splitlines()]
    return [line.replace(b"\\n", b"\n") for line in lines]
