"""Image files, as a model is given them."""

import asyncio
from collections.abc import Sequence
from typing import Any, BinaryIO

import libfx
from fx.workspace.files import Disk
from libfx.host import fit_image

MAX_FILE_BYTES = 20 * 1024 * 1024
_LIMITS = libfx.Limits()
MAX_IMAGES = _LIMITS.images_per_prompt


async def read_image(file: BinaryIO, max_bytes: int = _LIMITS.image_bytes) -> bytes:
    """Checked, and scaled down if need be. Raises ValueError."""
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"The image is larger than {MAX_FILE_BYTES >> 20} MiB. Scale it down first.")
    return await asyncio.to_thread(fit_image, data, max_bytes)


async def image_blocks(paths: Sequence[str]) -> list[dict[str, Any]]:
    """The files that a user attaches, as blocks of one prompt. Raises FxError."""
    if len(paths) > MAX_IMAGES:
        raise libfx.FxError(f"A prompt may hold at most {MAX_IMAGES} images. Send fewer.", code="InvalidImage")
    blocks = []
    for path in paths:
        try:
            with await Disk().open(path) as file:
                data = await read_image(file, _share(len(paths)))
        except OSError as error:
            raise libfx.FxError(f"Cannot read {path}: {error.strerror}. Check its path.", code="InvalidImage") from None
        except ValueError as error:
            raise libfx.FxError(f"{path}: {error}", code="InvalidImage") from None
        blocks.append({"type": "image", "data": data})
    return blocks


async def pasted_blocks(images: Sequence[bytes]) -> list[dict[str, Any]]:
    """As `image_blocks`, for images that came with no file."""
    try:
        return [{"type": "image", "data": await asyncio.to_thread(fit_image, it, _share(len(images)))} for it in images]
    except ValueError as error:
        raise libfx.FxError(str(error), code="InvalidImage") from None


def _share(images: int) -> int:
    return min(_LIMITS.image_bytes, _LIMITS.prompt_image_bytes // images)
