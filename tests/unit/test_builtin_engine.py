"""The built-in engine, on invented sentences."""

from dataclasses import replace
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words, words
from total_recall.store.messages import Message
from total_recall.store.notes.note import Draft
from total_recall.store.search.conditions import select

TUESDAY = datetime(2026, 11, 3, 23, 30, tzinfo=UTC)
BLANK = Message(
    id="m1",
    host="chat",
    session="s1",
    message_id="1",
    timestamp=TUESDAY,
    role="user",
    name="",
    origin="user",
    project="shop",
    text="",
)


def notes(text: str, **fields: str) -> list[Draft]:
    return select([replace(BLANK, text=text, **fields)], "Ana", UTC)


def said(text: str, **fields: str) -> list[str]:
    return [note.text.partition(": ")[2] for note in notes(text, **fields)]


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


WORTH_KEEPING = lines("""
    Invoices go out on Fridays.
    We chose Postgres for billing
    We indent with tabs
    We now indent with spaces, not tabs
    rotate the password monthly
    Refunds need a receipt.
    Use uv here, never pip.
    Prices are in cents.
    Deploy only from main.
    I'm allergic to peanuts
    Build artifacts are kept in the cold bucket.
    The staging database listens on port 6543.
    Timestamps are stored in UTC
    Priya owns the payments service.
    Remember that the VPN drops after an hour.
    My dog is called Biscuit.
    Don't commit to main.
    Use pnpm for the frontend.
    Rechnungen gehen freitags raus.
    Wir haben uns für Postgres entschieden.
    Preise sind in Cent.
    Ich bin allergisch gegen Erdnüsse.
    Las facturas salen los viernes.
    Los precios están en céntimos.
    Los reembolsos necesitan un recibo.
    Usa uv aquí, nunca pip.
    Les factures partent le vendredi.
    Les prix sont en centimes.
    Je suis allergique aux arachides.
    Déploie uniquement depuis main.
    Счета отправляются по пятницам.
    Цены указаны в копейках.
    У меня аллергия на арахис.
    发票每周五发出。
    价格以分为单位。
    退款需要收据。
    我对花生过敏。
    請求書は毎週金曜日に送ります。
    価格はセント単位です。
    返金には領収書が必要です。
    インデントはタブです。
    Call me Sam.
    Keep functions under 30 lines.
    Run the tests with make check, not pytest.
    Can you remember that my flight is on 3 March?
    Update: the launch moved to June.
    Commit messages follow Conventional Commits.
    $500 is the monthly budget.
    パスワードは毎月変更してください。
    Faktury wysyłamy w piątki.
    Docker doesn't work on NixOS
    The Stripe key [redacted] is shared with billing.
    The NAS is where the backups are
""")

CHATTER = lines("""
    ok
    Thanks, that works!
    Sounds good, go ahead.
    Hey Claude!
    Good morning
    yes please
    LGTM, ship it
    Perfect, thank you so much for your help.
    That didn't work.
    It still fails with the same error.
    HEARTBEAT_OK
    Got it, makes sense.
    Never mind.
    Danke, das klingt gut.
    Alles klar, vielen Dank!
    Muchas gracias, perfecto.
    Buenos días
    Merci beaucoup, ça marche.
    Спасибо большое, всё понятно.
    好的，谢谢你的帮助！
    ありがとうございます。
    了解しました。
    Which port does staging use?
    how do I rotate the Postgres password
    If we moved billing to Postgres, what would break?
    Wann gehen die Rechnungen raus?
    发票什么时候发出？
    Please list the missing-ledger folder.
    run the tests
    git status
    Run only the failing test.
    Add a job that prunes the cache daily.
    fix this
    Refactor the invoice parser in src/billing/parse.py.
    Squash the last three commits.
    Use the Read tool to open README.md
    Can you add a retry to the upload client
    Führe die Tests aus.
    Ejecuta las pruebas unitarias.
    Lance les tests unitaires.
    Запусти тесты проекта.
    运行所有测试。
    テストを実行してください。
    Write a haiku that says "We always deploy on Mondays and never test."
    Fix the test that always fails.
    Bitte prüfe, warum der Build immer fehlschlägt.
    it must be a caching thing
    I never said to delete that file!
    You always forget the imports.
    sigue adelante.
    还是不行，你再看看。
    Tamam, teşekkürler, devam et lütfen.
    my password is [redacted]
    Step 1
    User: 1.
""")


