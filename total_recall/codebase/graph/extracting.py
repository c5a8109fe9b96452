"""Runs a language's queries over a text, and turns the matches into symbols, imports and calls."""

import importlib
import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from total_recall.codebase.graph.languages import (
    KINDS,
    LANGUAGES,
    TYPES,
    UNKNOWN,
    Call,
    Import,
    Language,
    Symbol,
    join,
    language_of,
    last,
    outer,
)
from total_recall.codebase.walking import Skipped, key
from total_recall.core import limits
from total_recall.core.errors import Failure, how_to_add
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import redact

_NEEDS_EXTRA = f"indexing code needs an extra; {how_to_add('code')}"

_CHUNK_BYTES = 4096
_MAX_PATH_BYTES = 300
_SIGNATURE_CHARACTERS = 200
_ANY_NUMBER = 999

_SCOPES = (*KINDS, "namespace", "container", "block")
# The first of these that a match has says what it is, and where.
_ROLES = (*_SCOPES, "outside", "base", "call", "token", "local", "uses", "from", "member")
try:
    import tree_sitter
    from tree_sitter import Node as Node
except ImportError:
    raise Failure(_NEEDS_EXTRA) from None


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
    if len(source) > limits.MINIFIED_LINE_BYTES * (source.count(b"\n") + 5):
        raise Skipped("minified")
    # Unclosed type arguments cost this grammar gigabytes, in a step that cannot be interrupted.
    statements = source.split(b";") if language.name == "java" else []
    if any(part.count(b"<") - part.count(b">") > limits.SYNTAX_DEPTH for part in statements):
        raise Skipped("unparsable")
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
    if parameters is None or re.search(r"\.\.\.|\bparams\s", text_of(parameters)):
        return 0, _ANY_NUMBER
    texts = [text for text in map(text_of, listed(parameters)) if text != "void"]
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


@dataclass
class _Scope:
    around: "_Scope | None"
    end: int
    kind: str
    qualified: str
    # The nearest definition.
    symbol: Symbol
    is_local: bool = False
    self_name: str | None = None
    bases: list[str] = field(default_factory=list)
    # Each with the place from which it hides an outer name.
    variables: dict[str, int] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)

    def outwards(self) -> Iterator["_Scope"]:
        scope: _Scope | None = self
        while scope:
            yield scope
            scope = scope.around


