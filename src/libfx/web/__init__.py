"""An agent over HTTP. It needs the `web` extra."""

from libfx.core.extras import needs

with needs("web", "libfx.web"):
    from libfx.web.guard import Guard

__all__ = ["Guard"]
