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

# Names. They are sought in the lower-cased text, and plain choices let a search skip ahead.
PASSWORD_NAMES = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "mot de passe"),
    *("contraseña", "senha", "пароль", "密码", "パスワード", "pwd", "pw", "psk", "pass"),
)
KEY_NAMES = ("secret", "token", "key")
# Each is as often about something else.
LOGIN_NAMES = (
    *("credential", "cred", "login", "log in", "logged in", "sign in", "signin"),
    *("authorization", "auth", "bearer", "salt", "pat"),
)
NAME = "|".join(PASSWORD_NAMES + KEY_NAMES + LOGIN_NAMES)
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

# Links between a name and its value. JSON inside JSON has backslashes before its quotation marks.
_QUOTE = r"\\{0,7}[\"'`]"
_MARKUP = rf"(?:{_QUOTE}|[*_\]]|\[\]|</\w{{1,9}}>){{0,5}}+"
_GAP = r"[ \t]{0,40}+"
_ASIDE = r"(?: \([^()\n]{1,40}\))?"
_OF_WHAT = r"(?: (?:for|of|on|to|at|in|I|we|you|here|de[ls]?|du|für)(?: [\w.@'\"`-]{1,40}){0,5}?)?"
_ARTICLE = r"(?:the|an?|my|y?our|its|his|her|their)"
JUDGED_CHARACTERS = 500
_SIGN = r"(?:(?!\\+[n\"]|</|[;&,][\w ]{1,30}=\w)[^\s\"'`，。])"
VALUE = (
    r"(?:\*\*|<(?:td|code|b|string|value)>){0,2}+"
    rf"(?:(?:[bru@]?(?P<quote>{_QUOTE})|[“‘«])"
    rf"(?P<quoted>[^\"'`”’»\n]{{4,{JUDGED_CHARACTERS}}}?)(?(quote)(?P=quote)|[”’»])"
    rf"|(?:{_QUOTE}(?=[\w+/=-]{{20}}))?(?P<bare>{_SIGN}{{4,{JUDGED_CHARACTERS}}}))"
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
    rf"(?P<beside>(?:[\s,|:=>-]|\((?={_QUOTE})|\?\?|```\w{{0,9}}\n|\\n){{1,30}}+|(?=<)))"
)
FLAG = r"--[\w-]*\Z"
CHANGED = r"(?i)\b(?:(?:re)?set|chang|updat|rotat|switch)"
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
OTHER_NAME = (
    r"(?i)(?:(?:id|sha\d*|hash|commit|digest|version|name|sig|integrity)[\W_]{1,6}|dc:\w+=\S*)\Z"
)
# A lone word is the whole statement. In "is stored in", or "is bcrypt hashed", more follows.
LINE_END = r"[ \t]*(?:[\r\n#]|\\n|\Z|<!--|--?\w)"
CLAUSE_END = (
    rf"[.,;!?)*]{{0,3}}(?:{LINE_END}| ?(?:[(|<;&—–]|- ))|[.,;!?)*]{{1,3}}[\s\"']"
    r"| (?:and|but|if|so|for|on|when|by the way|because|until|now|today|yesterday|btw)\b"
)
NAME_END = rf"{CLAUSE_END}| (?:to|in) "  # unlike "the password store"
NO_METHOD = r"(?! (?:hash|en(?:cod|crypt)|salt|sign|protect|deriv|bas)(?:ed|ing)\b|[(\[])"
MORE_WORDS = r"(?: [a-z]{4,12}){2,11}(?![\w ])"

