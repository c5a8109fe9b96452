"""Tells whether two texts contradict each other, and whether that is plain enough to act on.

This is the one rule for notes and nodes alike. `claims` takes the texts apart.
"""

import math
from collections.abc import Callable
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from total_recall.core.text.claims import (
    COMPARISONS,
    CONDITIONS,
    WITHOUT,
    Claim,
    Term,
    claims,
    term_stem,
    value_kind,
)
from total_recall.core.text.words import NEGATIONS, STOPWORDS, word_set

SIMILARITY = 0.78
# Claims that share fewer of their words are not worth comparing.
_LEAST_OVERLAP = 0.3
_MAX_PLAIN = 400

# How alike two texts are in meaning, from 0 to 1, or None if that cannot be told.
Similarity = Callable[[str, str], float | None]

_LIMITS = CONDITIONS | WITHOUT | word_set("after before while outside inside within at with from")
_LIGHT_VERBS = word_set("use us prefer run keep write")


class Verdict(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    PLAIN = 2


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(term_stem, text.split()))


_MAX_TERMS = 3
_COPULAS = word_set("is are : = equals ist sind es son est sont è é")
# These may stand between a copula and its value: "is set to", "is due on".
_LEADS = word_set("on at to in set due port version am um à")
_BOUNDS = COMPARISONS | word_set("""
    under below most least than within exceed every max maximum minimum
""")
_BEFORE_AN_AMOUNT = word_set("to for with after of")
_VERBS_OF_ONE = _stems("use require target pin default")
# "Runs on port 80" has one value, and "run migration 41" names one of many.
_VERBS_OF_ONE_PLACE = _stems("run start begin end")
# A subject with one of these words has one value: "the default branch is main".
_ATTRIBUTES = _stems("default current primary preferred favourite favorite name level mode")
_UNITS = _stems("""
    ms s m h d second sec minute min hour day week month year am pm time percent kb mb gb tb
    euro dollar pound space character line
""")
_LANGUAGES = _stems("""
    english german french spanish italian portuguese dutch polish russian chinese japanese korean
""")
_VERBS_OF_SPEECH = _stems("answer reply respond")
_MONTHS = "january february march april may june july august september october november december"
_VERBS_OF_MANY = _stems("""
    support accept include like love enjoy know speak own work attend visit read open ignore
    block expose offer sell ship handle cover contain watch follow invite allergic available off
    can may see closed
""")
# Of each group, only one can be in force.
_CHOICES = [
    _stems(group)
    for group in (
        "tabs spaces",
        "single double",
        "light dark",
        "true false",
        "on off",
        "< > <= >= ≤ ≥",
        "public private",
        "required optional",
        "formal informal",
        "british american",
        "metric imperial",
        "celsius fahrenheit",
        "uppercase lowercase",
        "npm pnpm yarn bun",
        "camelcase snake_case pascalcase",
        _MONTHS,
    )
]


class _Swap(NamedTuple):
    before: tuple[str, ...]
    new: tuple[Term, ...]
    old: tuple[Term, ...]
    after: tuple[str, ...]
    # Whether the word after it is a plural in either claim, and ends its phrase.
    counts_things: bool
    follows_name: bool


def judge_swap(new: Claim, old: Claim) -> Verdict:
    swap = _find_swap(new, old)
    if swap is None:
        return Verdict.NONE
    kind = _kind(swap.new)
    if not kind or kind != _kind(swap.old):
        return Verdict.DOUBTFUL if _may_be_values(swap, new) else Verdict.NONE
    is_bound = kind == "number" and not _BOUNDS.isdisjoint(swap.before[-2:])
    if new.is_past or _is_the_subject(swap) or (new.is_negative and not is_bound):
        return Verdict.NONE
    if is_bound or _VERBS_OF_MANY.isdisjoint(_verbs(swap)):
        return _judge_value(swap, kind, is_certain=is_bound or new.says_change)
    return Verdict.DOUBTFUL if new.says_change and kind != "name" else Verdict.NONE


def _may_be_values(swap: _Swap, new: Claim) -> bool:
    """Words of no kind that we know: "the default editor is vim", "we now bill by post"."""
    if new.is_negative:
        return False
    if _follows_copula(swap) and not _ATTRIBUTES.isdisjoint(swap.before):
        return True
    topic = [word for word in swap.before if word not in STOPWORDS]
    # "We now sell mugs" adds to "We sell plates".
    is_bare_verb = len(topic) == 1 and swap.before[-1] == topic[0]
    is_ending = not swap.after and len(swap.new) <= 2 and len(swap.old) <= 2
    return new.announces_change and is_ending and bool(topic) and not is_bare_verb


