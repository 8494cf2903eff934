"""What every view needs to know of the screen."""

from fx.terminal.views.theme import Theme


class Look:
    """Change it when the terminal changes: lines that are drawn later follow."""

    def __init__(
        self, theme: Theme, columns: int, rows: int = 24, *, collapse: bool = False, expanded: bool = False
    ) -> None:
        self.theme = theme
        self.columns = columns
        self.rows = rows
        self.collapse = collapse
        """A run of calls that went well is summed up in one row."""
        self.expanded = expanded
        """Prompts, reasoning, output and diffs are shown whole. Every line fits, since no terminal will wrap it."""

    @property
    def live_rows(self) -> int:
        """The most that a reply may keep redrawing."""
        return max(self.rows // 2 - 3, 2)
