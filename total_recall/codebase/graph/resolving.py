"""What a call means. It is sure if its name leads to the definition, and a guess otherwise."""

from functools import cache
from itertools import islice
from pathlib import PurePath

from total_recall.codebase.graph.checkout import Checkout
from total_recall.codebase.graph.languages import TYPES
from total_recall.codebase.graph.names import FOREIGN, LOST, Names, Place
from total_recall.codebase.graph.tables import UNKNOWN, Call, Symbol, last, outer

# Each definition that a call may mean, and whether that is a guess.
Targets = dict[Symbol, bool]


class Resolver:
    def __init__(self, checkout: Checkout, names: Names) -> None:
        self._checkout = checkout
        self._names = names
        self._resolved = cache(self._resolve)

    def targets(self, call: Call) -> Targets:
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
        if targets := self._called(place, call) or self._inherited_overloads(place, call):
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
