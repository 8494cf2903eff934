"""What reads or changes the files of a workspace. Where an input has several parts, form feeds stand between."""

import atexit
import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

from fx.workspace.dialect import for_ripgrep
from fx.workspace.edits import EditError, edit
from fx.workspace.encoding import BinaryFileError, decode_file
from fx.workspace.git import config, index
from fx.workspace.git.layout import Unreadable, repository_at
from fx.workspace.hunks import apply_hunks
from fx.workspace.index.ignores import Rules
from fx.workspace.patches import parse_patch
from fx.workspace.patterns import compile_glob
from libfx.builtins.skills import front_matter
from libfx.core.text import decode_text
from support.tool_calls import git, plant

PATCHES = [
    b"""def a():\r\n\treturn 1\r\n\r\ndef b():\r\n\treturn 1\f*** Begin Patch
*** Update File: a.py\n*** Move to: b.py\n@@ def b():\n-\treturn 1\n+\treturn 2\n*** End of File
*** Add File: c\n+new\n*** Delete File: d\n*** End Patch""",
    b"a\n b\nc\n\f*** Begin Patch\n*** Update File: a\n@@\n a\n- b\n+x\n@@\n-c\n*** End Patch",
]
EDITS = [b"a\nb\nc\n\fb\fx\ny", b"\xef\xbb\xbfif a: \r\n\tb\xe2\x80\x99\f:\n    b'\f:\n    c\n", b"\xe9a b b\fb\fc"]
IGNORES = [
    b"src/A.o\f*.o\n!/src/[a-c].o\n**/b?/\n\\#x \nsrc/**\n[[:upper:]]*\n{a,b}",
    b"a/b/c\fa/**/c\n!b",
    b"a]\f[!b][]-a]",
]
CONFIGS = [b'[core]\n\tbare\n[a "B\\"c"] d = " e\\t" f\\\n g ; h\r\n# i\n[J.k]\nl-1=']
REGEXES = ["Zürich K_1\f(?i)^z[^a-c]r\\w+ (k|x){1,3}(?=_)".encode(), b"ab 12\f(?s:a.)\\b\\s\\d*+$"]
SKILLS = [b"---\nname: 'a' # b\ndescription: >-\n  c\n---\nd", b'---\nname: "\\u00e9\\x1b\\n"\n...']


def patch(data):
    """A file and a patch. It is refused as an EditError, or adds and removes just what its hunks do."""
    content, _, text = data.rpartition(b"\f")
    with contextlib.suppress(EditError, BinaryFileError):
        file = decode_file(content)
        for each in parse_patch(text.decode(errors="replace")):
            file.encode(patched := apply_hunks(file, each.hunks))
            old, new = ("".join(line for hunk in each.hunks for line in getattr(hunk, side)) for side in ("old", "new"))
            assert _letters(patched + old) == _letters(file.text + new)


def replace(data):
    """A file, and two strings for `edit_file`. No other text changes, and a plain case is as `str.replace` has it."""
    content, old, new = [*data.split(b"\f"), b"", b""][:3]
    old, new = old.decode(errors="replace"), new.decode(errors="replace")
    with contextlib.suppress(EditError, BinaryFileError):
        file = decode_file(content)
        edited, places = edit(file, old, new, replace_all=bool(len(data) & 1))
        file.encode(edited)
        assert edited.startswith(file.text[: places[0].start]) and edited.endswith(file.text[places[-1].end :])
        assert _letters(edited + old * len(places)) == _letters(file.text + new * len(places))
        if places[0].exact and file.text.endswith("\n") and not {"\r", "\ufeff"} & {*file.text, *old, *new}:
            assert edited == file.text.replace(old, new)


def _letters(text):
    """A loose match may differ in anything else."""
    return sorted(filter(str.isalnum, text))


