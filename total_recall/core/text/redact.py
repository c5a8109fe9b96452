"""Takes private spans and credentials out of text. `storable` is the one way in for text.

Whatever is stored, logged or sent comes through here. A secret is known by its own format, by its
place in an address or a command, or by a name near it. The last is the job of `named_secrets`,
which loads only for a text that needs it.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache, partial

from total_recall.core import limits
from total_recall.core.text.display import digest, without_invisible
from total_recall.core.text.secret_names import PLACEHOLDER, QUOTE, REDACTED, compiled, search_names

TYPE_CHECKING = False  # hooks load this, and `typing` would add a tenth to their time
if TYPE_CHECKING:
    from typing import Any

# Unlike a name-made-of-words-2, what follows has erratic capitals or digits, or a long run.
_RANDOM = r"(?=[\w-]{0,40}?(?:[a-z][A-Z]|[A-Z][a-z]?\d|\d[a-zA-Z]{1,9}\d|\d{9}|[^\W_]{20}))"

# Secrets wherever they stand. None has a space in it, or fewer than 16 characters.
TOKEN_SHAPES = [
    rf"sk-(?:(?<![_-]sk-)(?![a-z-]+(?![\w-]))|{_RANDOM})[\w-]{{20,}}",  # OpenAI and its like
    r"[srp]k_(?:live|test)_\w{10,}|whsec_[\w+/=]{20,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt|oas|cbt|ft|imt|agent|soat)-[\w.-]{16,}",  # GitLab
    r"xox[abceprs]-[\w-]{10,}|xoxd-[\w%+/=-]{20,}|xapp-\d-[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![^\W_])|ABSK[\w+/=]{60,}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",  # Google
    r"(?:hf|npm|gsk|r8|sbp|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|ntn|secret)_[A-Za-z0-9]{28,}",
    r"(?:bkua|rnd|rubygems|napi|vcp|re_[A-Za-z0-9]{8})_[A-Za-z0-9]{24,}",
    rf"(?:CCIPAT|dckr_[op]at|lsv2|pcsk|pscale|sb_secret)_{_RANDOM}[\w.-]{{24,}}",
    rf"(?:pypi|xai|pplx|nvapi|tvly|tskey|PMAK|xkeysib|sq0atp|sq0csp|pul)-{_RANDOM}[\w-]{{22,}}",
    r"(?:HRKU|NRAK|pat-(?:na|eu)\d)-[\w-]{27,}|sl\.[\w.-]{120,}|EAA(?![0-9A-F]{20})[\w-]{60,}",
    r"(?:hv[sb]|dp\.(?:pt|st))\.[\w.-]{24,}|(?:glsa|glc|figd|nfp|sntry[su])_[\w+/=-]{28,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|dapi|(?<![_-])key-)[0-9a-f]{32}(?![^\W_])",
    r"ATATT[\w=-]{30,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}|fm[12][ar]?_[\w+/=-]{80,}",
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}|cio[A-Za-z0-9]{32}(?![^\W_])|oy2[a-z0-9]{43}",
    r"trt_[0-9a-f]{48}",  # our own, from `token create`
    # JSON in base64, as in a JSON Web Token.
    r"eyJ(?=[\w+/-]{60}|[\w-]{8,59}\.[\w-]{8})[\w+/=-]+(?:\.[\w-]{8,})*",
    r"(?:bot)?\d{6,12}:(?=[\w-]{0,34}[A-Z])[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",  # Discord
]
# The same, but known by a mark further in. Searching for the mark first is much quicker.
MARKED_SHAPES = {
    "Q~": r"[\w.~-]{3}\dQ~[\w.~-]{31,}",  # Azure
    ".atlasv1.": r"\w{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
    "-us": r"[0-9a-f]{32}-us\d{1,2}(?![^\W_])",  # Mailchimp
}
# A token can follow these directly: escapes of JSON, of addresses and of terminals.
ESCAPE = r"(\\[nrt]|\\u00[0-9a-fA-F]{2}|%(?:0[9AD]|2[0267C]|3[AD])|\[[\d;]{0,20}[mK])"


# A value with spaces in it ends at a quotation mark, or before the tags of its note.
_IN_NOTE = r"(?:(?! ?<!--)[^\n\"'])"
_KEY_END = r"-----END [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
_BASE64 = "[A-Za-z0-9+/=]"
# What must occur in the lower-cased text for a pattern to be tried, and the pattern. Its last
# group that matched is the secret.
LABELLED = [
    (
        ("private",),
        # A key that was cut off ends with its base64, and the prose after it stays.
        r"(?s)(-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
        rf"(?:(?:(?!-----).)*+{_KEY_END}"
        rf"|(?:.{{0,120}}?{_BASE64}{{40,}}+)*+(?:(?:\\n|\s){{1,9}}{_BASE64}++(?![^\n\\.\"]))?))",
    ),
    (("-----end",), rf"(?m)^((?:{_BASE64}{{1,80}}+\r?\n){{1,100}}+{_KEY_END})"),
    (("private",), r"(?s)Private-Lines: \d+(.{1,9000}?)(?=Private-|\Z)"),  # PuTTY
    (("://",), r"://[^\s:/@]{0,200}:(?!\d{1,5}(?:[/?#,)]|$))(\S{1,300})@(?=[\w\[])"),
    (("://",), r"https?://((?=[\w-]{0,40}\d)[\w-]{20,300})@(?=\w)"),
    (
        ("://",),
        r"(?:/api/webhooks/\d+/|hooks\.slack\.com/\w+/|/ical/[^\s/]+/private-)([\w/-]{12,})",
    ),
    (("://",), r"(?i)[?&](?:key|sig|[\w-]{0,20}signature|auth|code)=([^\s&\"']{12,})"),
    (
        ("bearer", "basic", "authorization"),
        r"(?i)(?:bearer|basic|authorization[\"']?: [\"']?(?:token|api-?key))\s{1,20}"
        r"(?-i:(?![A-Za-z][a-z/_-]*+(?![\w+=])))([\w.~+/-]{12,}=*)",
    ),
    (("auth",), rf"auth{QUOTE}:\s{{0,9}}{QUOTE}({_BASE64}{{16,}})"),  # Docker's logins
    (
        ("cookie",),
        rf"(?i)cookie(?:{QUOTE})?:\s{{0,9}}(?:{QUOTE})?([\w.-]{{1,99}}={_IN_NOTE}{{8,}})",
    ),
    (("curl ", "smbclient "), r" (?:-[uU]|--user) +[\"']?[^\s:%]+[:%]([^\s\"']+)"),
    (("mysql",), r" -p[\"']?(?=\S*[\d!@#A-Z])([^\s\"']{4,})"),
    (
        ("sshpass", " login ", "redis-cli"),
        r"(?:(?:sshpass|(?:docker|podman|helm|az) (?>.{0,80}?login).{0,200}?) -p"
        r"|redis-cli.{0,200}? -a)\s?[\"']?([^\s\"']+)",
    ),
    (("identified ",), rf"(?i)identified (?:with \w{{1,40}} )?by\s{QUOTE}({_IN_NOTE}{{4,500}})"),
    (("</",), r"(?i)<[\w-]{0,30}(?:password|secret|token|api[_-]?key)>([^<$]{4,})</"),
    (
        ("sudo -", "chpasswd", "-stdin", "--with-token"),
        r"(?:echo(?: -n)?|printf(?: '%s\S{0,3}')?) [\"']?(?:\w{1,32}:)?([^\s\"'|]{4,200})[\"']? ?\|"
        r"[^|\n]{0,99}?(?:sudo -k?S|chpasswd|--(?:password-)?stdin|--with-token)",
    ),
    (
        ("pin is", "pin:", "pin code", "pin number", "pin for"),
        r"(?i)\bpin(?: code| number)?(?: for(?: \w{1,20}){1,3}?)?(?: is|:)[ *]{1,4}"
        r"(\d{4,8})\b(?![.-]\d)",
    ),
    (("cvv", "cvc"), r"(?i)\bcv[vc]2?\W{1,3}(\d{3,4})\b"),
]

# The same, where the place often holds something else, so that the value is judged too.
ARGUMENTS = [
    ((" -p ", " -w "), r" -[uUD] ?\S{1,99} [^\n|;&]{0,99}?(?<= )-[pPw] "),
    (("htpasswd -",), r"htpasswd -\w{0,3}b\w{0,3}(?: \S{1,99}){1,2} (?=\S{1,99}(?:\n|$))"),
    (("sudo -",), r"sudo -k?S[^\n<]{0,99}<<< ?"),
    (("securestring",), r"(?i)SecureString (?:-String )?"),
]

CARD_HINTS = frozenset({"card", "visa", "amex", "karte", "carte", "tarjeta", "cvv", "cvc"})
CARD_NUMBER = r"(?<![\w-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])"

# Stands where a span that was never closed has hidden the end of a text.
LEFT_OPEN = "[the rest is hidden: a private tag was left open]"
# A block of code that is closed again. What it holds is quoted, and means nothing to us.
FENCE = r"(?s)```(?:[^\n`]{1,300}|[^\n`]{0,100}\n.*?)```"

# Attributes are allowed, but a placeholder like <private key> is no tag.
_TAG = r"(?i)(`?)< {0,3}(/?) {0,3}private(?: [\w-]+=[^<>]{0,200})?\s*>(`?)"

_LONG_WORD = r"(?<!\S)\S{16,}"
_HINTS = CARD_HINTS.union(*(hints for hints, _ in LABELLED + ARGUMENTS))
_ASCII_HINTS = tuple(filter(str.isascii, _HINTS))

# Splitting a text, or putting it into small type, can take twelve bytes a character.
_PIECE = 2**20
_MAX_PASSES = 20
_REMEMBERED_CHARACTERS = 20_000

_revealed: set[str] = set()


class Screened:
    def __init__(
        self, public: str, hidden: str = "", depth: int = 0, opens_a_line: bool = False
    ) -> None:
        self.public, self.hidden = public, hidden
        # How many spans are open at the end.
        self.depth = depth
        # Whether the span that is open began a line. Elsewhere the tag may only be mentioned.
        self.opens_a_line = opens_a_line


def without_private(text: str, depth: int = 0) -> Screened:
    """Split a text at its private spans. `depth` is how many are open before it."""
    if "<" not in text:
        return Screened("", text, depth) if depth else Screened(text)
    parts: tuple[list[str], list[str]] = [], []
    position, opened = 0, None
    tags = list(_tags(text))
    last_end = max((tag.start() for tag in tags if tag[2]), default=-1)
    for tag in tags:
        if not depth and (tag[2] or (tag[1] and tag[3] and tag.start() > last_end)):
            continue  # a stray end, or the tag itself quoted as code
        parts[bool(depth)].append(text[position : tag.start()])
        opened = opened if depth else tag.start()
        depth += -1 if tag[2] else 1
        position = tag.end()
    parts[bool(depth)].append(text[position:])
    public, hidden = "".join(parts[0]), "\n".join(parts[1])
    if not depth or opened is None:
        return Screened(public, hidden, depth)
    notice = LEFT_OPEN if public.strip() and text[position:].strip() else ""
    return Screened(public + notice, hidden, depth, text[opened - 1 : opened] in ("", "\n"))


def without_closed_spans(text: str) -> str:
    """For a file of lines, which keep their numbers. An open span ends with its own line."""
    kept, position, start, depth = [], 0, 0, 0
    for tag in _tags(text) if "<" in text else ():
        if not tag[2]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            kept += [text[position:start], "\n" * text.count("\n", start, tag.end())]
            position = tag.end()
    return "".join(kept) + text[position:]


def _tags(text: str) -> Iterator[re.Match[str]]:
    tags = list(re.finditer(_TAG, text))
    edges = [edge for fence in re.finditer(FENCE, text) for edge in fence.span()] if tags else []
    return (tag for tag in tags if bisect(edges, tag.start() + len(tag[1])) % 2 == 0)


def hide_everywhere(secret: str) -> None:
    """Redact one of our own settings from now on, whatever its shape."""
    if len(secret) >= 8:
        _revealed.add(secret)
        _remembered.cache_clear()


def redact(text: str, *, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves as many, so that lines keep numbers."""
    return (_remembered if len(text) < _REMEMBERED_CHARACTERS else _redact)(text, keep_lines)


