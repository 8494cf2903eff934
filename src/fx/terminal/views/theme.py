"""The colours."""

_STYLES = {"dim": "2", "bold": "1", "accent": "36", "warning": "33", "error": "31", "success": "32"}


class Theme:
    def __init__(self, *, light: bool = False, color: bool = True) -> None:
        self.light = light
        self.color = color

    def paint(self, role: str, text: str) -> str:
        """`text` is inert already, and holds no line break."""
        return f"\x1b[{_STYLES[role]}m{text}\x1b[0m" if self.color and text else text
