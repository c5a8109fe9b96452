"""Who calls what. A name means what the scopes, imports and base classes around it give.

A call is sure if its name leads to the definition, and a guess otherwise.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from total_recall.codebase.graph.languages import (
    TYPES,
    UNKNOWN,
    Call,
    Import,
    Symbol,
    join,
    last,
    outer,
)
from total_recall.codebase.graph.modules import Checkout

# Imports of imports.
_MAX_STEPS = 40

# Each definition that a call may mean, and whether that is a guess.
Targets = dict[Symbol, bool]


class Place(NamedTuple):
    """A module or a name inside it, as seen from that module."""

    module: str
    qualified: str = ""


# Stand for the module of an import that leads out of the index, or that could not be followed.
FOREIGN, LOST = "foreign", "lost"


class _Names:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._family = checkout.language.family
        self._opened: dict[Place, list[Place]] = {}
        self._following: set[Import] = set()

    def around(self, symbol: Symbol) -> Place:
        return Place(self._checkout.paths[symbol.file], outer(symbol.qualified))

    def symbols_at(self, place: Place) -> list[Symbol]:
        seen, paths = self._checkout.seen_from(place.module), self._checkout.paths
        named = self._checkout.symbols("qualified", place.qualified) if place.qualified else []
        found = [symbol for symbol in named if paths[symbol.file] in seen]
        own = [symbol for symbol in found if paths[symbol.file] == place.module]
        if not any(self._checkout.languages[symbol.file].has_overloads for symbol in found):
            return own or found
        # Other files may add overloads. One with the same signature belongs to another program.
        taken = {symbol.signature for symbol in own}
        return own + [symbol for symbol in found if symbol.signature not in taken]

    def find(self, scope: Place, path: str) -> Place | None:
        head, *rest = path.split(".")
        return self.within(self._in_scope(scope, head), rest)

    def within(self, place: Place | None, names: list[str]) -> Place | None:
        for name in names:
            if place is None or place.module in (FOREIGN, LOST):
                place = place and Place(place.module, name)
            elif name == "super" and self._family == "rust":
                place = self._rust_root(place, name)
            else:
                place = self.member(place, name) or self.member(self.value(place) or place, name)
        return place

    def member(self, place: Place, name: str) -> Place | None:
        found = (self._own_member(source, name) for source in self.lineage(place))
        return next(filter(None, found), None)

    def value(self, place: Place | None) -> Place | None:
        """After `module.exports = Store`, the module is that class."""
        if place and not place.qualified and self._family == "javascript":
            return self.member(place, "default") or place
        return place

    def lineage(self, place: Place) -> Iterator[Place]:
        """A place, then all whose names it takes on: its bases, and what it imports with a star."""
        yield place
        # Each is finished after its bases, so a base that two classes share comes after both.
        seen, finished, waiting = set(), [], [(place, False)]
        while waiting:
            current, is_finished = waiting.pop()
            if is_finished:
                finished.append(current)
            elif current not in seen:
                seen.add(current)
                waiting += [(current, True), *((base, False) for base in self._opened_by(current))]
        yield from reversed(finished[:-1])

    def own_type(self, scope: Place) -> Place | None:
        """What `this` is an instance of."""
        for around in _outwards(scope):
            kinds = self._kinds(around)
            if not kinds.isdisjoint(("method", "property")):
                return Place(scope.module, outer(around.qualified))
            is_constructor = self._family == "javascript" and last(around.qualified)[:1].isupper()
            if is_constructor or not kinds.isdisjoint(TYPES):
                return around
        return None

    def follow(self, found: Import) -> Place | None:
        if found in self._following or len(self._following) > _MAX_STEPS:
            return None
        self._following.add(found)
        path = self._checkout.paths[found.file]
        if not found.module:
            place = self.find(Place(path, found.scope), found.member)
        elif module := self._checkout.imported(path, found.module):
            place = self.within(Place(module), found.member.split(".") if found.member else [])
            if found.member == "default":  # CommonJS has none, and gives the module
                place = place or Place(module)
        else:
            place = None
        self._following.remove(found)
        if place:
            return place
        written = [found.module] if found.module else [found.member, outer(found.member)]
        is_own_variable = not found.module and "." not in found.member
        is_ours = is_own_variable or any(map(self._checkout.may_be_ours, written))
        name = found.alias if found.member in ("", "default") else last(found.member)
        return Place(LOST if is_ours else FOREIGN, name)

    def _in_scope(self, scope: Place, name: str) -> Place | None:
        if self._family == "rust" and name in ("crate", "self", "super"):
            return self._rust_root(scope, name)
        sees_methods = self._family in ("java", "csharp", "c")
        is_owner = False
        for around in _outwards(scope):
            found = None if is_owner and around.qualified else self.member(around, name)
            if found and (sees_methods or self._kinds(found) != {"method"}):
                return found
            is_owner = not sees_methods and "method" in self._kinds(around)
        return self._rust_root(scope, name) if self._family == "rust" else None

    def _own_member(self, place: Place, name: str) -> Place | None:
        inside = Place(place.module, join(place.qualified, name))
        holders = self._checkout.holders(inside.qualified)
        imports = self._checkout.imports(place.module).get((place.qualified, name), [])
        # Neither `app.get = function` nor the literal `{ app() {} }` hides an imported `app`.
        if place.module in holders and (not imports or self._kinds(inside) - {"method"}):
            return inside
        # Of `try: import a` and `except: import b as a`, the one that is ours.
        if followed := list(filter(None, map(self.follow, imports))):
            return min(followed, key=lambda found: found.module in (FOREIGN, LOST))
        seen = self._checkout.seen_from(place.module)
        if any(holder in seen for holder in holders):
            return inside
        inner = None if place.qualified else self._checkout.inner(place.module, name)
        return Place(inner) if inner else None

    def _opened_by(self, place: Place) -> list[Place]:
        if place in self._opened:
            return self._opened[place]
        self._opened[place] = []  # finding these may lead back here
        stars = self._checkout.imports(place.module).get((place.qualified, "*"), [])
        # The last star import hides the earlier ones, while the first base hides the later.
        found = [self.follow(star) for star in reversed(stars)]
        for symbol in self.symbols_at(place):
            around = self.around(symbol)
            found += (self.value(self.find(around, base)) for base in symbol.bases.split())
        known = [other for other in found if other and other.module not in (FOREIGN, LOST)]
        self._opened[place] = known
        return known

    def _rust_root(self, scope: Place, name: str) -> Place | None:
        if name not in ("self", "super"):
            module = self._checkout.crate(scope.module, name)
            return Place(module) if module else None
        inline = [around for around in _outwards(scope) if "module" in self._kinds(around)]
        parent = self._checkout.around(scope.module)
        return [*inline, Place(scope.module), Place(parent) if parent else None][name == "super"]

    def _kinds(self, place: Place) -> set[str]:
        return {symbol.kind for symbol in self.symbols_at(place)}


def _outwards(scope: Place) -> Iterator[Place]:
    yield scope
    while scope.qualified:
        yield (scope := Place(scope.module, outer(scope.qualified)))


class Edge(NamedTuple):
    symbol: Symbol
    is_guess: bool
    # Of the calls, in the caller's file.
    lines: tuple[int, ...]
    depth: int = 1
    # In an impact, what the symbol calls on its way to the one that changes.
    via: Symbol | None = None

    def to_record(self) -> dict[str, object]:
        way = {"depth": self.depth, "via": self.via.id} if self.via else {}
        return {"guess": self.is_guess, "call_lines": self.lines, **way}


class Graph:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._names = _Names(checkout)
        self._resolved = cache(self._resolve)
        self._callers = cache(self._callers_of)

    def callees(self, symbols: Sequence[Symbol]) -> list[Edge]:
        return _edges(
            (target, is_guess, call.line)
            for symbol in symbols
            for call in self._checkout.calls("file", symbol.file)
            if call.caller == symbol.id
            for target, is_guess in self._targets(call).items()
        )

    def callers(self, symbols: Sequence[Symbol]) -> list[Edge]:
        return _edges(found for symbol in symbols for found in self._callers(symbol))

    def impact(self, symbols: Sequence[Symbol], depth: int) -> list[Edge]:
        """All that reaches the symbols. It is a guess unless some way there has none."""
        sure = self._reach(symbols, depth, with_guesses=False)
        return list((self._reach(symbols, depth, with_guesses=True) | sure).values())

    def _reach(
        self, start: Sequence[Symbol], depth: int, *, with_guesses: bool
    ) -> dict[Symbol, Edge]:
        reached: dict[Symbol, Edge] = {}
        level = list(start)
        for distance in range(1, depth + 1):
            called, level = level, []
            for via in called:
                for symbol, is_guess, lines, *_ in self.callers([via]):
                    is_new = symbol not in reached and symbol not in start
                    if is_new and (with_guesses or not is_guess):
                        reached[symbol] = Edge(symbol, with_guesses, lines, distance, via)
                        level.append(symbol)
        return reached

    def _callers_of(self, symbol: Symbol) -> list[tuple[Symbol, bool, int]]:
        language = self._checkout.languages[symbol.file]
        names = {symbol.name}
        if is_constructor := symbol.name == (language.constructor or last(outer(symbol.qualified))):
            names.add(last(outer(symbol.qualified)))
        if symbol.name == language.constructor:
            names |= self._heirs[last(outer(symbol.qualified))]
        if is_constructor or symbol.kind in TYPES:
            names |= {*language.selves, language.parent}
        names |= {alias for name in names for alias in self._aliases[name]}
        return [
            (self._checkout.symbols("id", call.caller)[0], targets[symbol], call.line)
            for name in sorted(names)
            for call in self._checkout.calls("name", name)
            if symbol in (targets := self._targets(call))
        ]

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        """For a definition's name, the others under which it is imported."""
        aliases = defaultdict(set)
        for renaming in self._checkout.renamings():
            if place := self._names.value(self._names.follow(renaming)):
                aliases[last(place.qualified)].add(renaming.alias)
        return aliases

    @cached_property
    def _heirs(self) -> dict[str, set[str]]:
        """For a class's name, those of the classes that may inherit its constructor."""
        heirs = defaultdict(set)
        for heir in self._checkout.symbols("kind", "class"):
            for base in self._names.lineage(Place(self._checkout.paths[heir.file], heir.qualified)):
                heirs[last(base.qualified)].add(heir.name)
        return heirs

    def _targets(self, call: Call) -> Targets:
        targets = self._resolved(call._replace(line=0))
        if self._checkout.language.family != "rust":
            return targets
        # `write!` and `write` have nothing to do with each other.
        return {one: targets[one] for one in targets if (one.kind == "macro") == call.is_macro}

    def _resolve(self, call: Call) -> Targets:
        names, language = self._names, self._checkout.languages[call.file]
        scope = Place(self._checkout.paths[call.file], call.scope)
        path = [*filter(None, call.receiver.rstrip(":").split(".")), call.name]
        if path[0] == language.parent:
            return self._in_bases(names.own_type(scope), path[1:], call)
        if path[0] in language.selves and not call.receiver.startswith(("self::", "self.super")):
            own = names.own_type(scope)
            place = names.within(own, path[1:])
        else:
            place = None if path[0] == UNKNOWN else names.find(scope, ".".join(path))
            own = names.own_type(scope) if language.has_overloads and not call.receiver else None
        if place.module == FOREIGN if place else path[0] in language.given:
            return {}
        targets = self._called(place, call)
        if not targets and place and language.has_overloads:  # an inherited one may fit
            targets = self._in_bases(Place(place.module, outer(place.qualified)), [call.name], call)
        if targets:
            return self._overrides(own, call) | targets if own else targets
        name = place.qualified if place and place.module == LOST else call.name
        return self._guesses(call, name, is_imported=bool(place))

    def _called(self, place: Place | None, call: Call) -> Targets:
        """A class that is called also runs its constructor."""
        if not (place := self._names.value(place)):
            return {}
        symbols = self._names.symbols_at(place)
        # In `{ parse: () => parse() }`, the method has the name of the function that it calls.
        if not call.receiver and not self._checkout.languages[call.file].has_overloads:
            symbols = [symbol for symbol in symbols if symbol.kind != "method"] or symbols
        types = [symbol for symbol in symbols if symbol.kind in TYPES]
        if not types or (len(types) < len(symbols) and call.arguments < 0):
            return self._fitting([symbol for symbol in symbols if symbol not in types], call)
        language = self._checkout.languages[types[0].file]
        name = language.constructor or (types[0].name if language.has_overloads else "")
        constructor = self._names.member(place, name) if name else None
        constructors = self._names.symbols_at(constructor) if constructor else []
        definers = {symbol.file for symbol in types if "partial " not in symbol.signature}
        return dict.fromkeys(types, len(definers) > 1) | self._fitting(constructors, call)

    def _fitting(self, symbols: list[Symbol], call: Call) -> Targets:
        """Argument types are not known, so what their number leaves open is a guess."""
        if not self._checkout.languages[call.file].has_overloads:
            return dict.fromkeys(symbols, len({symbol.file for symbol in symbols}) > 1)
        fitting = [symbol for symbol in symbols if _takes(symbol, call)]
        return dict.fromkeys(fitting, len(fitting) > 1)

    def _in_bases(self, own: Place | None, path: list[str], call: Call) -> Targets:
        bases = islice(self._names.lineage(own), 1, None) if own else ()
        found = (self._called(self._names.within(base, path), call) for base in bases)
        return next(filter(None, found), {})

    def _overrides(self, own: Place, call: Call) -> Targets:
        """`this` may be an instance of a subclass."""
        defined = self._names.symbols_at(own)
        return {
            symbol: True
            for symbol in self._checkout.symbols("name", call.name)
            if symbol.kind == "method" and _takes(symbol, call)
            for base in islice(self._names.lineage(self._names.around(symbol)), 1, None)
            if defined
            and base.qualified == own.qualified
            and self._names.symbols_at(base) == defined
        }

    def _guesses(self, call: Call, name: str, *, is_imported: bool) -> Targets:
        language = self._checkout.languages[call.file]
        named = self._checkout.symbols("name", name)
        found = [symbol for symbol in named if symbol.kind == "method" or not symbol.is_local]
        found = [symbol for symbol in found if symbol.kind not in ("module", "property")]
        if call.is_macro:  # one inside a module is for that module
            found = [symbol for symbol in found if "." not in symbol.qualified]
        if call.receiver.endswith("::"):
            owner = last(call.receiver.rstrip(":"))
            if owner not in (UNKNOWN, "Self") and not is_imported:
                found = [symbol for symbol in found if owner in self._owners(symbol)]
        elif not call.receiver and not language.has_overloads:
            found = [symbol for symbol in found if symbol.kind != "method"]
        elif call.receiver and not is_imported and language.family != "javascript":
            found = [symbol for symbol in found if symbol.kind == "method"]
        return dict.fromkeys([symbol for symbol in found if _takes(symbol, call)] or found, True)

    def _owners(self, symbol: Symbol) -> tuple[str, ...]:
        """The names that may stand before its own in a path."""
        path, owner = self._names.around(symbol)
        return (last(owner),) if owner else (PurePath(path).stem, PurePath(path).parent.name)


def _takes(symbol: Symbol, call: Call) -> bool:
    return call.arguments < 0 or symbol.fewest_arguments <= call.arguments <= symbol.most_arguments


def _edges(calls: Iterable[tuple[Symbol, bool, int]]) -> list[Edge]:
    """One for each symbol. Where it has a sure call, its guessed ones add nothing."""
    lines: dict[tuple[Symbol, bool], set[int]] = defaultdict(set)
    for symbol, is_guess, line in calls:
        lines[symbol, is_guess].add(line)
    return [
        Edge(symbol, is_guess, tuple(sorted(found)))
        for (symbol, is_guess), found in lines.items()
        if not is_guess or (symbol, False) not in lines
    ]
