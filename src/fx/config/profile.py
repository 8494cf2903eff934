"""The profile folder: `~/.fx`, or `FX_HOME`."""

import os


def profile_path(*names: str) -> str:
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("FX_HOME") or "~/.fx")), *names)


def create_profile() -> None:
    os.makedirs(profile_path(), 0o700, exist_ok=True)
