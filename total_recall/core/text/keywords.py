"""The words that could name a subject or a value, by which a later turn is seen to repeat one."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import filterfalse
from typing import NamedTuple

from total_recall.core.text.words import STOPWORDS, stem, word_set, words

# Sounds and formulas that open a sentence and can go without changing it.
INTERJECTIONS = word_set("""
    agreed ah aha
    alright anyway anyways aw aww awesome btw bye cheers congrats congratulations cool
    definitely absolutely exactly excellent gosh great ha haha hahaha hehe hello hey hi hiya hm hmm
    honestly huh indeed k lol man nah nice oh ok okay omg oof ooh oops ouch perfect phew
    sorry sure thanks thx
    totally ty ugh uh um well whoa woah woohoo wow yay yeah yea yep yes yo yum yup
    ach also danke genau hallo ja klar moin prima servus super tschüss
    bueno claro genial gracias hola perfecto sí vale adiós
    bon bonjour bonsoir d'accord merci oui ouais parfait salut voilà
    ciao grazie obrigado obrigada olá bedankt hoi
    ага да ладно ок окей отлично привет спасибо супер хорошо здравствуйте
""")

# Praise, thanks, sympathy and enthusiasm: the stuff of small talk.
PLEASANTRIES = (INTERJECTIONS - word_set("also man well")) | word_set("""
    admire adorable agree amazed amazing appreciate appreciated appreciation awe beautiful best bet
    blast blessed breathtaking brilliant bummer care cherish cute delicious delighted encourage
    encouragement encouraging enjoyable epic excited excitement exciting fabulous fantastic
    fascinating fine fortunate fulfilled fulfilling fulfillment fun glad good goodbye goodnight
    gorgeous gotcha grateful happy helpful hope hopefully impressed impressive incredible
    incredibly inspiration inspirational inspire inspired inspiring interesting joy kindness lgtm
    lovely luck lucky magical meaningful motivate motivated motivating motivation neat noted
    pleasure positive positivity powerful precious priceless proud pumped rewarding satisfying
    sounds special stoked stunning supportive sweet terrific thank thankful thrilled thrilling
    truly understood uplifting roger welcome wonderful worries worry worth worthwhile yummy
    dank vielen gut gute guten toll schön perfekt klasse verstanden klingt gerne ordnung passt
    später hilfe
    buenos buenas bien muchas entendido acuerdo luego ayuda suena excelente estupendo
    beaucoup génial compris bonne bientôt revoir entendu marche aide
    bene perfetto buongiorno mille bom boa ótimo prima goed dziękuję dzięki bardzo tack takk mycket
    kiitos tamam teşekkürler ederim 감사합니다 안녕하세요 شكرا धन्यवाद
    большое понял поняла понятно ясно доброе добрый пока класс круто благодарю договорились
""")

# Words that fit any subject. Inflected forms are matched through their stems.
EVERYDAY = word_set("""
    able achieve actually ahead almost alone always amount anymore anytime anywhere apart ask away
    awhile back bad balance basically beauty became become began begin believe better big bigger
    bit bring brought bunch busy call calm came catch certain certainly challenge chance change
    chat check clear close come comfort completely connect connection constantly continue couple
    course crazy create crucial currently day deal deep difference different difficult easier easy
    effort else end energy enjoy enough especially essential everybody everywhere experience extra
    face fact far feel felt figure finally find first focus folks forget forward found full future
    gave get give given go goes going gone gonna got gotta gotten grow growth guess guy half handle
    happen happiness hard hear heard heart help high hold huge idea image imagine impact importance
    important information instead issue journey keep kept kind kinda knew know known last lately
    later learn least leave left less life light like likely little live long look lot love made
    make matter maybe mean meant mind miss moment mostly motivation move near nearly need new
    next nope normal now often okay old one open opportunity overall part passion passionate past
    peace peaceful people perhaps person perspective photo photograph photography pic pick picture
    place plan please plenty plus point possible pretty probably problem process progress purpose
    put question quick quickly reach ready real realize reason recent recently relax remember
    remind reminder right said saw say see seem seen sense seriously set share short show side
    simple simply small smile somehow sometimes somewhere soon sort spend spent spot start stay
    step stick stop strength strong stuff succeed success support supposed take taken talk tell
    thing think thought time today together told ton took top totally touch tough tried true try
    turn type understand unique use usual usually various vibe view wait wanna want way well went
    whole wish wonder work world wrong
    alles etwas ganz geht gibt gleich jetzt machen mal morgen tag weiter wieder
    ahora cosa días hacer mucho noches tal tardes todavía
    alors chose déjà encore faire fait journée maintenant peu va
    давай дела день можно очень просто сейчас теперь утро
    carry proceed weitermachen fortfahren sigue seguir continúa continua continuar adelante vas
    continuez poursuis vai avanti prosegui pode prossiga ga door verder dalej kontynuuj devam
    fortsätt jatka продолжай продолжайте дальше 계속 계속해
