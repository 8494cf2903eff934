"""Print the session graph as JSON: its steps, transitions and actions."""

import argparse
import json
import sys

from libfx.core.graph import render_session_graph


def describe(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace) -> None:
    sys.stdout.write(json.dumps(render_session_graph(), indent=2) + "\n")
