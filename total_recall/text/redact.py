"""Takes credentials out of text before it is stored, logged or sent."""

import re
from functools import cache
from typing import Any

REDACTED = "[redacted]"

_MAX_DEPTH = 30

_TOKEN_SHAPES = [
    r"sk-(?![a-z-]+(?![\w-]))[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter
    r"[srp]k_(?:live|test)_\w{10,}|whsec_[\w+/=]{20,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|rt|dt|ptt)-[\w.-]{16,}",
    r"xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",  # Google
    r"(?:hf|npm|gsk|r8|sbp|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|ntn|secret)_[A-Za-z0-9]{28,}",
    r"(?:pypi|xai|pplx|nvapi|tvly|tskey|PMAK|xkeysib|sq0atp|sq0csp)-(?=[\w-]{0,60}\d)[\w-]{22,}",
    r"(?:hv[sb]|dp\.(?:pt|st))\.[\w.-]{24,}|(?:glsa|glc|figd|nfp|sntry[su])_[\w+/=-]{28,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|key-|dapi)[0-9a-f]{32}\b|[0-9a-f]{32}-us\d{1,2}\b",
    r"ATATT[\w=-]{30,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    r"trt_[0-9a-f]{48}",  # our own, from `token create`
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",  # JSON Web Token
    r"(?:bot)?\d{6,12}:[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",  # Discord
]
# No token has a space in it, or is shorter than this.
_LONG_WORD = r"(?<!\S)\S{15,}"
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|wort)|[_.-]pass|pwd|\bpw|secret|token|credentials?"
    r"|contraseña|пароль|密码|パスワード"
    r"|(?:api|access|account|secret|private|signing|encryption|license|auth)[_ -]?key|_auth)"
)
# What must occur in the lower-cased text for a pattern to be tried, and the pattern. Its last
# group that matched is the secret.
_LABELLED = [
    (
        ("private key",),
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\Z))",
    ),
    (("://",), r"://[^\s:/@]{0,200}:(?!\d{1,5}(?:[/?#,)]|$))(\S{1,300})@(?=[\w\[])"),
    (
        ("://",),
        r"(?:/api/webhooks/\d+/|hooks\.slack\.com/\w+/|/ical/[^\s/]+/private-)([\w/-]{12,})",
    ),
    (("://",), r"(?i)[?&](?:key|sig|[\w-]{0,20}signature|auth|code)=([^\s&\"']{12,})"),
    (
        ("bearer ", "basic "),
        r"(?i)\b(?:bearer|basic) +(?-i:(?![A-Za-z][a-z/-]*\b[^=]))([\w.~+/-]{12,}=*)",
    ),
    (("cookie:",), r"(?i)\bcookie: *([\w.-]+=[^\n\"']{8,})"),
    (("curl ",), r" (?:-u|--user) +[\"']?[^\s:]+:([^\s\"']+)"),
    (("mysql",), r" -p(?=\S*[\d!@#])(\S{4,})"),
    (
        ("sshpass", " login "),
        r"(?:sshpass|(?:docker|podman|helm|az) .{0,80}?login.{0,200}?) -p ?[\"']?([^\s\"']+)",
    ),
    (("</",), rf"(?i)<[\w-]{{0,30}}{_SECRET_NAME}>([^<$]{{4,500}})</"),
    (("cvv", "cvc"), r"(?i)\bcv[vc]2?\W{1,3}(\d{3,4})\b"),
]
_NAME_HINTS = (
    "pass",
    "pw",
    "パスワード",
    "secret",
    "token",
    "credential",
    "key",
    "_auth",
    "contrase",
    "пароль",
    "密码",
)
_CARD_HINTS = ("card", "visa", "amex", "karte", "carte", "tarjeta", "cvv", "cvc")
_ALL_HINTS = {*_NAME_HINTS, *_CARD_HINTS, *(hint for hints, _ in _LABELLED for hint in hints)}
_NAMED_VALUE = (
    rf"(?i)(?P<name>{_SECRET_NAME})[\"'`*]{{0,2}}"
    r"(?P<link>[ \t]{0,20}(?:=>|:=|[=:：是は])[ \t]{0,20}"
    r"|(?: (?:for|of|to)(?: [\w.-]{1,40}){1,4}?)?"
    r" (?:is now|is|was|to|ist|es):? | )"
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\"'`\n]{4,500})(?P=quote)|(?P<bare>[^\s\"'`]{4,500}))"
)
# Code and prose that follow a secret's name without being one.
_NOT_A_VALUE = (
    r"[$<{\[(*~/].*|\.+/.*|https?://.*|[A-Za-z_][\w.]*[(\[].*|[A-Z]+(?:_[A-Z]+)+|\d{1,5}"
    r"|[a-z_]+(?:\.[a-z_]+)+|(?i:none|null|true|false|string|required|optional|bearer|undefined)"
)

