"""Times the listing of the current folder, in CPU time. Prints a line of JSON.

The first listing is whatever this process finds it to be: cold, or from the cache that an earlier one saved.
"""

import hashlib
import json
import os
import statistics
import time
from pathlib import Path

from fx.workspace.listing import list_files

times = []
for _ in range(6):
    started = time.process_time()
    paths = list_files(os.getcwd()).files
    times.append((time.process_time() - started) * 1e3)
peak_mb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3
digest = hashlib.sha256("\n".join(sorted(paths)).encode()).hexdigest()
print(
    json.dumps({"first_ms": times[0], "later_ms": statistics.median(times[1:]), "peak_mb": peak_mb, "digest": digest})
)
