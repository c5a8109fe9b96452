"""Finds secrets that have no format of their own, by a name near them.

The less the name and the link to it say, the more the value's shape must. As in `secret_patterns`,
every pattern takes linear time.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache
from itertools import pairwise

from total_recall.core.text.secret_names import (
    LOGIN_NAMES,
    PASSWORD_NAMES,
    PLACEHOLDER,
    QUOTE,
    REDACTED,
    compiled,
    search_names,
)

Span = tuple[int, int]

# How many characters from a name a random word still belongs to it.
_BEFORE, _AFTER = 50, 70

# What precedes "key" says whether it opens something or only finds it.
SECRET_KEY = (
    r"(?i:api|access|account|secret|private|signing|encryption|license|auth|master|app|admin"
    r"|client|consumer|subscription|preshared|wi-?fi)[_ -]?\Z"
)
NO_SECRET = (
    r"(?i:pub(?:lic)?|cache|primary|foreign|sort|partition|idempotency|design|page|by|com)[_ -]?\Z"
)
# The rest of a name: `_PROD` is still the password, `_HASHER` may be, and `_ID` is not.
REST_OF_NAME = r"(?a)(?:-?\w){0,30}"
SAME_SECRET = r"(?i)(?:[_-]?(?:\d+|prod|production|staging|dev|test|live|data|base|value))?"
ABOUT_SECRET = r"(?i).*(?:ids?|name|path|file|url|uri|arn)"

# Links between a name and its value.
_MARKUP = rf"(?:{QUOTE}|[*_\]]|\[\]|</\w{{1,9}}>){{0,5}}+"
_GAP = r"[ \t]{0,40}+"
_ASIDE = r"(?: \([^()\n]{1,40}\))?"
_OF_WHAT = r"(?: (?:for|of|on|to|at|in|I|we|you|here|de[ls]?|du|für)(?: [\w.@'\"`-]{1,40}){0,5}?)?"
_ARTICLE = r"(?:the|an?|my|y?our|its|his|her|their)"
JUDGED_CHARACTERS = 500
_SIGN = r"(?:(?!\\+[n\"]|</|[;&,][\w ]{1,30}=\w)[^\s\"'`，。])"
VALUE = (
    r"(?:\*\*|<(?:td|code|b|string|value)>){0,2}+"
    rf"(?:(?:[bru@]?(?P<quote>{QUOTE})|[“‘«])"
    rf"(?P<quoted>[^\"'`”’»\n]{{4,{JUDGED_CHARACTERS}}}?)(?(quote)(?P=quote)|[”’»])"
    rf"|(?:{QUOTE}(?=[\w+/=-]{{20}}))?(?P<bare>{_SIGN}{{4,{JUDGED_CHARACTERS}}}))"
)
LINK = (
    # A setting or a label: `x = `, `x: str = `, `**x:** `, `x - `, and `name: x, value: `.
    rf"(?:{_MARKUP}(?P<assigned>"
    rf"(?:(?:: ?| )&?[\w\[\]<>?]{{3,20}}(?: \| \w{{1,9}})? (?==))?{_GAP}(?:=>|:=|={{1,3}}|<-)"
    r"|(?:[\s,{>]|\\n){1,30}+(?:\\?\")?(?i:value|default)(?:\\?\")? ?[:=]"
    rf"|{_OF_WHAT}{_ASIDE}{_GAP}(?::-|:(?!:)|[：是は→]|->|[–—-](?= ))"
    rf")(?:(?:\*\*|__|\*|</\w{{1,9}}>)(?= ))?{_GAP}"
    # A sentence: "x for the router is now", "set x to".
    rf"|(?P<stated>['’]s|{_MARKUP}{_OF_WHAT}{_ASIDE}(?:, [\w ]{{1,40}},)?"
    r"\s(?:is|was|(?:will|should) be|ist|lautet|es|est|é)(?: (?:now|still|just|always))?"
    rf"|{_MARKUP}{_OF_WHAT}(?: \w{{2,8}}){{0,3}}? (?P<to>to)):?\s{{1,4}}+"
    # Side by side: arguments, cells, flags, and a value on the next line.
    rf"|(?!::){_MARKUP}(?: is)?"
    rf"(?P<beside>(?:[\s,|:=>-]|\((?={QUOTE})|\?\?|```\w{{0,9}}\n|\\n){{1,30}}+|(?=<)))"
)
FLAG = r"--[\w-]*\Z"
CHANGED = r"(?i)\b(?:(?:re)?set|chang|updat|rotat|switch)"
# "Log in with the password x". After other verbs a noun follows: "help with the password form".
LOGIN_WITH = (
    r"(?i)\b(?:(?:log|sign)\w{0,4}[ -]?[io]n|connect|authenticat|unlock|join)[^.,;\n]{0,40}"
    r" (?:with|using) (?:the )?\Z"
)
# "Use x as the password", "x is my password".
VALUE_BEFORE = (
    rf"(?i)(?:(?P<verb>\b(?:use|using|try|enter|type|with) )|(?<!\S))(?P<quote>[\"'`*]{{0,2}})"
    rf"(?P<value>[^\s\"'`*]{{4,}})(?P=quote)"
    rf" (?:as(?: {_ARTICLE})?|(?:is|(?P<loose>for)) {_ARTICLE}) "
    r"(?:[\w-]+ ){0,2}\w*\Z"
)
# "Log in as ana with x", "the login is ana / x".
_USER = r"[\"'`]?[\w.@-]{1,60}[\"'`]?"
PAIR = (
    r"[*:]{0,3}(?: [\w.@-]{1,40}:?){0,4}? "
    rf"(?:{_USER}(?: / |[/:])|(?:as|user|username|with) {_USER},? (?:with|and|using) )"
)
# A word that may be random, and what shows that it has a name of its own.
LONG_WORD = r"(?:\\n|(?<![\w.+/~!@#$%^&*\\-]))\*{0,2}+([\w.+/~!@#$%^&*-]{8,}+=*+)(?<![^=]=(?=\w))"
OTHER_NAME = r"(?i)(?:id|sha\d*|hash|commit|digest|version|name|sig|integrity)[\W_]{1,6}\Z"
# A lone word is the whole statement. In "is stored in", or "is bcrypt hashed", more follows.
LINE_END = r"[ \t]*(?:[\r\n#]|\\n|\Z|<!--|--?\w)"
CLAUSE_END = (
    rf"[.,;!?)*]{{0,3}}(?:{LINE_END}| ?(?:[(|<;&—–]|- ))|[.,;!?)*]{{1,3}}[\s\"']"
    r"| (?:and|but|if|so|for|on|when|by the way|because|until|now|today|yesterday|btw)\b"
)
NAME_END = rf"{CLAUSE_END}| (?:to|in) "  # unlike "the password store"
NO_METHOD = r"(?! (?:hash|en(?:cod|crypt)|salt|sign|protect|deriv|bas)(?:ed|ing)\b|[(\[])"
MORE_WORDS = r"(?: [a-z]{4,12}){2,11}(?![\w ])"

# Values that lead to a secret.
REFERENCE = (
    r"(?:~|\.*)/(?![A-Za-z0-9+/]{39}).*|\w+(?:://|%3A%2F).*|(?:[A-Z]:)?\\.*"  # paths
    r"|@?[a-z][a-z\d.-]*(?:/[a-z][a-z\d._-]*)+(?:@[\w.]+)?"
    r"|[\w./@-]+\.[a-z]{1,5}(?::\d+)*|[A-Za-z_]+(?:(?:[?!]?\.|::|->)[A-Za-z_]{1,30}\d{0,3})+!?"
    r"|--?[a-z][a-z\d-]*|[A-Z_*]*_[A-Z\d_*]+"  # flags and variables
    r"| ?[.+] ?[$A-Za-z_][\w.$>()-]* ?[.+\[] ?"  # code between two strings that it joins
    r"|\d{1,5}|[v^~]?\d+(?:[.:/,_-]\d+)+(?:[T+-][\w:.]*)?|\d+(?:-\d+)?-?[a-z]{1,10}"
    # Algorithms and encodings, which have digits as passwords do.
    r"|(?i:(?:sha|md|base|utf|aes|rsa|[hre]s|argon|pbkdf|oauth|pkcs|ed|secp|u?int|uuidv?|chacha)"
    r"-?\d{1,5}(?-i:[a-z]{0,3}\d?(?:[_:-]\w+|[A-Z][a-z]{2,}|[A-Z]{2,4}\d*)*+)|[bs]crypt)"
)
EXPRESSION = r"[&!*].*|.*[()\[\]<>{}\\].*"
IDENTIFIER = r"[a-z]{2,}(?:[A-Z][a-z]{2,}|_[a-z]+)+"
ADDRESS = r"(?=.*[#/])[A-Za-z_:#/.-]+"  # a route, a selector or a resource
OUR_IDS = r"(?:[a-z]{1,8}-[0-9a-f]{6,16}p?(?:,|\Z))+"
OUR_TAG = r"dc:(?<![\w\"']dc:)(\w{1,40})=(?:[^\s\"<>\\]|\\(?![n\"]))+"
# Commits, digests and ids. Hexadecimal of another length is more often a key.
HASH = (
    r"(?i)(?:[a-z]{1,12}[:=_-])?(?:[0-9a-f]{7,19}(?:\.{2,3}[0-9a-f]{7,40})?|[0-9a-f]{40}"
    r"|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:[~^]\d?)?"
)
HEX = r"(?i)(?:[a-z]{1,12}[:=_-])?(?:0x)?[0-9a-f]{20,}"
ALPHABETS = r"(?:abcdefghijklmnopqrstuvwxyz|ABCDEFGHIJKLMNOPQRSTUVWXYZ|0123456789|[\W_])+"
SYMBOLS = "!@#$%^&*+"
PIECE = rf"[A-Za-z0-9{SYMBOLS}]+"
# Abbreviations, such as `HKDF` or `ipv6`, have odd letters without being random.
ABBREVIATION = r"(?:[a-z]{1,7}|[A-Z]{1,6})\d*"
CAMEL_HUMP = r"(?=[A-Z](?:[a-z]?[aeiouy][a-z]{2}|[aeiouy][a-z]))"
WORDS = r"[^\W\d_]+(?:[_-][^\W\d_]+)*!?"
JOINED_WORDS = r"[a-z]+\d*(?:[_./:-][a-z\d]{1,10})+"
# It has a symbol or a digit, and is neither a name-made-of-words-2 nor a standard, as HTTP/2 is.
CHOSEN = rf".*[{SYMBOLS}].*|(?!(?:{JOINED_WORDS}|[A-Z]{{1,5}}[/-]?\d{{1,3}})\Z).*\d.*"
# What is said of a password, where the password could stand: an ending or a common word tells it.
ADJECTIVE = (
    r"(?:per|non|un)-\w+|(?:\w+-)?[^\W\d]+(?:[^e]ed|ing|[ai]ble|ive|ous|less|ful|[^f]ly|ent|[ao]ry"
    r"|[bciunr]al|[mt]ic|[st]ion|ity|ness)"
)
COMMON_WORD = (
    r"(?i)(?:\w+-)?(?:\w*(?:valid|correct|secure|safe|known|set|text|written|where|ever|case|only)"
    r"|required|optional|undefined|instead"
    r"|wrong|right|empty|blank|short|long(?:er)?|shorter|strong(?:er)?|weak(?:er)?|simple|complex"
    r"|random|unique|public|private|plain|clear|ready|stale|static|dynamic|identical|similar"
    r"|enough|inside|overdue|unicode|varchar"
    r"|important|irrelevant|redundant|obsolete|okay|fine|good|same|easy|hard|gone|lost|sent|kept"
    r"|read|hidden|shown|given|taken|chosen|stolen|broken|forgotten|found|there|here|below|above"
    r"|yours|mine|ours|theirs|this|that|these|those|what|which|again|never|always|still|other"
    r"|default|value|field|input|continue|proceed|change|match|expire"
    r"|none|null|true|false|string|number|numeric|alphanumeric|bytes|bool(?:ean)?|bearer"
    r"|write|inherit|include|omit|origin)"
)
# The letters that often follow each letter, in English and in code.
FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baceijlorsuy cacehiklorstuy dabdegilorsuy eabcdefgiklmnpqrstvwxy "
    "faefilortuy gaeghilnorsu haeilortuy iabcdefgklmnoprstvxz jaeosu kaeinsy labdefilopstuvy "
    "mabeilmopsuy nacdefgiklnopstuvy oabcdefgiklmnoprstuvwx paehiloprstuy qu "
    "rabcdefgiklmnoprstuvy sacehiklmopstuwy tacehilmoprstuwy uabcdefgilmnprst vaeio waehinors "
    "xaceipt yeilmnopst zaeio"
)

TABLE = (
    r"[\w *`-]{0,40}+([|,\t])[\w *`|,\t-]{0,300}+\r?"  # a heading, and rows with the same separator
    r"(?:\n(?=[^\n]{0,999}?\1|-+\+)[^\n]*)+"
)


class Shape(IntEnum):
    """How much a value looks like a secret."""

    NONE = 0  # a placeholder, code, a path, a number, color-primary-500, "required"
    WORD = 1  # sunflower, correct-horse-battery
    CHOSEN = 2  # hunter2, Summer2030!
    HASH = 3  # as often a commit or an id
    HEX = 4
    RANDOM = 5


class Name(IntEnum):
    """How surely a name announces a secret."""

    HINT = 0  # key, login, pass
    TOKEN = 1  # also a parser's, a model's or a designer's
    KEY = 2  # api_key, secret, DEPLOY_TOKEN
    PASSWORD = 3  # chosen by a person, so it may be a word


# For each link, the least shape that is a secret after a HINT, a TOKEN, a KEY and a PASSWORD.
_LEAST = {
    "assigned": (Shape.HEX, Shape.CHOSEN, Shape.CHOSEN, Shape.WORD),
    "stated": (Shape.HEX, Shape.HASH, Shape.CHOSEN, Shape.WORD),
    "beside": (Shape.RANDOM, Shape.HEX, Shape.HASH, Shape.CHOSEN),
    "near": (Shape.RANDOM, Shape.RANDOM, Shape.HEX, Shape.HEX),
}


def find_named_values(text: str) -> Iterator[Span]:
    if "dc:" in text:
        text = compiled(OUR_TAG).sub(_blank_tag, text)
    value_end = table_end = 0
    for name, start, end in _find_names(text):
        if start < value_end:
            continue
        match = compiled(LINK + VALUE).match(text, end)
        if match and (span := _judge_linked_value(match, name, start)):
            value_end = span[1]
            yield span
            continue
        yield from _find_phrased_values(text, name, start, end)
        yield from _find_nearby_values(text, name, start, end)
        if start >= table_end and (table := _find_table(text, start, end)):
            table_end = table.end()
            yield from _find_in_columns(table)


def find_arguments(command: str, text: str) -> Iterator[Span]:
    """The values after the pattern `command` that look like a password."""
    for match in compiled(command + VALUE).finditer(text):
        yield from _keep_if(Shape.CHOSEN, text, _locate_value(match))


def ends_in_name(key: str) -> bool:
    return any(name > Name.HINT and end == len(key) for name, _, end in _find_names(key))


def _find_names(text: str) -> Iterator[tuple[Name, int, int]]:
    """Each name of a secret, where its telling word starts, and where the whole of it ends."""
    for match in search_names(text):
        start, end = match.span()
        rest = compiled(REST_OF_NAME).match(text, end)
        after = rest[0] if rest else ""
        before, word = text[max(0, start - 13) : start], text[start:end]
        name = _judge_name(before, word, after)
        if name is None:
            continue
        if not name and word in ("pass", "Pass") and text.startswith((":", "=", " is "), end):
            # No verb here. After another word it may still be a first or a second pass.
            name = Name.KEY if before[-2:-1].isalpha() else Name.PASSWORD
        yield name, start, end + len(after)


@lru_cache(maxsize=4096)
def _judge_name(before: str, word: str, rest: str) -> Name | None:
    small, last = word.lower(), before[-1:]
    goes_on = rest.removeprefix("s" if word[-1].islower() else "S")[:1]
    if goes_on.islower() or (goes_on.isupper() and word.isupper()):
        return None  # tokenizer, keyboard
    if last.isalpha() and not word.istitle() and small in ("pw", "psk", *LOGIN_NAMES):
        return None  # oauth, basalt
    if compiled(NO_SECRET).search(before) or _is(ABOUT_SECRET, rest):
        return None
    is_variable = word.isupper() and last == "_"
    if small in LOGIN_NAMES or not _is(SAME_SECRET, rest):
        return Name.HINT
    if small in PASSWORD_NAMES:
        is_verb = small == "pass" and not last.isalpha() and last not in ("_", "-", ".")
        return Name.HINT if is_verb else Name.PASSWORD
    if small != "key":
        return Name.KEY if small == "secret" or is_variable else Name.TOKEN
    if compiled(SECRET_KEY).search(before):
        return Name.KEY
    return Name.TOKEN if is_variable else Name.HINT


def _blank_tag(tag: re.Match[str]) -> str:
    """A note's tag holds neither a name nor a value. But `dc:password` is no tag of ours."""
    return tag[0] if _has_name(tag[1]) else " " * len(tag[0])