_revealed: set[str] = set()


def hide_everywhere(secret: str) -> None:
    """Redact one of our own settings from now on, whatever its shape."""
    if len(secret) >= 8:
        _revealed.add(secret)


def redact(text: str) -> str:
    for secret in sorted(_revealed, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    if not text.isascii():
        # JSON can hold half a character; files cannot.
        text = text.encode(errors="replace").decode()
    lowered = text.lower()
    present = {hint for hint in _ALL_HINTS if hint in lowered}
    for hints, pattern in _LABELLED if present else ():
        if not present.isdisjoint(hints):
            text = re.sub(pattern, _hide_last_group, text)
    if len(text) >= 16 and max(map(len, text.split()), default=0) >= 16:
        text = re.sub(_LONG_WORD, _hide_tokens, text)
    if not present.isdisjoint(_CARD_HINTS):
        text = re.sub(r"(?<![\w-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])", _hide_card_number, text)
    if not present.isdisjoint(_NAME_HINTS) and _may_name_a_secret(lowered):
        text = _hide_named_values(text)
    return text


def redact_json(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Redact every string in parsed JSON, and whatever stands under a secret's name."""
    if isinstance(value, str):
        return redact(value)
    if not depth and isinstance(value, list | dict):
        return "[nested too deeply]"
    if isinstance(value, list):
        return [redact_json(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return {
            key: REDACTED if _is_secret_field(key, item) else redact_json(item, depth - 1)
            for key, item in value.items()
        }
    return value


def _is_secret_field(key: object, value: object) -> bool:
    return bool(value and isinstance(value, str) and re.search(f"(?i){_SECRET_NAME}$", str(key)))


@cache
def _token_pattern() -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{'|'.join(_TOKEN_SHAPES)})", re.ASCII)


def _may_name_a_secret(lowered: str) -> bool:
    """Far quicker than a search that ignores case, and the same for ASCII."""
    return not lowered.isascii() or bool(re.search(_SECRET_NAME, lowered))


def _hide_tokens(word: re.Match[str]) -> str:
    return _token_pattern().sub(REDACTED, word[0])


def _hide_last_group(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _hide_card_number(match: re.Match[str]) -> str:
    """Only if its check digit is right."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else REDACTED


def _hide_named_values(text: str) -> str:
    pattern = re.compile(_NAMED_VALUE)
    position, parts = 0, []
    while match := pattern.search(text, position):
        group = "quoted" if match["quote"] else "bare"
        value = match[group] if match["quote"] else match[group].rstrip(".,;:)}?。，")
        if _is_credential(value, match):
            parts += [text[position : match.start(group)], REDACTED]
            position = match.start(group) + len(value)
        else:
            # The rejected value may itself be a name: "the secret token is …".
            parts.append(text[position : match.end("name")])
            position = match.end("name")
    return "".join(parts) + text[position:]


def _is_credential(value: str, match: re.Match[str]) -> bool:
    if re.fullmatch(_NOT_A_VALUE, value):
        return False
    link = match["link"].strip()
    if link == "=" and not match["quote"] and match["link"] != link:
        return _looks_random(value)  # with spaces around it, this is code: `token = other_name`
    is_password = not re.search("(?i)token|key|secret|credential", match["name"])
    if link == "=" or (match["quote"] and link and (is_password or " " not in value)):
        return True
    if link == ":" and is_password and match.string[match.end() : match.end() + 1] in ("", "\n"):
        return len(value) >= 6
    if is_password and link and value.count("-") > 1 and not value.startswith("-"):
        return True  # a passphrase
    return _looks_random(value) and len(value) >= (6 if link else 10)


def _looks_random(value: str) -> bool:
    """Unlike a word or an ordinary identifier, it has digits, symbols or erratic capitals."""
    if not value.isascii() or re.fullmatch(r"[\d.:/-]{1,10}|\d+-?[a-z]+", value):
        return False
    return bool(re.search(r"\d|[!@#$%^&+]\w", value)) or len(re.findall("[a-z][A-Z]", value)) > 3
