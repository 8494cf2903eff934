"""ACP's content blocks: those of a prompt as libfx takes them, and text as an editor is to show it."""

import binascii
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from fx.acp.errors import extensions, invalid
from fx.acp.wire import Json
from fx.commands.transcript import as_typed
from fx.workspace.images import MAX_IMAGES, pasted_blocks

MAX_SYSTEM_PROMPT_BYTES = 64 * 1024
MAX_SHOWN_IMAGE_BYTES = 5 << 20
"""In base64, a larger one might not fit in a message."""
_RESOURCE = re.compile(r'(?s)(?:\A|\n\n)<resource uri="([^\n]*)">\n(.*?)\n</resource>(?=\n\n|\Z)')


class Prompt:
    """Editors send a mention of a file as a block of its own, in the middle of a sentence."""

    def __init__(self, blocks: Sequence[Any]) -> None:
        self.text = ""
        self.resources: list[Json] = []
        self.images: list[bytes] = []
        follows_text = False
        for block in blocks:
            match block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block:
                case schema.TextContentBlock(text=text):
                    self.text += f"\n\n{text}" if follows_text else text
                case schema.ResourceContentBlock(uri=uri):
                    self._mention(uri)
                case schema.TextResourceContents(uri=uri, text=text):
                    self._mention(uri)
                    self.resources.append({"type": "resource", "uri": uri, "text": text})
                case schema.ImageContentBlock(data=data):
                    self.images.append(_decoded(data))
                case schema.BlobResourceContents(blob=data, mime_type=str(kind)) if kind.startswith("image/"):
                    self.images.append(_decoded(data))
                case _:
                    raise invalid("fx takes text and images, and no audio or other binary content.")
            follows_text = isinstance(block, schema.TextContentBlock)
        self.text = self.text.strip()
        if len(self.images) > MAX_IMAGES:
            raise invalid(f"A prompt may hold at most {MAX_IMAGES} images. Send fewer.")

    async def blocks(self, skills: Sequence[str]) -> list[str | Json]:
        return [*filter(None, [self.text]), *self.resources, *skills, *await pasted_blocks(self.images)]

    def as_steer(self, skills: Sequence[str]) -> list[str]:
        """Only text can join a turn."""
        if self.images:
            raise invalid("A steer cannot hold an image. Send it once the turn has ended.")
        return [
            self.text,
            *('<resource uri="{uri}">\n{text}\n</resource>'.format(**it) for it in self.resources),
            *skills,
        ]

    def _mention(self, uri: str) -> None:
        if uri.startswith("file:///"):
            parts = urlsplit(uri)
            uri = unquote(parts.path) + (f"#{parts.fragment}" if parts.fragment else "")
        if self.text[-1:].strip():
            self.text += " "
        self.text += f"`{uri}`"


def read_system_prompt(params: Json) -> str | None:
    """The editor's addition to the system prompt, if it gives one.

    That is a list of blocks, with its mode beside it or with both in one object, at the top or under `_meta.fx`.
    """
    holder = params if params.get("systemPrompt") is not None else extensions(params)
    if (blocks := holder.get("systemPrompt")) is None:
        return None
    mode = holder.get("systemPromptMode", params.get("systemPromptMode", "append"))
    if isinstance(blocks, dict):
        mode = blocks.get("mode", mode)
        blocks = blocks.get("content")
    if mode != "append":
        raise invalid('fx adds a system prompt to its own, so the mode must be "append".')
    if not (isinstance(blocks, list) and blocks):
        raise invalid("A system prompt is a list of text blocks, with at least one.")
    text = "\n\n".join(map(_instruction, blocks))
    if len(text.encode()) > MAX_SYSTEM_PROMPT_BYTES:
        raise invalid(f"The system prompt is larger than {MAX_SYSTEM_PROMPT_BYTES >> 10} KiB. Shorten it.")
    return text


def user_blocks(stored: str) -> list[Json]:
    """A stored prompt, as it was sent."""
    stored = as_typed(stored)
    resources = [{"uri": uri, "text": text} for uri, text in _RESOURCE.findall(stored)]
    words = _RESOURCE.sub("", stored)
    typed = [text_block(words)] if words else []
    return [*typed, *({"type": "resource", "resource": resource} for resource in resources)]


def image_block(data: bytes | None, kind: str) -> Json:
    if not data or len(data) > MAX_SHOWN_IMAGE_BYTES:
        return text_block("[An image]")
    return {"type": "image", "mimeType": kind, "data": binascii.b2a_base64(data, newline=False).decode()}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def escaped(line: str) -> str:
    """A sentence that can hold no link, image or HTML. Editors render Markdown, and would fetch an image."""
    return re.sub(r"[\\\[<]", r"\\\g<0>", line)


def _instruction(block: Any) -> str:
    match block:
        case {"type": "text", "text": str(text)} if text.strip() and "\0" not in text:
            return text
    raise invalid("Each block of a system prompt must be text that is not empty, and holds no NUL.")


def _decoded(data: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(data.split()), strict_mode=True)
    except ValueError:
        raise invalid("An image's data is not valid base64.") from None
