"""Adds images to the draft: from a file, or from the clipboard."""

import io
import os
from typing import TYPE_CHECKING, Any

import libfx
from fx.terminal.shell.composer import Image
from fx.terminal.shell.desktop import clipboard_image
from fx.workspace.images import MAX_IMAGES, image_blocks, pasted_blocks, read_image

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell


async def attach_file(shell: "Shell", path: str) -> None:
    """Raises FxError."""
    [block] = await image_blocks([shell.chat.workspace.spell_out(path)])
    await _attach(shell, os.path.basename(path), block)


async def attach_clipboard(shell: "Shell") -> None:
    """Raises FxError."""
    try:
        data = await read_image(io.BytesIO(await clipboard_image(shell.terminal)))
    except ValueError as error:
        raise libfx.FxError(f"The clipboard: {error}", code="InvalidImage") from None
    await _attach(shell, "from the clipboard", {"type": "image", "data": data})


async def _attach(shell: "Shell", name: str, block: dict[str, Any]) -> None:
    shell.chat.check(has_images=True)
    if len(shell.composer.images) >= MAX_IMAGES:
        raise libfx.FxError(f"A prompt may hold at most {MAX_IMAGES} images.", code="InvalidImage")
    if shell.composer.images:  # They must fit in one prompt together.
        together = [*(image.block for image in shell.composer.images), block]
        for each, fitted in zip(together, await pasted_blocks([it["data"] for it in together]), strict=True):
            each.update(fitted)
    shell.composer.images.append(Image(name, block))
    shell.refresh()