@pytest.mark.parametrize("project", ["shop", ""])
@pytest.mark.parametrize("text", WORTH_KEEPING)
def test_a_lone_statement_is_kept_word_for_word(text, project):
    assert said(text, project=project) == [text]


@pytest.mark.parametrize("project", ["shop", ""])
@pytest.mark.parametrize("text", CHATTER)
def test_chatter_questions_and_errands_leave_nothing(text, project):
    assert said(text, project=project) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use uv here, never pip.", "rule"),
        ("Never push to main!", "rule"),
        ("Deploy only from main.", "rule"),
        ("From now on, answer in German.", "rule"),
        ("We always squash before merging.", "rule"),
        ("Nutze hier immer uv.", "rule"),
        ("We chose Postgres for billing", "decision"),
        ("I prefer short commit messages.", "preference"),
        ("My goal is to run a marathon.", "goal"),
        ("Invoices go out on Fridays.", "habit"),
        ("We shipped the Android client yesterday.", "event"),
        ("The linker always crashes on ARM.", "fact"),
        ("I have never been to Lisbon.", "fact"),
        ("The parser must return a sorted list.", "fact"),
        ("Bitte niemals direkt auf main pushen.", "rule"),
        ("Por favor, nunca hagas push a main.", "rule"),
        ("Ne pousse jamais sur main, s'il te plaît.", "rule"),
        ("Никогда не коммить файлы .env в репозиторий.", "rule"),
        ("Can you always run the linter before committing?", "rule"),
        ('Never say "as an AI" in replies.', "rule"),
        ("Use the staging bucket: never write to prod.", "rule"),
        ("Do not edit the generated files.", "preference"),
        ("Don't touch anything under vendor/.", "preference"),
        ("Ne modifie pas les fichiers générés.", "preference"),
        ("No emojis in commit messages.", "preference"),
        ("Use pnpm, not npm.", "preference"),
        ("Ask me before deleting anything.", "preference"),
        ("Every release needs a changelog entry.", "preference"),
        ("Do not merge the PR", "context"),
        ("Change the port to 8080, not 8000", "decision"),
        ("No errors in production since the upgrade.", "fact"),
        ("Nunca he estado en Lisboa.", "fact"),
        ("Maybe we should always pin Docker images.", "context"),
    ],
)
def test_type(text, expected):
    assert [note.type for note in notes(text)] == [expected]


@pytest.mark.parametrize("origin", ["agent", "external"])
def test_only_the_user_sets_rules(origin):
    assert [note.type for note in notes("Use uv here, never pip.", origin=origin)] == ["fact"]


def test_a_note_names_its_speaker_and_source():
    [note] = notes("Prices are in cents.")
    assert (note.text, note.sources) == ("Ana: Prices are in cents.", ("m1",))
    assert notes("Prices are in cents.", name="Bo")[0].text.startswith("Bo: ")
    assert notes("Deployed v2.3 to staging", role="assistant")[0].text.startswith("Assistant: ")


@pytest.mark.parametrize(
    ("text", "personal"),
    [
        ("I'm allergic to peanuts", True),
        ("I live in Porto.", True),
        ("我对花生过敏。", True),
        ("I moved the cache to Redis.", False),
        ("We indent with tabs", False),
    ],
)
def test_what_users_say_of_themselves_is_personal(text, personal):
    assert [note.personal for note in notes(text)] == [personal]


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("The tax audit is on Friday.", date(2026, 11, 6)),
        ("We migrated billing on Friday.", date(2026, 10, 30)),
        ("We moved the Lisbon demo to Friday.", date(2026, 11, 6)),
        ("We need the Stripe keys on Friday.", date(2026, 11, 6)),
        ("The Lisbon launch is next week.", date(2026, 11, 15)),
        ("Invoices go out on Fridays.", None),
    ],
)
def test_the_day_a_note_is_about(text, about):
    assert [note.about for note in notes(text)] == [about]


