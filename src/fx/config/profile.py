"""The profile folder: `~/.fx`, or `FX_HOME`."""

import os

from fx.config.document import ConfigError


def profile_path(*names: str) -> str:
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("FX_HOME") or "~/.fx")), *names)


def make_profile_folder(*names: str) -> str:
    """Make the profile, and the folder at `names` in it. Raises OSError."""
    for depth in range(len(names) + 1):  # `makedirs` would leave all but the last open to other users.
        folder = profile_path(*names[:depth])
        os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def create_profile() -> None:
    """Raises ConfigError."""
    try:
        make_profile_folder()
    except OSError as error:
        advice = "Set FX_HOME to a folder that you can write to, or pass --no-save."
        raise ConfigError(f"Cannot create {profile_path()}: {error.strerror}. {advice}") from None


def folder_name(workspace: str) -> str:
    """For a folder that fx keeps for one workspace: its last name, and a hash of its path."""
    from hashlib import sha256

    name = "".join(letter for letter in os.path.basename(workspace) if letter.isascii() and letter.isalnum())
    return f"{name[:24] or 'workspace'}-{sha256(os.fsencode(workspace)).hexdigest()[:16]}"
