"""The made-up credentials are assembled here, so that scanners do not flag the repository."""

import json
import subprocess
import sys

import pytest
from credentials import CREDENTIALS, TOKENS, leaked

from total_recall.core.text.display import one_line
from total_recall.core.text.redact import redact, redact_id, redact_json

RANDOM = "q7Xv" + "Lm2Rt9Kd4W"
HEX = "9f3b" * 8
BEGIN = "-----BEGIN RSA PRIVATE" + " KEY-----"
KEY = CREDENTIALS["OpenSSH"]

FORMS = {
    "in a sentence": lambda text: f"Use {text} there.",
    "in JSON": lambda text: json.dumps({"output": f"first\n{text}\nlast"}),
    "in JSON twice": lambda text: json.dumps(json.dumps(f"first\t{text}\n")),
    "in colour": lambda text: f"found\x1b[32m{text}\x1b[0m",
    "partly in colour": lambda text: f"\x1b[01;31m{text[:5]}\x1b[m\x1b[K{text[5:]}",
    "split by an invisible sign": lambda text: f"{text[:9]}\u200b{text[9:]}",
    "as UTF-16 read as UTF-8": lambda text: text.encode("utf-16-le").decode(),
    "on one line": one_line,
    "wrapped": lambda text: text if "\n" in text else "\n".join(text.rsplit(" ", 1)),
    "after other scripts": lambda text: f"İİİ ключ {text}",
}
SETTINGS = [
    "postgres://app:%s@db.test/shop",
    "redis://:%s@cache.test",
    "DB_PASSWORD=%s",
    "export AWS_SECRET_ACCESS_KEY=%s",
    '{"api_key": "%s"}',
    "password: %s",
    "my password is %s.",
    "the password for the staging box is %s",
    "the secret token is %s",
    "Authorization: Bearer %s",
    "curl -u admin:%s https://shop.test",
    "deploy --token %s",
    "sshpass -p '%s' ssh shop.test",
    "<db-password>%s</db-password>",
    "login: ana / pw: %s",
    "パスワードは %s です",
    "postgres://ana:p@ss/%s@db.test/shop",
    "https://shop.test/export?key=%s&page=2",
    "https://discord.com/api/webhooks/123/%s",
    f"{BEGIN}\n%s\n{BEGIN.replace('BEGIN', 'END')}",
]
# A password that a person chose is found in these places too.
CHOSEN = [
    "**Password:** %s",
    "<th>Password</th><td>%s</td>",
    "Password - %s",
    "os.environ['DB_PASSWORD'] = '%s'",
    "define('DB_PASSWORD', '%s');",
    'static PASSWORD: &str = "%s";',
    "- name: DB_PASSWORD\n  value: %s",
    "DB_PW=%s",
    "pass: %s",
    "| admin | password | %s |",
    "| Host | Password |\n|---|---|\n| nas | %s |",
    "host,password,port\nnas,%s,22",
    "backup --db-password %s --all",
    "client -u ana -p %s",
    "echo %s | sudo -S apt update",
    "use %s as the password",
    "%s is the wifi password.",
    "login with admin / %s",
    "The password I use for the bank is %s.",
]
# And one that is only a word, in these.
WORDS = [
    "The wifi password is %s.",
    "My password for the shop is %s, I think.",
    "We changed the password to %s yesterday.",
    "Try %s as the password.",
    "log in with the password %s",
    "Connect as ana using password %s and wait.",
    "my password's %s, don't share it",
    "Password: %s",
    "SMTP_PASS=%s ./send",
    "CREATE ROLE shop PASSWORD '%s';",
]
KEYS = [
    "STRIPE_KEY=%s",
    "Here's the key: %s",
    "The key that Ana sent:\n\n```\n%s\n```",
    "I made %s, a new token.",
]
HARMLESS = [
    "The password is SHA256 hashed and the access token is base64 encoded.",
    "The password is required. The password is too short. The password is case-sensitive.",
    "The design token is color-primary-500, and the primary key is order_id2.",
    "Use Bitwarden as the password manager, and send the password to Ana.",
    "To see where the key went, run git diff cb55ec6^ and look for labelIdx++.",
    "fetch(url, {credentials: 'include'})",
    "connect(password=password, api_key=key2)",
    "function seal(privateKey: Uint8Array, password: string) { return encryptAesGcm(key); }",
    '{"password": "Password is too short", ACCESS_TOKEN: "access_token"}',
    "postgres://app:${DB_PASSWORD}@db.test and API_KEY=your-key-here",
    "| Field | Type |\n|---|---|\n| password | varchar(60) |",
    f"The API key was dropped in {HEX}9f3b0a1c, see note o-e2d8c17e82fd on the password.",
    "Renew the token <!-- dc:id=o-e2d8c17e82fd dc:session=ses_4fK9xQ2mZ7vB1n -->",
    "rotate the password monthly",
    "The password is stored in the vault, and the token is expired.",
    f"Fixed in commit {HEX}9f3b0a1c by 3f6b007b-2492-4d87-9f64-a24e9b136d44.",
    "token = get_token(request)",
    "API_KEY=${API_KEY} and password: <yours>",
    "We use basic authentication and bearer tokens.",
    "The token is 256-bit, max_tokens=4096.",
    "Clone git@github.com:shop/api.git or https://shop.test:8443/a@b",
    "Install sk-learn-extra-utilities-for-pipelines for card 4111 1111 1111 1112.",
    "Use scikit-learn in task-runner-for-nightly-exports.",
    "Run publish-pypi-package-workflow-v2-final on the en-sk-translation-model-v2-large set.",
    f"The entry is cache-key-{HEX}, the image sha256:{HEX}{HEX}, the sum EAA{HEX.upper() * 2}.",
    "Session agent:main:telegram:-1001234567890:3f6b007b-2492-4d87-9f64-a24e9b136d44 is open.",
    "if not token:\n    base64_text = read()\npassword:\n  sha256Rounds: 12",
    "Done <!-- dc:project=git.example/ana/secret dc:sources=m-e2d8c17e82fdce -->",
    "The password is encrypted, and its token is in /etc/shop/token.",
    "Sort by SORT_KEY=name, then mysql -port 3306.",
    "Log in with the password you chose. I need help with the password form.",
    "The password is in m-e2d8c17e82fdcep, the key in m-e2d8c17e82fdcep,m-4fa7d21bed70a1p.",
    "KEY_SIGNS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-'",
    "{showPassword: '#show-password', newPassword: 'accounts/password#new'}",
    "url = 'db?password='+chosen+'&ssl=1'",
]
# Each begins a pattern again and again without finishing it.
NEAR_MISSES = [
    *("sk-", "-sk-a", "eyJa-", "SG.a-", "pypi-", "1234567:a-", "M-", "\\n", "\\", "[1;", "0-us"),
    *("://a:", "https://1", "token", "password ", "password for a ", "pw=$", "<token>", "cookie:"),
    *("bearer a", "mysql -p", "curl -u ", "az login ", "redis-cli ", "card 4111", "auth'", "Q~"),
    *(BEGIN, "-----END \nA\n", "Private-Lines: 1", "identified by '"),
    *("key,a\n", "password|", "use a as the password ", "login a/", "echo a | ", " -u a -p "),
    *("dc:key", "dc:a=\\", "login with password a"),
]


