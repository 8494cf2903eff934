from hypothesis import given
from hypothesis import strategies as st

from libfx.core.masks import MAX_SECRETS, Masks

SECRETS = ["sk-sk-0123456789", "token-abcdefghij"]


@given(st.lists(st.sampled_from([*SECRETS, "sk-", "s", "token-abc", " ", "\n", "é"])), st.integers(1, 40))
def test_a_stream_is_masked_alike_however_it_is_cut(parts, size):
    masks, text, shown, rest = Masks(), "".join(parts), "", ""
    masks.add(*SECRETS)
    for start in range(0, len(text), size):
        settled, rest = masks.settled(rest + text[start : start + size])
        assert not rest or any(secret.startswith(rest) for secret in SECRETS)
        shown += settled
    assert shown + rest == text.replace(SECRETS[0], "[masked]").replace(SECRETS[1], "[masked]")


def test_a_secret_that_is_still_in_use_outlasts_any_number_of_others():
    masks = Masks()
    for number in range(MAX_SECRETS * 2):
        masks.add(SECRETS[0], f"tenant-key-{number}")
    assert masks(f"{SECRETS[0]} tenant-key-a") == "[masked] tenant-key-a"
