"""Tells whether two texts contradict each other, and whether that is plain enough to act on.

This is the one rule for notes and nodes alike. `claims` takes the texts apart, and `swaps` judges
two claims that differ in a single value.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from total_recall.core.text.claims import WITHOUT, Claim, claims
from total_recall.core.text.swaps import Verdict, judge_swap
from total_recall.core.text.terms import CONDITIONS
from total_recall.core.text.words import NEGATIONS, word_set

SIMILARITY = 0.78
# Claims that share fewer of their words are not worth comparing.
_LEAST_OVERLAP = 0.3
_MAX_PLAIN = 400

# How alike two texts are in meaning, from 0 to 1, or None if that cannot be told.
Similarity = Callable[[str, str], float | None]

_LIMITS = CONDITIONS | WITHOUT | word_set("after before while outside inside within at with from")
_LIGHT_VERBS = word_set("use us prefer run keep write")


class Contradiction(NamedTuple):
    # One says yes and the other no. If not, a value has changed.
    is_opposite: bool
    # Nothing is left of the old text if the new one holds.
    is_plain: bool
    similarity: float


def replaces(new: str, old: str, *, or_in_doubt: bool = False) -> bool:
    """Whether, by wording alone, nothing is left of `old` if `new` holds."""
    found = contradiction(new, old, lambda *_: None)
    return found is not None and (found.is_plain or or_in_doubt)


def contradiction(new: str, old: str, similarity: Similarity) -> Contradiction | None:
    ours, theirs = claims(new), claims(old)
    found = [_between(one, other, similarity) for one in ours for other in theirs]
    best = max(filter(None, found), key=lambda one: (one.is_plain, one.similarity), default=None)
    if best is None or {_key(claim) for claim in theirs} <= {_key(claim) for claim in ours}:
        return None
    # Another part of the old text may still hold, and one of the new text may limit it.
    is_whole = len(theirs) == 1 and len(old) < _MAX_PLAIN and "```" not in old
    is_unlimited = found[0] is best and all(_is_sequel(claim, ours[0]) for claim in ours[1:])
    actors = {ours[0].actor, theirs[0].actor}
    same_actor = len(actors) == 1 or actors in ({"", "we"}, {"", "you"})
    return best._replace(is_plain=best.is_plain and is_whole and is_unlimited and same_actor)


def _is_sequel(claim: Claim, first: Claim) -> bool:
    """The second half of "Don't use tabs; use spaces"."""
    return claim.stems[0] in (first.stems[0], "use") and _LIMITS.isdisjoint(_added(claim, first))


def _key(claim: Claim) -> tuple[object, ...]:
    return claim.stems, claim.is_negative


def _between(new: Claim, old: Claim, similarity: Similarity) -> Contradiction | None:
    overlap = _overlap(new.content | new.rejected, old.content | old.rejected)
    if (
        overlap < _LEAST_OVERLAP
        or new.says_addition
        or (new.is_past != old.is_past and not new.rejected)
    ):
        return None
    if new.is_negative != old.is_negative:
        return _opposite(new, old, overlap, similarity)
    if choice := max(_turns_down(new, old), _turns_down(old, new)):
        return Contradiction(True, choice is Verdict.PLAIN, overlap)
    verdict = judge_swap(new, old)
    if not verdict and _goes_without(new, old):
        verdict = Verdict.DOUBTFUL
    is_plain = verdict is Verdict.PLAIN and not old.is_indefinite
    return Contradiction(False, is_plain, overlap) if verdict else None


def _opposite(
    new: Claim, old: Claim, overlap: float, similarity: Similarity
) -> Contradiction | None:
    if _core(new) == _core(old):
        return Contradiction(True, True, 1.0)
    # A new ban on everything does hit an old wish for a part of it.
    is_exception = _is_exception(new, old) or (old.is_negative and _is_exception(old, new))
    if is_exception or _name_other_things(new, old):
        return None
    score = similarity(_bare(new), _bare(old))
    score = overlap if score is None else score
    return Contradiction(True, False, score) if score >= SIMILARITY else None


def _turns_down(chooser: Claim, other: Claim) -> Verdict:
    """ "Indent with spaces, not tabs" turns down "Indent with tabs"."""
    if chooser.is_negative or not chooser.rejected or not chooser.rejected <= other.content:
        return Verdict.NONE
    frame = other.content - chooser.rejected - _LIGHT_VERBS
    chosen = chooser.content - other.content - _LIGHT_VERBS
    if not chosen or not frame <= chooser.content or _is_exception(chooser, other):
        return Verdict.NONE
    # Further words may limit the choice, as in "Makefiles use tabs, not spaces".
    opening = tuple(stem for stem in other.stems if stem not in chooser.rejected)
    is_in_its_place = chooser.announces_change and chooser.stems[: len(opening)] == opening
    is_swap = len(chosen) <= len(chooser.rejected) or is_in_its_place
    return Verdict.PLAIN if is_swap and not _is_exception(other, chooser) else Verdict.DOUBTFUL


def _goes_without(new: Claim, old: Claim) -> bool:
    """ "Deploy without a review" against "Deploy with a review"."""
    place = next((place for place, stem in enumerate(new.stems) if stem in WITHOUT), None)
    if place is None or new.is_negative or not WITHOUT.isdisjoint(old.stems):
        return False
    missing = new.content.intersection(new.stems[place:])
    return set() < missing <= old.content <= new.content and not CONDITIONS & _added(new, old)


def _is_exception(narrow: Claim, wide: Claim) -> bool:
    """ "Never deploy on Fridays after 16:00" leaves "Deploy on Fridays" standing."""
    count, wide_count = (sum(stem in _LIMITS for stem in claim.stems) for claim in (narrow, wide))
    return count > wide_count and bool(narrow.content - wide.content)


def _name_other_things(one: Claim, other: Claim) -> bool:
    """ "Test on staging" and "Never test on production" are alike, and agree."""
    ours, theirs = _added(one, other), _added(other, one)
    if (WITHOUT | NEGATIONS | {"always", "only", "before", "after"}) & (ours | theirs):
        return True
    if not ours and not theirs:  # "from staging to local" is not "from local to staging"
        return _places(one) != _places(other)
    return bool(_things(one) & ours and _things(other) & theirs)


def _things(claim: Claim) -> frozenset[str]:
    """Two verbs or adverbs may mean the same. Two things in their place hardly do."""
    adverbs = {term.stem for term in claim.terms if term.word.endswith("ly")}
    return claim.content - adverbs - {claim.stems[0]}


def _places(claim: Claim) -> set[tuple[str, str]]:
    return {pair for pair in pairwise(claim.stems) if pair[0] in _LIMITS}


def _added(claim: Claim, other: Claim) -> set[str]:
    return set(claim.stems) - set(other.stems)


def _core(claim: Claim) -> tuple[str, ...]:
    """ "Avoid tabs" says no to the same as "Use tabs" says yes to."""
    stems = tuple(stem for stem in claim.stems if stem != ":")
    return stems[1:] if stems[0] in ("use", "us") else stems


def _bare(claim: Claim) -> str:
    return " ".join(term.word for term in claim.terms)


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / math.sqrt(len(one) * len(other))
