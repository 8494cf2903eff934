"""Reinstalls fx from where this copy came from, with the tool that installed it.

It never asks an index for `libfx` by name, since that would be a stranger's package.
"""

import importlib.util
import json
import sys
import tomllib
from collections.abc import Callable
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import fx
import libfx
from fx.commands.report import Report
from fx.commands.upgrade.builds import InstallError, install, read_receipt, run


def upgrade(notify: Callable[[str], None]) -> Report:
    """Raises FxError."""
    prefix = Path(sys.prefix).resolve()
    site = Path(fx.__file__).resolve().parent.parent
    if (before := _installed(site)) is None:
        raise _refusal(f"This fx runs from the source in {site}. Update that, as with `git pull`.")
    files, receipt = _files(before), read_receipt(prefix)
    source = receipt.source if receipt else _source(before)
    path = Path(url2pathname(urlsplit(source).path)) if source.startswith("file:") else None
    if path and not path.exists():
        raise _refusal(f"This fx came from {path}, which is gone. Put it back, or install fx again.")
    notify(f"Reinstalling from {path or source}.")
    try:
        if receipt:
            site = install(prefix.parent, receipt) / site.relative_to(prefix)
        else:
            _reinstall(prefix, source, in_user_site=not site.is_relative_to(prefix))
    except InstallError as error:
        raise libfx.FxError(str(error), code="UpgradeFailed") from None
    if (after := _installed(site)) is None:
        raise libfx.FxError(f"fx was installed, but not in {site}. Check `fx --version`.", code="UpgradeFailed")
    status = "up_to_date" if _files(after) == files else "upgraded"
    data = {"current": fx.__version__, "latest": after.version, "channel": "stable", "status": status}
    text = f"Upgraded fx from {fx.__version__} to {after.version}. Restart any that is running."
    if status == "up_to_date":
        advice = " For a newer one, `git pull` there first." if path and (path / ".git").exists() else ""
        text = f"fx {after.version} is the same as its source.{advice}"
    return Report({"kind": "upgrade", **data}, text)


def _installed(site: Path) -> Distribution | None:
    importlib.invalidate_caches()
    return next(iter(distributions(name="libfx", path=[str(site)])), None)


def _files(installed: Distribution) -> set[str]:
    """Each with its hash. The version alone would not tell two commits apart."""
    lines = (installed.read_text("RECORD") or "").splitlines()
    return {line for line in lines if line.startswith(("fx/", "libfx/")) and "__pycache__" not in line}


def _source(installed: Distribution) -> str:
    """Installers record it as PEP 610 says."""
    if not (origin := json.loads(installed.read_text("direct_url.json") or "{}")):
        raise _refusal("This fx does not record where it came from. Upgrade it the way that you installed it.")
    url: str = origin["url"].replace(" ", "%20")
    if vcs := origin.get("vcs_info"):
        url = "@".join(filter(None, [f"{vcs['vcs']}+{url}", vcs.get("requested_revision")]))
    return f"{url}#subdirectory={folder}" if (folder := origin.get("subdirectory")) else url


def _reinstall(prefix: Path, source: str, *, in_user_site: bool) -> None:
    """uv and pipx remember the source, the extras and what was added. They are pointed at this very copy."""
    receipt = prefix / "uv-receipt.toml"
    if receipt.exists():
        [link, *_] = (
            Path(entry["install-path"]) for entry in tomllib.loads(receipt.read_text())["tool"]["entrypoints"]
        )
        folders = {"UV_TOOL_DIR": str(prefix.parent), "UV_TOOL_BIN_DIR": str(link.parent)}
        run("uv", "tool", "upgrade", "--compile-bytecode", "--reinstall-package", "libfx", prefix.name, **folders)
    elif (prefix / "pipx_metadata.json").exists():
        run(
            "pipx",
            "reinstall",
            "--python",
            Path(sys.executable).resolve(),
            prefix.name,
            PIPX_HOME=str(prefix.parents[1]),
        )
    elif importlib.util.find_spec("pip"):
        pip = (sys.executable, "-P", "-m", "pip", "install", *(["--user"] if in_user_site else []))
        run(*pip, source)  # For its dependencies. pip keeps a copy whose version is the same.
        run(*pip, "--force-reinstall", "--no-deps", source)
    else:
        run("uv", "pip", "install", "--python", sys.executable, "--reinstall-package", "libfx", source)


def _refusal(message: str) -> libfx.FxError:
    return libfx.FxError(message, code="UpgradeUnavailable")
