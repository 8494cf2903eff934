"""Keeps and fetches images: in a media store if the agent has one, else beside the journal."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec.structs import replace

from libfx.core.conversation import Conversation
from libfx.core.errors import FxError, FxJournalInvalidError
from libfx.core.images import in_context
from libfx.core.limits import Limits
from libfx.core.messages import Image
from libfx.models.images import fit_image, is_oversized
from libfx.stores.base import Store

if TYPE_CHECKING:
    from libfx.stores.media import MediaStore


class ImageStoreError(FxError):
    """The store did not answer, so a later try may work."""

    code = "FX_IMAGE_STORE_FAILED"


class ImageStore:
    def __init__(self, store: Store, media: "MediaStore | None") -> None:
        self._store = store
        self._media = media

    async def put(self, session: str, image: Image, data: bytes) -> Image:
        """Returns the image with its URI. Raises ImageStoreError."""
        key = f"sha256/{image.sha256}"
        try:
            if self._media is not None:
                return replace(image, uri=str(await self._media.put(key, data, image.mime_type) or key))
            await self._store.put_blob(session, data)
        except Exception as error:
            raise ImageStoreError(f"The image could not be stored: {error!r}. Try again.") from error
        return replace(image, uri=key)

    async def put_all(self, session: str, images: Iterable[Image], data: Mapping[str, bytes]) -> dict[Image, Image]:
        """Store each once, given the bytes by SHA-256. Returns what each has become."""
        return {image: await self.put(session, image, data[image.sha256]) for image in dict.fromkeys(images)}

    async def get(self, session: str, image: Image) -> bytes:
        """Raises ImageStoreError, or FxError if the image is lost."""
        try:
            if self._media is not None:
                data = await self._media.get(f"sha256/{image.sha256}")
            else:
                data = await self._store.get_blob(session, image.sha256)
        except FxJournalInvalidError:
            data = None
        except Exception as error:
            raise ImageStoreError(f"The image {image.sha256} could not be read: {error!r}.") from error
        if data is None or sha256(data).hexdigest() != image.sha256:
            raise FxError(
                f"The image {image.sha256} is missing from its store, or has been altered. Restore it.",
                code="FX_JOURNAL_IMAGE_MISSING",
            )
        return data


class ContextImages:
    """The bytes of the images that a session's requests carry. Each is fetched once for as long as it stays."""

    def __init__(self, images: ImageStore, session: str, limits: Limits) -> None:
        self.data: dict[str, bytes] = {}
        """By SHA-256."""
        self._images = images
        self._session = session
        self._limits = limits
        self._conversation: Conversation | None = None
        self._count = 0

    def is_current_for(self, conversation: Conversation) -> bool:
        return conversation is self._conversation and len(conversation.images) == self._count

    async def load(self, conversation: Conversation) -> None:
        """Raises as `ImageStore.get` does."""
        if conversation is not self._conversation:
            self._conversation = conversation
            self._count = 0
            self.data = {}
        loaded = {
            image.sha256: self.data.get(image.sha256) or await self._fetch(image)
            for image in in_context(conversation.images, self._limits)
        }
        earlier = {image.sha256 for image in conversation.images[: self._count]}
        if self.data.keys() != loaded.keys() & earlier:
            conversation.cache.clear()  # What was encoded of an earlier message is no longer right.
        self.data = loaded
        self._count = len(conversation.images)

    async def _fetch(self, image: Image) -> bytes:
        """An image's bytes, scaled down if a provider might refuse them. If that fails, the wire sends a note."""
        data = await self._images.get(self._session, image)
        with contextlib.suppress(ValueError, ImportError):
            return await asyncio.to_thread(fit_image, data) if is_oversized(data) else data
        return data
