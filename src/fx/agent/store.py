"""Where fx keeps its sessions."""

import contextlib
import os

import libfx
from fx.config.profile import profile_path

AGENT = "fx"
"""The name that fx's sessions are stored under. Other programs may keep theirs in the same store."""


def saved_sessions() -> libfx.Durability:
    return libfx.local(profile_path("sessions"))


async def keep_charges(unsaved: libfx.Durability) -> None:
    """Let `fx usage` count a run that saved no session. It makes no profile for that, and never fails the run."""
    if os.path.isdir(profile_path()):
        from libfx.host import carry_charges

        with contextlib.suppress(libfx.FxStoreError):
            await carry_charges(unsaved, saved_sessions(), AGENT)
