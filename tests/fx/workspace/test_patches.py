import contextlib
import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fx.workspace.edits import EditError
from fx.workspace.encoding import decode_file
from fx.workspace.hunks import apply_hunks
from fx.workspace.patches import parse_patch, paths_in


def patched(data, body):
    [patch] = parse_patch(f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch")
    file = decode_file(data)
    return file.encode(apply_hunks(file, patch.hunks))


@pytest.mark.parametrize(
    ("before", "body", "after"),
    [
        (b"a\r\nb\nc\r\n", " a\n+x\n b\n-c\n+C", b"a\r\nx\r\nb\nC\r\n"),
        (b"\xef\xbb\xbfa\nb", "-a\n+A\n@@\n-b\n+B", b"\xef\xbb\xbfA\nB"),
        (b"a\r\nb", " a\n-b", b"a"),
        (b"a\nb", "+c", b"a\nb\nc"),
        (b"", "+a", b"a\n"),
        (b"caf\xe9\nb\n", "-b\n+c", b"caf\xe9\nc\n"),
        ("a\nb\n".encode("utf-16"), "-b\n+\u00e9", "a\n\u00e9\n".encode("utf-16")),
        (b"if a:\n\tb\n", " if a:\n-    b\n+    c", b"if a:\n\tc\n"),
        ("\u201cq\u201d  \nb\n".encode(), ' "q"\n-b\n+c', "\u201cq\u201d  \nc\n".encode()),
        (b"xa\nax\na\n", "-a\n+b", b"xa\nax\nb\n"),
        (b"a\n\nb\n", " a\n\n-b\n+c", b"a\n\nc\n"),
        (b"def f():\n  x\ndef g():\n  x\n", "@@ def g():\n-  x\n+  y", b"def f():\n  x\ndef g():\n  y\n"),
        (b"A\n f\n  x\nB\n f\n  x\n", "@@ B\n@@ f\n-  x\n+  y", b"A\n f\n  x\nB\n f\n  y\n"),
        (b"def f():\n  x\n", "@@ def f():\n def f():\n-  x\n+  y", b"def f():\n  y\n"),
        (b"a\nb\n", "@@ a\n+x", b"a\nx\nb\n"),
        (b"a\nb\n", "@@ -2,1 +2,1 @@\n-b\n+c", b"a\nc\n"),
        (b"x\nm\nx\n", "-x\n+y\n*** End of File", b"x\nm\ny\n"),
        (b"x\nm\nx\n", "-x\n+1\n@@\n-x\n+2", b"1\nm\n2\n"),
    ],
)
def test_a_hunk_changes_only_its_own_lines(before, body, after):
    assert patched(before, body) == after


@pytest.mark.parametrize(
    ("before", "body", "said"),
    [
        (b"x\nm\nx\n", "-x\n+y", "2 places, at lines 1, 3"),
        (b"a\nb\n", "-b\n@@\n-a", "hunk 2 matches only before"),
        (b"ab\n", "-a", "hunk 1 are not in the file"),
        (b"a\n", " a\n-\n+b", "not in the file"),
        (b"caf\xe9\n", "+\u00e9", "not UTF-8"),
        (b"a\n", "a\n-a", "line 3"),
        (b"a\n", "@@", "no lines"),
    ],
)
def test_a_hunk_that_cannot_be_placed_says_why(before, body, said):
    with pytest.raises(EditError, match=said):
        patched(before, body)


def test_wrapping_and_windows_line_ends_are_ignored():
    text = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a b\n*** Move to: c\n\n*** Delete File: d\n"
    assert paths_in(f"{text}*** End Patch\nEOF".replace("\n", "\r\n")) == ["a b", "c", "d"]
    assert paths_in(text) == []


_LINES = st.lists(st.sampled_from(["a", "b", "c", "", "\td", "e f", "+", "@@", "*** End Patch."]), max_size=12)


@given(_LINES, _LINES, st.sampled_from(["\n", "\r\n"]))
def test_a_diff_gives_the_new_file_or_is_refused_as_ambiguous(old, new, ending):
    lines = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    body = "\n".join("@@" if line.startswith("@@") else line for line in lines)
    before, after = ("".join(line + ending for line in each).encode() for each in (old, new))
    if old and lines:
        try:
            assert patched(before, body) == after
        except EditError as error:
            assert error.kind == "ambiguous_match"


@given(st.lists(st.sampled_from(["*** Add File: a", "*** Update File: a", "*** Move to: b", "@@", "@@ a", "+a", "-a",
                                 " a", "", " ", "x", "*** End of File", "*** Delete File: a"])))  # fmt: skip
def test_any_patch_is_applied_or_refused(lines):
    with contextlib.suppress(EditError):
        for patch in parse_patch("\n".join(["*** Begin Patch", *lines, "*** End Patch"])):
            assert set(apply_hunks(decode_file(b"a\n\na\nkept\n"), patch.hunks).split()) <= {"a", "kept"}


def test_patches_that_follow_one_another_are_read_as_one():
    files = ["*** Add File: a\n+1", "*** Update File: b\n-2\n+3"]
    apart = "\n\n".join(f"*** Begin Patch\n{file}\n*** End Patch" for file in files)
    assert parse_patch(apart) == parse_patch("\n".join(["*** Begin Patch", *files, "*** End Patch"]))
