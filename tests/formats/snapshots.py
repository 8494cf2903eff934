"""A workspace's snapshots: a turn that changed every kind of path, and a rewind of it that has yet to be done."""

import os
import shutil
import subprocess
import tempfile
from unittest import mock

from fx.workspace.paths import Workspace
from fx.workspace.snapshots.recording import Recording
from fx.workspace.snapshots.reversal import Reversal
from fx.workspace.snapshots.vault import DATABASE, Move, Step, open_vault, vault_folder

BEFORE = "mkdir gone; echo old | tee edited gone/file; chmod 600 edited gone/file; chmod 750 gone; ln -s edited link"
TURN = "echo new > edited; chmod 700 edited; rm -r gone link; echo made > made; chmod 600 made"
MOVE = Move(9, 2, "Took it back.", "[It was taken back.]")


def play(script, folder):
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True)


def make_snapshots(folder):
    with tempfile.TemporaryDirectory() as top, mock.patch.dict(os.environ, FX_HOME=f"{top}/profile"):
        os.mkdir(work := os.path.realpath(f"{top}/work"))
        play(BEFORE, work)
        recording = Recording(Workspace(work), "s", "m1", lambda: False)
        play(TURN, work)
        recording.end()
        with open_vault(vault_folder(work)) as vault:
            [turn] = vault.steps("s")
            vault.save(Step("s", turn.roots, move=MOVE, changes=Reversal(vault, [turn]).changes, can_be_undone=True))
        shutil.copy(f"{vault_folder(work)}/{DATABASE}", folder)
