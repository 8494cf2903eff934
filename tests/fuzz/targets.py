"""Each target takes any bytes, and raises if a parser breaks the promise in its docstring."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from fuzz import admission, answers, documents, files, imports, packs, recordings, terminal


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]
    """Sound inputs to start from."""
    source: str
    """A glob under src/. The strings in those files are the fuzzer's dictionary."""
    length: int = 300
    is_json: bool = False
    """Each line is a JSON value, so most mutations should keep it one."""


def _wire(folder, protocol):
    check, seeds = partial(answers.wire, protocol), partial(answers.replies, protocol)
    return Target(check, seeds, f"libfx/models/{folder}/*.py", 8192, is_json=True)


TARGETS = {
    "events": Target(answers.events, answers.STREAMS.copy, "libfx/net/sse.py"),
    "http": Target(answers.http, answers.HTTP.copy, "libfx/net/connection.py"),
    **{name: _wire(name, protocol) for name, protocol in answers.PROTOCOLS.items()},
    "patch": Target(files.patch, files.PATCHES.copy, "fx/workspace/patches.py"),
    "edit": Target(files.replace, files.EDITS.copy, "fx/workspace/matching.py", 100),
    "ignore": Target(files.ignore, files.IGNORES.copy, "fx/workspace/patterns.py", 100),
    "git-config": Target(files.git_config, files.CONFIGS.copy, "fx/workspace/git/config.py", 100),
    "git-index": Target(files.git_index, files.indexes, "fx/workspace/git/index.py", 1000),
    "git-objects": Target(packs.objects, packs.packs, "fx/workspace/git/[io]*.py", 600),
    "regex": Target(files.regex, files.REGEXES.copy, "fx/workspace/dialect.py", 60),
    "skill": Target(files.skill, files.SKILLS.copy, "libfx/builtins/skills/front_matter.py"),
    "command": Target(admission.command, admission.commands, "fx/permissions/shell/*.py"),
    "journal": Target(documents.journal, documents.journals, "libfx/core/*.py", 16_384, is_json=True),
    "openapi": Target(documents.openapi, documents.openapis, "libfx/tools/connectors/*.py", 8192, is_json=True),
    "migrate": Target(imports.session, imports.sessions, "fx/commands/upkeep/*.py", 4096, is_json=True),
    "recording": Target(recordings.recording, recordings.recordings, "fx/terminal/tapes/*.py", 1000, is_json=True),
    "screen": Target(recordings.screen, recordings.OUTPUTS.copy, "fx/terminal/tapes/grid.py", 120),
    "keys": Target(terminal.keys, terminal.KEYS.copy, "fx/terminal/shell/keys.py", 200),
    "markdown": Target(terminal.markdown, terminal.REPLIES.copy, "fx/terminal/views/markdown/*.py", 1000),
}
