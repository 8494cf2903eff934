"""Every measure, by the name that `run.py --what` takes. `run.py --help` gives each one's method.

A measure has rows. Calling a row makes one run, which returns its figures by column or raises RunFailed.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from figures import Figures, Rows
from measures import adapters, agents, crash, growth, index, js, mcp, postgres, sdk, tenfold, tui
from measures.agents import FLOOR, PYTHON, baselines
from peers import ADAPTERS, AGENTS, CODEX, FX, LIBFX, PI, Peer, Sdk
from sandbox import Site


class Measure(NamedTuple):
    rows: Callable[[Site], Rows]
    needs: Peer | Sdk | None = None
    """Without it, there are no rows."""
    warms: bool = False
    """Whether a first run only warms the caches."""


def _alone(peer: Peer | Sdk, run: Callable[[Site], Figures]) -> Measure:
    return Measure(lambda site: {peer.name: partial(run, site)}, peer)


USUAL = {
    "start": Measure(
        lambda site: baselines(site, PYTHON, FLOOR) | agents.rows(site, agents.start, *AGENTS), warms=True
    ),
    "tui": Measure(lambda site: baselines(site, PYTHON) | agents.rows(site, tui.run, *AGENTS), warms=True),
    "loop": Measure(agents.loop_rows),
    "storage": _alone(FX, agents.storage),
    "crash": Measure(lambda site: agents.rows(site, crash.resume, FX, PI, CODEX)),
    "recover": Measure(lambda site: agents.rows(site, crash.recover, FX)),
    "sdk-many": Measure(partial(sdk.rows, run=sdk.many)),
    "sdk-serial": Measure(partial(sdk.rows, run=sdk.serial)),
    "sdk-long": Measure(partial(sdk.rows, run=sdk.long)),
    "sdk-idle": _alone(LIBFX, partial(sdk.at_rest, "idle")),
    "sdk-open": _alone(LIBFX, partial(sdk.at_rest, "open")),
    "sdk-compact": _alone(LIBFX, sdk.compacted),
    "postgres": Measure(postgres.rows),
    "wires": Measure(sdk.wire_rows, LIBFX),
    "adapters": Measure(adapters.rows, ADAPTERS),
    "index": Measure(index.rows, FX),
    "snapshot": Measure(index.snapshot_rows, FX),
    "mcp": Measure(mcp.rows, FX, warms=True),
    "delta": _alone(FX, partial(growth.view, "delta")),
    "resume": _alone(FX, partial(growth.view, "resume")),
    "skills": _alone(FX, growth.skills),
    "listing": _alone(FX, growth.listing),
    "js": Measure(js.rows, FX, warms=True),
}
MEASURES = USUAL | {name: Measure(partial(tenfold.rows, scale), FX) for name, scale in tenfold.SCALES.items()}