def _judge_value(swap: _Swap, kind: str, *, is_certain: bool) -> Verdict:
    if kind == "name":
        is_described = not _COPULAS.isdisjoint(swap.before)
        return Verdict.DOUBTFUL if is_certain or is_described else Verdict.NONE
    if kind == "language":
        is_order = not _VERBS_OF_SPEECH.isdisjoint(swap.before[:1]) and not swap.after
        return Verdict.PLAIN if is_order else Verdict.DOUBTFUL
    if kind == "number":
        ours, theirs = (_counted(span) for span in (swap.new, swap.old))
        if (ours and theirs) or _is_a_label(swap):
            return Verdict.NONE
        if ours or theirs or (len(swap.new) == 1) != (len(swap.old) == 1):
            return Verdict.DOUBTFUL  # one of them says more than a number
    has_subject = not STOPWORDS.issuperset(set(swap.before + swap.after) - {":"})
    is_plain = has_subject and (is_certain or _is_stated(swap, kind) or _is_setting(swap, kind))
    return Verdict.PLAIN if is_plain else Verdict.DOUBTFUL


def _find_swap(new: Claim, old: Claim) -> _Swap | None:
    ours, theirs = new.stems, old.stems
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    spans = [claim.terms[start : len(claim.terms) - end] for claim in (new, old)]
    if new.says_change and start and ours[start - 1] in _COPULAS:  # "is on Monday", "is now Friday"
        spans = [span[1:] if span[1:] and span[0].word in _LEADS else span for span in spans]
    if not all(0 < len(span) <= _MAX_TERMS for span in spans):
        return None
    after = ours[len(ours) - end :]
    is_plural = bool(end) and any(claim.terms[-end].word.endswith("s") for claim in (new, old))
    # In "server 1 runs on Debian", what looks like a plural is the verb.
    ends_phrase = end == 1 or (start > 1 and STOPWORDS.issuperset(after[1:2]))
    counts_things = is_plural and after[0] not in STOPWORDS and ends_phrase
    return _Swap(
        ours[:start], spans[0], spans[1], after, counts_things, new.terms[start - 1].is_name
    )


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _kind(span: tuple[Term, ...]) -> str:
    first = span[0].stem.lstrip("-$€£¥")
    if (kind := value_kind(first) or ("number" if first[:1].isdigit() else "")) == "number":
        return kind
    if len(span) == 1 and first in _LANGUAGES:
        return "language"
    if len(span) == 1:
        choices = (f"choice {n}" for n, group in enumerate(_CHOICES) if first in group)
        if kind := kind or next(choices, ""):
            return kind
    return "name" if all(term.is_name for term in span) else ""


def _counted(span: tuple[Term, ...]) -> set[str]:
    """The words beside a number that are no part of it."""
    said = {term.stem for term in span[1:] if not term.stem[0].isdigit()}
    return said - _UNITS - _stems(_MONTHS)


def _is_the_subject(swap: _Swap) -> bool:
    """What stands before the verb, or in a condition, says which thing is meant."""
    if not swap.before or (_COPULAS.isdisjoint(swap.before) and set(swap.after) & _COPULAS):
        return True
    return not (CONDITIONS - {"for", "in", "on", "only"}).isdisjoint(swap.before[-4:])


def _is_a_label(swap: _Swap) -> bool:
    """A whole number after a noun names one of many, as in "ticket 88", unless it counts things."""
    if swap.before[-1] in STOPWORDS | _LEADS | _BOUNDS | _COPULAS or not swap.new[0].word.isdigit():
        return False
    if not _VERBS_OF_ONE.isdisjoint(swap.before[-3:]) and (swap.follows_name or not swap.after):
        return False
    following = [*(term.stem for term in swap.new[1:]), *swap.after][:1]
    return _UNITS.isdisjoint(following) and not swap.counts_things


def _verbs(swap: _Swap) -> tuple[str, ...]:
    """Where the verb may be. In "the work port is 80", "work" is none."""
    copula = next((place for place, word in enumerate(swap.before) if word in _COPULAS), 0)
    return swap.before[copula:]


def _follows_copula(swap: _Swap) -> bool:
    return next((word for word in reversed(swap.before) if word not in _LEADS), "") in _COPULAS


def _is_stated(swap: _Swap, kind: str) -> bool:
    """Whether the words after the copula are all that its subject is."""
    if swap.before[-1] == ":":  # "Port: 80" is a setting, and "Error: 404" an entry in a list
        return not (_ATTRIBUTES | {"port", "version", "timeout", "limit"}).isdisjoint(swap.before)
    # "Lessons are on Mondays" may be only a part of the timetable.
    return _follows_copula(swap) and not (kind == "day" and {"are", "in"} & set(swap.before))


def _is_setting(swap: _Swap, kind: str) -> bool:
    """ "Use Node 20", "indent with 4 spaces", "use tabs"."""
    if kind == "day":
        return False
    has_one = not _VERBS_OF_ONE.isdisjoint(swap.before[-3:])
    if kind != "number":
        return has_one or swap.before[-1] in ("with", "prefer")
    place = next((word for word in reversed(swap.before) if word not in _LEADS), "")
    is_amount = swap.before[-1] in _BEFORE_AN_AMOUNT and bool(_UNITS & set(swap.after[:1]))
    return has_one or is_amount or (place in _VERBS_OF_ONE_PLACE and swap.before[-1] in _LEADS)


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