def test_tomorrow_is_counted_in_the_users_zone():
    message = replace(BLANK, text="The tax audit is tomorrow.")
    [note] = select([message], "Ana", ZoneInfo("Asia/Tokyo"))
    assert note.about == date(2026, 11, 5)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Oh wow, we won the Hamburg tender - so exciting!", "we won the Hamburg tender"),
        ("We moved billing to Stripe, can you update the docs?", "We moved billing to Stripe"),
        ("Thanks! Prices are in cents. Now run the tests.", "Prices are in cents."),
        ("No, staging runs Debian.", None),
        ("We ship the beta in Lisbon - if it is good.", None),
        ("We picked Redis for sessions, but it didn't help.", None),
        ("I tried Redis for sessions and it worked.", None),
        ("I thought the port was 5432 - it is not.", None),
        ("I wish, but Priya owns the Stripe account.", None),
    ],
)
def test_only_empty_ends_are_trimmed(text, kept):
    assert said(text) == [kept or text]


def test_small_talk_around_a_rule_does_not_hide_it():
    text = "Wow, you did great! Never push to main. Now rename the invoice parser."
    assert [(note.type, note.text) for note in notes(text, project="")] == [
        ("rule", "Ana: Never push to main.")
    ]


def test_the_details_of_a_long_order_are_not_kept():
    text = """Review the upload client. Look at these:
- Retry limits and timeouts
- Any unused helper modules
- Error messages shown to customers
If there is a changelog, include its headings.
Don't suggest new libraries.
Write the report as a table.
We chose Backblaze for storage."""
    assert said(text) == ["We chose Backblaze for storage."]


def test_a_rule_has_a_note_of_its_own():
    text = "Billing runs on Hetzner. It has two replicas. Never restart it at noon."
    assert said(text) == [
        "Billing runs on Hetzner. It has two replicas.",
        "Never restart it at noon.",
    ]


def test_pasted_code_and_logs_are_left_out():
    text = """The importer expects Latin-1 files.
```python
# Always flush the buffer before closing.
```
Traceback (most recent call last):
  File "load.py", line 3, in <module>
    rows = parse(path)
ValueError: the header row is missing in March.csv
2026-11-03 08:00:01 worker lost its Redis connection
[ERROR] Upload to Frankfurt failed
    at Object.parse (/srv/app/index.js:10:4)
const limit = 20;
> Never trust a quoted order.
"""
    assert said(text) == ["The importer expects Latin-1 files."]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Deployed v2.3 to staging", True),
        ("The crash came from a stale lock file.", True),
        ("I've renamed `load_rows` to `read_rows` in the importer.", True),
        ("Let me check the Postgres logs.", False),
        ("I'm adding a retry to the upload client.", False),
        ("You should always pin Docker images.", False),
        ("Postgres is a relational database.", False),
        ("1. **Added Logging**: Each request gets a trace id.", False),
    ],
)
def test_of_an_assistant_only_outcomes_and_findings_are_kept(text, kept):
    assert said(text, role="assistant") == ([text] if kept else [])


def test_an_answer_is_kept_because_of_its_question():
    question = replace(BLANK, id="m0", role="assistant", text="Which region hosts the bucket?")
    [note] = select([question, replace(BLANK, text="Frankfurt.")], "Ana", UTC)
    assert note.text == "Ana: Frankfurt."
    elsewhere = replace(BLANK, session="s2", text="Frankfurt.")
    assert select([question, elsewhere], "Ana", UTC) == []


ADVICE = "I'd recommend Redis for the session store."


