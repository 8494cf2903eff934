"""A lasting folder for each workspace's caches. The user's own stay read-only, so a command cannot poison them."""

import contextlib
import os
from collections.abc import Mapping

from fx.config.profile import folder_name

_CACHES = {
    "npm_config_cache": "npm",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
    "GRADLE_USER_HOME": "gradle",
    "MPLCONFIGDIR": "matplotlib",
}
# These work read-only. So the user's downloads serve, until a command with the network fetches the workspace's own.
_DOWNLOADS = {
    "CARGO_HOME": ".cargo",
    "GOMODCACHE": "go/pkg/mod",
    "NUGET_PACKAGES": ".nuget/packages",
    "HF_HOME": ".cache/huggingface",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
    "CYPRESS_CACHE_FOLDER": ".cache/Cypress",
    "COREPACK_HOME": ".cache/node/corepack",
    "POETRY_VIRTUALENVS_PATH": ".cache/pypoetry/virtualenvs",
}


def cache_folder(workspace: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.cache")
    return os.path.join(os.path.realpath(base), "fx", folder_name(workspace))


def open_cache(workspace: str, fallback: str) -> str:
    with contextlib.suppress(OSError):
        folder = cache_folder(workspace)
        os.makedirs(folder, 0o700, exist_ok=True)
        return folder
    return fallback


def cache_variables(cache: str, environment: Mapping[str, str], *, network: bool) -> dict[str, str]:
    variables = {"XDG_CACHE_HOME": cache} | {name: f"{cache}/{folder}" for name, folder in _CACHES.items()}
    home = os.path.expanduser("~")
    for name, usual in _DOWNLOADS.items():
        own = f"{cache}/{name.lower()}"
        users = environment.get(name) or f"{home}/{usual}"
        if network or os.access(own, os.F_OK):
            variables[name] = own
        elif os.access(users, os.F_OK):
            variables[name] = users
    return variables
