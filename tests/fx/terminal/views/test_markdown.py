import random
import re
from collections import Counter

import pytest

from fx.terminal.cells import graphemes, unstyled, width
from fx.terminal.views.look import Look
from fx.terminal.views.markdown import Markdown
from fx.terminal.views.theme import Theme
from support.markdown import markdown_lines

THEME = Theme()


def styled(text, columns=40, theme=THEME):
    return markdown_lines(text, Look(theme, columns))


def drawn(text, columns=40, theme=THEME):
    return "\n".join(map(unstyled, styled(text, columns, theme)))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("\n\n# One\ntext\n### Two\n\n\n\nmore\n\n", "One\ntext\n\nTwo\n\nmore"),
        ("a\r\nb\r\n", "a\nb"),
        ("- a\n  - b\n    1. c\n- d", "• a\n  ◦ b\n    1. c\n• d"),
        ("- a\n    - b\n    - c\n- d", "• a\n  ◦ b\n  ◦ c\n• d"),
        ("1. a\n  - b\n2. c", "1. a\n   ◦ b\n2. c"),
        ("- ```\n*x*\n  ```\n*y*", f"• {'─' * 38}\n  *x*\n  {'─' * 38}\ny"),
        ("7) a\n7) b", "7) a\n7) b"),
        ("- " + "word " * 10, "• " + "word " * 6 + "word\n  word word word"),
        ("> a\n>\n> > b\n> - c\n\nd", "│ a\n│\n│ │ b\n│ • c\n\nd"),
        ("1. a\n   ```\n   x\n     y\n   ```\n2. b", f"1. a\n   {'─' * 37}\n   x\n     y\n   {'─' * 37}\n2. b"),
        ("````md\n```\n*a*\n```\n````", f"── md {'─' * 34}\n```\n*a*\n```\n{'─' * 40}"),
        ("a\n\n    b = *c* \n\n* * *", f"a\n\n    b = *c*\n\n{'─' * 40}"),
        ("[docs](http://a/b_(c)) [x](x)", "docs (http://a/b_(c)) x"),
        (r"`` a`b `` \*c\* ~~d~~ **中文**。", "a`b *c* d 中文。"),
        ("| a | b |\n|:-:|--:|\n| xyz | 10 |\n| `|` | 1 | 2 |", " a       b\n───  ─────\nxyz     10\n |   1 | 2"),
        ("名前 | n\n--- | ---\n你好吗 | 1\nafter", "名前    n\n──────  ─\n你好吗  1\nafter"),
        ("|a|b|\n|-|-|\n|`x`|`y`|\n|`|`z`|", "a  b\n─  ─\nx  y\n`  z"),
    ],
)
def test_blocks_and_marks_are_drawn(source, expected):
    assert drawn(source) == expected


@pytest.mark.parametrize(
    "text",
    [
        "List<T> <b>bold</b> <!-- note --> <br> &amp; &#27;",
        "<script>\nalert(1)\n</script>",
        "snake_case_name, __init__.py and _private",
        "2*3*4, a * b * c, f(*args, **kwargs)",
        "src/**/*.py and lib/**/*.js, or *.md and *.txt",
        r"C:\new\*.txt matches \d+\. and \[x\]",
        "handlers[0](event) and a[i][j]",
        "[ref]: https://example.com/_a_/b",
        "ls | wc -l\nnot | a table",
        "#hashtag, ~/a and ~/b, **unclosed, `unclosed",
        ">= 3\n>>> print(1)\n-1\n+ added",
    ],
)
def test_what_is_not_markup_is_shown_as_written(text):
    assert drawn(text, 80) == text


def test_emphasis_nests():
    [line] = styled("**a *b `c`*** d")
    assert (
        line
        == THEME.paint("bold", "a ") + THEME.paint("bold italic", "b ") + THEME.paint("bold italic code", "c") + " d"
    )


def test_without_colour_the_marks_that_carry_meaning_stay():
    assert styled("# A\n**b** `c` ~~d~~", theme=Theme(color=False)) == ["# A", "b `c` ~~d~~"]


@pytest.mark.parametrize(
    ("language", "code", "role"),
    [("py", 'x = """a\nif b\n"""\nif c', "success"), ("js", "/* a\nif b\n*/\nif c", "dim")],
)
def test_a_string_or_comment_is_highlighted_over_several_lines(language, code, role):
    _, _, inside, _, after, _ = styled(f"```{language}\n{code}\n```")
    assert (inside, after) == (THEME.paint(role, "if b"), THEME.paint("keyword", "if") + " c")


@pytest.mark.parametrize("language", ["mime", "raw", "console", "no-such-language"])
def test_code_is_shown_whatever_its_lexer_does(language):
    code = "Content-Type: multipart/x; boundary="
    assert drawn(f"```{language}\n{code}\n```").split("\n")[1] == code


