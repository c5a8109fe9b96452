"""What credentials look like.

A pattern must take linear time: whatever it may read and then give up on has a bound.
"""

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

# Each choice begins with a letter, which lets a search skip ahead.
SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|wort|(?<=[_.-]pass))|pwd|pw(?<!\wpw)|secret|token|credentials?"
    r"|contraseña|пароль|密码|パスワード|auth(?<=_auth)"
    r"|(?:api|access|account|secret|private|signing|encryption|license|auth|master|app|admin"
    r"|client|consumer|subscription|preshared)[_ -]?key(?:[_-](?:data|base))?)"
)
NAME_HINTS = frozenset(
    {"pass", "pw", "secret", "token", "credential", "key", "auth"}
    | {"contrase", "пароль", "密码", "パスワード"}
)
# JSON inside JSON has backslashes before its quotation marks.
_QUOTE = r"\\{0,7}[\"'`]"
JUDGED_CHARACTERS = 500
NAMED_VALUE = (
    rf"(?i)(?P<name>{SECRET_NAME})(?:{_QUOTE}|\*){{0,2}}"
    r"(?P<link>[ \t]{0,20}(?:=>|:=|[=:：是は])\s{0,20}"
    r"|(?: (?:for|of|to)(?: [\w.-]{1,40}){1,4}?)?"
    r"\s(?:is now|is|was|to|ist|es):?\s{1,4}|\s)"
    rf"(?:(?P<quote>{_QUOTE})(?P<quoted>[^\"'`\n]{{4,{JUDGED_CHARACTERS}}})(?P=quote)"
    rf"|(?:{_QUOTE}(?=[\w+/=-]{{20}}))?(?P<bare>(?:(?!\\+[n\"])[^\s\"'`]){{4,{JUDGED_CHARACTERS}}}))"
)
# Code, prose and a note's tags, which follow a secret's name without being one.
NOT_A_VALUE = (
    r"[$<{\[(*~].*|\.*/(?![A-Za-z0-9+/]{39}).*|https?://.*|[A-Za-z_][\w.]*[(\[].*|dc:\w+=.*"
    r"|[A-Z]+(?:_[A-Z]+)+|\d{1,5}|[a-z_]+(?:\.[a-z_]+)+"
    r"|(?i:none|null|true|false|string|required|optional|bearer|undefined)"
)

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
        ("bearer", "basic"),
        r"(?i)(?:bearer|basic)\s{1,20}(?-i:(?![A-Za-z][a-z/-]*+(?![\w+=])))([\w.~+/-]{12,}=*)",
    ),
    (("auth",), rf"auth{_QUOTE}:\s{{0,9}}{_QUOTE}({_BASE64}{{16,}})"),  # Docker's logins
    (
        ("cookie",),
        rf"(?i)cookie(?:{_QUOTE})?:\s{{0,9}}(?:{_QUOTE})?([\w.-]{{1,99}}=[^\n\"']{{8,}})",
    ),
    (("curl ",), r" (?:-u|--user) +[\"']?[^\s:]+:([^\s\"']+)"),
    (("mysql",), r" -p[\"']?(?=\S*[\d!@#A-Z])([^\s\"']{4,})"),
    (
        ("sshpass", " login ", "redis-cli"),
        r"(?:(?:sshpass|(?:docker|podman|helm|az) (?>.{0,80}?login).{0,200}?) -p"
        r"|redis-cli.{0,200}? -a)\s?[\"']?([^\s\"']+)",
    ),
    (("identified ",), rf"(?i)identified (?:with \w{{1,40}} )?by\s{_QUOTE}([^'\"\n]{{4,500}})"),
    (("</",), rf"(?i)<[\w-]{{0,30}}{SECRET_NAME}>([^<$]{{4,}})</"),
    (("cvv", "cvc"), r"(?i)\bcv[vc]2?\W{1,3}(\d{3,4})\b"),
]

CARD_HINTS = frozenset({"card", "visa", "amex", "karte", "carte", "tarjeta", "cvv", "cvc"})
CARD_NUMBER = r"(?<![\w-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])"
