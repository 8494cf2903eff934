"""`pr` and `issue`: what the model is asked, how its reply is read, and how that reaches GitHub."""

import re
import shutil
import subprocess
from importlib.resources import files
from typing import NamedTuple

import libfx
from libfx.host import one_line

MAX_TITLE = 256
GH_SECONDS = 120


class Draft(NamedTuple):
    title: str
    body: str


def request(kind: str, notes: str) -> str:
    prompt = files("fx.agent").joinpath(f"{kind}.md").read_text(encoding="utf-8").strip()
    return f"{prompt}\n\nThe user's notes:\n\n{notes}" if notes.strip() else prompt


def read_draft(reply: str) -> Draft:
    """A title and a body. A fence around the whole, or heading marks on the title, are dropped. Raises FxError."""
    text = reply.replace("\r\n", "\n").strip()
    if fenced := re.fullmatch(r"(`{3,})\w*\n(.*)\n\1", text, re.DOTALL):
        text = fenced[2].strip()
    first, _, body = text.partition("\n")
    title = re.sub(r"(?i)^(#+ +)?(\**title\**: ?(\*\* )?)?", "", first).strip()
    title = re.sub(r"^\*\*(.*)\*\*$", r"\1", title)
    if not title or len(title) > MAX_TITLE or not title.replace("\t", " ").isprintable():
        began = f" It began: {one_line(text, 200)}" if text else ""
        message = f"The reply does not start with a title, so nothing was created.{began}"
        raise libfx.FxError(message, code="InvalidDraft")
    return Draft(title, body.strip("\n"))


def find_gh() -> str:
    if (path := shutil.which("gh")) is None:
        message = "--create needs gh, the GitHub CLI, which is not on PATH. Install it, or leave --create out."
        raise libfx.FxError(message, code="GhMissing")
    return path


def create(kind: str, draft: Draft) -> str:
    """What gh printed, which is the address. It is never tried twice. Raises FxError."""
    command = [find_gh(), kind, "create", f"--title={draft.title}", "--body-file=-"]
    try:
        done = subprocess.run(command, input=draft.body.encode(), capture_output=True, timeout=GH_SECONDS)
    except subprocess.TimeoutExpired:
        message = f"gh took more than {GH_SECONDS} s. It may have succeeded: look at `gh {kind} list` before you retry."
        raise libfx.FxError(message, code="GhFailed") from None
    if done.returncode:
        problem = one_line(done.stderr.decode(errors="replace"), 1000) or f"exit code {done.returncode}"
        raise libfx.FxError(f"`gh {kind} create` failed: {problem}", code="GhFailed")
    return done.stdout.decode(errors="replace").strip()