def test_a_table_with_too_many_columns_becomes_records():
    table = "|name|kind|place|owner|\n|-|-|-|-|\n" + "|aaaaaaaaaaaa|bbbbbbbbbbbb|cccccccccccc|dddddddddddd|\n" * 2
    record = "name: aaaaaaaaaaaa\nkind: bbbbbbbbbbbb\nplace: cccccccccccc\nowner: dddddddddddd"
    assert drawn(table) == f"{record}\n\n{record}"


def test_a_table_wraps_its_prose_before_it_cuts_a_word():
    rows = drawn("|File|Why|\n|-|-|\n|src/a/rather/long/name.py|it is the one that broke|").split("\n")
    assert rows[2:] == ["src/a/rather/long/name.py  it is the one", f"{' ' * 27}that broke"]


def test_a_late_cell_widens_its_column_and_is_not_cut():
    assert drawn("|n|\n|-|\n" + "|1|\n" * 50 + "|1234567|").endswith("\n1\n1234567")


@pytest.mark.parametrize("unit", ["你好，世界。", "👨‍👩‍👧", "e\u0301", "🇯🇵", "❤️x", "한국어"])
def test_rows_are_filled_by_cells_and_no_character_is_split(unit):
    rows = drawn(unit * 300, 41).split("\n")
    assert [each for row in rows for each in graphemes(row)] == list(graphemes(unit * 300))
    assert all(37 <= width(row) <= 41 and row[0] not in "，。" for row in rows[:-1])


def test_markup_survives_wherever_a_long_paragraph_is_cut():
    text = drawn("some **bold words** and `a b` [c d](e) " * 100)
    assert text.replace("\n", " ") + " " == "some bold words and a b c d (e) " * 100


@pytest.mark.parametrize(
    ("start", "unit"),
    [("", "word "), ("", "x"), ("", "**a "), ("", "- item\n"), ("```c\n/*", "code\n"), ("|a|\n|-|\n", "|cell|\n")],
)
def test_a_long_block_is_committed_as_it_comes(start, unit):
    markdown = Markdown(Look(THEME, 40))
    lines = markdown.add(start) + [line for _ in range(2000) for line in markdown.add(unit)]
    assert len(markdown.end()) < 10 < len(lines)


_STARTS = [*[""] * 6, "# ", "- ", "  - ", "12. ", "> ", "> - ", "    ", "\t", "| ", "> " * 30]
_LINES = ["", "", "```", "```python", "  ~~~c", "---", "|-|-|", "| a | b |\n|:-|-:|", "- "]
_MARKS = [" | ", "**", "*", "_", "`", "~~", "[", "](", ")", "<", ">", "\\", "/*", '"""']
_BETWEEN = [*" " * 12, *_MARKS, "你好", "👩\u200d💻", "e\u0301", "\x1b[2J", "\r", "\x9b", "\t"]


def reply(random):
    """Its words are numbered, so each can be traced."""
    words = (f"Q{number}Z" for number in range(10**6))
    lines = []
    for _ in range(random.randrange(1, 25)):
        count = random.choice([1, 3, 8, 8, 20, 150])
        text = "".join(f"{next(words)}{random.choice(_BETWEEN)}" for _ in range(count))
        lines.append(random.choice(_LINES) if random.random() < 0.4 else random.choice(_STARTS) + text)
    return random.choice(["\n", "\r\n"]).join(lines)


@pytest.mark.parametrize("seeds", [range(30), range(30, 60)])
def test_any_chunking_gives_the_same_lines_and_loses_nothing(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        text = reply(chance)
        look = Look(THEME, chance.choice([40, 57, 120]), chance.choice([10, 24, 60]), expanded=True)
        markdown, lines, at = Markdown(look), [], 0
        while at < len(text):
            lines += markdown.add(text[at : (at := at + chance.choice([1, 2, 7, 40, 300]))])
            live = markdown.live() if chance.random() < 0.3 else []
            assert len(live) < look.rows / 2 and all(width(line) <= look.columns for line in live), seed
        lines += markdown.end()
        assert lines == markdown_lines(text, look), seed
        assert all(width(line) <= look.columns for line in lines), seed
        shown = "".join(map(unstyled, lines))
        assert not re.search("[\0-\x1f\x9b]", shown), seed
        if not re.search(r"\|:?-", text):
            assert re.findall(r"Q\d+Z", re.sub("[ │]", "", shown)) == re.findall(r"Q\d+Z", text), seed
        elif ": " not in shown:  # Cells wrap side by side, and records repeat their headers.
            assert Counter(re.findall("[Q1-8Z]", shown)) == Counter(re.findall("[Q1-8Z]", text)), seed
