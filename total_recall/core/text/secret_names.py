"""The names by which a secret is known, and what stands in for one."""

import re
from collections.abc import Iterator
from functools import cache

REDACTED = "[redacted]"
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
# Compiling waits for the first use, and this look-up is quicker than that of `re`.
compiled = cache(re.compile)


def search_names(text: str) -> Iterator[re.Match[str]]:
    """Wherever the letters of a name occur, even inside another word."""
    # Far quicker than a search that ignores case. Only this letter grows when it is lowered.
    return compiled(_NAME).finditer(text.replace("İ", "I").lower())
