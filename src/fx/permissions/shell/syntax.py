"""Reads a command into the simple commands that it holds."""

import functools
import itertools
import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_bash
from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from fx.permissions.shell import heredocs
from fx.permissions.shell.words import Word, read_word

MAX_CHARS = 256 * 1024

_REDIRECTS = ("2>&1", "2>/dev/null", ">/dev/null")
_JOINS = ("&&", "||", "|", ";")
_COMMANDS = ("command", "declaration_command", "unset_command")
_RESERVED = re.compile(r"time|coproc|nocorrect|noglob|repeat|foreach|end|select|function|in|-|%.*")


class Unparseable(ValueError):
    pass


class Part(Struct, frozen=True):
    """One program and its arguments."""

    words: tuple[Word, ...]

    @property
    def name(self) -> str:
        return self.words[0].text.rpartition("/")[2].removeprefix("=").lower()  # macOS runs rm for RM.

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


class Script(Struct, frozen=True):
    parts: tuple[Part, ...]
    files: tuple[Word, ...]
    """What its redirects name."""
    inputs: tuple[str, ...]
    """Its here-documents and here-strings."""
    chain: tuple[Part | str, ...] | None
    """The whole script, if it holds only parts of known words, operators between them, and harmless redirects."""

    @property
    def portable(self) -> bool:
        """Whether its text runs as `chain` says in any shell."""
        return bool(self.chain) and all(word.kind == "portable" for part in self.parts for word in part.words)


def parse(command: str) -> Script:
    """Raises Unparseable unless every command in it was found."""
    if len(command) > MAX_CHARS:
        raise Unparseable("it is too long")
    try:
        return _parse(command)
    except Unparseable:
        lifted, bodies = heredocs.lift(command)
        if not bodies or re.search(r"`|[$<>]\(|(?<!<)<<(?!<)", lifted):
            raise
        script = _parse(lifted)
        if script.files.count(Word(heredocs.STAND_IN)) != len(bodies):
            raise
        return replace(script, inputs=(*script.inputs, *bodies))


def _parse(command: str) -> Script:
    source = command.encode(errors="surrogateescape")
    root = tree_sitter.Parser(_language()).parse(source).root_node  # A new parser, since threads cannot share one.
    if root.has_error or b"\0" in source or _splits_a_word(root, source):
        raise Unparseable("it is not valid bash, or shells may differ on it")
    parts: dict[Node, list[Node]] = {}
    files: list[Word] = []
    inputs: list[str] = []
    for node in _walk(root):
        _check(node, source)
        if node.type in _COMMANDS:
            parts[node] = [n for n in node.children if not n.type.endswith("_redirect") and not _assigns(n)]
        elif node.type == "file_redirect":
            named = node.children_by_field_name("destination")
            files += map(_word, named[:1])
            if named[1:]:  # The grammar takes the arguments after a redirect for more of its files.
                parts.setdefault(_owner(node), []).extend(named[1:])
        elif node.type == "heredoc_body":
            inputs.append(_text(node))
        elif node.type == "herestring_redirect":
            inputs.append(_word(node.children[-1]).text)
    found = {node: Part(tuple(map(_word, words))) for node, words in parts.items() if words}
    if (chain := _chain(root, source, found)) is not None:
        return Script(tuple(link for link in chain if isinstance(link, Part)), (), (), chain)
    return Script(tuple(found.values()), tuple(files), tuple(inputs), None)


@functools.cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_bash.language())


def _splits_a_word(root: Node, source: bytes) -> bool:
    """A shell joins the halves around a backslash and a newline. Outside quotes, the grammar does not."""
    for joint in re.finditer(rb"(?<=([^\s\\]))(?:\\\n)+(?=\S)", source):
        node = root.descendant_for_byte_range(*joint.span())
        if joint[1] == b"$" or not node or node.type not in ("string_content", "raw_string"):
            return True
    return False


def _walk(root: Node, leaves: tuple[str, ...] = ()) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in leaves:
            pending += reversed(node.children)


def _check(node: Node, source: bytes) -> None:
    """Refuse the places where the grammar is known to miss a command."""
    own = b""
    if node.type in ("word", "string_content", "regex", "extglob_pattern", "heredoc_body", *_COMMANDS, "file_redirect"):
        inner = [child for child in node.children if child.type != "heredoc_content"]
        edges = [node.start_byte, *(at for child in inner for at in child.byte_range), node.end_byte]
        own = re.sub(
            rb"(?s)\\.", b"", b" ".join(source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        )
    if node.type == "heredoc_body" and node.parent:
        start = next(child for child in node.parent.children if child.type == "heredoc_start")
        own = b"" if re.search(r"""['"\\]""", _text(start)) else own
    spans_lines = b"\n" in own and node.type in ("word", "file_redirect", *_COMMANDS)
    nested = node.type == "command_substitution" and re.match(r"(?s)\s*`.*(\\`|`.*`)", _text(node))
    if b"`" in own or b"$(" in own or spans_lines or nested:
        raise Unparseable("it holds a command that could not be made out")


def _assigns(node: Node) -> bool:
    return node.type == "variable_assignment"


def _owner(redirect: Node) -> Node:
    """The simple command that a redirect follows."""
    node = redirect
    while node.type.endswith("_redirect") and node.parent:
        node = node.parent
    while node.type in ("redirected_statement", "list", "pipeline", "negated_command"):
        node = node.children[0 if node.type == "redirected_statement" else -1]
    return node if node.type in _COMMANDS else redirect


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")


def _word(node: Node) -> Word:
    return read_word(_text(node))


def _chain(root: Node, source: bytes, parts: dict[Node, Part]) -> tuple[Part | str, ...] | None:
    chain: list[Part | str] = []
    end = 0
    for node in _walk(root, ("command", "file_redirect")):
        if node.type in ("program", "list", "pipeline", "redirected_statement"):
            continue
        gap = source[end : node.start_byte]
        end = node.end_byte
        if gap.strip(b" \t\n"):
            return None
        if b"\n" in gap and chain and chain[-1] not in _JOINS:
            chain.append(";")
        begins = not chain or chain[-1] in _JOINS
        link = _link(node, source, parts)
        if link is None or begins != isinstance(link, Part) or (link in _REDIRECTS and not gap):
            return None
        chain.append(link)
    if source[end:].strip(b" \t\n") or not chain or chain[-1] in _JOINS[:3]:
        return None
    return tuple(chain)


def _link(node: Node, source: bytes, parts: dict[Node, Part]) -> Part | str | None:
    if node.type == "file_redirect":
        written = _text(node).replace("> /", ">/")
        return written if written in _REDIRECTS else None
    if node.type != "command":
        return node.type if node.type in _JOINS else None
    part = parts.get(node)
    words = node.children
    if not part or len(part.words) != len(words) or not all(word.known for word in part.words):
        return None
    gaps = (source[word.end_byte : after.start_byte] for word, after in itertools.pairwise(words))
    name = _text(words[0])
    plain = re.fullmatch(r"[\w./+-]+", name, re.ASCII) and not _RESERVED.fullmatch(name)
    return part if plain and all(re.fullmatch(rb"[ \t]+(?:\\\n[ \t]*)*", gap) for gap in gaps) else None
