import tempfile

from hypothesis import given
from hypothesis import strategies as st

from fx.terminal.replies import MarkdownReplies, RawReplies
from fx.terminal.streams import Stream

_DELTAS = st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=4)
_MARKDOWN = st.lists(st.sampled_from(["word", "\n", "\n\n", "- ", "  ", "```", "# ", "> ", "|a|\n|-|\n"]), max_size=12)


def printed(kind, *attempts):
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        replies = kind(Stream(file))
        for number, deltas in enumerate(attempts):
            if number:
                replies.retry()
            for delta in deltas:
                replies.add(delta)
        replies.end()
        file.seek(0)
        return file.read()


@given(_DELTAS, _DELTAS)
def test_a_retried_reply_is_printed_again_only_if_it_differs(abandoned, retried):
    old, new = "".join(abandoned), "".join(retried)
    longer = max(old, new, key=len)
    expected = f"{longer}\n" if longer.startswith(old) and longer.startswith(new) else f"{old}\n\n{new}\n"
    assert printed(RawReplies, abandoned, retried) == expected


@given(_MARKDOWN, st.integers(0, 40))
def test_markdown_looks_the_same_however_it_is_split_or_retried(pieces, cut):
    text = "".join(pieces)
    whole = printed(MarkdownReplies, [text])
    assert printed(MarkdownReplies, list(text)) == whole
    assert printed(MarkdownReplies, [text[:cut]], pieces) == whole


def test_long_code_in_a_list_is_wrapped_and_not_cut():
    assert printed(MarkdownReplies, [f"- item\n\n  ```\n  {'x' * 500}\n  ```\n"]).count("x") == 500