def _judge_linked_value(match: re.Match[str], name: Name, name_start: int) -> Span | None:
    """The value that follows a name directly, if it is a secret."""
    text, (start, end) = match.string, _locate_value(match)
    lead, word = text[max(0, name_start - 30) : name_start], text[name_start : match.start()]
    if (lead + word).lower().endswith(text[start:end].lower()):
        return None  # ACCESS_TOKEN = "access_token"
    if word.lower() in text[start:end].lower() and _is(ADDRESS, text[start:end]):
        return None  # addPassword = "#add-password"
    if _is_setting(match, name, word, text[start:end]):
        return start, _find_end(text, start, end)
    link = "assigned" if match["assigned"] else "stated" if match["stated"] else "beside"
    is_flag = match["beside"] == " " and compiled(FLAG).search(lead)
    if match["beside"] == ", " and not match["quoted"]:
        link = "near"  # the next clause, or the next argument
    elif match["to"] and not compiled(CHANGED).search(lead + text[name_start:start]):
        link = "near"
    elif match["beside"] == " " and name == Name.PASSWORD and _is_login(text, name_start):
        link = "stated"
    shape = _judge_shape(text[start:end])
    is_cited = match["beside"] == " " and match["quoted"] and match["quote"] != "`"
    is_as_good_as_assigned = is_flag or (is_cited and name == Name.PASSWORD)
    if shape < _LEAST["assigned" if is_as_good_as_assigned else link][name]:
        return None
    if shape >= Shape.HEX or match["quoted"]:
        return start, _find_end(text, start, end)
    if shape == Shape.WORD and link != "stated" and _is(IDENTIFIER, text[start:end]):
        return None
    if shape == Shape.WORD and word.lower() == "passphrase":
        more = compiled(MORE_WORDS).match(text, end)
        end = more.end() if more else end
    # What goes on after the value shows it to be a piece of prose or of code.
    if "\n" in (match["beside"] or ""):
        ending = LINE_END
    elif shape == Shape.WORD:
        ending = LINE_END if is_flag or "=" in (match["assigned"] or "") else CLAUSE_END
    else:
        ending = NO_METHOD
    return (start, end) if compiled(ending).match(text, end) else None