def _redact(text: str, keep_lines: bool) -> str:
    # Hiding one secret can bring another near a name. Redacted text must not change again.
    for _ in range(_MAX_PASSES):
        hidden = _redact_once(text, keep_lines)
        if hidden == text:
            return text
        text = hidden
    return _in_place_of(text, keep_lines)


# A command and its output are each wanted twice, and the records of one turn share their id.
_remembered = lru_cache(maxsize=64)(_redact)


def _redact_once(text: str, keep_lines: bool) -> str:
    if text.isascii() and "\x1b" not in text and "\0" not in text:
        return _redacted(text, keep_lines)
    # JSON can hold half a character; files cannot.
    text = text.encode(errors="replace").decode()
    hidden, plain = _redacted(text, keep_lines), without_invisible(text)
    if plain == text:
        return hidden
    # A colour or an invisible sign can split a secret, and whoever drops them joins it again.
    joined = _redacted(plain, keep_lines)
    return joined if len(joined) < len(without_invisible(hidden)) else hidden


def has_private_key(text: str) -> bool:
    return "PRIVATE KEY" in text or "Private-Lines" in text


def redact_id(id: str) -> str:
    """Ids that held different secrets stay different."""
    return id if redact(id) == id else f"redacted-{digest(id)}"


def redact_json(value: "Any", depth: int = limits.JSON_DEPTH) -> "Any":
    """Redact every string and key in parsed JSON, and whatever stands under a secret's name."""
    if isinstance(value, str):
        return redact(value)
    if not depth and isinstance(value, list | dict):
        return "[nested too deeply]"
    if isinstance(value, list):
        return [redact_json(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return dict(_redacted_field(key, item, depth - 1) for key, item in value.items())
    return value


def _redacted_field(key: "Any", value: "Any", depth: int) -> "tuple[Any, Any]":
    shown, names_secret = _judged_key(key, len(_revealed)) if isinstance(key, str) else (key, False)
    is_secret = names_secret and value and isinstance(value, str)
    return shown, REDACTED if is_secret else redact_json(value, depth)


@lru_cache(maxsize=1024)
def _judged_key(key: str, revealed: int) -> tuple[str, bool]:
    """The same few keys come again and again. `revealed` outdates the answers."""
    if any(search_names(key)):
        from total_recall.core.text.named_secrets import ends_in_name

        if ends_in_name(key):
            return redact_id(key), True
    is_login = re.search("(?i)(?:credentials?|_auth|^authorization|^(?:set-)?cookie)$", key)
    return redact_id(key), bool(is_login)


def _redacted(text: str, keep_lines: bool) -> str:
    for secret in sorted(_revealed, key=len, reverse=True):
        text = text.replace(secret, _in_place_of(secret, keep_lines))
    present = _hints_in(text)
    for hints, pattern in LABELLED if present else ():
        if not present.isdisjoint(hints):
            text = re.sub(pattern, partial(_hide_last_group, keep_lines), text)
    if len(text) > _PIECE or (len(text) >= 16 and max(map(len, text.split()), default=0) >= 16):
        text = _hide_tokens(text)
    if not present.isdisjoint(CARD_HINTS):
        text = re.sub(CARD_NUMBER, _hide_card_number, text)
    commands = [pattern for hints, pattern in ARGUMENTS if not present.isdisjoint(hints)]
    if not commands and not any(search_names(text)):
        return text
    from total_recall.core.text.named_secrets import find_arguments, find_named_values

    spans = list(find_named_values(text))
    for command in commands:
        spans += find_arguments(command, text)
    return _hide_spans(text, spans)


def _hints_in(text: str) -> set[str]:
    hints = _ASCII_HINTS if text.isascii() else _HINTS
    if len(text) <= _PIECE:
        return set(filter(text.lower().__contains__, hints))
    step = _PIECE - max(map(len, hints))  # the pieces overlap, so that no hint is cut in two
    return set().union(*(_hints_in(text[at : at + _PIECE]) for at in range(0, len(text), step)))


def _in_place_of(secret: str, keep_lines: bool) -> str:
    return REDACTED + "\n" * (keep_lines and secret.count("\n"))


@cache
def _token_pattern() -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(TOKEN_SHAPES)})", re.ASCII)


