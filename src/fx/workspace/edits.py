"""Replaces text in a file, and leaves every other byte alone."""

from difflib import SequenceMatcher

from fx.workspace.encoding import LEGACY_ADVICE, TextFile, split_lines, usual_ending
from fx.workspace.matching import MAX_MATCHES, Match, find_matches, indent_of


class EditError(ValueError):
    def __init__(self, kind: str, message: str, suggestion: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.suggestion = suggestion


class NoMatchError(EditError):
    def __init__(self) -> None:
        advice = "Read the file again, and copy its text with real tabs and spaces and without line numbers."
        super().__init__("no_match", "old_string is not in the file. Nothing changed.", advice)


def edit(file: TextFile, old: str, new: str, *, replace_all: bool = False) -> tuple[str, list[Match]]:
    """The file's new text, and the places that changed. Raises EditError."""
    text = file.text
    old = old.replace("\r\n", "\n")
    new = new.replace("\r\n", "\n")
    if file.mark and old.startswith("\ufeff"):
        old = old[1:]
        new = new.removeprefix("\ufeff")
    _check_request(file, old, new)
    matches = find_matches(text, old)
    if not matches:
        raise NoMatchError
    if len(matches) == MAX_MATCHES:
        raise EditError("unsupported", f"old_string matches {MAX_MATCHES} places or more.", "Use sed, through shell.")
    if len(matches) > 1 and not replace_all:
        raise _ambiguous(text, matches)
    pieces: list[str] = []
    done: list[Match] = []
    ending = usual_ending(text)
    for match in matches:
        start = done[-1].end if done else 0
        if match.start >= start:
            _check_boundary(file, match)
            pieces += text[start : match.start], replacement(text, match, old, new, ending)
            done.append(match)
    if (edited := "".join(pieces) + text[done[-1].end :]) == text:
        advice = "Make new_string differ from the file. To change line endings, use shell."
        raise EditError("no_change", "The file already reads as new_string does. Nothing changed.", advice)
    return edited, done


def _check_request(file: TextFile, old: str, new: str) -> None:
    if not old:
        raise EditError("no_match", "old_string is empty.", "Give the text to replace, or use write_file.")
    if file.is_legacy and not (old + new).isascii():
        raise EditError("encoding", "The file is not UTF-8, so both strings must be ASCII.", LEGACY_ADVICE)


def _check_boundary(file: TextFile, match: Match) -> None:
    """In GBK and Shift JIS, a character's second byte can look like ASCII."""
    before = file.text[max(match.start - 1, 0) : match.start]
    if file.is_legacy and not before.isascii() and file.text[match.start] >= "0":
        raise EditError(
            "encoding",
            "The file is not UTF-8, and old_string may begin in the middle of a character.",
            "Begin old_string further from the non-ASCII text.",
        )


def replacement(text: str, match: Match, old: str, new: str, usual: str) -> str:
    """Lines that the edit leaves alone keep their bytes. Others take the file's indentation and endings."""
    real = split_lines(text[match.start : match.end])
    old_lines = split_lines(old)
    new_lines = split_lines(new)
    real += [""] * (len(old_lines) - len(real))
    if old.endswith("\n") and not real[-1].endswith("\n"):
        real[-1] += usual
    tabs = any("\t" in indent_of(line) for line in real)
    lines = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if change == "equal":
            lines += real[old_start:old_end]
            continue
        for offset, line in enumerate(new_lines[new_start:new_end]):
            line = _reindent(line, match.tab_width, tabs=tabs)
            if line.endswith("\n"):
                beside = real[min(old_start + offset, max(old_end - 1, 0))] if real else ""
                line = line[:-1] + (_ending_of(beside) or _ending_at(text, match.end) or usual)
            lines.append(line)
    result = "".join(lines)
    if text and match.end == len(text) and not text.endswith("\n") and new != old + "\n":
        result = result.removesuffix(_ending_of(result))  # The file had no last newline.
    return result


def _ending_of(line: str) -> str:
    return next((ending for ending in ("\r\n", "\n") if line.endswith(ending)), "")


def _ending_at(text: str, offset: int) -> str:
    end = text.find("\n", offset)
    return _ending_of(text[max(end - 1, 0) : end + 1]) if end >= 0 else ""


def _reindent(line: str, width: int, *, tabs: bool) -> str:
    if not width:
        return line
    columns = len(indent_of(line).expandtabs(width))
    indent = "\t" * (columns // width) + " " * (columns % width) if tabs else " " * columns
    return indent + line.lstrip(" \t")


def _ambiguous(text: str, matches: list[Match]) -> EditError:
    lines = list(dict.fromkeys(str(text.count("\n", 0, match.start) + 1) for match in matches[:10]))
    where = f"line{'s' if len(lines) > 1 else ''} {', '.join(lines)}{', ...' if len(matches) > 10 else ''}"
    return EditError(
        "ambiguous_match",
        f"old_string matches {len(matches)} places, at {where}. Nothing changed.",
        "Add the text around it to both strings so that it matches once, or set replace_all.",
    )
