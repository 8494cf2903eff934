"""Where other programs keep the user's credentials. The gate asks about these, and the sandbox hides them."""

import os

_IN_HOME = (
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


def credential_places() -> list[str]:
    home = os.path.expanduser("~")
    return [f"{home}/{name}" for name in _IN_HOME]