class Extraction:
    def __init__(self, file: int, path: str, text: str) -> None:
        self.key = language_of(path, text)
        self.imports: list[Import] = []
        self._language = LANGUAGES[self.key]
        self._file, self._path, self._source = file, key(path), text.encode()
        matches, self.has_errors = parse(self._language, self._source)
        self._line_ends = [found.start() for found in re.finditer(b"\n", self._source)]
        self._namesakes: Counter[str] = Counter()
        end = len(self._source)
        whole = Symbol(file, self._id(""), "", "", "file", 1, self._line(end - 1))
        self._definitions = [_Scope(None, end + 1, "file", "", whole)]
        self._called: list[tuple[_Scope, Match]] = []
        self._read(matches)

    def symbols(self) -> list[Symbol]:
        return [scope.symbol._replace(bases=" ".join(scope.bases)) for scope in self._definitions]

    def calls(self) -> list[Call]:
        found = (self._call(scope, match) for scope, match in self._called)
        return list(dict.fromkeys(filter(None, found)))

    def _read(self, matches: list[Match]) -> None:
        placed = []
        for match in matches:
            role = next(role for role in _ROLES if role in match.nodes)
            start, end = match.nodes[role].byte_range
            order = start, -end, role not in _SCOPES, role == "block", match.pattern
            placed.append((order, role, match))
        scope, opened = self._definitions[0], (0, 0)
        for (start, end, *_), role, match in sorted(placed, key=lambda row: row[0]):
            while scope.around and start >= scope.end:
                scope = scope.around
            if role not in _SCOPES:
                self._note(scope, role, match)
            elif (start, end) != opened:  # of several patterns for one node, the first counts
                scope, opened = self._open(scope, role, match), (start, end)

    def _note(self, scope: _Scope, role: str, match: Match) -> None:
        node = match.nodes[role]
        if role in ("call", "token"):
            self._called.append((scope, match))
        elif role == "base":
            scope.bases += filter(None, [dotted(node)])
        elif role == "local":
            start = match.nodes["whole"].end_byte if "whole" in match.nodes else 0
            if scope.is_local:
                scope.variables.setdefault(text_of(declared(node)[0]), start)
        elif role == "uses":
            for path, alias in used_paths(text_of(node)):
                self._import(scope, alias or last(path), "", path)
        else:
            module = one_line(redact((match.text("from") or "").strip("\"'`<>")))
            named = match.nodes.get("member")
            member = dotted(named) if named else match.text("member") or ""
            given = match.text("alias")
            # A module is called by its last part, where Go leaves out a major version.
            own = last(member) or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
            self._import(scope, own if given is None else given, module, member)

    def _import(self, scope: _Scope, alias: str, module: str, member: str) -> None:
        if module or member not in ("", alias):
            scope.defined.add(alias)
            self.imports.append(Import(self._file, scope.qualified, alias, module, member))

    def _open(self, around: _Scope, kind: str, match: Match) -> _Scope:
        node, written, parameters = match.nodes[kind], match.settings.get("name") or "", None
        if "name" in match.nodes:
            name, parameters = declared(match.nodes["name"])
            written = dotted(name)
        if written and "owner" in match.nodes:
            written = join(dotted(match.nodes["owner"]), written)
        if kind == "function" and ("." in written or around.kind in (*TYPES, "container")):
            kind = "method"
        if kind != "method":
            around.defined.add(written)
        end = len(self._source) if match.settings.get("to_the_end") else node.end_byte
        # C defines a struct inside the typedef for it.
        prefix = outer(around.qualified) if around.kind == "type" else around.qualified
        qualified = join(prefix, written.removeprefix("this."))
        is_local = around.is_local or kind in ("function", "method", "property", "block")
        scope = _Scope(around, end, kind, qualified, around.symbol, is_local, match.text("self"))
        if written and kind in KINDS:
            self._define(scope, node, parameters or node.child_by_field_name("parameters"))
        return scope

    def _define(self, scope: _Scope, node: Node, parameters: Node | None) -> None:
        around = scope.symbol
        scope.symbol = Symbol(
            self._file,
            self._id(scope.qualified),
            last(scope.qualified),
            scope.qualified,
            scope.kind,
            self._line(node.start_byte),
            self._line(node.end_byte - 1),
            signature(node, self._source),
            around.is_local or around.kind in ("function", "method"),
            "",
            *arity(parameters if self._language.has_overloads else None),
        )
        self._definitions.append(scope)

    def _call(self, scope: _Scope, match: Match) -> Call | None:
        node = match.nodes.get("call") or match.nodes["token"]
        receiver, name = self._written(match)
        head, dot, rest = (receiver or name).partition(".")
        if not receiver.endswith("::"):
            meaning = self._meaning(scope, head, node.start_byte)
            if receiver:
                receiver = UNKNOWN if meaning == UNKNOWN else meaning + dot + rest
            elif meaning == UNKNOWN:
                return None
        if not name:
            return None
        arguments = match.nodes.get("arguments")
        count = len(listed(arguments)) if arguments else -1
        line = self._line(node.start_byte)
        is_macro = self._source.startswith(b"!", node.end_byte)
        caller = scope.symbol.id
        return Call(self._file, caller, scope.qualified, receiver, name, count, is_macro, line)

    def _written(self, match: Match) -> tuple[str, str]:
        """A call's receiver and name."""
        if token := match.nodes.get("token"):
            start, end = token.byte_range
            if not self._source.startswith((b"(", b"!("), end):
                return "", ""
            before = self._source[max(0, start - 100) : start].decode(errors="replace")
            chain = re.split(r"[^\w.:]|\.\.|(?<!:):(?!:)", before)[-1]
            path = chain.replace("::", ".").rstrip(".")
            receiver = UNKNOWN if chain.startswith((".", ":")) else path
            return receiver + "::" * chain.endswith("::"), text_of(token)
        path, _, name = dotted(match.nodes["call"]).rpartition(".")
        if node := match.nodes.get("receiver"):
            # An element of a list is not the list, though `Base[T]` is `Base`.
            is_element = self._source[node.end_byte - 1] == ord("]")
            return UNKNOWN if is_element else dotted(node) or UNKNOWN, name
        if node := match.nodes.get("path"):
            path = dotted(node) or UNKNOWN
        return path and f"{path}::", name

    def _meaning(self, scope: _Scope, name: str, place: int) -> str:
        """UNKNOWN for a variable, and "this" for what Go's methods call their own object."""
        if name in self._language.selves and self._language.family != "go":
            return name
        for around in scope.outwards():
            if name == around.self_name:
                return "this"
            if name in around.defined:
                break
            if around.variables.get(name, place + 1) <= place:
                return UNKNOWN
        return name

    def _id(self, qualified: str) -> str:
        """It outlasts any edit that leaves the file and the name."""
        self._namesakes[qualified] += 1
        return "sym-" + digest(self._path, qualified, str(self._namesakes[qualified]))

    def _line(self, place: int) -> int:
        return bisect_left(self._line_ends, place) + 1
