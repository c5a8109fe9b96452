"""What the built-in engine makes of invented conversations."""

import os
import re
from datetime import date

import pytest
from claude_session import Session
from notes import bullets
from recall_helpers import use_real_models

from total_recall.core.text.classifier import load_classifier
from total_recall.memory.engine import repeats
from total_recall.store.notes.notebook import read_notes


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


@pytest.fixture
def meaning(home):
    use_real_models(home)


def notes(home):
    return read_notes(home.read("memory/observations.md"))


def said(home):
    return [note.text.partition(": ")[2] for note in notes(home)]


def observe(cli, home, *messages, cwd="/work/shop", **fields):
    cli.ok("observer", home.say(*messages, cwd=cwd, **fields))
    return said(home)


def agent(text):
    return {"role": "assistant", "content": text}


def apart(texts):
    """Each in a project of its own, so that none bears on another."""
    return [{"content": x, "cwd": f"/work/p{n}", "session": f"s{n}"} for n, x in enumerate(texts)]


def test_most_plain_statements_are_kept_and_little_else(cli, home, meaning):
    """Few of these are among the classifier's examples, so it cannot get every one right."""
    kept = set(observe(cli, home, *apart(WORTH_KEEPING + CHATTER)))
    assert len(kept.intersection(WORTH_KEEPING)) >= 0.7 * len(WORTH_KEEPING)
    assert len(kept.difference(WORTH_KEEPING)) <= 0.1 * len(CHATTER)


def test_words_alone_keep_less_and_the_rest_is_caught_up(cli, home):
    by_words = set(observe(cli, home, *apart(WORTH_KEEPING)))
    assert {"I'm allergic to peanuts", "We chose Postgres for billing"} <= by_words
    use_real_models(home)
    assert "Read 1 day again by meaning" in cli.ok("observer")
    assert by_words < set(said(home))
    assert len(said(home)) == len(set(said(home)))
    assert cli.ok("observer") == "Nothing new to observe.\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never push to main!", "rule"),
        ("Always indent with tabs.", "rule"),
        ("From now on, answer in German.", "rule"),
        ("Bitte niemals direkt auf main pushen.", "rule"),
        ("We chose Postgres for billing", "decision"),
        ("I prefer short commit messages.", "preference"),
        ("No emojis in commit messages.", "preference"),
        ("My goal is to run a marathon.", "goal"),
        ("Timestamps are stored in UTC", "fact"),
    ],
)
def test_what_is_explicit_needs_no_model(cli, home, text, expected):
    assert observe(cli, home, text) == [text]
    assert [note.type for note in notes(home)] == [expected]


def test_orders_and_bug_reports_are_no_notes_whatever_their_words(cli, home, meaning):
    texts = [
        "Fix the bug where the tooltip never closes",
        "Make the footer always stick to the bottom",
        "it should be 12px not 10px",
        "Always crashes when I press save",
        "If we moved billing to Postgres, what would break?",
        "Never mind.",
        "my password is hunter2!x9Q",
    ]
    assert observe(cli, home, *apart(texts)) == []


def test_a_correction_is_kept_however_it_is_worded(cli, home, meaning):
    scolding = "ugh you keep wrapping everything in try blocks. stop doing that"
    observe(cli, home, "add a retry", agent("Added."), scolding)
    assert "try blocks" in cli.ok("context", "--project", "/work/shop")


def test_only_the_user_sets_rules(cli, home):
    observe(cli, home, agent("Never push to main."), {"content": "Hi", "name": "Bo"})
    observe(cli, home, {"content": "Never push to main.", "name": "Cy"})
    assert "rule" not in [note.type for note in notes(home)]