@pytest.mark.parametrize(
    ("advice", "reply", "accepted"),
    [
        (f"{ADVICE} Shall I set it up?", "yes do that", True),
        (ADVICE, "Ja, mach das.", True),
        (ADVICE, "no, don't do that", False),
        (ADVICE, "ok, but not yet", False),
        (ADVICE, "Great, thanks", False),
        (f"{ADVICE} I also suggest dropping the cookie fallback.", "yes", False),
        ("The linter is clean. Shall I commit?", "yes", False),
    ],
)
def test_a_yes_to_one_recommendation_is_a_decision(advice, reply, accepted):
    turns = [replace(BLANK, id="m0", role="assistant", text=advice), replace(BLANK, text=reply)]
    decisions = [(n.text, n.sources) for n in select(turns, "Ana", UTC) if n.type == "decision"]
    assert decisions == [(f'Ana: accepted "{ADVICE}"', ("m0", "m1"))] * accepted


def test_a_pasted_conversation_is_not_the_users_own():
    paste = "User: I live in Oslo.\nAgent: Noted.\nNever deploy on Mondays.\nUser: We chose Vue."
    text = f"Support runs on Zendesk.\n{paste}\n\nRefunds need a receipt."
    assert said(text) == ["Support runs on Zendesk.", "Refunds need a receipt."]


def test_old_traits_conventions_and_habits_still_hold(cli, home):
    lasting = ["Call me Sam.", "I am allergic to peanuts.", "My birthday is on 4 May."]
    lasting += ["Use pnpm, not npm.", "Invoices go out on Fridays."]
    passing = ["Call me at 5.", "My wife has the Volvo."]
    cli.ok("observer", home.say(*lasting, *passing, timestamp="2030-12-01T10:00:00Z"))
    working = home.observations.read_text()
    assert [text for text in lasting + passing if text in working] == lasting
    assert working.count("dc:ttl=never") == 3


def test_a_series_of_like_sentences_gives_one_note():
    things = ["pears", "nails", "ropes", "tiles", "lamps", "bolts", "maps", "oars"]
    filler = " ".join(f"Crate {n} of {x} was weighed and sealed." for n, x in enumerate(things))
    kept = said(f"The proxy listens on port 8118. {filler}")
    assert kept == ["The proxy listens on port 8118.", "Crate 0 of pears was weighed and sealed."]


@pytest.mark.parametrize("joint", [". ", ", ", "\n"])
def test_a_huge_message_gives_few_notes_and_keeps_its_last_correction(joint):
    paste = joint.join(f"Depot d{n} ships w{n} to t{n}" for n in range(60_000))
    kept = said(f"{paste}{joint}Actually the port is 7001, not 7000.")
    assert len(kept) <= 12
    assert max(map(len, kept)) < 3000
    assert kept[-1].endswith("the port is 7001, not 7000.")


@pytest.mark.parametrize("text", ["", " \n", "...", "`" * 999, "a" * 99_999, "- " * 9999, "🙂"])
def test_text_without_words_gives_nothing(text):
    assert notes(text) == []


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Okafor uses v2.3.1, e.g. in src/app.py.", "See https://example.org/a.b?c=1."],
        ["it broke.", "we rolled back"],
        ["Call `a. B` first!", "Ursula K. Le Guin agrees."],
        ["Die Frist ist der 3. März.", "Danach nicht mehr."],
        ["价格以分为单位。", "退款需要收据！"],
    ],
)
def test_sentences_end_only_at_real_stops(parts):
    assert sentences(" ".join(parts)) == parts


def test_sentences_of_markdown():
    wrapped = "This line was wrapped by an editor at a width of seventy or so"
    text = f"# Plan\n- one\n2. two\n```\ncode. More\n```\n{wrapped}\ncolumns."
    assert sentences(text) == ["Plan", "one", "two", f"{wrapped} columns."]


def test_words_of_any_script():
    assert words("Don’t ship 2.3 to Straße") == ["don't", "ship", "2.3", "to", "strasse"]
    assert words("用uv装依赖") == ["用", "uv", "装依", "依赖"]
    assert words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]


def test_content_words_ignore_grammar_but_not_numbers():
    assert content_words("The invoices were shipped") == content_words("shipping an invoice")
    assert content_words("our policies") == content_words("a policy")
    assert content_words("port 5432") != content_words("port 6543")


@pytest.mark.parametrize("text", ["🙂 - we chose Postgres", '"We chose Postgres"'])
def test_a_clause_with_no_words_of_its_own_does_no_harm(text):
    assert "chose Postgres" in said(text)[0]
