"""The made-up credentials are assembled here, so that scanners do not flag the repository."""

import pytest

RANDOM = "q7Xv" + "Lm2Rt9Kd4Wz8Bn3Hs6Jc" + "1Fp5Gy0AeUi7Oq2T"
HEX = "9f3b" * 8

TOKENS = [
    *(
        prefix + RANDOM
        for prefix in (
            "sk-",
            "sk-ant-api03-",
            "sk-or-v1-",
            "sk_live_",
            "whsec_",
            "ghp_",
            "github_pat_",
        )
    ),
    *(
        prefix + RANDOM
        for prefix in (
            "glpat-",
            "xoxb-1234-",
            "AIza",
            "ya29.",
            "hf_",
            "npm_",
            "pypi-",
            "hvs.",
            "gsk_",
        )
    ),
    "AKIA" + "Q7XVLM2RT9KD4WZ8",
    f"SG.{RANDOM[:22]}.{RANDOM}",
    f"eyJ{RANDOM}.{RANDOM}.{RANDOM}",
    f"1234567890:{RANDOM[:35]}",
]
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
    "-----BEGIN RSA PRIVATE" + " KEY-----\n%s\n-----END RSA PRIVATE KEY-----",
]
HARMLESS = [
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
]


def stored(cli, home, text):
    cli.ok("observer", home.say(text))
    [message] = home.records("memory/sessions/*.jsonl")
    return message["text"]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
def test_token_is_known_by_its_shape(cli, home, token):
    assert stored(cli, home, f"Use {token} there.") == "Use [redacted] there."


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting[:12])
def test_secret_is_known_by_its_setting(cli, home, setting):
    text = stored(cli, home, f"Before {setting % RANDOM[:14]} after")
    assert RANDOM[:14] not in text
    assert text.startswith("Before ")
    assert text.endswith(" after")


def test_passphrase_and_card_are_redacted(cli, home):
    said = f"The wifi password is correct-horse-battery, my card is 4{'111 1' * 3}111 cvv 123."
    assert (
        stored(cli, home, said)
        == "The wifi password is [redacted], my card is [redacted] cvv [redacted]."
    )


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_survives(cli, home, text):
    assert stored(cli, home, text) == text