def _is_login(text: str, name_start: int) -> bool:
    return bool(compiled(LOGIN_WITH).search(text, max(0, name_start - _AFTER), name_start))


def _is_setting(match: re.Match[str], name: Name, word: str, value: str) -> bool:
    """What is set outright under a sure name is secret whatever its shape, unless it refers on."""
    if match["quoted"]:
        is_set = match["assigned"] or (match["beside"] and word.isupper())
        if name < Name.KEY or not is_set or (match["quote"] or "").endswith("`"):
            return False
    elif (
        match["assigned"] != "="
        or match.end("assigned") != match.start("bare")
        or (name < Name.KEY and word.lower() != "token")
    ):
        return False
    elif not word.isupper() and (
        match.string.startswith((",", ")"), match.start("bare") + len(value))
        or _is(EXPRESSION, value)
    ):
        return False  # an argument of a call
    if " " in value:  # a passphrase, or the text of a form
        return name == Name.PASSWORD and _is(r"[a-z]+(?: \w+)+", value) and not _has_name(value)
    return value.isdigit() or not (_is(COMMON_WORD, value) or _refers_on(value))


def _find_phrased_values(text: str, name: Name, start: int, end: int) -> Iterator[Span]:
    """A value before its name, or after a user's name."""
    if name and compiled(NAME_END).match(text, end):
        match = compiled(VALUE_BEFORE).search(text, max(0, start - _AFTER), start)
        if match:
            is_plain = (match["verb"] or match["quote"]) and not match["loose"]
            least = _LEAST["stated" if is_plain else "beside"][name]
            yield from _keep_if(least, text, match.span("value"))
    elif text[start:end].lower().startswith(("cred", "log", "sign")):
        match = compiled(PAIR + VALUE).match(text, end)
        if match:
            yield from _keep_if(Shape.CHOSEN, text, _locate_value(match))


