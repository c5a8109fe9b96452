"""What a name means where it is written: through scopes, imports and base classes."""

from collections.abc import Iterator
from typing import NamedTuple

from total_recall.codebase.graph.checkout import Checkout
from total_recall.codebase.graph.languages import TYPES
from total_recall.codebase.graph.tables import Import, Symbol, join, last, outer

# Imports of imports.
_MAX_STEPS = 40


class Place(NamedTuple):
    """A module or a name inside it, as seen from that module."""

    module: str
    qualified: str = ""


# Stand for the module of an import that leads out of the index, or that could not be followed.
FOREIGN, LOST = "foreign", "lost"


class Names:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._modules = checkout.modules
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
        elif module := self._modules.imported(path, found.module):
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
        is_ours = is_own_variable or any(map(self._modules.may_be_ours, written))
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
        inner = None if place.qualified else self._modules.inner(place.module, name)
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
            module = self._modules.crate(scope.module, name)
            return Place(module) if module else None
        inline = [around for around in _outwards(scope) if "module" in self._kinds(around)]
        parent = self._modules.around(scope.module)
        return [*inline, Place(scope.module), Place(parent) if parent else None][name == "super"]

    def _kinds(self, place: Place) -> set[str]:
        return {symbol.kind for symbol in self.symbols_at(place)}


def _outwards(scope: Place) -> Iterator[Place]:
    yield scope
    while scope.qualified:
        yield (scope := Place(scope.module, outer(scope.qualified)))
