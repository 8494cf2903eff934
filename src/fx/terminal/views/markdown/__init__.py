"""Markdown, drawn as it streams.

It departs from CommonMark where that would hide what was written, or need text that has not come yet: HTML,
entities and link definitions are text, a line break stays one, and emphasis ends with its line.
"""

from fx.terminal.views.markdown.stream import Markdown

__all__ = ["Markdown"]
