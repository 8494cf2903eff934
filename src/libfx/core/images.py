"""Image bytes: what they are, and which of a conversation's a model is sent."""

import re
from collections.abc import Sequence
from hashlib import sha256

from libfx.core.limits import Limits
from libfx.core.messages import Image

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def is_image(start: bytes) -> bool:
    is_text = re.match(rb"GIF8[79]a[ -~\s]{7}", start)
    return not is_text and any(re.match(signature, start) for signature in _SIGNATURES.values())


def identify(data: bytes, claimed: str | None = None) -> Image:
    """Name an image by its bytes. It has no URI until it is stored. Raises ValueError."""
    found = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data)), None)
    if found is None:
        raise ValueError("The image is not a PNG, JPEG, GIF or WebP.")
    if claimed not in (None, found):
        raise ValueError(f"The image is said to be {claimed}, but its bytes are {found}.")
    return Image(sha256(data).hexdigest(), found, len(data), "")


def in_context(images: Sequence[Image], limits: Limits) -> list[Image]:
    """The newest that fit the limits, oldest first."""
    kept: dict[str, Image] = {}
    size = 0
    for image in reversed(images):
        if image.sha256 not in kept:
            size += image.size_bytes
            if len(kept) >= limits.context_images or size > limits.context_image_bytes:
                break
            kept[image.sha256] = image
    return list(kept.values())[::-1]
