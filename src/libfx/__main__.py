"""`python -m libfx COMMAND`"""

import argparse
import sys

from libfx.commands import copy, graph, serve, worker
from libfx.core.errors import FxError

COMMANDS = {"worker": worker, "serve": serve, "graph": graph, "copy": copy}
"""Each module has `describe(parser)` and `run(arguments)`, and its docstring is its help."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m libfx")
    parsers = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        about = command.__doc__ or ""
        command.describe(parsers.add_parser(name, help=about.partition("\n")[0], description=about))
    arguments = parser.parse_args()
    try:
        COMMANDS[arguments.command].run(arguments)
    except argparse.ArgumentError as error:
        parsers.choices[arguments.command].error(str(error))
    except FxError as error:
        sys.exit(f"libfx: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
