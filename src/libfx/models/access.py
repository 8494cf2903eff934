"""Where a provider's requests get their credentials, and the masking of every one that was used."""

import os

from libfx.core.errors import ModelError
from libfx.core.masks import Masks
from libfx.models.credentials import Credentials
from libfx.net.transport import Transport


class Access:
    """A fixed key. Without one, the token in `variable`, which its host may replace at any time."""

    def __init__(self, api_key: str | None = None, *, variable: str | None = None) -> None:
        self.if_refused = ""
        """What to tell a user whose credentials do not work, in place of the usual advice."""
        self._fixed = Credentials(api_key=api_key) if api_key else None
        self._variable = variable
        self.masks = Masks()
        self.masks.add(api_key or "", os.environ.get(variable or "", "").strip())

    def use_variable(self, variable: str) -> None:
        """Prefer the token there to the key."""
        self._fixed = None
        self._variable = variable
        self.masks.add(os.environ.get(variable, "").strip())

    async def current(self, transport: Transport, session_id: str) -> Credentials | None:
        """The credentials for a request. Raises ModelError."""
        if self._fixed or not self._variable or not (token := os.environ.get(self._variable, "").strip()):
            return self._fixed
        self.masks.add(token)
        try:
            return Credentials(access_token=token)
        except ValueError as error:
            raise ModelError(f"{error} Check {self._variable}.", code="FX_MODEL_AUTH") from None

    async def renewed(self, transport: Transport, session_id: str, refused: Credentials) -> Credentials | None:
        """Others to try in place of those that got a 401, if there are any. Raises ModelError."""
        return None

    def advice(self, refused: Credentials | None) -> str:
        """What to do when the provider will not take them."""
        if refused and refused.access_token:
            return self.if_refused or (f"Renew {self._variable}." if self._variable else "Sign in again.")
        return self.if_refused or ("Check the API key." if refused else "Check the API key: none was sent.")
