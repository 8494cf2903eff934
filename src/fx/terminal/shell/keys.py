"""Turns what a terminal sends into keys. It does no I/O and reads no clock."""

import re
from typing import NamedTuple


class Key(NamedTuple):
    name: str
    """Such as "enter", "ctrl+a", "alt+left", "shift+tab", "escape" or "pageup".

    Four have `text` too: "text" (one typed character), "paste", and the terminal's reports "background" and "place".
    """
    text: str = ""


ESCAPE_SECONDS = 0.03
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_CONTROLS = {0: "ctrl+space", 8: "backspace", 9: "tab", 13: "enter", 27: "escape", 31: "ctrl+_", 127: "backspace"}
_LETTERS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "Z": "shift+tab"}
_NUMBERS = {1: "home", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end"}
_KEYPAD_ENTER = 57414
_SEQUENCE = re.compile(r"\x1b(?:\[([0-?]*)[ -/]*([@-~])|O()([A-Z])|\](\d+;[^\x07\x1b]*)(?:\x07|\x1b\\))")
_UNFINISHED = re.compile(r"\x1b(?:\x1b?(?:\[[0-?]*[ -/]*|O)?|\](?:\d+(?:;[^\x07\x1b]{0,200}\x1b?)?)?)\Z")


class Decoder:
    def __init__(self) -> None:
        self._rest = ""
        self._paste: list[str] | None = None

    @property
    def patience(self) -> float | None:
        """If it holds the start of something: the seconds to wait for the rest, before calling `settle`."""
        if self._paste is not None:
            return 5
        if not self._rest:
            return None
        return 1 if self._rest.strip("\x1b") else ESCAPE_SECONDS

    def feed(self, text: str) -> list[Key]:
        text = self._rest + text
        at = 0
        keys: list[Key] = []
        while at < len(text):
            if self._paste is not None:
                end = text.find(_PASTE_END, at)
                stop = end if end >= 0 else max(at, len(text) - len(_PASTE_END) + 1)
                self._paste.append(text[at:stop])
                if end < 0:
                    at = stop
                    break
                keys.append(Key("paste", re.sub(r"\r\n?", "\n", "".join(self._paste))))
                self._paste = None
                at = end + len(_PASTE_END)
            elif text.startswith(_PASTE_START, at):
                self._paste = []
                at += len(_PASTE_START)
            elif _UNFINISHED.match(text, at):
                break
            else:
                key, at = _read(text, at)
                if key:
                    keys.append(key)
        self._rest = text[at:]
        return keys

    def settle(self) -> list[Key]:
        """Nothing more has come. A paste that never ended must not swallow the keys for ever."""
        if self._paste is not None:
            return self.feed(_PASTE_END)
        rest, self._rest = self._rest, ""
        return [] if rest.strip("\x1b") else [Key("escape")] * len(rest)


def _read(text: str, at: int) -> tuple[Key | None, int]:
    """The key that starts here, if it is one that is known, and where the next starts."""
    if text[at] != "\x1b":
        return _plain(text[at]), at + 1
    if found := _SEQUENCE.match(text, at):
        if found[5] is not None:
            return Key("background", found[5][3:]) if found[5].startswith("11;") else None, found.end()
        if found[2] == "R" and re.fullmatch(r"\d{1,5};\d{1,5}", found[1]):
            return Key("place", found[1]), found.end()
        return _special(found[1] or "", found[2] or found[4]), found.end()
    if text[at + 1] >= " " or text[at + 1] in "\r\b":
        key = _plain(text[at + 1])
        return Key(f"alt+{key.text or key.name}"), at + 2
    if (found := _SEQUENCE.match(text, at + 1)) and found[0][2:] in ("A", "B", "C", "D"):
        return Key(f"alt+{_LETTERS[found[0][2:]]}"), found.end()
    return Key("escape"), at + 1


def _plain(char: str) -> Key:
    if (code := ord(char)) in _CONTROLS:
        return Key(_CONTROLS[code])
    return Key(f"ctrl+{chr(code + 64).lower()}") if code < 32 else Key("text", char)


def _special(parameters: str, final: str) -> Key | None:
    if not re.fullmatch(r"(\d{0,7}(:\d*)*;?){0,3}", parameters[:40]):
        return None
    code, modifiers, other, *_ = (int(each.partition(":")[0][:7] or 1) for each in f"{parameters};;".split(";")[:3])
    if (code, final) == (27, "~"):  # xterm's modifyOtherKeys. The kitty protocol's form ends in "u".
        code = other
        final = "u"
    held = [name for bit, name in ((4, "ctrl"), (2, "alt"), (1, "shift")) if (modifiers - 1) & bit]
    if final != "u":
        name = _NUMBERS.get(code) if final == "~" else _LETTERS.get(final)
    elif code in _CONTROLS or code == _KEYPAD_ENTER:
        name = _CONTROLS.get(code, "enter")
    elif not 32 <= code < 0xD800:
        return None
    elif held in ([], ["shift"]):
        return Key("text", chr(code))
    else:
        name = chr(code)
    return Key("+".join([*held, name])) if name else None
