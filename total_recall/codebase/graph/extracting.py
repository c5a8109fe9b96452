"""Turns the matches of a language's queries into symbols, imports and calls.

The queries speak through these captures:

    @function, @class, …    a definition of that kind, with @name; in Go also @owner and @self
    @namespace, @container  gives its @name to what is inside, and is no symbol itself
    @base                   a type that the definition around it extends
    @call                   the name that is called, with @receiver or @path, and @arguments
    @token                  a name in a macro's arguments, which may be a call
    @from, @member, @alias  an import; with @outside, it belongs to the scope around that node
    @uses                   a Rust tree of imports
    @local, @block          a variable (with @whole, only after that node), and a nameless scope
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from total_recall.codebase.graph import parsing
from total_recall.codebase.graph.languages import KINDS, LANGUAGES, TYPES, language_of
from total_recall.codebase.graph.parsing import Match, Node, declared, dotted, text_of
from total_recall.codebase.graph.tables import UNKNOWN, Call, Import, Symbol, join, last, outer
from total_recall.codebase.trees.walking import key
from total_recall.core.text.display import digest, one_line
from total_recall.core.text.redact import redact

_SCOPES = (*KINDS, "namespace", "container", "block")
# The first of these that a match has says what it is, and where.
_ROLES = (*_SCOPES, "outside", "base", "call", "token", "local", "uses", "from", "member")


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
        matches, self.has_errors = parsing.parse(self._language, self._source)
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
            placed.append(
                (start, -end, role not in _SCOPES, role == "block", match.pattern, role, match)
            )
        scope, opened = self._definitions[0], (0, 0)
        for start, end, *_, role, match in sorted(placed, key=lambda row: row[:5]):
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
            for path, alias in parsing.used_paths(text_of(node)):
                self._import(scope, alias or last(path), "", path)
        else:
            module = one_line(redact((match.text("from") or "").strip("\"'`<>")))
            named = match.nodes.get("member")
            member = dotted(named) if named else match.text("member") or ""
            given = match.text("alias")
            self._import(
                scope, last(member) or _own_name(module) if given is None else given, module, member
            )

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
            parsing.signature(node, self._source),
            around.is_local or around.kind in ("function", "method"),
            "",
            *parsing.arity(parameters if self._language.has_overloads else None),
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
        count = len(parsing.listed(arguments)) if arguments else -1
        line = self._line(node.start_byte)
        is_macro = self._source.startswith(b"!", node.end_byte)
        return Call(
            self._file, scope.symbol.id, scope.qualified, receiver, name, count, is_macro, line
        )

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


def _own_name(module: str) -> str:
    """What a module is called where it is imported. Go leaves out a major version."""
    return re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
