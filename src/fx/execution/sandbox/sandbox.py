"""One workspace's sandbox. Nothing is imported or started until a command needs it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fx.config.settings import SandboxSetting
from fx.execution.terms import Enforcement, Terms
from libfx.host import PRESETS

if TYPE_CHECKING:
    from fx.execution.process import Process, Program
    from fx.execution.sandbox.layout import Layout
    from fx.execution.sandbox.mechanism import Mechanism


class Sandbox:
    """`setting` is asked for each command, since the user may change it."""

    def __init__(self, root: str, setting: Callable[[], SandboxSetting]) -> None:
        self.root = root
        self.servers: list[Process] = []
        """The background jobs that were started here."""
        self.obstacles: list[str] = []
        """Why each better mechanism is not in use."""
        self._setting = setting
        self._found: Mechanism | None = None
        self._places: tuple[str, str] | None = None
        """The folders that commands get for caches, and as /tmp."""
        self._looking = threading.Lock()

    def mechanism(self) -> "Mechanism | None":
        """The best one that works here. The first call starts programs, so make it off the event loop."""
        if self._setting() == "none":
            return None
        with self._looking:
            if not (self._found or self.obstacles):
                self._found = self._find()
        return self._found

    def enforced(self) -> Enforcement:
        if mechanism := self.mechanism():
            return mechanism.enforcement
        return "missing" if self._setting() == "os" else "none"

    def keeps_apart(self, path: str) -> bool:
        """Whether a command has made this path in the /tmp that only commands see."""
        return bool(self._places and path.startswith("/tmp/") and os.path.lexists(self._places[1] + path[4:]))

    def confine(
        self, program: "Program", terms: Terms, added: Sequence[str], scratch: Callable[[], str]
    ) -> "tuple[Program, Layout | None]":
        """Raises OSError rather than let a command run with less than the settings ask for."""
        if not terms.sandboxed or self._setting() == "none":
            self.link()
            return program, None
        from fx.execution.sandbox.caches import cache_variables
        from fx.execution.sandbox.layout import lay_out
        from fx.execution.sandbox.mechanism import Unavailable

        if (mechanism := self.mechanism()) is None:
            if self._setting() == "os":
                raise OSError(f'the "sandbox" setting is "os", but {" and ".join(self.obstacles)}')
            return program, None
        cache, temp = self._open_places(scratch())
        layout = lay_out([self.root, *added], cache, temp, terms)
        keys = {name for preset in PRESETS.values() for name in preset.key_variables}
        environment = {name: value for name, value in program.environment.items() if name not in keys}
        environment |= cache_variables(cache, environment, network=terms.network)
        try:
            return mechanism.confine(replace(program, environment=environment), layout, self.servers), layout
        except Unavailable as error:
            raise OSError(str(error)) from None

    def link(self) -> dict[int, int]:
        """Make `servers` reachable. Returns the ports that have another number outside."""
        return self._found.link(self.servers) if self._found else {}

    def close(self) -> None:
        if self._found:
            self._found.close()
            self._found = None

    def _open_places(self, scratch: str) -> tuple[str, str]:
        if self._places is None or not all(map(os.path.isdir, self._places)):
            from fx.config.profile import folder_name
            from fx.execution.sandbox.caches import open_cache

            temp = os.path.join(scratch, folder_name(self.root)[-8:])
            os.makedirs(temp, 0o700, exist_ok=True)
            self._places = open_cache(self.root, temp), temp
        return self._places

    def _find(self) -> "Mechanism | None":
        from fx.execution.sandbox.mechanism import Unavailable

        for kind in _mechanisms():
            try:
                return kind()
            except (Unavailable, OSError) as error:
                self.obstacles.append(str(error))
        self.obstacles = self.obstacles or [f"fx has none for {sys.platform}"]
        return None


def _mechanisms() -> "Iterator[type[Mechanism]]":
    if sys.platform == "darwin":
        from fx.execution.sandbox.seatbelt import Seatbelt

        yield Seatbelt
    elif sys.platform == "linux":
        from fx.execution.sandbox.bubblewrap import Bubblewrap

        yield Bubblewrap
        from fx.execution.sandbox.landlock import Landlock

        yield Landlock
