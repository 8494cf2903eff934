"""A coding agent, built on libfx. `create_terminal` runs its shell inside another program."""

# Stated here as well as in libfx, so that `fx --version` imports nothing.
__version__ = "0.1.0"
__all__ = ["FxTerminal", "TerminalAdapter", "create_terminal"]

TYPE_CHECKING = False  # Even `typing` would delay the first frame.
if TYPE_CHECKING:
    from fx.cli.embedding import create_terminal
    from fx.terminal.shell.hosted import FxTerminal, TerminalAdapter
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'fx' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("fx.cli.embedding"), name)