def _find_nearby_values(text: str, name: Name, start: int, end: int) -> Iterator[Span]:
    """Words so random that they need no link: in the name's line, or opening a later one."""
    # A word that is partly within reach is read whole.
    reach = max(0, start - _BEFORE)
    floor, ceiling = max(0, reach - JUDGED_CHARACTERS), end + JUDGED_CHARACTERS
    first = max(floor, text.rfind(" ", floor, reach), text.rfind("\n", floor, start))
    last = text.find(" ", end + _AFTER, ceiling)
    for match in compiled(LONG_WORD).finditer(text, first, ceiling if last < 0 else last):
        at = match.start(1)
        if at > end + _AFTER:
            return
        if match.end() < reach or at <= start < match.end():
            continue
        if _judge_shape(match[1].rstrip(".*")) < _LEAST["near"][name]:
            continue
        _, newline, lead = text[end:at].rpartition("\n")
        is_in_other_line = newline and any(map(str.isalnum, lead))
        is_named = compiled(OTHER_NAME).search(text, max(0, at - _AFTER), at)
        if not is_in_other_line and not is_named:
            whole = match.re.match(text, match.start()) or match
            yield at, at + len(whole[1].rstrip(".*"))


def _find_table(text: str, start: int, end: int) -> re.Match[str] | None:
    """The table in whose heading this name stands."""
    line = text.rfind("\n", max(0, start - 200), start) + 1
    is_cell = start - line <= 200 and compiled(r"[*` ]{0,40}[|,\t\r\n]").match(text, end)
    return compiled(TABLE).match(text, line) if is_cell else None


