"""The shell's views in long replies and long sessions. Each call is one run."""

import json
from functools import partial
from pathlib import Path

from figures import Figures, Rows
from peers import FX
from sandbox import Sandbox, Site

BLOCKS = "paragraph", "list", "code", "table"


def rows(measure: str, site: Site) -> Rows:
    return {FX.name: partial(_drive, measure, Sandbox(site, site.python))}


def _drive(measure: str, box: Sandbox) -> Figures:
    return dict(json.loads(box.run(str(Path(__file__).resolve().with_name("view_driver.py")), measure).output))