def ignore(data):
    """A path and the rules. It is ignored if and only if git says so."""
    path, _, text = data.rpartition(b"\f")
    names = [name for name in re.split(b"[/\0]", path) if name not in (b"", b".", b"..")] or [b"a"]
    fold, root = bool(len(data) & 1), _repository()
    rules, places = Rules(text, b"", None, fold=fold), enumerate(names)
    kept = [rules.kept(b"/".join([*names[:n], b""]), [name], are_folders=n + 1 < len(names)) for n, name in places]
    (root / ".git/info/exclude").write_bytes(text)
    is_quirk = re.search(rb"[^/\n*]\*\*+\\?/", text)  # Some versions of git let `a**/` span folders.
    if not (is_quirk or os.path.lexists(root / os.fsdecode(names[0]))):
        try:
            git(root, "-c", f"core.ignorecase={fold}", "check-ignore", "--no-index", b"./" + b"/".join(names))
        except subprocess.CalledProcessError as error:
            assert (error.returncode, all(kept)) == (1, True)
        else:
            assert not all(kept)
    with contextlib.suppress(ValueError):
        compile_glob(text.decode(errors="replace")).fullmatch(path.decode(errors="replace"))


def git_config(data):
    """It is refused as Unreadable, or is read as git reads it."""
    with contextlib.suppress(Unreadable):
        ours = [key if value is None else f"{key}\n{value}" for key, value in config._parse("", os.fsdecode(data))]
        (_repository() / ".git/other").write_bytes(data)
        with contextlib.suppress(subprocess.CalledProcessError):
            theirs = git(_repository(), "config", "--file", ".git/other", "--list", "-z")
            blanks = bytes.maketrans(b"\t\r", b"  ")  # Some versions of git keep these in a value, and some do not.
            assert os.fsencode("".join(f"{each}\0" for each in ours)).translate(blanks) == theirs.translate(blanks)


def git_index(data):
    """It is refused as Unreadable, or gives each path once."""
    (_repository("indexed") / ".git/index").write_bytes(data)
    with contextlib.suppress(Unreadable):
        paths = index.read_index(repository_at(str(_repository("indexed"))), config.Config([], [])).paths
        assert paths == sorted(set(paths))


def indexes():
    plant(root := _repository("indexed"), {"d/.gitignore": "", "d/deep/file": "Text.", "top": ""})
    git(root, "add", ".")
    git(root, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Add")
    for change in (
        "update-index --index-version 4",
        "update-index --index-version 2",
        "-c splitIndex.maxPercentChange=100 update-index --split-index",
        "-c splitIndex.maxPercentChange=100 update-index --skip-worktree d/.gitignore",
        "update-index --no-split-index",
        "sparse-checkout set --cone --sparse-index e",
    ):
        git(root, *change.split())
        yield (root / ".git/index").read_bytes()


@functools.cache
def _repository(name="plain"):
    root = Path(tempfile.mkdtemp(name))
    atexit.register(shutil.rmtree, root)
    git(root, "init", "-q")
    (root / ".git/info").mkdir(exist_ok=True)
    return root


def regex(data):
    """A line and a pattern. The pattern that ripgrep is given matches if Python's does."""
    line, _, pattern = data.decode(errors="replace").partition("\f")
    line, fold = re.sub("[\n\0]", "", line)[:12], bool(len(data) & 1)
    with warnings.catch_warnings(action="ignore"):
        try:
            matches = re.search(pattern, line, re.IGNORECASE * fold)
        except (re.error, OverflowError, RecursionError, ValueError):
            return
        if (rewritten := for_ripgrep(pattern, ignore_case=fold)) and matches:
            assert re.search(rewritten.removeprefix("(?-u)").encode(), line.encode())


def skill(data):
    """Front matter is refused as a ValueError, or gives plain lines of text, and a body that the file ends with."""
    try:
        fields, body = front_matter.split(text := decode_text(data))
    except ValueError:
        return
    assert text.endswith(body)
    assert not re.search("[\n\x1b]", "".join(fields.values()))
