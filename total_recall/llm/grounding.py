"""Checks that what a model wrote rests on what it cites. Words can show only the gross faults."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from total_recall.core.text.claims import REFUSALS
from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import NEGATIONS, content_words, overlap, word_set, words

# A paraphrase keeps at least this share of its words; an invention has almost none.
_LEAST_SHARED = 0.3
# A model puts the pieces of a quote together, and drops the marks of Markdown.
_QUOTED = 0.85
_MONTH = r"(?:(?:Jan|Febr)uary|March|April|May|June|July|August|[A-Z][a-z]+(?:emb|ob)er)"
# Dates and times, which a model works out from "tomorrow at three".
_WORKED_OUT = re.compile(
    r"(?a)\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d\b|\b(?:19|20)\d\d\b|\d+ ?[年月日号時点]"
    rf"|\b[A-Z][a-z]+day\b|\b(?:\d\d?\.? )?{_MONTH}\b(?: \d\d?\b)?"
)
# Above this share of capitals they mark nouns, as in German, and not names.
_MOST_NAMES = 0.25
_NAME_START = 4

_CLAUSE_END = r"[,;:()，、；：—]\s*|\s(?:so|but|because|and)\s"
_UNSPACED_DENIAL = re.compile("[不没别勿禁]|ない|ません|せず|なく")
# Other ways to say no. They excuse a text for lacking a plain denial, and prove nothing.
_CONTRARY = re.compile(
    r"(?i)\b(?:instead|rather|than|over|only|against|out|off|un\w{4}|dis\w{4}|non|stop|fail|block"
    r"|reject|refus|den[yi]|miss|lack|ignor|remov|drop|revert|ban|hate|break|broke|wrong|prevent"
    r"|favou?r|g[ia]ve[ns]? up|abandon|replac)"
    r"|[无無未非拒除避失错]|ず|のみ|だけ"
)
_DENIALS = REFUSALS - word_set("skip forget")
_MOST_OF_IT, _MUCH_OF_IT = 0.6, 0.4
# The "no" of --no-verify denies nothing.
_JOINED = re.compile(r"\S*-(?:no|not)-\S*")
_JOINED_NAME = re.compile(r"(?a)--[a-z][\w-]+|\b[A-Za-z]\w+(?:[-._:]\w+)+")
# A number this long names something, and may have been given earlier.
_ID_DIGITS = 4


def is_grounded(claim: str, evidence: str) -> bool:
    return not objection(claim, evidence)


def objection(claim: str, evidence: str, surroundings: str = "", quotes: Sequence[str] = ()) -> str:
    """Why the evidence does not support the claim, or nothing if it does.

    A name may also come from the `surroundings`, since "it" may stand for one. `quotes` are the
    words that the model itself points to.
    """
    said = set(words(evidence))
    if any(overlap(set(words(quote)), said) < _QUOTED for quote in quotes if words(quote)):
        return "its quote is not in what it cites"
    claim = _WORKED_OUT.sub(" ", claim)
    if overlap(content_words(claim), content_words(evidence)) < _LEAST_SHARED:
        return "it shares too few words with what it cites"
    proof = "\n".join(quotes) or _closest(claim, evidence)
    # A long claim may well deny something by the way.
    if _loses_a_denial(proof, claim) or _loses_a_denial(claim, proof, _MUCH_OF_IT):
        return "it says the opposite"
    # A model writes "three" as 3, but then no number of the proof has gone missing.
    is_whole = numbers(_WORKED_OUT.sub(" ", proof)) <= numbers(claim)
    for number in sorted(numbers(claim) - numbers(evidence)):
        is_named = len(number) >= _ID_DIGITS and number in numbers(surroundings)
        if (len(number) > 2 or not is_whole) and not is_named:
            return f"the number {number} is not in what it cites"
    known = f"{evidence} {surroundings}".casefold()
    unknown = chain(
        (x for x in _names(claim) if x.removesuffix("s").casefold()[:_NAME_START] not in known),
        (x for x in _code_words(claim) if x.casefold() not in known),
    )
    return next((f"the name {name} is not in what it cites" for name in unknown), "")


def _code_words(claim: str) -> list[str]:
    """The flags, files and variables that it names, but not what stands for one, like <branch>."""
    claim = re.sub(r"<[^<>]*>", " ", claim)
    code = " ".join(re.findall(r"`([^`]+)`", claim))
    return [*_JOINED_NAME.findall(code), *re.findall(r"\b[A-Z]+_[A-Z_]+\b|\d+\.\d+\.\d+", claim)]


def numbers(text: str) -> set[str]:
    """Each number's digits, so that 2,000, 2000 and 2k are one."""
    text = re.sub(r"(?<=\d)[,.'](?=\d{3}\b)", "", text)
    return set(re.findall(r"\d+", re.sub(r"(?<=\d)[kK]\b", "000", text)))


def _closest(claim: str, evidence: str) -> str:
    """The sentences that share the most with it."""
    said = content_words(claim)
    shared = {text: len(said & content_words(text)) for text in sentences(evidence)}
    most = max(shared.values(), default=0)
    return "\n".join(text for text in shared if shared[text] == most)


def _loses_a_denial(denying: str, other: str, share: float = 0) -> bool:
    """Whether `other` speaks of what `denying` rules out, and has no word against it.

    What is ruled out must be this `share` of `denying`.
    """
    is_against = _CONTRARY.search(other) or _UNSPACED_DENIAL.search(other)
    if is_against or not (NEGATIONS | REFUSALS).isdisjoint(words(other)):
        return False
    said = content_words(other)
    least = share * len(content_words(denying))
    denials = (denied for denied in _denied(_JOINED.sub(" ", denying)) if len(denied) >= least)
    return any(overlap(denied, said) >= _MOST_OF_IT for denied in denials)


def _denied(text: str) -> Iterator[frozenset[str]]:
    for clause in (part for one in sentences(text) for part in re.split(_CLAUSE_END, one)):
        tokens = words(clause)
        if _UNSPACED_DENIAL.search(clause):
            yield content_words(_UNSPACED_DENIAL.sub(" ", clause))
        elif places := [place for place, word in enumerate(tokens) if word in _DENIALS]:
            after = content_words(" ".join(tokens[places[0] + 1 :]))
            yield after or content_words(" ".join(tokens[: places[0]]))


def _names(claim: str) -> list[str]:
    later = re.findall(r"(?<=[\w,] )[^\W\d_]{3,}", claim)
    capitals = [word for word in later if word[0].isupper()]
    if len(capitals) > max(1, _MOST_NAMES * len(later)):
        return [word for word in capitals if not word.istitle()]
    return capitals
