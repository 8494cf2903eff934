"""The editor's buffers in place of the disk, so that what the user has not saved counts."""

import contextlib
import errno
import io
import os
from typing import BinaryIO

from acp import RequestError

from fx.acp.editor import Editor
from fx.workspace.encoding import BinaryFileError, TextFile, decode_file, saved_like
from fx.workspace.files import Disk
from fx.workspace.paths import Workspace
from libfx.host import is_image, one_line

MAX_BYTES = 4 << 20
"""A larger file might not fit in one message."""
_UNKNOWN = -32002, -32601
"""The editor knows no such file, or no such method."""


class Buffers(Disk):
    """The editor is used only for UTF-8 text in the folders that it named. It may refuse or spoil any other file."""

    def __init__(self, editor: Editor, workspace: Workspace, as_named: str) -> None:
        """`as_named` is the editor's own path for the workspace, which may go through links."""
        self._editor = editor
        self._workspace = workspace
        self._as_named = as_named
        self._reads = bool(editor.capabilities.fs and editor.capabilities.fs.read_text_file)
        self._writes = bool(editor.capabilities.fs and editor.capabilities.fs.write_text_file)

    async def open(self, path: str) -> BinaryIO:
        if not (self._reads and (saved := await self._saved(path))):
            return await super().open(path)
        try:
            text = (await self._editor.request("fs/read_text_file", path=self._named(path))).get("content")
        except RequestError as error:
            # To edit the disk's text in its place, and then write that, would lose what is not saved.
            if error.code not in _UNKNOWN and os.path.exists(path):
                raise _refusal(error) from None
            text = None
        if not isinstance(text, str) or not (text or os.path.exists(path)):
            return await super().open(path)
        # An editor hides the mark and the line endings, and puts them back only if it does the writing.
        return io.BytesIO(text.encode() if self._writes else saved_like(saved, text)[1])

    async def write(self, path: str, data: bytes, *, mode: int = 0o666) -> None:
        if not (self._writes and mode == 0o666 and _as_text(data) and await self._saved(path)):
            return await super().write(path, data, mode=mode)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            await self._editor.request("fs/write_text_file", path=self._named(path), content=data.decode())
        except RequestError as error:
            raise _refusal(error) from None
        return None

    async def _saved(self, path: str) -> TextFile | None:
        """What the disk holds, or None if this file is not one for the editor."""
        if not self._workspace.contains(path):
            return None
        with contextlib.suppress(FileNotFoundError), await super().open(path) as file:
            return _as_text(file.read(MAX_BYTES + 1))
        return TextFile("")

    def _named(self, path: str) -> str:
        return os.path.join(self._as_named, self._workspace.name(path))


def _as_text(data: bytes) -> TextFile | None:
    with contextlib.suppress(BinaryFileError):
        if len(data) <= MAX_BYTES and not is_image(data) and (file := decode_file(data)).codec == "utf-8":
            return file
    return None


def _refusal(error: RequestError) -> OSError:
    return OSError(errno.EIO, f"the editor answered: {one_line(str(error), 300).removesuffix('.')}")