def _find_in_columns(table: re.Match[str]) -> Iterator[Span]:
    heading, *rows = table[0].split("\n")
    least = {
        column: _LEAST["beside"][name]
        for column, title in enumerate(heading.split(table[1]))
        for name, _, _ in _find_names(title)
    }
    at = table.start() + len(heading) + 1
    for row in rows:
        for column, cell in enumerate(row.split(table[1])):
            value = cell.strip(" \r`*\"'")
            if column in least and " " not in value:
                start = at + cell.find(value)
                yield from _keep_if(least[column], table.string, (start, start + len(value)))
            at += len(cell) + 1


def _locate_value(match: re.Match[str]) -> Span:
    if match["quoted"]:
        return match.span("quoted")
    start, value = match.start("bare"), match["bare"]
    if len(value) < JUDGED_CHARACTERS and REDACTED not in value:
        value = value.rstrip(".,;:)]}?*|")
    return start, start + len(value)


def _find_end(text: str, start: int, end: int) -> int:
    """A long value is judged by its beginning, and goes whole."""
    if end - start < JUDGED_CHARACTERS:
        return end
    beyond = compiled(r"[\s\"'`]").search(text, end)
    return beyond.start() if beyond else len(text)


def _keep_if(least: Shape, text: str, span: Span) -> list[Span]:
    return [span] if _judge_shape(text[slice(*span)][:JUDGED_CHARACTERS]) >= least else []


