"""Who calls what. A call is sure if its name leads to the definition, and a guess otherwise."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from total_recall.codegraph.checkout import Checkout
from total_recall.codegraph.languages import TYPES
from total_recall.codegraph.names import FOREIGN, LOST, Names, Place
from total_recall.codegraph.tables import UNKNOWN, Call, Symbol, last, outer

# Each definition that a call may mean, and whether that is a guess.
Targets = dict[Symbol, bool]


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
        self._names = Names(checkout)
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
                for edge in self.callers([via]):
                    is_new = edge.symbol not in reached and edge.symbol not in start
                    if is_new and (with_guesses or not edge.is_guess):
                        reached[edge.symbol] = Edge(
                            edge.symbol, with_guesses, edge.lines, distance, via
                        )
                        level.append(edge.symbol)
        return reached

    def _callers_of(self, symbol: Symbol) -> list[tuple[Symbol, bool, int]]:
        language = self._checkout.languages[symbol.file]
        names = {symbol.name}
        if is_constructor := symbol.name == (language.constructor or last(outer(symbol.qualified))):
            names.add(last(outer(symbol.qualified)))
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

    def _targets(self, call: Call) -> Targets:
        return self._resolved(call._replace(line=0))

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
        if targets := self._called(place, call) or self._inherited_overloads(place, call):
            return self._overrides(own, call) | targets if own else targets
        name = place.qualified if place and place.module == LOST else call.name
        return self._guesses(call, name, is_imported=bool(place))

    def _called(self, place: Place | None, call: Call) -> Targets:
        """A class that is called also runs its constructor."""
        if not (place := self._names.value(place)):
            return {}
        symbols = self._names.symbols_at(place)
        types = [symbol for symbol in symbols if symbol.kind in TYPES]
        if not types or (len(types) < len(symbols) and call.arguments < 0):
            return self._fitting([symbol for symbol in symbols if symbol not in types], call)
        language = self._checkout.languages[types[0].file]
        name = language.constructor or (types[0].name if language.has_overloads else "")
        constructor = self._names.member(place, name) if name else None
        constructors = self._names.symbols_at(constructor) if constructor else []
        return dict.fromkeys(types, False) | self._fitting(constructors, call)

    def _fitting(self, symbols: list[Symbol], call: Call) -> Targets:
        """Argument types are not known, so what their number leaves open is a guess."""
        if not self._checkout.languages[call.file].has_overloads:
            return dict.fromkeys(symbols, len({symbol.file for symbol in symbols}) > 1)
        fitting = [symbol for symbol in symbols if _takes(symbol, call)]
        return dict.fromkeys(fitting, len(fitting) > 1)

    def _inherited_overloads(self, place: Place | None, call: Call) -> Targets:
        if not place or not self._checkout.languages[call.file].has_overloads:
            return {}
        return self._in_bases(Place(place.module, outer(place.qualified)), [call.name], call)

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
            for place in [Place(self._checkout.paths[symbol.file], outer(symbol.qualified))]
            for base in islice(self._names.lineage(place), 1, None)
            if defined
            and base.qualified == own.qualified
            and self._names.symbols_at(base) == defined
        }

    def _guesses(self, call: Call, name: str, *, is_imported: bool) -> Targets:
        language = self._checkout.languages[call.file]
        named = self._checkout.symbols("name", name)
        found = [symbol for symbol in named if symbol.kind == "method" or not symbol.is_local]
        found = [symbol for symbol in found if symbol.kind not in ("module", "property")]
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
        path = PurePath(self._checkout.paths[symbol.file])
        return (
            (last(outer(symbol.qualified)),)
            if "." in symbol.qualified
            else (path.stem, path.parent.name)
        )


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
