"""How a failed fetch or search reaches the model."""

import libfx


class WebError(libfx.ToolExecutionError):
    def __init__(self, kind: str, message: str, suggestion: str = "Try another source, or tell the user.") -> None:
        super().__init__(message, suggestion=suggestion, kind=kind)
