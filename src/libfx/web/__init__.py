"""An agent over HTTP. It needs the `web` extra."""

from libfx.core.extras import needs

with needs("web", "libfx.web"):
    from libfx.web.access import Action, Grant
    from libfx.web.guard import Guard
    from libfx.web.routes import app

__all__ = ["Action", "Grant", "Guard", "app"]