def _is(pattern: str, text: str) -> bool:
    return bool(compiled(pattern).fullmatch(text))


def _refers_on(value: str) -> bool:
    return _is(PLACEHOLDER, value) or _is(REFERENCE, value)


def _has_name(text: str) -> bool:
    return any(name for name, _, _ in _find_names(text))


@lru_cache(maxsize=4096)
def _judge_shape(value: str) -> Shape:
    if len(value) < 5 or " " in value or _refers_on(value) or _is(OUR_IDS, value):
        return Shape.NONE
    if _is(HASH, value) and not value.isalpha() and not value.isdigit():
        return Shape.HASH
    if _is(HEX, value):
        return Shape.HEX
    if value.isascii() and not _is(JOINED_WORDS, value) and _is_random(value):
        return Shape.RANDOM
    if _is(f"{COMMON_WORD}|{ADJECTIVE}", value.rstrip("!")):
        return Shape.NONE
    if _is(WORDS, value):
        return Shape.NONE if _has_name(value) else Shape.WORD
    is_chosen = value.isascii() and _is(CHOSEN, value)
    return Shape.CHOSEN if is_chosen and not _is(EXPRESSION, value) else Shape.NONE


@cache
def _common_pairs() -> frozenset[str]:
    return frozenset(row[0] + letter for row in FOLLOWERS.split() for letter in row[1:])


def _is_random(value: str) -> bool:
    """Many of its neighbouring signs would not stand together in words and numbers."""
    if _is(ALPHABETS, value):
        return False
    common, odd, count = _common_pairs(), [], 0
    # At the ends of a word, symbols are operators, as in `count++`.
    for piece in compiled(PIECE).findall(value.strip(SYMBOLS)):
        count += len(piece) - 1
        if not _is(ABBREVIATION, piece):
            # A capitalised word may follow anything.
            for part in compiled(CAMEL_HUMP).split(piece):
                for pair in map("".join, pairwise(part)):
                    is_hump = pair[0].islower() and pair[1].isupper()
                    if not pair.isdigit() and (is_hump or pair.lower() not in common):
                        odd.append(pair)
    # Names without digits, such as PostgreSQL, have a few odd pairs too.
    return len(set(odd)) >= (6 if value.isalpha() else 4) and len(odd) >= 0.35 * count
