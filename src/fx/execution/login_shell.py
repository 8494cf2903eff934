"""What the user's login shell sets up, captured once so that no command pays for the startup files."""

import asyncio
import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping

from msgspec import Struct

from fx.config.guarded_places import STARTUP_FILES
from fx.execution.guardian import Guardian
from fx.execution.output import Output
from fx.execution.process import PYTHON, Process, Program
from fx.workspace.paths import is_within

SECONDS = 10
MAX_BYTES = 8 << 20

# Each prints its options, its names and its definitions, with a NUL after each. Functions come before aliases,
# or an alias would be expanded inside them a second time.
_CAPTURE = {
    "bash": r"""builtin shopt -s; builtin printf '\0'; builtin compgen -a -A function; builtin printf '\0'
builtin echo 'builtin unalias -a; builtin shopt -s extglob'; builtin declare -f; builtin shopt -p extglob
builtin alias -p; builtin echo 'builtin shopt -s expand_aliases'; builtin printf '\0'""",
    "zsh": r"""builtin setopt; builtin printf '\0'; builtin print -rl -- ${(k)aliases} ${(k)galiases} ${(k)functions}
builtin printf '\0'; builtin print -r -- "builtin unalias -m '*'"; builtin typeset -p fpath; builtin typeset -f
builtin alias -L; builtin printf '\0'""",
}
_ENVIRONMENT = r"import os; os.write(1, b''.join(b'%s=%s\0' % pair for pair in os.environb.items()) + b'.')"
# Those that change what a command means. The others are about history, completion and the prompt.
_OPTIONS = (
    *("extglob", "globstar", "nullglob", "dotglob", "nocaseglob", "nocasematch", "lastpipe", "extendedglob"),
    *("globdots", "kshglob", "nonomatch", "numericglobsort", "shwordsplit", "braceccl", "noequals", "globstarshort"),
)
_TRANSIENT = ("PWD", "OLDPWD", "SHLVL", "_", "PS1", "PROMPT_COMMAND", "LINES", "COLUMNS")


class ShellSnapshot(Struct, frozen=True):
    environment: dict[str, str]
    flags: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    """The names of the user's aliases and functions."""
    definitions: str = ""
    """The file that defines them."""

    def arguments(self, command: str) -> list[str]:
        """The shell's arguments for a command.

        Loading the definitions can take tens of milliseconds, so it is done only for a command that names one.
        """
        if self.names and not self.names.isdisjoint(re.split(r"""[\s;&|()<>`'"]+""", command)):
            command = f"builtin source {shlex.quote(self.definitions)} 2>/dev/null; builtin eval {shlex.quote(command)}"
        return [*self.flags, "-c", command]


