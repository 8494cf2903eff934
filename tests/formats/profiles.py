"""A profile that fx has been used with, and its workspace: `profile.db` is its sessions, and `profile.json` the rest.

Released fixtures rely on these values, and on those of the tour.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from fx.config.profile import folder_name
from support.forks import Forks
from support.fx import temporary_fx
from support.slash import Slash
from support.tour import READING, Tour

KEPT_KEY = "the-key-in-the-keyring"
TYPED = ["/rename A tour é", "/budget tokens 1"]
REMEMBER = '/permissions remember deny shell {"command": "make"}'
_ELSEWHERE = {"sessions", "snapshots", "backups"}


def use_keyring(fx):
    del fx.env["FX_DISABLE_KEYCHAIN"]
    fx.env |= {"PYTHON_KEYRING_BACKEND": "support.keyrings.Ring", "TEST_KEYRING": str(fx.home / "ring.json")}
    fx.env["PYTHONPATH"] = str(Path(__file__).parents[1])


def make_profile(folder):
    with temporary_fx() as fx, Forks(fx) as forks:
        (tour := Tour(fx, forks)).begin()
        with Slash(fx, "-c") as shell:
            shell.ready().run(TYPED[0], "A tour é")
            shell.send(REMEMBER)
            shell.until(lambda: "Remember it" in shell.text)
            shell.send("Remember")
            shell.until(lambda: "Remembered in this session" in shell.text)
            shell.run(TYPED[1], " of 1")
            shell.quit()
        (fx.home / "ring.json").write_text("{}")
        use_keyring(fx)
        setup = f"setup kept --base-url {fx.server.url}/v1 --model m --key-stdin --no-check"
        assert fx.run(*setup.split(), input=KEPT_KEY).returncode == 0
        about = {"top": str(top := fx.home.parent), "server": fx.server.url, "session": tour.session}
        paths = (path for path in sorted(top.rglob("*")) if path.is_file() and not _ELSEWHERE & set(path.parts))
        files = {str(path.relative_to(top)): path.read_text() for path in paths if path.suffix != ".lock"}
        stored = about | {"files": files, "answers": tour.play(READING)}
        (folder / "profile.json").write_text(json.dumps(stored, indent=1) + "\n")
        with contextlib.closing(sqlite3.connect(fx.profile / "sessions/sessions.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "profile.db")])


def unpack_profile(folder, fx):
    """Lay it out for `fx`, whose folder and model server take the place of those that it was made with."""
    text = (folder / "profile.json").read_text()
    then, top = json.loads(text), fx.home.parent
    moved = {then["top"]: str(top), then["server"]: fx.server.url}
    for old, new in (moved | {folder_name(f"{then['top']}/work"): folder_name(str(fx.work))}).items():
        text = text.replace(old, new)
    for name, content in (stored := json.loads(text))["files"].items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)
    (fx.profile / "sessions").mkdir()
    shutil.copy(folder / "profile.db", fx.profile / "sessions/sessions.db")
    return stored | {"top": then["top"]}
