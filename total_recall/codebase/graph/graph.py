"""Who calls what."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from total_recall.codebase.graph.languages import TYPES, Symbol, last, outer
from total_recall.codebase.graph.modules import Checkout
from total_recall.codebase.graph.names import Names, Place, Resolver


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
        self._targets = Resolver(checkout, self._names).targets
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