def stored(cli, home, text):
    cli.ok("observer", home.say(text))
    [message] = home.records("memory/sessions/*.jsonl")
    return message["text"]


def test_scan_finds_every_kind_that_is_not_redacted():
    assert len(CREDENTIALS) >= 100
    for kind, text in CREDENTIALS.items():
        assert leaked(text.lower()) == {kind}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_is_redacted(form):
    shown = (one_line(redact(FORMS[form](text))) for text in CREDENTIALS.values())
    assert leaked(" ".join(shown)) == set()


@pytest.mark.parametrize("place", ["Use %s there.", "old_%s, too", "?next=a%%3D%s&b", "(%s)"])
def test_token_goes_and_its_surroundings_stay(place):
    for kind, token in TOKENS.items():
        if (kind, place[:4]) != ("Mailgun", "old_"):  # cache_key-… is no secret
            before, after = (place % "¦").split("¦")
            text = redact(place % token)
            assert (text[: len(before)], leaked(text), text[-len(after) :]) == (
                before,
                set(),
                after,
            )


def test_secret_is_known_by_its_setting():
    for setting in SETTINGS:
        text = redact(f"Before {setting % RANDOM} after")
        assert (text[:7], RANDOM in text, text[-6:]) == ("Before ", False, " after"), setting


@pytest.mark.parametrize(
    ("forms", "secret"),
    [(CHOSEN + WORDS + KEYS, RANDOM), (CHOSEN + WORDS, "Otter1987!"), (WORDS, "sunflower")],
)
def test_only_the_value_goes_that_a_name_announces(cli, home, forms, secret):
    said = "\n\nNext:\n\n".join(forms)
    assert stored(cli, home, said.replace("%s", secret)) == said.replace("%s", "[redacted]")


