"""Google ADK. A step runs the agent in charge until it yields calls, and is closed before it can run them."""

from libfx.adapters.frameworks.google_adk.adapter import GoogleAdk as adapt

__all__ = ["adapt"]