# Values that stand for a secret, or lead to one.
PLACEHOLDER = (
    r"(?s)\$(?:[{(].*|[A-Z_\d]+|[a-z_]+|\w+:\w+|[A-Za-z_]+(?:[.\[]|->).*)|%(?:\w+%|[s(].*)"
    r"|[<{\[].*[>}\]].*|(?:[<\[]|\{\{?|#\{)[A-Za-z_ .-]*|.*(?:\.\.\.|…|\*\*\*|\$\{|\[redacted).*"
    r"|\\\$.*|(?i:.*xxxx.*|your[\W_a-z]*|redacted)|[\W_]+"
)
REFERENCE = (
    r"(?:~|\.*)/(?![A-Za-z0-9+/]{39}).*|\w+(?:://|%3A%2F).*|(?:[A-Z]:)?\\.*"  # paths
    r"|@?[a-z][a-z\d.-]*(?:/[a-z][a-z\d._-]*)+(?:@[\w.]+)?"
    r"|[\w./@-]+\.[a-z]{1,5}(?::\d+)*|[A-Za-z_]+(?:(?:[?!]?\.|::|->)[A-Za-z_]{1,30}\d{0,3})+!?"
    r"|--?[a-z][a-z\d-]*|[A-Z_*]*_[A-Z\d_*]+|dc:\w+=.*"  # flags, variables and a note's tags
    r"|\d{1,5}|[v^~]?\d+(?:[.:/,_-]\d+)+(?:[T+-][\w:.]*)?|\d+(?:-\d+)?-?[a-z]{1,10}"
    # Algorithms and encodings, which have digits as passwords do.
    r"|(?i:(?:sha|md|base|utf|aes|rsa|[hre]s|argon|pbkdf|oauth|pkcs|ed|secp|u?int|uuidv?|chacha)"
    r"-?\d{1,5}(?-i:[a-z]{0,3}\d?(?:[_:-]\w+|[A-Z][a-z]{2,}|[A-Z]{2,4}\d*)*+)|[bs]crypt)"
)
EXPRESSION = r"[&!*].*|.*[()\[\]<>{}\\].*"
IDENTIFIER = r"[a-z]{2,}(?:[A-Z][a-z]{2,}|_[a-z]+)+"
OUR_ID = r"[a-z]{1,8}-[0-9a-f]{6,16}"
# Commits, digests and ids. Hexadecimal of another length is more often a key.
HASH = (
    r"(?i)(?:[a-z]{1,12}[:=_-])?(?:[0-9a-f]{7,19}(?:\.{2,3}[0-9a-f]{7,40})?|[0-9a-f]{40}"
    r"|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:[~^]\d?)?"
)
HEX = r"(?i)(?:[a-z]{1,12}[:=_-])?(?:0x)?[0-9a-f]{20,}"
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
    (("auth",), rf"auth{_QUOTE}:\s{{0,9}}{_QUOTE}({_BASE64}{{16,}})"),  # Docker's logins
    (
        ("cookie",),
        rf"(?i)cookie(?:{_QUOTE})?:\s{{0,9}}(?:{_QUOTE})?([\w.-]{{1,99}}=[^\n\"']{{8,}})",
    ),
    (("curl ", "smbclient "), r" (?:-[uU]|--user) +[\"']?[^\s:%]+[:%]([^\s\"']+)"),
    (("mysql",), r" -p[\"']?(?=\S*[\d!@#A-Z])([^\s\"']{4,})"),
    (
        ("sshpass", " login ", "redis-cli"),
        r"(?:(?:sshpass|(?:docker|podman|helm|az) (?>.{0,80}?login).{0,200}?) -p"
        r"|redis-cli.{0,200}? -a)\s?[\"']?([^\s\"']+)",
    ),
    (("identified ",), rf"(?i)identified (?:with \w{{1,40}} )?by\s{_QUOTE}([^'\"\n]{{4,500}})"),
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

TABLE = (
    r"[\w *`-]{0,40}+([|,\t])[\w *`|,\t-]{0,300}+\r?"  # a heading, and rows with the same separator
    r"(?:\n(?=[^\n]{0,999}?\1|-+\+)[^\n]*)+"
)

CARD_HINTS = frozenset({"card", "visa", "amex", "karte", "carte", "tarjeta", "cvv", "cvc"})
CARD_NUMBER = r"(?<![\w-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])"
