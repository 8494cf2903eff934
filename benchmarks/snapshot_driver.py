"""Times the two snapshots of a turn that changes one file in the current folder, in CPU time. Prints a line of JSON."""

import json
import os
import time
from pathlib import Path

from fx.workspace.paths import Workspace
from fx.workspace.snapshots.recording import Recording
from fx.workspace.snapshots.vault import DATABASE, open_vault, vault_folder

root, session, changed = os.getcwd(), str(os.getpid()), Path("package7/module7/part7/changed.py")
started = time.process_time()
recording = Recording(Workspace(root), session, "turn", lambda: False)
begun = time.process_time()
changed.write_text(session)
recording.end()
ended = time.process_time()
changed.unlink()
with open_vault(folder := vault_folder(root)) as vault:
    [step] = vault.steps(session)
    is_right = list(step.changes) == [os.fsencode(changed.absolute())]
figures = {"begin_ms": (begun - started) * 1e3, "end_ms": (ended - begun) * 1e3}
print(json.dumps(figures | {"stored_mb": os.path.getsize(f"{folder}/{DATABASE}") / 1e6, "is_right": is_right}))