class LoginShell:
    """Captures at the first command, and again when a startup file has changed."""

    def __init__(
        self,
        shell: str,
        guardian: Guardian,
        distrusted: set[str],
        warn: Callable[[str], None],
        on_change: Callable[[], None],
    ) -> None:
        self._shell = shell
        self._kind = os.path.basename(shell)
        self._guardian = guardian
        self._warn = warn
        self._on_change = on_change
        self.clean = ShellSnapshot(dict(os.environ), ("-f",) if self._kind == "zsh" else ())
        self._distrusted = distrusted
        """Folders that commands can write to. The startup files run unconfined, so they find no program there."""
        self._first: Mapping[str, str] | None = None
        self._taken: tuple[list[int], asyncio.Task[ShellSnapshot]] | None = None
        self._count = 0

    async def snapshot(self, *, reload: bool = False) -> ShellSnapshot:
        if self._kind not in _CAPTURE or self._shell != os.environ.get("SHELL"):
            return self.clean
        stamps = _stamps()
        if self._taken is None or reload or self._taken[0] != stamps:
            if self._taken:
                self._on_change()
            self._taken = stamps, asyncio.create_task(self._capture_or_warn())
        return await asyncio.shield(self._taken[1])

    async def _capture_or_warn(self) -> ShellSnapshot:
        try:
            return await self._capture()
        except OSError as error:
            self._warn(
                f"Your {self._kind} startup files could not be loaded: {error}. Commands get fx's own environment, "
                "without your aliases. The files can test for $FX_SNAPSHOT to skip what needs a terminal."
            )
            return self.clean

    async def _capture(self) -> ShellSnapshot:
        self._count += 1
        file = os.path.join(self._guardian.scratch(), f"shell-{self._count}")
        dump = shlex.join([PYTHON, "-I", "-S", "-c", _ENVIRONMENT])
        script = f"{{ {_CAPTURE[self._kind]}\ncommand {dump}; }} >| {shlex.quote(file)}"
        # Not in the workspace, where a startup file might load a stranger's settings.
        home = os.path.expanduser("~")
        folder = home if os.path.isdir(home) else "/"
        inherited = _without(self._distrusted, os.environ) | {"FX_SNAPSHOT": "1"}
        program = Program([self._shell, "-l", "-i", "-c", script], folder, inherited)
        process = Process(program, self._guardian, Output(lambda _: None))
        if not await process.wait(SECONDS):
            await process.stop(force=True)
            raise OSError(f"they took more than {SECONDS} s")
        process.close()
        if not os.path.exists(file):
            raise OSError("they ended or replaced the shell")
        with open(file, "r+b") as captured:
            data = captured.read(MAX_BYTES)
            captured.truncate(0)  # The environment may hold secrets, and stays in memory.
            if not data.endswith(b"\0."):
                raise OSError(f"they define more than {MAX_BYTES >> 20} MiB, or the shell failed")
            options, names, definitions, *variables, _ = map(os.fsdecode, data.split(b"\0"))
            captured.seek(0)
            captured.write(os.fsencode(definitions))
        switch = "-O" if self._kind == "bash" else "-o"
        flags = [word for name in options.split() if name in _OPTIONS for word in (switch, name)]
        environment = self._merge(dict(variable.partition("=")[::2] for variable in variables))
        return ShellSnapshot(environment, (*self.clean.flags, *flags), frozenset(names.split()), file)

    def _merge(self, captured: dict[str, str]) -> dict[str, str]:
        """What fx was started with wins, such as an active virtualenv, unless a startup file has since changed it."""
        captured = {name: value for name, value in captured.items() if name not in _TRANSIENT and name[:3] != "FX_"}
        self._first = first = self._first or captured
        changed = {name: value for name, value in captured.items() if first.get(name) != value}
        path = merge_paths(os.environ.get("PATH", os.defpath), captured.get("PATH", ""))
        return captured | self.clean.environment | changed | {"PATH": path}


def merge_paths(inherited: str, captured: str) -> str:
    """The startup files' folders go after the user's own, and before the system's if they put them there."""
    system = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")

    def split(path: str) -> tuple[list[str], list[str]]:
        folders = list(filter(None, path.split(os.pathsep)))
        at = next((index for index, folder in enumerate(folders) if folder in system), len(folders))
        return folders[:at], folders[at:]

    (own, rest), (before, after) = split(inherited), split(captured)
    return os.pathsep.join(dict.fromkeys([*own, *before, *rest, *after]))


def _without(folders: Collection[str], environment: Mapping[str, str]) -> dict[str, str]:
    """The environment, with no place in these folders on any search path."""

    def is_outside(entry: str) -> bool:
        return not any(is_within(path, folder) for path in (entry, os.path.realpath(entry)) for folder in folders)

    def cleaned(path: str) -> str:
        return os.pathsep.join(entry for entry in path.split(os.pathsep) if entry[:1] != "/" or is_outside(entry))

    return {name: cleaned(value) if name.endswith("PATH") else value for name, value in environment.items()}


def _stamps() -> list[int]:
    home = os.path.expanduser("~")
    paths = (f"{os.environ.get('ZDOTDIR', home) if name[1] == 'z' else home}/{name}" for name in STARTUP_FILES)
    return [os.stat(path).st_ctime_ns if os.access(path, os.F_OK) else 0 for path in paths]
