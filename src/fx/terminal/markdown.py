"""Markdown as styled terminal text. This module is slow to import."""

import re

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

from fx.terminal.streams import Stream

_NOT_STYLE = r"\x1b(?!\[[0-9;]*m)|[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]"


def render(source: str, out: Stream) -> str:
    # Links keep their address in view, and text such as <T> is shown rather than taken for HTML.
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(source)
    console = Console(file=out.file, color_system="standard" if out.color else None)
    with console.capture() as capture:
        console.print(markdown)
    # An entity such as &#27; could still have become a control character.
    lines = re.sub(_NOT_STYLE, "", capture.get()).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n") + "\n"
