"""Takes a text apart into claims: what each is about, and whether it says yes or no to that."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import ARTICLES, NEGATIONS, STOPWORDS, stem, word_set, words

CHANGE_CUES = word_set("now anymore henceforth jetzt nun ahora maintenant désormais agora теперь")
CONDITIONS = word_set("if when unless except but only until for in on during wenn si если")
COMPARISONS = word_set("< > <= >= ≤ ≥")
SIGNS = COMPARISONS | {":", "="}

# A path, an address, a flag or a name from code is one term.
_LITERAL = r"[/@_\\]|\w[+#]+$|^--?\w|[a-zA-Z]{2}\.\w|^[$€£¥]"
# Alone or before a number, which leaves out tags and arrows.
_COMPARISON = r"((?<!\S)[<>≤≥]=?(?!\S)|(?<![-=<>])[<>≤≥]=?(?=-?\d))"
_DAY = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)da[yi]|(?:jan|febr)uari|march|april|jun|juli|august"
    r"|(?:septem|octo|novem|decem)ber"
)
_NUMBER = re.compile(r"v?\d[\d.]*(?:am|pm)?")
_REMEMBERED_WORDS = 16_384

# A long text makes its point early, and this keeps a comparison short.
_MAX_CHARACTERS = 2000
_MAX_CLAIMS = 12
_MAX_CLAUSE = 300

# "Never merge without a review" has one negation and one condition.
WITHOUT = word_set("without ohne sans senza sem zonder без")
REFUSALS = (NEGATIONS - WITHOUT) | word_set("""
    avoid avoids refrain forbid forbidden prohibited banned disallow disallowed disable disabled
    skip omit forget
""")
# These say how firmly, not what.
_FORCE = word_set("""
    always ever must should shall please do does to will we i you agent agents be
    allow allowed permitted enable enabled remember longer any immer siempre toujours sempre всегда
""")
_ADDITION_CUES = word_set("also too auch también aussi также тоже")
_ACTORS = {"i": "i", "we": "we", "you": "you", "agent": "you", "agents": "you"}
_PLAIN_VERBS = {"isn't": "is", "aren't": "are", "wasn't": "was", "weren't": "were", "has": "have"}
_PAST = word_set("was were did had wasn't weren't didn't hadn't yesterday ago formerly previously")
# A negation after one of these belongs to a condition or a description, not to the claim.
_SUBORDINATE = word_set("if when whenever unless until while that which who where wenn si если")

_CLAUSE_END = (
    r"(?i);\s| [—–] |, (?=just )"
    r"|(?:(?<! now),|,? and|,? but) (?=(?:always|never|don't|do not)\b(?! ever| (?:on|in)\b))"
)
_MEANS_NOW = (
    r"(?i)\b(?:from now on|going forward|these days|^actually|^correction:?|^update:"
    r"|^i(?:'ve)? changed my mind)(?!\w)"
)
_REASON = r"(?i),? \(?because\b.*"
_CONTRAST = (
    r"(?i)(?:,|,? and|,? but) (?:not|never|no longer) "
    r"|, (?:no|nicht|pas|(?:а )?не) (?=\S+(?: \S+)?$)"
    r"|,? (?:instead of|rather than|statt|anstatt|вместо) "
)
_CONDITION = r"(?i),? (?=(?:in|on|for|when|if|unless|except|during|while|before|after)\b)"
_PREFERENCE = r"(?i)(.*\b(?:prefer|favou?r|choose)\w* .+?) (?:over|to) (.+)"
_SWITCH = r"(?i)(.*?)\b(?:switch|mov|chang|migrat)(?:e|ed|es)? (.*?)\bfrom (.+?) to (.+)"
_GIVEN_UP = r"(?i)(?:we |i )?(?:no longer|don't) use ([^,;]+?)(?: anymore)?[,;] (.+)"
_NEW_VALUE = (
    r"(?i) (?:(?:is|was|were|has|have) (?:been )?)?"
    r"(?:moved|changed|raised|lowered|increased|reduced|renamed|bumped) to "
)


class Term(NamedTuple):
    word: str
    stem: str
    is_name: bool


def terms_of(text: str) -> Iterator[Term]:
    """In order, without articles and cues of change."""
    for position, chunk in enumerate(re.findall(r"`[^`]+`|\S+", text.replace("−", "-"))):
        yield from _terms_of_chunk(chunk, position == 0)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def term_stem(word: str) -> str:
    """A word's stem, marked if it could be taken for a function word: "note" is not "not"."""
    if word in STOPWORDS:
        return word
    return f"{stem(word)}_" if stem(word) in STOPWORDS else stem(word)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def value_kind(term: str) -> str:
    """Two values can replace each other only if they are of one kind."""
    return "number" if _NUMBER.fullmatch(term) else "day" if _DAY.fullmatch(term) else ""


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _terms_of_chunk(chunk: str, is_first: bool) -> tuple[Term, ...]:
    bare = chunk.strip("`*\"'“”()[],;:!").rstrip(".")
    is_name = chunk[0] == "`" or (not is_first and bare != bare.lower())
    terms: list[Term] = []
    for piece in re.split(_COMPARISON, bare):
        if piece not in COMPARISONS:
            terms += _terms_in(piece, is_name)
        elif not is_first or piece != chunk:  # an opening ">" marks a quotation
            terms.append(Term(piece, piece, is_name=False))
    if chunk.endswith(":") or chunk == "=":
        terms.append(Term(chunk[-1], chunk[-1], is_name=False))
    return tuple(terms)


def _terms_in(piece: str, is_name: bool) -> Iterator[Term]:
    if re.search(_LITERAL, piece) and " " not in piece:
        yield Term(piece, piece, is_name=True)
        return
    for word in words(piece):
        is_article = word in ARTICLES and not (is_name and word == "a")  # but "plan A"
        if not is_article and word not in CHANGE_CUES:
            yield Term(word, term_stem(word), is_name)


