"""Instructions to agents: the `AGENTS.md` files of the user, of a workspace and of the folders in it."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct

from fx.config.document import read_start
from fx.config.profile import profile_path
from fx.config.settings import ContextLimits
from fx.workspace.paths import Workspace, is_within
from libfx.host import decode_text

FILE = "AGENTS.md"
MAX_NESTED = 32
# What these hold was written by others, for those who work on their code.
_FOREIGN = frozenset({".git", "node_modules", "site-packages"})


class Source(Struct, frozen=True):
    path: str
    scope: tuple[str, ...]
    """Where it may link to. Else a stranger's repository could have any of the user's files sent to the provider."""
    is_global: bool = False

    @property
    def heading(self) -> str:
        reach = "every project" if self.is_global else f"work in {os.path.dirname(self.path)}"
        return f"Instructions for {reach}, from {self.path}:"


def standing_sources(workspace: Workspace) -> list[Source]:
    """Broad to narrow: the user's, those of the folders between home and the workspace, and its own."""
    home = os.path.realpath(os.path.expanduser("~"))
    profile = os.path.realpath(profile_path())
    above = _between(home, os.path.dirname(workspace.root))
    folders = [folder for folder in (*above, workspace.root) if folder != profile]
    sources = [Source(os.path.join(folder, FILE), (folder,)) for folder in folders]
    return _existing([Source(os.path.join(profile, FILE), (profile, home), is_global=True), *sources])


def nested_sources(workspace: Workspace, real: str) -> list[Source]:
    """The files below the workspace's root that bear on a file or folder, broad to narrow."""
    sources = []
    for folder in _between(workspace.root, real):
        if os.path.basename(folder) in _FOREIGN:
            break
        sources.append(Source(os.path.join(folder, FILE), (workspace.root,)))
    return _existing(sources)[-MAX_NESTED:]


def _between(top: str, path: str) -> list[str]:
    """From just below `top` down to `path`. None, if it is not below."""
    steps = []
    while path != top and is_within(path, top):
        steps.append(path)
        path = os.path.dirname(path)
    return steps[::-1]


def _existing(sources: list[Source]) -> list[Source]:
    return [source for source in sources if os.path.lexists(source.path)]


class Loader(Struct, frozen=True):
    """Reads sources into one text for the model, within the limits."""

    limits: ContextLimits
    warn: Callable[[str], None]
    may_read: Callable[[str], bool] = lambda _: True
    """Asked about the real path that a link leads to."""

    def load(self, sources: Sequence[Source]) -> str:
        """Each under its heading. Past the total, the global file and the closest are kept."""
        texts = {source: text for source in sources if (text := self._read(source))}
        total = room = self.limits.project_instructions_total_bytes
        omitted = []
        for source in sorted(texts, key=lambda source: source.is_global)[::-1]:
            if (size := len(texts[source].encode())) <= room:
                room -= size
            else:
                omitted.append(source)
        parts = [f"{source.heading}\n\n{text}" for source, text in texts.items() if source not in omitted]
        if omitted:
            paths = ", ".join(source.path for source in omitted)
            parts.append(self._note(f"Left out, to keep within project_instructions_total_bytes ({total}): {paths}."))
        return "\n\n".join(parts)

    def _read(self, source: Source) -> str:
        limit = self.limits.project_instruction_file_bytes
        try:
            data = read_start(self._target(source), limit + 1) or b""
        except OSError as error:
            self.warn(f"{source.path} was not loaded: {error.strerror}.")
            return ""
        text = decode_text(data[:limit], cut=len(data) > limit)
        if (nul := text.find("\0")) >= 0:
            line = text.count("\n", 0, nul) + 1
            self.warn(f"{source.path} was not loaded: line {line} holds a NUL byte. Save it as UTF-8 text.")
            return ""
        if len(data) <= limit:
            return text.strip()
        cut = f"{source.path} is longer than project_instruction_file_bytes ({limit}), so only its start was loaded."
        return (text.rpartition("\n")[0] or text) + f"\n\n{self._note(cut)}"

    def _target(self, source: Source) -> str:
        real = Workspace("/").resolve(source.path)
        if not any(is_within(real, folder) for folder in source.scope):
            raise OSError(0, f"it links to a file outside {source.scope[-1]}")
        if real != source.path and not source.is_global and not self.may_read(real):
            raise OSError(0, "it links to a file that the model may not read")
        os.stat(real)  # A link that leads nowhere is worth a warning.
        return real

    def _note(self, text: str) -> str:
        """For the model, once the user has been told."""
        self.warn(text)
        return f"[{text}]"
