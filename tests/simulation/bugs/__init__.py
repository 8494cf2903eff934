"""Bugs to plant in the engine, to show that the invariants can fail. Each is a patch, and the runs that expose it."""

from simulation.bugs import calls, compaction, inputs, turns
from simulation.bugs.planting import BUGS

__all__ = ["BUGS", "calls", "compaction", "inputs", "turns"]