class Claim(NamedTuple):
    # In order, without the words that only give it force or negate it.
    terms: tuple[Term, ...]
    stems: tuple[str, ...]
    content: frozenset[str]
    is_negative: bool
    # What it turns down in favour of its terms: "spaces, not tabs".
    rejected: frozenset[str]
    # "i", "we" or "you", if it opens with one. An agent is "you".
    actor: str
    # "A valid status is 200" leaves room for others.
    is_indefinite: bool
    # It opens with "the".
    is_definite: bool
    is_past: bool
    # It has a word such as "now" or "instead".
    announces_change: bool
    says_addition: bool


@lru_cache(maxsize=20_000)
def claims(text: str) -> tuple[Claim, ...]:
    clauses = (
        clause
        for sentence in sentences(text[:_MAX_CHARACTERS].replace("’", "'"))
        if not sentence.endswith("?")
        for clause in re.split(_CLAUSE_END, _as_one_choice(re.sub(_REASON, "", sentence)))
    )
    found = {(claim.stems, claim.is_negative): claim for claim in map(_claim, clauses)}
    return tuple(islice((claim for claim in found.values() if claim.content), _MAX_CLAIMS))


def is_negative(text: str) -> bool:
    """Whether a text opens by forbidding or denying something."""
    return any(claim.is_negative for claim in claims(text)[:1])


def _as_one_choice(sentence: str) -> str:
    """ "We no longer use A, deploy with B" says "deploy with B instead of A"."""
    found = re.fullmatch(_GIVEN_UP, sentence)
    return f"{found[2].rstrip('.!')} instead of {found[1]}" if found else sentence


def _claim(clause: str) -> Claim:
    clause = re.sub(_MEANS_NOW, "now", clause)
    clause = re.sub(r"(?i)\b(?:stop|stopped|quit)(?= \w+ing\b)", "not", clause)
    clause = re.sub(r"(?i)\b(?:make|be) sure (?:to|that)\b|\b(?:have|has|needs?) to\b", "", clause)
    clause = re.sub(_NEW_VALUE, " is now ", clause)
    chosen, rejected = _sides(clause) if len(clause) < _MAX_CLAUSE else (clause, "")
    # In "spaces instead of tabs in YAML", the condition is for both.
    rejected, *condition = re.split(_CONDITION, rejected, maxsplit=1)
    chosen = " ".join([chosen, *condition])
    terms, negations = _without_negations(chosen)
    said = words(clause)
    return Claim(
        terms=tuple(terms),
        stems=tuple(term.stem for term in terms),
        content=_content(terms),
        is_negative=negations % 2 == 1,
        rejected=_content(terms_of(rejected)) - _content(terms),
        actor=next((_ACTORS[word] for word in said[:2] if word in _ACTORS), ""),
        is_indefinite=bool(re.match(r"(?i)\W*(?:an?|one|another|some|there)\b", clause)),
        is_definite=said[:1] == ["the"],
        is_past=_is_past(list(terms_of(chosen))),
        announces_change=not CHANGE_CUES.isdisjoint(said) or bool(rejected and "instead" in said),
        says_addition=not _ADDITION_CUES.isdisjoint(said) or "as well" in clause,
    )


def _sides(clause: str) -> tuple[str, str]:
    """What a clause chooses, and what it turns down."""
    if switch := re.fullmatch(_SWITCH, clause):
        return f"{switch[1]} {switch[2]} {switch[4]}", switch[3]
    preference = re.fullmatch(_PREFERENCE, clause)
    if preference and not preference[1].lower().endswith(" not"):
        return preference[1], preference[2]
    chosen, *rejected = re.split(_CONTRAST, clause, maxsplit=1)
    turned_down, _, rest = "".join(rejected).partition(", ")
    return f"{chosen} {rest}".strip(), turned_down


def _without_negations(clause: str) -> tuple[list[Term], int]:
    terms: list[Term] = []
    negations = 0
    for part in clause.split(", "):
        is_main, previous = True, ""
        for term in terms_of(part):
            is_main = is_main and term.word not in _SUBORDINATE
            if is_main and term.word in REFUSALS:
                negations += term.word not in ("pas", "nor", "ni")  # these echo another one
                if verb := _PLAIN_VERBS.get(term.word):
                    terms.append(Term(verb, verb, False))
            elif term.word not in _FORCE or (term.word == "always" and previous in NEGATIONS):
                terms.append(term._replace(stem=_PLAIN_VERBS.get(term.word, term.stem)))
            elif term.word == "to" and terms:
                terms.append(term)
            previous = term.word
    return terms, negations


def _content(terms: Iterable[Term]) -> frozenset[str]:
    return frozenset(term.stem for term in terms if term.word not in STOPWORDS) - SIGNS


def _is_past(terms: list[Term]) -> bool:
    """ "We used Jenkins" tells what happened, and "Jenkins is used" what holds."""
    said = [term.word for term in terms]
    if not _PAST.isdisjoint(said):
        return True
    for before, word in pairwise(["we", *said[:4]]):
        if before in ("is", "are", "be", "not", "never", "always") or before in _SUBORDINATE:
            return False
        if word.endswith("ed") and stem(word) != word and word not in _FORCE | REFUSALS:
            return before in ("we", "i", "they", "he", "she") or _has_no_other_verb(said, word)
    return False


def _has_no_other_verb(said: list[str], word: str) -> bool:
    """In "the build failed on Monday" a preposition follows; in "commit signed tags" a noun."""
    following = said[said.index(word) + 1 :][:1]
    return all(other in STOPWORDS or other[0].isdigit() for other in following)