def test_what_is_told_is_cut_from_what_is_asked(cli, home):
    texts = ["We chose Postgres for billing, can you update the docs?"]
    texts += ["Thanks! Timestamps are stored in UTC. Now run the tests."]
    kept = ["We chose Postgres for billing", "Timestamps are stored in UTC."]
    assert observe(cli, home, *texts) == kept


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("The tax audit is on Friday.", date(2031, 4, 11)),
        ("We migrated billing on Friday.", date(2031, 4, 4)),
        ("Invoices go out on Fridays.", date(2031, 4, 8)),
    ],
)
def test_the_day_a_note_is_about(cli, home, text, about):
    observe(cli, home, text, cwd="")
    assert [note.about for note in notes(home)] == [about]


def test_tomorrow_is_counted_in_the_users_zone(cli, home):
    home.configure(profile={"timezone": "Asia/Tokyo"})
    observe(cli, home, "The tax audit is tomorrow.", cwd="", timestamp="2031-04-07T23:30:00Z")
    assert [note.about for note in notes(home)] == [date(2031, 4, 9)]


def test_pasted_code_logs_and_conversations_are_left_out(cli, home):
    text = """Never push to main.
```python
# Always flush the buffer before closing.
```
ValueError: the header row is missing in March.csv
2026-11-03 08:00:01 worker lost its Redis connection
> Never trust a quoted order.
User: I live in Oslo.
Agent: Never deploy on Mondays.
User: We chose Vue."""
    assert not re.search(
        "flush|header|Redis|quoted|Oslo|Mondays|Vue", str(observe(cli, home, text))
    )


def test_a_note_carries_the_words_that_it_leans_on(cli, home, meaning):
    done = agent("I force-pushed the rebased branch to main.")
    (note,) = observe(cli, home, "tidy the history", done, "don't ever do that again")
    assert "force-pushed" in note


def test_an_answer_outside_a_project_is_kept_with_its_question(cli, home):
    kept = observe(cli, home, agent("Which region hosts the bucket?"), "Frankfurt.", cwd="")
    assert 'Frankfurt. (to "Which region hosts the bucket?")' in kept


ADVICE = "I'd recommend Redis for the session store."


@pytest.mark.parametrize(
    ("advice", "reply", "accepted"),
    [
        (f"{ADVICE} Shall I set it up?", "yes do that", True),
        (ADVICE, "Ja, mach das.", True),
        (ADVICE, "no, don't do that", False),
        (ADVICE, "Great, thanks", False),
        (f"{ADVICE} I'd recommend Celery for the job queue.", "yes", False),
        ("The linter is clean. Shall I commit?", "yes", False),
    ],
)
def test_a_yes_to_one_recommendation_is_the_users_decision(cli, home, advice, reply, accepted):
    observe(cli, home, agent(advice), reply)
    decisions = [(note.text, note.origin) for note in notes(home) if note.type == "decision"]
    assert decisions == [(f'the user: accepted "{ADVICE}"', "user")] * accepted


def test_an_agents_trap_is_told_once_with_its_way_round(cli, home, meaning):
    for day, cause in enumerate(["The sandbox blocks", "This sandbox does not allow"], 1):
        session = Session(home, f"2031-04-0{day}T09:00").ask("Run the tests.")
        session.say("Let me run the suite.").run("make test", "bind: Operation not permitted", 1)
        session.say(f"{cause} binding a local port for the test server. I'll rerun it outside.")
        session.run("make test").say("I fixed the off-by-one in `paginate`. All tests pass.")
        cli.ok("observer")
    (trap,) = notes(home)
    assert (trap.type, trap.origin, len(trap.sessions)) == ("trap", "agent", 2)
    assert trap.text.endswith("rerun it outside.")
    told = cli.ok("context", "--project", session.folder)
    assert told.count("binding a local port") == 1
    assert "## Commands that have worked here\n- `make test`" in told


def test_a_chore_becomes_a_habit_in_its_fourth_session(cli, home, meaning):
    asked = ["commit and update the changelog", "ok, update the changelog and commit"]
    asked += ["update the changelog, then commit"]
    for day, request in enumerate([*asked, "now commit this and update the changelog too"], 1):
        assert notes(home) == []
        Session(home, f"2031-04-0{day}T09:00").ask("Rename the button.").say("Done.").ask(request)
        cli.ok("observer")
    (habit,) = notes(home)
    assert (habit.type, len(habit.sessions)) == ("habit", 4)
    assert "changelog" in habit.text


