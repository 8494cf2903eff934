"""Programs keep working: nothing public is taken away, and nothing becomes public by accident."""

import pytest
from surface import SNAPSHOT, broken
from surface.whole import surface


def test_the_public_surface_is_as_it_was():
    before, now = SNAPSHOT.read_text().splitlines(), surface()
    assert not broken(before, now)
    assert set(now) == set(before), "If this is to be public for good, run `python -m surface` in tests/."


@pytest.mark.parametrize(
    ("now", "keeps"),
    [
        ("f(a, b=, new=, *, c=)", True),
        ("f(a=, b=, c=)", True),
        ("g(a, b=, *, c=)", False),
        ("await f(a, b=, *, c=)", False),
        ("f(a, b=)", False),
        ("f(a, b, *, c=)", False),
        ("f(a, *, b=, c=)", False),
        ("f(a, new=, b=, *, c=)", False),
        ("f(a, b=, *, c=, new)", False),
        ("f(_, b=, *, c=)", False),
        ("f", False),
    ],
)
def test_which_changes_break_a_call(now, keeps):
    assert (not broken(["f(a, b=, *, c=)"], [now])) == keeps


@pytest.mark.parametrize(("now", "keeps"), [("s: a, b(x), new", True), ("s: a", False), ("s: a, b(y)", False)])
def test_a_set_may_only_grow(now, keeps):
    assert (not broken(["s: a, b(x)"], [now])) == keeps
