"""Made-up credentials in their providers' formats, and a scan for any piece of them.

They are assembled at run time, so that scanners do not flag the repository. In a format, `{a36}`
stands for 36 random signs of the alphabet `a`, and `¦` for nothing.
"""

import random
import re
import string

_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALPHANUMERIC,
    "b": _ALPHANUMERIC + "+/",
    "u": _ALPHANUMERIC + "-_",
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "w": string.ascii_letters,
    "C": string.ascii_uppercase + "234567",
    "d": string.digits,
}
# So many signs in a row, in any case, count as a leak.
_PIECE = 10

# One word, which is a secret wherever it stands.
_TOKENS = {
    "1Password": "ops_ey¦J{a180}",
    "age": "AGE-SECRET-KEY-1{C58}",
    "Airtable": "pat{a14}.{h64}",
    "Anthropic": "sk-ant-api03-{u93}AA",
    "Atlassian": "ATATT3xFfGF0{u171}={C8}",
    "AWS key id": "AKIA{C16}",
    "AWS Bedrock": "ABSK¦QmVkcm9ja0FQSUtleS{b110}",
    "Azure client secret": "{a3}8Q~{u34}",
    "Brevo": "xkeysib-{h64}-{a16}",
    "Buildkite": "bkua_{h40}",
    "CircleCI": "CCIPAT_{a22}_{h40}",
    "crates.io": "cio{a32}",
    "Databricks": "dapi{h32}",
    "DeepSeek": "sk-{h32}",
    "DigitalOcean": "dop_v1_{h64}",
    "Discord bot": "MT{a24}.G{u5}.{u38}",
    "Docker Hub": "dckr_pat_{u27}",
    "Doppler": "dp.st.prd.{a43}",
    "Dropbox": "sl.u.{u140}",
    "Figma": "figd_{u40}",
    "Fly.io": "fm2_{b150}",
    "GitHub": "ghp_{a36}",
    "GitHub fine-grained": "github_pat_11{C20}_{a59}",
    "GitLab": "glpat-{u20}",
    "GitLab OAuth": "gloas-{h64}",
    "Google API": "AIzaSy{u33}",
    "Google access": "ya29.a0{u120}",
    "Google client": "GOCSPX-{u28}",
    "Google refresh": "1//0g{u98}",
    "Grafana": "glsa_{a32}_{h8}",
    "Groq": "gsk_{a52}",
    "Heroku": "HRKU-AA{u58}",
    "HubSpot": "pat-na1-{h8}-{h4}-{h4}-{h4}-{h12}",
    "Hugging Face": "hf_{w34}",
    "JSON Web Token": "ey¦JhbGciOiJIUzI1NiJ9.ey¦J{u60}.{u43}",
    "LangSmith": "lsv2_pt_{h32}_{h10}",
    "Linear": "lin_api_{a40}",
    "Mailchimp": "{h32}-us14",
    "Mailgun": "key-{h32}",
    "Mapbox": "sk.ey¦J1{a70}.{u22}",
    "Netlify": "nfp_{a36}",
    "New Relic": "NRAK-{C27}",
    "Notion": "ntn_{d11}{a35}",
    "npm": "npm_{a36}",
    "NuGet": "oy2{l43}",
    "OpenAI": "sk-proj-{u74}T3Blb¦kFJ{u74}",
    "OpenRouter": "sk-or-v1-{h64}",
    "Perplexity": "pplx-{a48}",
    "Pinecone": "pcsk_{a6}_{a63}",
    "PlanetScale": "pscale_pw_{u43}",
    "Postman": "PMAK-{h24}-{h34}",
    "Pulumi": "pul-{h40}",
    "PyPI": "pypi-AgEIcHlw¦aS5vcmc{u150}",
    "Render": "rnd_{a28}",
    "Replicate": "r8_{a37}",
    "Resend": "re_{a8}_{a24}",
    "RubyGems": "rubygems_{h48}",
    "SendGrid": "SG.{u22}.{u43}",
    "Sentry": "sntryu_{h64}",
    "Shopify": "shpat_{h32}",
    "Slack": "xoxb-{d13}-{d13}-{a24}",
    "Slack app": "xapp-1-A{C10}-{d13}-{h64}",
    "Slack refresh": "xoxe.xoxp-1-{a160}",
    "Square": "EAAA{u60}",
    "Stripe": "sk_live_51{a97}",
    "Stripe webhook": "whsec_{a32}",
    "Supabase": "sb_secret_{u22}_{u8}",
    "Tailscale": "tskey-auth-k{a11}CNTRL-{a33}",
    "Telegram": "{d10}:AA{u33}",
    "Terraform": "{a14}.atlasv1.{a67}",
    "Twilio": "SK{h32}",
    "Vault": "hvs.CAES{u90}",
    "xAI": "xai-{a80}",
}
_KEY_LINES = "{b64}\n{b64}\n{b64}\n{b22}=="
# Known by what stands around them.
_PHRASES = {
    "AWS secret": "aws_secret_access_key = {b40}",
    "AWS signed address": "https://files.example/a?X-Amz-Signature={h64}",
    "Azure storage": "AccountName=shop;AccountKey={b86}==;EndpointSuffix=core.example",
    "Azure signature": "https://blob.example/a?sv=2030-01-01&sig={a43}%3D",
    "Basic": "Authorization: Basic {b30}==",
    "Bearer": "Authorization: Bearer {h40}",
    "Cookie": "'Cookie: sessionid={l32}'",
    "curl": "curl -u admin:{a14} https://shop.example",
    "Discord webhook": "https://discord.com/api/webhooks/{d4}/{u68}",
    "Django": "SECRET_KEY = 'django-insecure-{l20}(!{l28}'",
    "Docker login": '"auth": "{b38}=="',
    "dotenv": "DB_PASSWORD={a18}",
    "git remote": "https://{h40}@git.example/shop.git",
    "JDBC": "jdbc:sqlserver://db.example;user=sa;password={a16};encrypt=true",
    "JSON": '"client_secret": "{u40}"',
    "kubeconfig": "client-key-data: LS0tLS1CRUdJTi{b160}",
    "Laravel": "APP_KEY=base64:{b43}=",
    "MongoDB": "mongodb+srv://app:{a16}@cluster.example/shop",
    "MySQL": "mysql -u root -p{a14} shop",
    "netrc": "machine git.example login ana password {a20}",
    "npmrc": "//registry.example/:_authToken={h8}-{h4}-{h4}-{h4}-{h12}",
    "one-time codes": "otpauth://totp/shop?secret={C32}&issuer=shop",
    "OpenSSH": f"-----BEGIN OPENSSH PRIV¦ATE KEY-----\n{_KEY_LINES}\n"
    "-----END OPENSSH PRIV¦ATE KEY-----",
    "PGP": f"-----BEGIN PGP PRIV¦ATE KEY BLOCK-----\n\n{_KEY_LINES}\n"
    "-----END PGP PRIV¦ATE KEY BLOCK-----",
    "PostgreSQL": "postgres://app:{a16}@db.example/shop",
    "prose": "the password for the router is {a12}",
    "PuTTY": "Private-Lines: 2\n{b64}\n{b40}\nPrivate-MAC: 0",
    "Rails": "RAILS_MASTER_KEY={h32}",
    "Redis": "redis-cli -h cache.example -a {a24}",
    "service account": '"private_key": "-----BEGIN PRIV¦ATE KEY-----\\n{b64}\\n{b64}\\n'
    '-----END PRIV¦ATE KEY-----\\n"',
    "Slack webhook": "https://hooks.slack.com/services/T{C8}/B{C8}/{a24}",
    "SQL": "CREATE USER shop IDENTIFIED BY '{a14}'",
    "token header": "Authorization: Token {h40}",
    "WireGuard": "PrivateKey = {b43}=",
    "X-Api-Key": "X-Api-Key: {h32}",
}

# Each piece of a secret, in lower case, with its kind.
_pieces = {}


def _windows(text):
    for run in re.findall(rf"[a-z0-9]{{{_PIECE},}}", text.lower()):
        yield from (run[start : start + _PIECE] for start in range(len(run) - _PIECE + 1))


def _made_up(kind, format, seed=""):
    chance = random.Random(f"{kind}{seed}")

    def fill(slot):
        value = "".join(chance.choices(_ALPHABETS[slot[1]], k=int(slot[2])))
        _pieces.update(dict.fromkeys(_windows(value), kind))
        return value

    return re.sub(r"\{(\w)(\d+)\}", fill, format).replace("¦", "")


TOKENS = {kind: _made_up(kind, format) for kind, format in _TOKENS.items()}
CREDENTIALS = TOKENS | {kind: _made_up(kind, format) for kind, format in _PHRASES.items()}
# No secret, but the scan looks for it too: where it is not found, the scan is blind.
COMMIT = _made_up("commit hash", "{h40}")


def leaked(data):
    """The kinds of which a piece is in the text or the bytes."""
    text = data.decode("latin-1") if isinstance(data, bytes) else data
    return {_pieces[piece] for piece in _pieces.keys() & _windows(text)}
