"""HTTP clients. The official package makes one for each OAuth request, so they share the certificates."""

from typing import Any

import httpx2

_TLS = httpx2.create_ssl_context()  # At import, which is off the event loop.


def new_client(**options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=_TLS, **options)
