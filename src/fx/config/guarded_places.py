"""The user's files that both the gate and the sandbox guard."""

import os

_CREDENTIALS = (
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".vault-token",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".terraform.d/credentials.tfrc.json",
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".local/share/keyrings",
    "Library/Keychains",
)
"""Other programs keep these. The gate asks about them, and the sandbox hides them."""

STARTUP_FILES = (
    *(".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".bash_logout"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"),
)
_RUN_LATER_IN_HOME = (
    *STARTUP_FILES,
    *(".gitconfig", ".config/git", ".config/autostart", ".config/systemd", ".config/fish", "Library/LaunchAgents"),
)
"""A change to one would get a program run unasked. The gate reviews it, and the sandbox keeps them read-only."""

_RUN_LATER_ELSEWHERE = (".git", ".githooks", ".husky", ".ssh", ".envrc", ".fx.json", ".mcp.json", "LaunchAgents")
"""The sandbox guards only those that git uses, since a checkout must be able to write the rest."""


def credential_places() -> list[str]:
    home = os.path.expanduser("~")
    return [f"{home}/{name}" for name in _CREDENTIALS]


def run_later_below(folder: str) -> list[str]:
    """Those of the home folder that lie below this one. A user who works in one of them has chosen to change it."""
    home = os.path.realpath(os.path.expanduser("~"))
    places = (f"{home}/{name}" for name in _RUN_LATER_IN_HOME)
    return [place for place in places if place.startswith(f"{folder.rstrip('/')}/")]


def is_run_later(path: str) -> bool:
    """In whatever folder, and whatever its case."""
    enclosed = f"/{path.lower()}/"
    return any(f"/{name.lower()}/" in enclosed for name in (*_RUN_LATER_IN_HOME, *_RUN_LATER_ELSEWHERE))
