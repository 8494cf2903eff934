"""What a caller may say to a session, checked before anything is stored."""

import binascii
import os
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

from libfx.core import records as r
from libfx.core.errors import FxError
from libfx.core.images import identify
from libfx.core.limits import Limits
from libfx.core.messages import Image
from libfx.core.text import well_formed

PromptInput = str | Sequence[str | Mapping[str, Any]]
ResizeImage = Callable[[bytes, str], bytes]

_MAX_RESIZABLE_BYTES = 64 * 1024 * 1024
_FORMS = (
    'A prompt is a string, or a list of strings and blocks: {"type": "text", "text": ...}, '
    '{"type": "resource", "uri": ..., "text": ...} or {"type": "image", "data": ...}.'
)


def too_large(problem: str) -> FxError:
    return FxError(f"{problem} Send less. An application sets it in libfx.Limits.", code="FX_INPUT_TOO_LARGE")


def read_input(
    input: PromptInput, limits: Limits, resize: ResizeImage | None
) -> tuple[tuple[r.Block, ...], dict[str, bytes]]:
    """The blocks, and the bytes of the images among them by SHA-256."""
    blocks: list[r.Block] = []
    images: dict[str, bytes] = {}
    for block in input if isinstance(input, list | tuple) else [input]:
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                blocks.append(r.Text(well_formed(text)))
            case {"type": "resource", "uri": str(uri), "text": str(text)}:
                blocks.append(r.Resource(well_formed(uri), well_formed(text)))
            case {"type": "image"}:
                if sum(isinstance(each, Image) for each in blocks) >= limits.images_per_prompt:
                    raise ValueError(f"A prompt may hold at most {limits.images_per_prompt} images.")
                image, data = _read_image(block, limits, resize)
                blocks.append(image)
                images[image.sha256] = data
            case _:
                raise TypeError(_FORMS)
    if all(isinstance(block, r.Text) and not block.text.strip() for block in blocks):
        raise ValueError("The prompt is empty.")
    size = sum(block.size_bytes for block in blocks if isinstance(block, Image))
    if size > limits.prompt_image_bytes:
        raise too_large(f"The images take {size} bytes together, and the limit is {limits.prompt_image_bytes}.")
    return tuple(blocks), images


def _read_image(block: Any, limits: Limits, resize: ResizeImage | None) -> tuple[Image, bytes]:
    most = max(limits.image_bytes, 0 if resize is None else _MAX_RESIZABLE_BYTES)
    data = _bytes_of(block.get("data", block.get("file")), most, is_path="data" not in block)
    image = identify(data, block.get("mime_type"))
    if resize is not None and limits.image_bytes < len(data) <= most:
        data = bytes(resize(data, image.mime_type))
        image = identify(data)
    if len(data) > limits.image_bytes:
        raise too_large(f"An image is larger than {limits.image_bytes} bytes.")
    return image, data


def _bytes_of(source: Any, most: float, *, is_path: bool) -> bytes:
    """Of a file, it reads only enough to show that there are more than `most`."""
    if isinstance(source, os.PathLike) or (is_path and isinstance(source, str)):
        with open(source, "rb") as file:
            return _bytes_of(file, most, is_path=False)
    if isinstance(source, str):
        try:
            return binascii.a2b_base64("".join(source.split()), strict_mode=True)
        except ValueError as error:
            raise ValueError(f"The image is not valid base64: {error}.") from None
    data = source.read(int(most) + 1 if most < inf else -1) if hasattr(source, "read") else source
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError("An image's data is bytes, base64 text, a path, or a file that is open in binary mode.")
    return bytes(data)
