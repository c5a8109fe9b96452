"""Runs a language's queries over a text, and reads single nodes."""

import importlib
import re
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from total_recall.codebase.graph.languages import Language
from total_recall.codebase.trees.walking import Skipped
from total_recall.core import limits
from total_recall.core.errors import Failure, how_to_add
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import redact

_NEEDS_EXTRA = f"indexing code needs an extra; {how_to_add('code')}"
try:
    import tree_sitter
    from tree_sitter import Node as Node
except ImportError:
    raise Failure(_NEEDS_EXTRA) from None

_CHUNK_BYTES = 4096
_MAX_PATH_BYTES = 300
_SIGNATURE_CHARACTERS = 200
_ANY_NUMBER = 999


class Match(NamedTuple):
    nodes: dict[str, Node]
    # What the pattern gives with `#set!`.
    settings: Mapping[str, str | None]
    pattern: int

    def text(self, capture: str) -> str | None:
        node = self.nodes.get(capture)
        return text_of(node) if node else self.settings.get(capture)


def parse(language: Language, source: bytes) -> tuple[list[Match], bool]:
    """Also whether there were syntax errors."""
    _require_handwritten(language, source)
    grammar, query, settings = _load(language.grammar, language.queries)
    deadline = time.thread_time() + limits.PARSE_SECONDS

    def is_late(*_: object) -> bool:
        return time.thread_time() > deadline

    try:
        tree = tree_sitter.Parser(grammar).parse(
            lambda start, _: source[start : start + _CHUNK_BYTES], progress_callback=is_late
        )
    except ValueError:
        raise Skipped("unparsable") from None
    cursor = tree_sitter.QueryCursor(query)
    cursor.set_max_start_depth(limits.SYNTAX_DEPTH)
    found = cursor.matches(tree.root_node, progress_callback=is_late)
    if is_late():
        raise Skipped("unparsable")
    matches = [
        Match({name: nodes[0] for name, nodes in captures.items()}, settings[pattern], pattern)
        for pattern, captures in found
        if captures
    ]
    return matches, tree.root_node.has_error


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def dotted(node: Node) -> str:
    """`a::B<T>` and `a?.B` as `a.B`. Nothing, if the node is more than a chain of names."""
    if node.end_byte - node.start_byte > _MAX_PATH_BYTES:
        return ""
    text = text_of(node)
    if len(text) >= 20 and redact(text) != text:  # a pasted token can parse as a name
        return ""
    if text.isidentifier():
        return text
    if operator := re.search(r"\boperator\b.*", text):
        text = text[: operator.start()] + "operator"
    text, changed = re.sub(r"^super\(.*\)$", "super", text), 1
    while changed:
        text, changed = re.subn(r"(?:::)?<[^<>]*>|\[[\s\S]*\]$", "", text)
    text = re.sub(r"\s*(?:::|[?!]?\.|->)\s*", ".", text).strip("*. ")
    text = re.sub(r"^(?:module\.)?exports\.|\.prototype(?=\.)", "", text)
    rest = "".join(operator[0].split())[len("operator") :].replace(".", "") if operator else ""
    return text + rest if re.fullmatch(r"[\w$#~.]+", text) else ""


def declared(node: Node) -> tuple[Node, Node | None]:
    """The name and the parameters inside a C declarator. Any other node is its own name."""
    parameters = None
    while node.type.endswith("declarator") and node.named_children:
        parameters = node.child_by_field_name("parameters") or parameters
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node, parameters


def signature(node: Node, source: bytes) -> str:
    """A definition up to its body, or else its first line."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = value.child_by_field_name("body")
    end = body.start_byte if body else node.end_byte
    if body:  # Python's comments stand before the block
        before = [child for child in value.children if child.end_byte <= end and not child.is_extra]
        end = before[-1].end_byte if before else end
    # More than is kept, since a secret that was cut in two would not be recognised.
    text = source[node.start_byte : min(end, node.start_byte + 4000)].decode(errors="replace")
    text = one_line(redact(text if body else text.partition("\n")[0]))
    text = text.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return shorten(text.rstrip(" {:;"), _SIGNATURE_CHARACTERS)


def listed(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def arity(parameters: Node | None) -> tuple[int, int]:
    """The fewest and the most arguments."""
    if parameters is None:
        return 0, _ANY_NUMBER
    texts = [text for text in map(text_of, listed(parameters)) if text != "void"]
    if re.search(r"\.\.\.|\bparams\s", text_of(parameters)):
        return 0, _ANY_NUMBER
    return sum("=" not in text for text in texts), len(texts)


def used_paths(text: str) -> list[tuple[str, str]]:
    """Each path of a Rust `use` with its alias: `a::{b as c, d::*}` has two."""
    paths, prefixes, current = [], [""], ""
    for piece in re.split(r"([{},])", re.sub(r"//.*|/\*.*?\*/", "", text) + ","):
        if piece == "{":
            prefixes.append(prefixes[-1] + current)
        elif piece in ("}", ",") and current:
            path, _, alias = (prefixes[-1] + current).replace("::", ".").partition(" as ")
            alias = "*" if path.endswith("*") else alias
            paths.append((path.removesuffix(".self").strip(".*"), alias))
        if piece == "}" and len(prefixes) > 1:
            prefixes.pop()
        current = "" if piece in "{}," else " ".join(piece.split())
    return paths


def _require_handwritten(language: Language, source: bytes) -> None:
    if len(source) > limits.MINIFIED_LINE_BYTES * (source.count(b"\n") + 5):
        raise Skipped("minified")
    # Unclosed type arguments cost this grammar gigabytes, in a step that cannot be interrupted.
    statements = source.split(b";") if language.name == "java" else []
    if any(part.count(b"<") - part.count(b">") > limits.SYNTAX_DEPTH for part in statements):
        raise Skipped("unparsable")


@cache
def _load(
    grammar: str, queries: str
) -> tuple[tree_sitter.Language, tree_sitter.Query, list[dict[str, str | None]]]:
    module, function = grammar.split(".")
    try:
        loaded = tree_sitter.Language(getattr(importlib.import_module(module), function)())
    except ImportError:
        raise Failure(_NEEDS_EXTRA) from None
    files = (Path(__file__).with_name("queries") / f"{name}.scm" for name in queries.split())
    try:
        query = tree_sitter.Query(loaded, "".join(file.read_text("utf-8") for file in files))
    except tree_sitter.QueryError as error:
        raise Failure(
            f"this version of {module} does not fit ({error}); upgrade both it and total-recall"
        ) from None
    return loaded, query, [query.pattern_settings(n) for n in range(query.pattern_count)]
