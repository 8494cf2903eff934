"""Keeps and fetches images: in a media store if the agent has one, else beside the journal."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec.structs import replace

from libfx.core.errors import FxError, FxJournalInvalidError
from libfx.core.messages import Image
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