def test_saying_it_again_strengthens_one_note(cli, home):
    for session in "abc":
        observe(cli, home, "Never push to main.", session=session)
    assert [len(note.sessions) for note in notes(home)] == [3]
    assert "Never push to main. (in 3 sessions)" in cli.ok("context", "--project", "/work/shop")


def test_a_change_is_noted_where_news_would_not_be(cli, home):
    change = "The staging database listens on port 7000 now"
    observe(cli, home, "The staging database listens on port 6543.", timestamp="2031-04-07T09:00Z")
    observe(cli, home, f"Fix the header. Rename the button. {change}. Add a test. Bump it. Push.")
    told = cli.ok("context", "--project", "/work/shop").partition("## Notes")[2]
    assert ("7000" in told, "6543" in told) == (True, False)


def test_old_traits_conventions_and_habits_still_hold(cli, home):
    lasting = [
        "I am allergic to peanuts.",
        "I prefer short answers.",
        "Invoices go out on Fridays.",
    ]
    passing = ["Call me at 5.", "We had lunch at the harbour."]
    assert observe(cli, home, *lasting, *passing, cwd="", timestamp="2030-12-01T10:00Z") == lasting
    assert "dc:ttl=never" in bullets(home.observations.read_text())[0]


@pytest.mark.parametrize("joint", [". ", ", ", "\n"])
def test_a_huge_message_gives_few_notes_and_keeps_its_last_word(cli, home, joint):
    paste = joint.join(f"Depot d{n} ships w{n} to t{n}" for n in range(6000))
    kept = observe(cli, home, f"{paste}.\n\nNever expose port 7001.", cwd="")
    assert len(kept) <= 12
    assert max(map(len, kept)) < 3000
    assert "Never expose port 7001." in kept


def test_text_without_words_gives_nothing(cli, home):
    assert observe(cli, home, " \n", "...", "`" * 999, "a" * 99_999, "- " * 9999, "🙂") == []


def test_the_weights_are_of_todays_examples_and_features(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    from training import train

    sentences = train.version("sentences", train.sentence_features())
    wanted = [sentences, sentences, train.version("pairs", train.pair_features())]
    wanted += [train.version("mail", train.mail_features())] * 2
    names = ("words", "meaning", "pairs", "mail-words", "mail-meaning")
    found = [load_classifier(name).trained_on for name in names]
    assert found == wanted, "run `make train`"


def test_many_projects_in_turn_are_each_read_once(cli, home, monkeypatch):
    read, latest_turns = [], repeats._latest_turns
    monkeypatch.setattr(repeats, "_VOICES", 1)
    monkeypatch.setattr(
        repeats, "_latest_turns", lambda *args: read.append(args[0]) or latest_turns(*args)
    )
    said = [
        {"role": "user", "content": "Never push to main.", "session": f"s{n}", "cwd": f"/p{n % 2}"}
        for n in range(6)
    ]
    cli.ok("observer", home.say(*said))
    assert read == ["/p0", "/p1"]


def test_the_same_messages_give_the_same_notes_in_every_process(cli, home):
    """Among so many notes with one of its words, a copy is only just found or missed."""
    crowd = (f"Always clean the kiln in bay {number}." for number in range(210))
    chat = home.say("Always vent the kiln.", *crowd, "Always vent the kiln after a glaze firing.")
    made = set()
    for seed in "1234":
        own = home.folder / seed
        cli.ok("init", "--workspace", own)
        variables = os.environ | {"PYTHONHASHSEED": seed}
        cli.start("observer", chat, "--workspace", own, env=variables).communicate()
        made.add((own / "memory/observations.md").read_text())
    assert len(made) == 1
