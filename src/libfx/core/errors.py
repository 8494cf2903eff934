"""The error tree. Bad arguments raise TypeError or ValueError instead."""

from msgspec import Struct

# The codes that libfx itself acts on, in a layer other than the one that raises them.
CONTEXT_OVERFLOW = "FX_MODEL_CONTEXT_OVERFLOW"
SPEND_LIMIT = "FX_SPEND_LIMIT"


class ErrorInfo(Struct, frozen=True):
    """An error as it is stored, and as a turn's result reports it."""

    name: str
    message: str
    code: str


class FxError(Exception):
    """The root of every error that libfx raises. `code` is stable; the message is for people."""

    code = "FX_ERROR"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code

    @property
    def info(self) -> ErrorInfo:
        return ErrorInfo(type(self).__name__, str(self), self.code)


class FxStoreError(FxError):
    """The store could not be read or written."""

    code = "FX_STORE_FAILED"


class FxJournalInvalidError(FxStoreError):
    """Stored data is damaged. It is left as it was found."""

    code = "FX_JOURNAL_INVALID"


class FxJournalVersionError(FxStoreError):
    """The store was written by a newer libfx."""

    code = "FX_JOURNAL_VERSION"


class FxFencedError(FxError):
    """Another worker has taken the session over, so this one may write no more."""

    code = "FX_FENCED"

    def __init__(self, message: str = "Another worker has taken the session over.") -> None:
        super().__init__(message)


class FxSessionNotFoundError(FxError):
    """No session is stored under this id."""

    code = "FX_SESSION_NOT_FOUND"

    def __init__(self, session: str) -> None:
        super().__init__(f"There is no session {session}.")


class AgentSessionFailedError(FxError):
    """The session has passed its state limit. It can be read, but takes no more input."""

    code = "FX_SESSION_FAILED"


class ModelError(FxError):
    """A model request failed. The turn repeats it if it is `retryable`."""

    code = "FX_MODEL_FAILED"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, code=code)
        self.retryable = retryable
        self.retry_after = retry_after


class SignInError(FxError):
    """A sign-in, or the renewal of one, failed. Another try may succeed if it is `retryable`."""

    code = "FX_SIGN_IN_FAILED"

    def __init__(self, message: str, *, code: str | None = None, retryable: bool = False) -> None:
        super().__init__(message, code=code)
        self.retryable = retryable


class ToolExecutionError(FxError):
    """Raised by a tool that failed and knows what it did. The call is not repeated.

    The model reads the message, `suggestion` (how to succeed) and `kind` (a short snake_case name).
    """

    code = "FX_TOOL_FAILED"

    def __init__(self, message: str, *, suggestion: str = "", kind: str = "tool_failed") -> None:
        super().__init__(message)
        self.suggestion = suggestion
        self.kind = kind


class ToolOutcomeUnknownError(FxError):
    """Raised by a tool that cannot tell whether it took effect. The call is not repeated."""

    code = "FX_TOOL_OUTCOME_UNKNOWN"


class ToolThrewError(FxError):
    """A JavaScript tool threw. Unlike a Python tool's exception, this ends the turn, once the result is recorded."""

    code = "FX_TOOL_THREW"
