"""The words of a text in any script, and the forms by which two texts are compared."""

import re
from collections.abc import Set
from functools import cache, lru_cache

# Kana and Han, as the inside of a character class: scripts that put no space between words.
UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u3005"
# Vowel signs of Hebrew, Arabic, the Indic scripts and Thai, which \w does not match.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff"


def word_set(text: str) -> frozenset[str]:
    """A word list written as running text."""
    return frozenset(text.casefold().split())


ARTICLES = word_set("a an the der die das el la le les")


# These are stopwords too, so compare them apart before calling two texts the same.
NEGATIONS = word_set("""
    no not never none nor neither nothing nobody without cannot can't don't doesn't didn't won't
    wouldn't shouldn't mustn't couldn't isn't aren't wasn't weren't haven't hasn't hadn't dont
    nicht nie niemals kein keine keinen keinem keiner nichts ohne nunca jamás ni nada ningún
    ninguna ne pas jamais aucun aucune rien sans non mai senza não sem niet nooit geen zonder
    не нет ни никогда без нельзя
""")


# Function words that mean something else in English ("die", "war", "son", "car") are left out.
STOPWORDS = NEGATIONS | word_set("""
    a about above across after again against all along already also although am among an and
    another any anyone anything are around as at be because been before being below between both
    but by can could did do does doing done down during each either else even ever every everyone
    everything few for from had has have having he her here hers herself him himself his how
    however i if in into is it its itself just let many me might mine more most much must my myself
    of off on once only onto or other others our ours ourselves out over own per quite rather
    really same shall she should since so some someone something still such than that the their
    theirs them themselves then there these they this those though through to too toward towards
    under until up upon us very via was we were what whatever when where whether which while who
    whom whose why will with within would yet you your yours yourself
    i'm i've i'll i'd we're we've we'll we'd you're you've you'll you'd he's he'll he'd she's
    she'll she'd it's it'll it'd they're they've they'll they'd that's that'll there's here's
    what's who's how's where's let's

    aber alle als auch auf aus bei beim bis bist da dann das dass dein deine dem den denn der des
    dich diese dieser dieses doch du durch ein eine einem einen einer eines er es für habe haben
    hatte hier ich ihm ihn ihr ihre im ist kann mein meine meinen meinem meiner mich mir mit nach
    noch nur ob oder schon sehr sein seine sich sie sind über um und uns unser unsere vom von vor
    wann waren warum weil welche wenn wer werden wie wir wird wo wurde zu zum zur

    al algo aquí como cómo con cuál cuando cuándo de del desde donde dónde el él ella ellos en
    entre es esa ese eso esta está están estas este esto estos estoy fue ha han hasta la las le les
    lo los más mi mí mis muy nos nosotros nuestra nuestro para pero por porque que qué quién se ser
    si sí sobre somos su sus también te tengo tiene todo todos tu tú un una unos y ya yo

    à au aussi aux avec avons ce ces cet cette c'est dans elle elles est et été être il ils je j'ai
    leur leurs lui ma mais mes moi mon nos notre nous ont ou où par pourquoi quand quel quelle qui
    quoi sa ses sommes sont suis sur ta tes toi tous tout très une vos votre vous ça

    anche che chi ci dei della delle di e è gli ho io mia mio nel nella noi più questa questo sono
    ao aos às ela ele eles em essa esse estão eu foi isso já meu minha muito na nas nós o pela pelo
    são seu sua também uma você
    aan als bij dat deze dit een heb heeft het hij ik jij maar mijn naar ook op uit van voor wat
    wij zij zijn

    а бы был была были было в вам вас во вот все всё вы где да для до его её ее если есть ещё еще
    же за и из или им их к как когда кто ли меня мне мой моя мои мы на нам нас наш наша наши но ну о
    об он она они оно от по под при с со так также там то тоже тут ты у уже чем что чтобы это этот
    эта эти я
""")


