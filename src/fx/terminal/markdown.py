"""Markdown as styled terminal text. This module is slow to import."""

from collections.abc import Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown, MarkdownElement, TableElement
from rich.syntax import Syntax
from rich.table import Table

from fx.terminal.streams import Stream, inert

# Text such as <T> is not taken for HTML. A link's definition is shown, since its use is in another block.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")


class _Code(CodeBlock):
    """It is not indented, and the terminal wraps it, so that copying it adds no spaces or line breaks."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        text = Syntax("", self.lexer_name, theme=self.theme, word_wrap=True).highlight(str(self.text).rstrip())
        text.rstrip()
        is_nested = options.max_width < console.width  # A list or a quote would cut a longer line.
        yield from [text] if is_nested else text.render(console, end="\n")


class _Table(TableElement):
    """A long cell is folded, not cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }


def render(source: str, out: Stream) -> str:
    markdown = _Markdown("", code_theme="ansi_dark", hyperlinks=False)  # A link's address stays in view.
    markdown.parsed = _PARSER.parse(inert(source))
    _make_inert(markdown.parsed)
    console = Console(file=out.file, color_system="standard" if out.color else None)
    with console.capture() as capture:
        console.print(markdown, crop=False)
    return "\n".join(line.rstrip() for line in capture.get().split("\n")).strip("\n") + "\n"


def _make_inert(tokens: Iterable[Token]) -> None:
    """Parsing can make new control characters, from &#13; or from %1b in a link."""
    for token in tokens:
        token.content = inert(token.content)
        _make_inert(token.children or ())
