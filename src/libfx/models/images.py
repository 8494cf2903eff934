"""Brings an image within what every provider takes, since a session may move from one to another."""

import io
import re
import struct
import warnings
from typing import TYPE_CHECKING

from libfx.core.images import identify

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE = 2000
MAX_BYTES = 5 * 1024 * 1024 * 3 // 4
"""5 MiB in base64."""
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def is_oversized(data: bytes) -> bool:
    """Reads only the header, so that an image which fits costs no decoder."""
    try:
        return len(data) > MAX_BYTES or max(_dimensions(data)) > MAX_SIDE
    except (struct.error, IndexError):
        return False


def fit_image(data: bytes, max_bytes: int = MAX_BYTES) -> bytes:
    """The same bytes, if they are a whole, still image that fits. It blocks. Raises ValueError."""
    from PIL import Image, ImageOps

    identify(data)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > 100_000_000:
                raise Image.DecompressionBombError
            fits = max(picture.size) <= MAX_SIDE and len(data) <= max_bytes
            picture.draft(None, (MAX_SIDE, MAX_SIDE))
            picture.load()
            if fits and not getattr(picture, "is_animated", False):
                return data
            return _shrunk(ImageOps.exif_transpose(picture), max_bytes, lossless=picture.format in ("PNG", "GIF"))
    except Image.DecompressionBombError:
        raise ValueError("The image has more than 100 million pixels. Scale it down first.") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise ValueError("The image is damaged or incomplete. Save it again.") from error


def _shrunk(picture: "Picture", max_bytes: int, *, lossless: bool) -> bytes:
    """A screenshot stays a PNG if it can, since JPEG blurs small text."""
    from PIL import Image

    if picture.mode.startswith("I"):  # Sixteen bits of grey, which a plain conversion would clip to white.
        picture = picture.convert("I").point(lambda value: value * (1 / 257))
    picture = picture.convert("RGBA")
    side = MAX_SIDE
    while True:
        picture.thumbnail((side, side), Image.Resampling.LANCZOS)
        saved = io.BytesIO()
        if lossless:
            picture.save(saved, "PNG")
        if not lossless or saved.tell() > max_bytes:
            opaque = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
            saved = io.BytesIO()
            opaque.convert("RGB").save(saved, "JPEG", quality=85)
        if saved.tell() <= max_bytes or side == 1:
            return saved.getvalue()
        side = max(max(picture.size) * 3 // 4, 1)
        lossless = False


def _dimensions(data: bytes) -> tuple[int, ...]:
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF"):
        return struct.unpack_from("<HH", data, 6)
    if data[12:16] == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if data[12:16] == b"VP8L":
        bits = int.from_bytes(data[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[12:16] == b"VP8 ":
        return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
    offset = 2  # A JPEG: skip segments, to the one that starts the frame.
    while not re.match(rb"\xff[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]", data[offset : offset + 2]):
        offset += 1 if data[offset + 1] == 0xFF else 2 + struct.unpack_from(">H", data, offset + 2)[0]
    return struct.unpack_from(">HH", data, offset + 5)
