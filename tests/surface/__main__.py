"""Writes surface.txt, unless that would take something away."""

import sys

from surface import ROOT, SNAPSHOT, broken

sys.path.append(str(ROOT / "benchmarks"))

from surface.whole import surface

now = surface()
if lost := broken(SNAPSHOT.read_text().splitlines() if SNAPSHOT.exists() else [], now):
    sys.exit("\n".join(["These were released, and must keep working:", *lost]))
SNAPSHOT.write_text("".join(f"{line}\n" for line in now))
