"""The colours of a light terminal and of a dark one. Ordinary text keeps the terminal's own."""

from collections.abc import Mapping

_EMPHASIS = {"bold": "1", "italic": "3", "underline": "4", "struck": "9"}
_COLOURS = {  # Among the 256: on a dark ground, and on a light one.
    "dim": (245, 242),
    "accent": (75, 26),
    "success": (114, 28),
    "warning": (179, 130),
    "error": (210, 160),
    "code": (116, 24),
    "keyword": (176, 90),
}


class Theme:
    def __init__(self, *, light: bool = False, color: bool = True) -> None:
        self.light = light
        self.color = color
        self._codes = _EMPHASIS | {
            role: f"38;5;{on_light if light else on_dark}" for role, (on_dark, on_light) in _COLOURS.items()
        }

    def paint(self, role: str, text: str) -> str:
        """`role` may be several, or none: "bold accent". `text` is inert already, and holds no line break."""
        codes = self.color and text and ";".join(self._codes[name] for name in role.split())
        return f"\x1b[{codes}m{text}\x1b[0m" if codes else text


def choose_theme(setting: str | None, env: Mapping[str, str], *, light: bool | None = None) -> Theme:
    """`light` is what the terminal has said of its background, if it has."""
    if named := next((name for name in (env.get("FX_THEME"), setting) if name in ("light", "dark")), None):
        light = named == "light"
    elif light is None:
        light = env.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    return Theme(light=light, color=not env.get("NO_COLOR") and env.get("TERM") != "dumb")
