"""How a request is turned down: a status, and JSON with a stable code."""

from starlette.responses import JSONResponse, Response

from libfx.core.errors import FxError
from libfx.core.text import well_formed


class Refusal(FxError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message, code=code)
        self.status = status

    @property
    def body(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": well_formed(str(self))}}

    def response(self) -> Response:
        headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(self.status)
        return JSONResponse(self.body, self.status, headers)
