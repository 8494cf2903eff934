"""What goes wrong, as JSON-RPC errors whose message says it all: editors seldom show an error's data."""

from typing import Any, TypeVar

from acp import RequestError
from pydantic import BaseModel, ValidationError

import libfx

M = TypeVar("M", bound=BaseModel)
_CODES = {
    **dict.fromkeys(("NoModel", "MissingCredentials", "FX_MODEL_AUTH"), -32000),
    **dict.fromkeys(("InvalidImage", "InvalidCursor", "InvalidDirectory", "FX_INPUT_TOO_LARGE"), -32602),
    "NothingToRecover": -32600,
    "SessionNotFound": -32002,
}


def invalid(problem: str) -> RequestError:
    return RequestError(-32602, problem)


def failure(error: libfx.ErrorInfo) -> RequestError:
    return RequestError(_CODES.get(error.code, -32603), error.message, {"code": error.code})


def checked(kind: type[M], value: Any, what: str = "The request", context: Any = None) -> M:
    """Validate strictly. The package's own router would silently drop a server or a prompt that it cannot read."""
    try:
        return kind.model_validate(value, context=context)
    except ValidationError as error:
        first = error.errors()[0]
        raise invalid(
            f"{what} is not valid at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg'][:300]}."
        ) from None


def extensions(holder: Any) -> dict[str, Any]:
    """What is under `_meta.fx`."""
    match holder:
        case {"_meta": {"fx": dict(found)}}:
            return found
    return {}