def test_spoken_passphrase_and_pin_go_whole(cli, home):
    said = "The passphrase is amber otter violin cloud. My PIN is 4821."
    assert stored(cli, home, said) == "The passphrase is [redacted]. My PIN is [redacted]."


def test_what_comes_near_a_name_by_redaction_goes_at_once():
    assert redact(f"A key, like {RANDOM * 9} or {RANDOM}") == "A key, like [redacted] or [redacted]"


@pytest.mark.parametrize("quote", ["", '"'])
def test_long_value_goes_whole(quote):
    text = f"AWS_SESSION_TOKEN={quote}{RANDOM * 80}{quote} is set"
    assert redact(text) == f"AWS_SESSION_TOKEN={quote}[redacted]{quote} is set"


def test_key_that_was_cut_goes_and_the_prose_around_it_stays():
    head, tail = KEY.rpartition("\n")[0], KEY.split("\n", 2)[2]
    assert redact(f"{head}\n\nWhy does it fail?") == "[redacted]\n\nWhy does it fail?"
    assert redact(f"It ends:\n{tail}\nWhy?") == "It ends:\n[redacted]\nWhy?"
    assert redact(f"It begins {BEGIN} and we deploy on Tuesdays.").endswith("on Tuesdays.")


def test_lines_can_keep_their_numbers():
    assert redact(f"a\n{KEY}\nb", keep_lines=True).split("\n") == [
        "a",
        "[redacted]",
        *[""] * 5,
        "b",
    ]


def test_keys_and_ids_are_redacted_and_stay_apart():
    assert len({redact_id(token) for token in TOKENS.values()}) == len(TOKENS)
    shown = redact_json(dict.fromkeys(TOKENS.values(), 1) | {"Cookie": "a=b", "id": HEX})
    assert (len(shown), leaked(str(shown))) == (len(TOKENS) + 2, set())
    assert (shown["Cookie"], shown["id"]) == ("[redacted]", HEX)


def test_redacting_twice_changes_nothing_more():
    once = redact("\n".join([*CREDENTIALS.values(), *(form % RANDOM for form in CHOSEN + KEYS)]))
    assert redact(once) == once


def test_passphrase_and_card_are_redacted(cli, home):
    said = f"The wifi password is correct-horse-battery, my card is 4{'111 1' * 3}111 cvv 123."
    assert (
        stored(cli, home, said)
        == "The wifi password is [redacted], my card is [redacted] cvv [redacted]."
    )


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "said", ["The password is", "Rotate the API key", "Send cookie: theme=midnight", "token ="]
)
def test_tags_of_a_note_stay(said):
    tags = (
        "<!-- dc:id=o-4fa7d21bed70 dc:project=github.com/ana/auth-token"
        f" dc:sources=m-e2d8c17e82fdcep,m-4fa7d21bed70a1 dc:key={RANDOM} -->"
    )
    assert redact(f"{said} {tags}").endswith(f" {tags}")


def test_tag_does_not_shelter_a_secret():
    for form in ("dc:password=%s", "dc:project=https://ana:%s@git.test", "dc:id=o-1\\npassword=%s"):
        assert redact(form % RANDOM) == form % "[redacted]"


def test_rules_for_names_load_only_for_a_text_with_a_name():
    code = (
        "import sys; from total_recall.core.text.redact import redact_json\n"
        "for text in sys.argv[1:]:\n"
        "    redact_json({text: text})\n"
        "    print('total_recall.core.text.named_secrets' in sys.modules)"
    )
    command = [sys.executable, "-c", code, "We deploy on Tuesdays.", "Renew the token."]
    assert subprocess.check_output(command, text=True).split() == ["False", "True"]


def test_near_misses_do_not_keep_it_from_the_secret_after_them():
    """A pattern that took quadratic time would stall here."""
    for start in NEAR_MISSES:
        text = f"{start * (20_000 // len(start))} {TOKENS['GitHub']}"
        assert leaked(redact(text)) == set()


def test_a_secret_is_found_wherever_a_long_text_is_cut_into_pieces(monkeypatch):
    monkeypatch.setattr("total_recall.core.text.redact._PIECE", 100)
    for start in range(200):
        text = f"{'é ' * 100}"[:start] + " the password is: plum-Jam-42" + " and so on" * 20
        assert "plum" not in redact(text)
