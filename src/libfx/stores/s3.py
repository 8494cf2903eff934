"""Images in an S3 bucket, where every worker of a fleet can read them."""

import asyncio
import re
import threading
from contextlib import closing
from typing import Any

from libfx.core.extras import needs
from libfx.stores.media import checked_key


class S3MediaStore:
    """`client` is a boto3 S3 client. Without one, boto3 finds the credentials, region and endpoint as usual."""

    def __init__(self, bucket: str, *, prefix: str = "", client: Any = None) -> None:
        if not (isinstance(bucket, str) and re.fullmatch(r"[\w.-]{1,255}|arn:\S+", bucket, re.ASCII)):
            raise ValueError(f"{bucket!r:.80} is not a bucket's name. Give the name alone, and any folder as `prefix`.")
        if not isinstance(prefix, str):
            raise TypeError("prefix must be a string.")
        if client is None:
            with needs("s3", "S3MediaStore"):
                import boto3  # type: ignore[import-untyped]  # noqa: F401
        elif not hasattr(client, "put_object"):
            raise TypeError('client must be what boto3.client("s3") returns.')
        self._bucket = bucket
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client = client
        self._connecting = threading.Lock()

    async def put(self, key: str, data: bytes, mime_type: str) -> str:
        """It writes even if the key is there, which takes one request as a check would, and mends a damaged object."""
        name = self._prefix + checked_key(key)
        await asyncio.to_thread(self._write, name, data, mime_type)
        return f"s3://{self._bucket}/{name}"

    async def get(self, key: str) -> bytes | None:
        return await asyncio.to_thread(self._read, self._prefix + checked_key(key))

    def _write(self, name: str, data: bytes, mime_type: str) -> None:
        self._connected().put_object(Bucket=self._bucket, Key=name, Body=data, ContentType=mime_type)

    def _read(self, name: str) -> bytes | None:
        client = self._connected()
        try:
            with closing(client.get_object(Bucket=self._bucket, Key=name)["Body"]) as body:
                return bytes(body.read())
        except client.exceptions.NoSuchKey:
            return None

    def _connected(self) -> Any:
        """Made on a thread, since finding credentials can take a request."""
        with self._connecting:
            if self._client is None:
                import boto3
                from botocore.config import Config  # type: ignore[import-untyped]

                self._client = boto3.Session().client("s3", config=Config(connect_timeout=10, read_timeout=30))
            return self._client
