"""Two claims that differ in one place: has a value changed, or do both hold?

"The port is 8080" gives way to "The port is 9090". "Port 80 is open" and "Port 443 is open" agree.
"""

from enum import IntEnum
from typing import NamedTuple

from total_recall.text.changes import CONDITIONS, value_kind
from total_recall.text.claims import Claim, Term
from total_recall.text.words import stem, word_set


class Verdict(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    PLAIN = 2


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


_MAX_TERMS = 3
_COPULAS = word_set("is are : equals ist sind es son est sont è é")
# These may stand between a copula and its value: "is set to", "is due on".
_LEADS = word_set("on at to in set due port version am um à")
_BOUNDS = word_set("under below most least than within exceed every max maximum minimum")
_BEFORE_AN_AMOUNT = word_set("to for with after of")
_VERBS_OF_ONE = _stems("use require target pin run default start begin end expire")
_VERBS_OF_MANY = _stems("""
    support accept include like love enjoy know speak own work attend visit read open ignore
    block expose offer sell ship handle cover contain watch follow invite allergic available off
    can may see check test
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
        "public private",
        "required optional",
        "formal informal",
        "british american",
        "metric imperial",
        "celsius fahrenheit",
        "uppercase lowercase",
        "npm pnpm yarn bun",
        "camelcase snake_case pascalcase",
        "january february march april june july august september october november december",
    )
]


class _Swap(NamedTuple):
    before: tuple[str, ...]
    new: tuple[Term, ...]
    old: tuple[Term, ...]
    after: tuple[str, ...]


def judge_swap(new: Claim, old: Claim) -> Verdict | None:
    """None if they differ otherwise than in a value of a kind that we know."""
    swap = _find_swap(new, old)
    kind = swap and _kind(swap.new) == _kind(swap.old) and _kind(swap.new)
    if not swap or not kind:
        return None
    is_bound = kind == "number" and not _BOUNDS.isdisjoint(swap.before[-2:])
    if new.is_past or _is_the_subject(swap) or (new.is_negative and not is_bound):
        return Verdict.NONE
    if not _VERBS_OF_MANY.isdisjoint(_predicate(swap)) and not is_bound:
        return Verdict.DOUBTFUL if new.says_change else Verdict.NONE
    if kind == "name":
        return Verdict.DOUBTFUL if _follows_copula(swap) or new.says_change else Verdict.NONE
    if new.says_change or is_bound or _follows_copula(swap) or _is_setting(swap, kind):
        return Verdict.PLAIN
    return Verdict.DOUBTFUL


def _find_swap(new: Claim, old: Claim) -> _Swap | None:
    ours, theirs = new.stems, old.stems
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    spans = [claim.terms[start : len(claim.terms) - end] for claim in (new, old)]
    if not all(0 < len(span) <= _MAX_TERMS for span in spans):
        return None
    return _Swap(ours[:start], spans[0], spans[1], ours[len(ours) - end :])


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _kind(span: tuple[Term, ...]) -> str:
    first = span[0].stem.lstrip("$€£¥")
    if (kind := value_kind(first) or ("number" if first[:1].isdigit() else "")) == "number":
        return kind
    if len(span) == 1:
        choices = (f"choice {n}" for n, group in enumerate(_CHOICES) if first in group)
        if kind := kind or next(choices, ""):
            return kind
    return "name" if all(term.is_name for term in span) else ""


def _is_the_subject(swap: _Swap) -> bool:
    """What stands before the verb, or in a condition, says which thing is meant."""
    if not swap.before or not _COPULAS.isdisjoint(swap.after[:2]):
        return True
    return not (CONDITIONS - {"for", "in", "on", "only"}).isdisjoint(swap.before[-4:])


def _predicate(swap: _Swap) -> tuple[str, ...]:
    """In "the test port is 80", "test" is no verb."""
    copula = next((place for place, word in enumerate(swap.before) if word in _COPULAS), 0)
    return swap.before[copula:]


def _follows_copula(swap: _Swap) -> bool:
    return next((word for word in reversed(swap.before) if word not in _LEADS), "") in _COPULAS


def _is_setting(swap: _Swap, kind: str) -> bool:
    """ "Use Node 20", "indent with 4 spaces", "use tabs"."""
    if kind == "day":
        return False
    has_one = not _VERBS_OF_ONE.isdisjoint(swap.before[-3:])
    if kind != "number":
        return has_one or swap.before[-1] in ("with", "prefer")
    return (has_one and swap.before[-1] != "at") or (
        swap.before[-1] in _BEFORE_AN_AMOUNT and bool(swap.after)
    )
