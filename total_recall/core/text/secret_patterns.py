"""What credentials look like.

A pattern must take linear time: whatever it may read and then give up on has a bound.
"""

import re
from collections.abc import Iterator
from functools import cache

REDACTED = "[redacted]"
# Compiling waits for the first use, and this look-up is quicker than that of `re`.
compiled = cache(re.compile)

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

# Names. They are sought in the lower-cased text, and plain choices let a search skip ahead.
PASSWORD_NAMES = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "mot de passe"),
    *("contraseña", "senha", "пароль", "密码", "パスワード", "pwd", "pw", "psk", "pass"),
)
_KEY_NAMES = ("secret", "token", "key")
# Each is as often about something else.
LOGIN_NAMES = (
    *("credential", "cred", "login", "log in", "logged in", "sign in", "signin"),
    *("authorization", "auth", "bearer", "salt", "pat"),
)
_NAME = "|".join(PASSWORD_NAMES + _KEY_NAMES + LOGIN_NAMES)

# JSON inside JSON has backslashes before its quotation marks.
QUOTE = r"\\{0,7}[\"'`]"
# Values that stand for a secret.
PLACEHOLDER = (
    r"(?s)\$(?:[{(].*|[A-Z_\d]+|[a-z_]+|\w+:\w+|[A-Za-z_]+(?:[.\[]|->).*)|%(?:\w+%|[s(].*)"
    r"|[<{\[].*[>}\]].*|(?:[<\[]|\{\{?|#\{)[A-Za-z_ .-]*|.*(?:\.\.\.|…|\*\*\*|\$\{|\[redacted).*"
    r"|\\\$.*|(?i:.*xxxx.*|your[\W_a-z]*|redacted)|[\W_]+"
)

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


def search_names(text: str) -> Iterator[re.Match[str]]:
    """Wherever the letters of a name occur, even inside another word."""
    # Far quicker than a search that ignores case. Only this letter grows when it is lowered.
    return compiled(_NAME).finditer(text.replace("İ", "I").lower())
