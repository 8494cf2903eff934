"""How an optional part says that its extra is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from libfx.core.errors import FxError


class MissingExtraError(FxError, ImportError):
    """A part of libfx was used without the packages that it needs."""

    code = "FX_EXTRA_MISSING"


@contextmanager
def needs(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an extra's packages: `with needs("s3", "S3MediaStore"): import boto3`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] == "libfx":
            raise
        raise MissingExtraError(
            f"{feature} needs libfx's {extra} extra, and the module {error.name} is not installed. {_advice(extra)}"
        ) from None


def _advice(extra: str) -> str:
    # No index holds libfx, so no command here may ask one for that name.
    in_a_clone = f"`pip install '.[{extra}]'` in a clone of libfx."
    packages = " ".join(f"'{requirement}'" for requirement in _requirements(extra))
    return f"Run `pip install {packages}`, or {in_a_clone}" if packages else f"Run {in_a_clone}"


def _requirements(extra: str) -> list[str]:
    from importlib import metadata

    try:
        declared = metadata.requires("libfx") or []
    except metadata.PackageNotFoundError:
        return []
    pairs = (line.replace('"', "'").partition(";") for line in declared)
    return [
        name.strip() for name, _, marker in pairs if f"extra == '{extra}'" in marker and not name.startswith("libfx")
    ]
