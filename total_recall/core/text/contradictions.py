"""Tells how a later statement stands to an earlier one, for notes and nodes alike.

`claims` takes both apart, this names how they differ, and the classifier weighs that.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from total_recall.core.text.claims import CONDITIONS, WITHOUT, Claim, Term, claims, value_kind
from total_recall.core.text.classifier import Chances, load_classifier
from total_recall.core.text.words import (
    STOPWORDS,
    content_words,
    is_plain_script,
    overlaps,
    word_set,
    words,
)

SIMILARITY = 0.78
# Claims that share fewer of their words are not worth comparing.
_LEAST_OVERLAP = 0.3
_MAX_PLAIN = 400
_PLAIN, _PLAIN_WITH_A_CUE, _DOUBTFUL = 0.88, 0.75, 0.45
_FEW = 3
_LIMITS = CONDITIONS | WITHOUT | word_set("after before while at with from")
_COPULAS = word_set("is = ist es est")

# How alike two texts are in meaning, from 0 to 1, or None if that cannot be told.
Similarity = Callable[[str, str], float | None]


class Contradiction(NamedTuple):
    # One says yes and the other no. If not, a value has changed.
    is_opposite: bool
    # Nothing is left of the old text if the new one holds.
    is_plain: bool
    similarity: float


def replaces(new: str, old: str, *, or_in_doubt: bool = False) -> bool:
    """Whether, by wording alone, nothing is left of `old` if `new` holds."""
    found = contradiction(new, old)
    return found is not None and (found.is_plain or or_in_doubt)


def contradiction(
    new: str, old: str, similarity: Similarity = lambda *_: None
) -> Contradiction | None:
    ours, theirs = claims(new), claims(old)
    if not ours or {_key(claim) for claim in theirs} <= {_key(claim) for claim in ours}:
        return None
    one, other = _closest(ours, theirs)
    shared, is_opposite = _overlap(one, other), one.is_negative != other.is_negative
    if shared < _LEAST_OVERLAP or one.says_addition:
        return None
    chances = relation(new, old)
    is_plain = _core(one) == _core(other) if is_opposite else _takes_its_place(one, other, chances)
    is_doubtful = chances["replaces"] + chances["doubt"] >= _DOUBTFUL and _are_rivals(one, other)
    if is_plain or is_doubtful:
        # Another part of the old text may still hold, and one of the new text may limit it.
        is_whole = len(theirs) == 1 and len(old) < _MAX_PLAIN and "```" not in old
        is_unlimited = one is ours[0] and all(_is_sequel(claim, one) for claim in ours[1:])
        is_same_actor = len({one.actor, other.actor} - {""}) < 2
        is_plain = is_plain and is_whole and is_unlimited and is_same_actor
        return Contradiction(is_opposite, is_plain, shared)
    # Two verbs may mean the same, which only a model of meaning can tell.
    if is_opposite and _conditions(one) == _conditions(other) and _things(one, other) < 2:
        is_reordered = one.content == other.content and bool(_conditions(one))
        score = 0 if is_reordered else similarity(_bare(one), _bare(other)) or shared
        return Contradiction(True, False, score) if score >= SIMILARITY else None
    return None


def _are_rivals(new: Claim, old: Claim) -> bool:
    """They are about one thing, and not about two that have a word in common."""
    shared = (new.content | new.rejected) & (old.content | old.rejected)
    most = len(shared) > _FEW - 1 or len(shared) == len(old.content)
    return new.stems[0] == old.stems[0] or bool(new.rejected & old.content) or most


def _takes_its_place(new: Claim, old: Claim, chances: Chances) -> bool:
    """A guess alone hides nothing: the new claim must turn the old down, or differ in one value."""
    is_limited = any(word in _LIMITS for word in new.stems[2:] if word not in old.stems)
    if old.is_indefinite or old.is_past or is_limited:
        return False
    if new.rejected & old.content:
        has_own_subject = new.stems[0] not in (*old.stems, "use") and "use" in new.stems
        is_narrower = bool(_conditions(new) and new.content - old.content > {new.stems[1]})
        is_all_of_it = len(old.content - new.content - new.rejected) <= 1
        return is_all_of_it and not (has_own_subject or is_narrower or new.is_negative)
    start, ours, theirs = _difference(new, old)
    if not (start and 0 < len(ours) <= _FEW and 0 < len(theirs) <= _FEW):
        return False
    if new.announces_change:
        # "We now sell mugs" may add to plates, but "for billing" names one place to fill.
        has_one_place = bool(_conditions(old)) and len(new.stems) > start + len(ours)
        has_one_place |= _kind(ours) == _kind(theirs) in ("day", "number")
        return chances["replaces"] >= (_DOUBTFUL if has_one_place else _PLAIN_WITH_A_CUE)
    # What happens on one day or at one hour may happen at another too.
    is_dated = any(value_kind(stem) == "day" for stem in new.stems[start:][:_FEW])
    # "The standup is at" speaks of the only one, which "my flight is at" does not.
    is_the_one = new.is_definite and new.stems[start - 2] in _COPULAS
    is_dated |= new.stems[start - 1] == "at" and _kind(ours) == "number" and not is_the_one
    # What stands in a condition or before the verb says which thing is meant.
    is_subject = {"if", "when"} & set(new.stems[:start]) or _COPULAS & set(new.stems[start:])
    is_finer = ours[0].word.startswith(f"{theirs[0].word}.")
    is_reordered = new.content == old.content and "number" not in _kind(ours) and len(ours) > 1
    if is_dated or is_subject or is_finer or is_reordered or _kind(ours) != _kind(theirs):
        return False
    if not is_plain_script(_bare(new)) and _kind(ours) != "number":
        return False  # pairs of characters are no words
    is_its_number = new.stems[start - 1] in _COPULAS and _kind(ours) == "number" and start > 1
    return (is_its_number and len(new.content) > 1) or chances["replaces"] >= _PLAIN


def _conditions(claim: Claim) -> set[str]:
    return set(_LIMITS.intersection(claim.stems))


def _things(one: Claim, other: Claim) -> int:
    """How many of the two name a thing of their own, after their verb."""
    pairs = ((one, other), (other, one))
    return sum(bool(a.content - b.content - {a.stems[0]}) for a, b in pairs)


def _is_sequel(claim: Claim, first: Claim) -> bool:
    """The second half of "Don't use tabs; use spaces"."""
    goes_on = claim.stems[0] in (first.stems[0], "use") or claim.content <= first.content
    return goes_on and not _conditions(claim) - _conditions(first)


def _core(claim: Claim) -> list[str]:
    """ "Avoid tabs" says no to the same as "Use tabs" says yes to."""
    return [stem for stem in claim.stems if stem not in (":", "use", "us")]


def _difference(new: Claim, old: Claim) -> tuple[int, Sequence[Term], Sequence[Term]]:
    """Where the two begin to differ, and what each has from there until they agree again."""
    start = _shared(new.stems, old.stems)
    end = _shared(new.stems[start:][::-1], old.stems[start:][::-1])
    return start, new.terms[start : len(new.terms) - end], old.terms[start : len(old.terms) - end]


@lru_cache(maxsize=4096)
def relation(new: str, old: str) -> Chances:
    classifier = load_classifier("pairs")
    return classifier.chances(classifier.scores(features_of_pair(new, old)))


def features_of_pair(new: str, old: str) -> set[str]:
    ours, theirs = claims(new), claims(old)
    if not (ours and theirs):
        return {"="}
    one, other = _closest(ours, theirs)
    added, lost = one.content - other.content, other.content - one.content - one.rejected
    turn = "turned" if one.is_negative != other.is_negative else f"denies {one.is_negative}"
    rejects = bool(one.rejected & other.content or other.rejected & one.content)
    shape = f"{turn} +{min(len(added), _FEW)} -{min(len(lost), _FEW)}"
    cue = f"cue {one.announces_change} {rejects} {bool(one.rejected)}"
    said, before = set(words(new)), set(words(old))
    found = {
        "=",
        *(shape, cue, f"{shape} {cue}", f"{turn} {cue}", f"{turn} {cue} -{min(len(lost), _FEW)}"),
        f"claims {min(len(ours), 2)} {min(len(theirs), 2)} {one is ours[0]}",
        f"shares {round(4 * _overlap(one, other))} {turn} {cue}",
        f"covers {round(3 * overlaps(content_words(new), content_words(old))[0])} {turn}",
        f"past {one.is_past} {other.is_past} {cue}",
        f"actors {one.actor} {other.actor}",
        f"numbers {_has_number(added)} {_has_number(lost)} {turn}",
        f"adds {one.says_addition}",
        f"one of many {other.is_indefinite}",
        f"same start {one.stems[0] == other.stems[0]} {turn} {cue}",
        *(f"+{word}" for word in said - before),
        *(f"+{word} {turn}" for word in (said - before) & STOPWORDS),
        *(f"-{word}" for word in before - said),
        *(f"both {word}" for word in said & before),
    }
    return found.union(_swap(one, other, turn))


def _swap(new: Claim, old: Claim, turn: str) -> Iterator[str]:
    """What stands where the two differ, and around that place."""
    start, ours, theirs = _difference(new, old)
    before, after = ["^", *new.stems[:start]], [*new.stems[start + len(ours) :], "$"]
    end = len(after) - 1
    kinds = f"{_kind(theirs)}>{_kind(ours)}"
    place = f"{_class(before[-1])} _ {_class(after[0])}"
    yield from (f"swap {kinds} {turn}", f"swap {kinds} {turn} {new.announces_change}")
    yield f"swap {kinds} {turn} at {min(start, _FEW)} {min(end, _FEW)}"
    yield f"swap {turn} {bool(theirs)} {bool(ours)} at {min(start, 2)} {min(end, 2)}"
    if ours and theirs and max(len(ours), len(theirs)) <= _FEW and turn != "turned":
        yield from (
            f"swap {place}",
            f"swap {kinds} {place}",
            f"swap {kinds} after {_class(before[-1])}",
        )
        yield f"swap {' '.join(sorted([ours[0].stem, theirs[0].stem]))}"
        yield f"swap before {after[0]}"
        yield from (f"swap of {word}" for word in before[1:])
        yield from (f"swap ahead of {word}" for word in after if word in STOPWORDS)
        yield f"swap {' '.join(map(_class, before[-3:]))} _"
    elif ours or theirs:
        yield f"{'gains' if ours else 'loses'} {turn} {_class((ours or theirs)[0].stem)}"


def _kind(span: Sequence[Term]) -> str:
    if not span or len(span) > _FEW:
        return "many" if span else "none"
    kinds = {
        value_kind(term.stem.lstrip("-$€£¥"))
        or ("name" if term.is_name else "word" if term.stem[0].isalnum() else "sign")
        for term in span
    }
    return "+".join(sorted(kinds))


def _class(stem: str) -> str:
    return stem if stem in STOPWORDS or not stem[0].isalnum() else "word"


def _has_number(stems: frozenset[str]) -> bool:
    return any(sign.isdigit() for stem in stems for sign in stem)


def _closest(ours: Sequence[Claim], theirs: Sequence[Claim]) -> tuple[Claim, Claim]:
    pairs = [(one, other) for one in ours for other in theirs]
    return max(pairs, key=lambda pair: (_key(pair[0]) != _key(pair[1]), _overlap(*pair)))


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _overlap(one: Claim, other: Claim) -> float:
    of_shorter, of_longer = overlaps(one.content | one.rejected, other.content | other.rejected)
    return float((of_shorter * of_longer) ** 0.5)


def _key(claim: Claim) -> tuple[object, ...]:
    return claim.stems, claim.is_negative


def _bare(claim: Claim) -> str:
    return " ".join(term.word for term in claim.terms)
