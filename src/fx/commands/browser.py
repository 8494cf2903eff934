"""Opens an address in the desktop's browser, if there is one."""

import contextlib
import os
import subprocess
import sys
import threading


def open_browser(url: str) -> None:
    """Show the address as well: this may do nothing. `webbrowser` could start a text browser over the prompt."""
    has_desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if os.environ.get("FX_NO_OPEN_BROWSER") or not has_desktop or not url.startswith(("https://", "http://")):
        return
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    quiet = subprocess.DEVNULL
    with contextlib.suppress(OSError):
        process = subprocess.Popen([opener, url], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        threading.Thread(target=process.wait, daemon=True).start()
