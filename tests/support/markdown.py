from fx.terminal.views.markdown import Markdown


def markdown_lines(text, look):
    """A reply that arrives in one piece."""
    markdown = Markdown(look)
    return markdown.add(text) + markdown.end()