""")

# Hiragana spell Japanese grammar, and these characters Chinese grammar.
UNSPACED_GRAMMAR = re.compile("[\u3040-\u309f的了是在我你您们这那吧啊呢也很都和就]")

# "85,000", "555 0199", "WB-1204" and "ana@example.com" are each one word.
_WORD = r"\d+(?:[ ,]\d{2,})+\b|[^\W_]+(?:[-./:@'’_][^\W_]+)*"
_CODE_DIGITS = 3


class Keyword(NamedTuple):
    key: str  # the same whatever the word's case and ending
    start: int
    end: int
    # A number, address or label such as 4412 or QX7731, which hardly comes again by chance.
    is_code: bool
    is_name: bool


def keywords_in(text: str) -> Iterator[Keyword]:
    """Each word that could name a subject or a value, in order."""
    for found in re.finditer(_WORD, text):
        at = found.start()
        for key, start, end, is_code, is_name in _keywords_of(found[0], _is_name(found)):
            yield Keyword(key, at + start, at + end, is_code, is_name)


def keys_in(text: str) -> set[str]:
    found = re.finditer(_WORD, text)
    return {word.key for one in found for word in _keywords_of(one[0], _is_name(one))}


def _is_name(word: re.Match[str]) -> bool:
    """Whether it has a capital that no sentence's start explains."""
    if not word[0][0].isupper():
        return False
    before = word.string[max(word.start() - 6, 0) : word.start()]
    return before.endswith(" ") and bool(re.search(r"[\w,] $|\b[A-Z]\w{0,2}\. $", before))


@lru_cache(maxsize=65536)
def _keywords_of(written: str, is_name: bool) -> list[Keyword]:
    if written.isascii() and _is_code(written):
        key = re.sub(r"['’]s$|[\W_]", "", written.lower())
        return [Keyword(key, 0, len(written), is_code=True, is_name=False)]
    found = []
    for word in words(written):
        if word not in STOPWORDS and (is_name or stem(word) not in everyday_stems()):
            at = max(written.casefold().find(word), 0)
            end = min(at + len(word), len(written))
            found.append(Keyword(stem(word), at, end, _is_code(word), is_name))
    return found


def codes_in(text: str) -> set[str]:
    """The keys of its codes alone, which are much quicker to find."""
    if not re.search(r"\d\W?\d|@", text):
        return set()
    mixed = " ; ".join(filter(_is_code, filterfalse(str.isalpha, re.findall(_WORD, text))))
    return {word.key for word in keywords_in(mixed) if word.is_code}


def _is_code(word: str) -> bool:
    return not word.isalpha() and ("@" in word or sum(map(str.isdigit, word)) >= _CODE_DIGITS)


@cache
def everyday_stems() -> frozenset[str]:
    return frozenset(map(stem, EVERYDAY | PLEASANTRIES))
