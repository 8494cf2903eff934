"""A coding agent, built on libfx."""

# Stated here as well as in libfx, so that `fx --version` imports nothing.
__version__ = "0.1.0"
