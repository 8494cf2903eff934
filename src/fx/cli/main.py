"""The entry point. It imports only what the command in hand needs."""

import gc
import sys

from fx import __version__


def main() -> int:
    arguments = sys.argv[1:]
    if arguments in (["--version"], ["-v"]):
        sys.stdout.write(f"{__version__}\n")
        return 0
    # Start-up makes many objects and no garbage, so collecting during it is wasted time.
    gc.set_threshold(100_000)
    try:
        from fx.cli import finder

        sys.meta_path.insert(0, finder)
        from fx.cli.dispatch import dispatch

        return dispatch(arguments)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # Nor is it worth collecting what the exit is about to free.