_ASCII_WORD = re.compile(r"[a-z0-9]+(?:(?:'(?=[a-z])|(?<=\d)\.(?=\d))[a-z0-9]+)*")
_PLAIN_WORD = r"[^\W_]+(?:(?:'|(?<=\d)\.(?=\d))[^\W_]+)*"
_ELISION = r"^(?:[cdjlmnst]|qu)'(?=..)"
_RUSSIAN_ENDING = r"(?:[ая]ми|[ое]го|[ое]му|[аеиоуыя][вейлмтхюя]|[аеиоуыьюя])$"


def words(text: str) -> list[str]:
    """Case-folded words. "don't" and "2.3" stay whole; Chinese and Japanese come as bigrams."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    import unicodedata  # a shared library, which ASCII text need not load

    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    if is_plain_script(folded):
        return re.findall(_PLAIN_WORD, folded)
    found: list[str] = []
    for run, word in _unicode_word().findall(folded):
        if word:
            found.append(word)
        else:
            found.extend(run[start : start + 2] for start in range(max(len(run) - 1, 1)))
    return found


def is_plain_script(text: str) -> bool:
    """Whether it is all Latin, Greek, Cyrillic, symbols and emoji, which need no slow pattern."""
    return text.isascii() or all(
        character < "\u0300"
        or "\u0370" <= character < "\u0530"
        or "\u1e00" <= character < "\u2c00"
        or character >= "\ufe00"
        for character in set(text)
    )


def content_words(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning, numbers included."""
    return frozenset(map(stem, set(words(text)) - STOPWORDS))


def overlap(words: Set[str], others: Set[str]) -> float:
    """The share of `words` that `others` has too. Whoever compares two texts by words uses this."""
    return len(words & others) / len(words) if words else 0


def overlaps(one: Set[str], other: Set[str]) -> tuple[float, float]:
    """The `overlap` of the one with fewer words, and that of the one with more."""
    shares = overlap(one, other), overlap(other, one)
    return max(shares), min(shares)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """Strip the commonest endings, so that "invoice", "invoices" and "invoiced" compare equal."""
    if "'" in word:
        word = re.sub(_ELISION, "", word).removesuffix("'s")
    if len(word) < 4 or not word.isalpha():
        return word
    if "\u0430" <= word[-1] <= "\u044f":
        return word[:3] + re.sub(_RUSSIAN_ENDING, "", word[3:])
    if word.endswith(("ies", "ied")) and len(word) > 4:
        word = word[:-2]
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) > 2 and set(root) & set("aeiouy") and word[-3:] != "eed":
            doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "flsz"
            word = root[:-1] if doubled else root
            break
    if len(word) > 3 and word[-1] in "ey":
        return word[:-1] + ("i" if word[-1] == "y" else "")
    return word


@cache
def _unicode_word() -> re.Pattern[str]:
    # Compiling wide character classes takes milliseconds, which most texts need not pay.
    letter = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
    return re.compile(rf"([{UNSPACED}]+)|({letter}+(?:(?:'|(?<=\d)\.(?=\d)){letter}+)*)")


@lru_cache(maxsize=256)
def gist(text: str) -> str:
    """The same for two statements that differ only in case, punctuation, articles or endings."""
    # Signs carry meaning that words lack: C and C++, -5 and 5, $5 and €5.
    signs = re.findall(r"[+#<>=%$€£¥]|(?<!\w)-(?=\d)", text)
    return " ".join([*gist_stems(text), *signs])


def gist_stems(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in ARTICLES]


def normal_form(text: str) -> str:
    """Stricter than `gist`: endings, code and symbols count. `rm -r` is not `rm -R`."""
    kept = [word for word in words(text) if word not in ARTICLES]
    symbols = re.findall(r"(?<![\w-])--?\w+|!=|[^\w\s.,;:!?'\"`*()‘’“”«»–—。、，！？¿¡-]", text)
    return " ".join([*kept, *symbols]) or text.strip()