def _hide_tokens(text: str) -> str:
    for mark, shape in MARKED_SHAPES.items():
        if mark in text:
            text = re.sub(shape, REDACTED, text)
    return re.sub(_LONG_WORD, _hide_tokens_in, text)


def _hide_tokens_in(match: re.Match[str]) -> str:
    word = _token_pattern().sub(REDACTED, match[0])
    if "\\" in word or "%" in word or "[" in word:
        pieces = re.split(ESCAPE, word)
        return "".join(_token_pattern().sub(REDACTED, piece) for piece in pieces)
    return word


def _hide_last_group(keep_lines: bool, match: re.Match[str]) -> str:
    text, (start, end) = match.string, match.span(match.lastindex or 0)
    if end - start < 60 and compiled(PLACEHOLDER).fullmatch(text, start, end):
        return match[0]
    hidden = _in_place_of(text[start:end], keep_lines)
    return text[match.start() : start] + hidden + text[end : match.end()]


def _hide_card_number(match: re.Match[str]) -> str:
    """Only if its check digit is right."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else REDACTED


def _hide_spans(text: str, spans: list[tuple[int, int]]) -> str:
    done, parts = 0, []
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(parts) + text[done:]


def storable(text: str) -> str:
    """Remove private spans and secrets."""
    return redact(without_private(text).public)


def storable_lines(text: str) -> str:
    """The same for a file of notes, with each line in its place."""
    return redact(without_closed_spans(text), keep_lines=True)


def storable_values(values: Mapping[str, object]) -> "dict[str, Any]":
    """The same for each text in parsed JSON or YAML."""
    return dict(redact_json(_public(dict(values), limits.JSON_DEPTH)))


def _public(value: "Any", depth: int) -> "Any":
    if isinstance(value, str):
        return without_private(value).public
    if depth and isinstance(value, dict):
        return {_public(key, 0): _public(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_public(item, depth - 1) for item in value]
    return value
