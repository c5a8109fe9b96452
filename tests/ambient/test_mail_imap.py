import json
import uuid
from datetime import timedelta

import dovecot
import pytest
from ambient_home import add_webhook, alerts
from credentials import leaked
from lookup_helpers import found as looked_up
from lookup_helpers import look_up
from secret_inputs import BATCHES
from sensor_helpers import everything_written, failed_sweep, source, sweep, values

from total_recall.ambient.sensors.mailbox import read_mail, search_mail
from total_recall.core.clock import now


@pytest.fixture(scope="module")
def server():
    if reason := dovecot.unusable():
        pytest.skip(reason)
    started = dovecot.Dovecot()
    yield started
    started.close()


class Account:
    def __init__(self, home, server, name, **settings):
        self.address = f"{uuid.uuid4().hex}@example.test"
        self.client = server.log_in(self.address)
        self.folder = settings.get("folder", "INBOX")
        login = {"account": self.address, "password": dovecot.PASSWORD, "ca_file": server.ca_file}
        settings = {"enabled": True, "host": "127.0.0.1", "port": server.port} | login | settings
        is_preset = name in ("gmail", "ionos")
        home.configure(connectors={name: settings} if is_preset else {"mail": {name: settings}})

    def receive(self, subject, body=b"Hello", *headers, age=timedelta(), flags=()):
        sent = now() - age
        lines = [f"Subject: {subject}", f"Date: {sent:%a, %d %b %Y %H:%M:%S %z}", *headers]
        if not any(line.startswith("From:") for line in headers):
            lines.append("From: Ana Example <ana@example.test>")
        data = "\r\n".join(lines).encode(errors="surrogateescape") + b"\r\n\r\n" + body
        self.client.append(self.folder, data, flags, sent)

    def write(self, *headers):
        self.client.append("Sent", "\r\n".join([*headers, "", "Hello"]).encode())


@pytest.fixture
def account(home, server):
    home.set_clock("2021-04-08T09:15:00Z")  # Dovecot will not date a mail in the future
    made = []

    def make(name="work", **settings):
        made.append(Account(home, server, name, **settings))
        return made[-1]

    yield make
    for each in made:
        each.client.logout()


def test_no_secret_in_a_mail_is_written_anywhere(cli, home, account):
    work = account()
    home.configure(connectors={"high_importance_senders": ["example.test"]})
    sweep(cli)
    for number, text in enumerate(BATCHES):
        work.receive(f"Keys {number}: {' '.join(text.split())}"[:900], text.encode())
    assert len(sweep(cli)) == len(BATCHES)
    assert leaked(everything_written(home)) == set()


def test_new_mail_is_announced_once_and_stays_unread(cli, home, account):
    work = account()
    assert sweep(cli) == []
    work.receive("Lunch?", b"Are you free on Friday?\r\n\r\n> An earlier mail")
    [event] = sweep(cli)
    assert (event["type"], event["importance"]) == ("email_important", 0.6)
    assert event["payload"] == {
        "subject": "Lunch?",
        "from": "Ana Example <ana@example.test>",
        "date": "2021-04-08T09:15:00Z",
        "msg_id": "1",
        "account": "mail.work",
        "snippet": "Are you free on Friday?",
        "vip": False,
        "asks": True,
        "excerpt": "Are you free on Friday?",
    }
    (home.memory / "events" / "bus.jsonl").unlink()
    assert sweep(cli) == []
    work.client.select_folder("INBOX", readonly=True)
    assert work.client.search("UNSEEN") == [1]
    assert dovecot.PASSWORD not in everything_written(home)


def test_accounts_and_presets_have_ids_of_their_own(cli, account):
    for name in ("gmail", "ionos", "work"):
        account(name).receive("The same mail")
    events = sweep(cli, "--only", "mail")
    assert values(events, "account") == ["gmail", "ionos", "mail.work"]
    assert len({event["id"] for event in events}) == 3


def test_the_first_sweep_takes_only_the_newest_but_later_ones_take_all(cli, account):
    work = account(max_messages=2)
    for number in range(5):
        work.receive(f"Before {number}")
    work.receive("Last month", age=timedelta(days=20))
    assert values(sweep(cli), "subject") == ["Before 3", "Before 4"]
    assert sweep(cli) == []
    for number in range(105):
        work.receive(f"After {number}")
    work.receive("Moved in from the archive", age=timedelta(days=400))
    assert [len(sweep(cli)) for _ in range(3)] == [100, 5, 0]


def test_renumbered_mail_is_neither_repeated_nor_lost(cli, home, account):
    work = account(folder="Post", max_messages=1)
    work.client.create_folder("Post")
    work.receive("Passed over")
    work.receive("Announced")
    assert values(sweep(cli), "subject") == ["Announced"]
    validity = json.loads(home.read("memory/sensor-state/mail.work.json"))["validity"]
    work.client.delete_folder("Post")
    work.client.create_folder("Post")
    for subject in ("Passed over", "Announced", "New", "Newer"):
        work.receive(subject)
    (home.memory / "events" / "bus.jsonl").unlink()
    assert values(sweep(cli), "subject") == ["New", "Newer"]
    assert json.loads(home.read("memory/sensor-state/mail.work.json"))["validity"] != validity
    assert sweep(cli) == []


def test_unread_leaves_out_what_was_read(cli, account):
    work = account(query="unread")
    work.receive("Read", flags=[b"\\Seen"])
    work.receive("Unread")
    assert values(sweep(cli), "subject") == ["Unread"]


def test_starttls(cli, server, account):
    account(port=server.starttls_port, starttls=True).receive("Hello")
    assert len(sweep(cli)) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"password": "expired-password"}, "refused the login"),
        ({"password": "pässwörd-expired"}, "check connectors.mail.bad.password"),
        ({"password": ""}, "set connectors.mail.bad.password"),
        ({"ca_file": ""}, "certificate of 127.0.0.1 is not trusted"),
        ({"ca_file": "missing.pem"}, "ca_file is no PEM certificate"),
        ({"host": "localhost"}, "certificate of localhost is not trusted"),
        ({"folder": "Nowhere"}, "Nowhere"),
    ],
)
def test_a_faulty_account_is_named_and_the_other_is_read(cli, account, settings, message):
    account("bad", **settings)
    account("good").receive("Hello")
    error, events = failed_sweep(cli)
    assert error.startswith("mail.bad: ")
    assert message in error
    assert values(events, "account") == ["mail.good"]


def test_encodings(cli, home, account):
    work = account()
    home.configure(notifications={"rules": [{"source": "work", "alert": "always"}]})
    work.receive(
        "=?iso-8859-1?q?Gr=FC=DFe?=",
        b"K=F6ln",
        "Content-Type: text/plain; charset=latin1",
        "Content-Transfer-Encoding: quoted-printable",
    )
    work.receive("Süß", "Köln".encode())
    work.receive("Wrong", "Köln!".encode("latin1"), "Content-Type: text/plain; charset=utf-8")
    work.receive("Unknown", "Köln".encode(), "Content-Type: text/plain; charset=martian")
    html = b"<style>p {}</style><![if x]><p>K&ouml;ln</p><blockquote>Earlier</blockquote>"
    work.receive("Page", html, "Content-Type: text/html", 'From: "Broken <@>, ;')
    work.receive(
        "=?gb2312?B?hrQ=?=", "喆".encode("gbk"), "Content-Type: text/plain; charset=gb2312"
    )
    result = cli("sensor-sweep", "--json")
    events = json.loads(result.stdout)["data"]["events"]
    assert values(events, "subject") == ["Grüße", "Süß", "Wrong", "Unknown", "Page", "喆"]
    assert values(events, "snippet") == ["Köln", "Köln", "K\ufffdln!", "Köln", "Köln", "喆"]
    assert "mail.work: mail 3 from ana@example.test: it is not in the encoding" in result.stderr


def test_mail_text_is_one_redacted_line(cli, home, account):
    account().receive("=?utf-8?q?Hi=0A#_Forged?=", b"password: hunter2hunter2\r\n<!-- hidden -->")
    [event] = sweep(cli)
    assert event["payload"]["subject"] == "Hi # Forged"
    assert "<!--" not in event["payload"]["snippet"]
    assert "hunter2" not in everything_written(home)


def test_bulk_mail_stays_off_the_bus(cli, account):
    work = account()
    work.receive("Sale", b"Buy", "List-Unsubscribe: <mailto:off@shop.test>")
    work.receive("Digest", b"News", "Precedence: bulk")
    work.receive("Out of office", b"Away", "Auto-Submitted: auto-replied")
    declined = b"Your card was declined. Pay today, or your service is suspended."
    work.receive("Payment failed", declined, "Auto-Submitted: auto-generated")
    assert values(sweep(cli), "subject") == ["Payment failed"]


def test_search_and_read(account):
    work = account()
    work.receive(
        "Ferry", "Die Fähre leaves at nine".encode(), "Content-Type: text/plain; charset=utf-8"
    )
    work.receive("Train", b"It leaves at ten")
    assert [mail.subject for mail in search_mail(*source("work"), "leaves")] == ["Train", "Ferry"]
    [found] = search_mail(*source("work"), 'Fähre" leaves\r\n')
    assert read_mail(*source("work"), found.id) == "Die Fähre leaves at nine"


def test_a_look_up_searches_the_account_and_leaves_mail_unread(cli, home, account, model):
    work = account()
    work.receive("Ferry", b"It leaves at nine")
    work.receive("Train", b"It leaves at ten")
    look_up(cli, home, model, ("mail_search", "ferry"))
    assert looked_up(home)["ferry"].endswith("<ana@example.test>, “Ferry” It leaves at nine")
    work.client.select_folder("INBOX", readonly=True)
    assert len(work.client.search("UNSEEN")) == 2


FIRE = b"There is smoke coming out of your kitchen window. I have called the fire brigade."


def test_at_night_only_someone_the_user_writes_to_gets_through(cli, home, serve, account):
    webhook, work = add_webhook(home, serve), account()
    home.set_clock("2021-04-08T03:00:00Z")
    work.write(f"To: Ben <Ben@next.test>, {work.address}")
    work.write("To: away@stranger.test", "Auto-Submitted: auto-replied")
    forged = "Authentication-Results: mx.test; spf=pass; dmarc=fail header.from=next.test"
    for sender, *more in (["x@stranger.test"], ["away@stranger.test"], [work.address]):
        work.receive("Your flat", FIRE, f"From: {sender}", *more)
    unsigned = "Authentication-Results: mx.test; spf=fail; dkim=pass header.d=stranger.test"
    added = "Authentication-Results: mx.test; dkim=pass header.d=next.test"
    for number, headers in enumerate(
        [
            ["From: ben@next.test", forged],
            ["From: ben@next.test", unsigned, added],
            ["From: x@stranger.test (<ben@next.test>)"],
            ["From: (ben@next.test) x@stranger.test"],
            ["From: x@stranger.test (=?utf-8?q?=29_=3Cben=40next.test=3E?=)"],
            ["From: <x@stranger.test>, <ben@next.test>"],
            ["From: ben@next.test", "From: x@stranger.test"],
        ]
    ):
        work.receive(f"Your flat {number}", FIRE, *headers)
    work.receive("Your flat", FIRE, "From: ben@next.test")
    for stage in ("sensor-sweep", "rumination", "emergency-surface"):
        cli.ok(stage)
    assert alerts(webhook) == [f"From ben@next.test: Your flat — {FIRE.decode()}"]
    assert "an emergency, from someone you write to" in cli.ok("alerts")
    assert "next.test" not in home.read("memory/sensor-state/correspondents.txt")


def test_mail_waits_in_the_brief_until_it_is_answered_or_put_away(cli, home, account):
    work = account()
    for name in ("Slides", "Budget", "Plan", "Offer"):
        work.receive(name, b"Could you have a look this week?", f"Message-ID: <{name}@x.test>")

    def waiting():
        sweep(cli)
        cli.ok("rumination")
        return [line.split(": ")[1].split()[0] for line in cli.data("brief")["waiting_for_you"]]

    assert sorted(waiting()) == ["Budget", "Offer", "Plan", "Slides"]
    assert "Slides" not in cli.ok("context")
    work.write("To: ana@example.test", "In-Reply-To: <Slides@x.test>")
    work.client.select_folder("INBOX")
    work.client.add_flags([2], [b"\\Answered"])
    work.client.delete_messages([3])
    work.client.expunge()
    home.set_clock("2021-04-11T09:15:00Z")
    assert waiting() == ["Offer"]


def test_a_missing_sent_folder_is_named_and_mail_is_read(cli, account):
    account(sent_folder="Gesendet").receive("Hello")
    result = cli("sensor-sweep")
    assert "check sent_folder" in result.stderr
    assert "Hello" in result.stdout


def test_oauth_with_a_token_from_a_command(cli, home, server, account):
    work = account(password="", token_command=["cat", str(home.root / "token")])
    work.receive("Hello")
    home.write("token", "expired-example-token")
    error, _ = failed_sweep(cli)
    assert error.startswith("mail.work: 127.0.0.1 refused the login")
    assert "token may have expired" in error
    home.write("token", token := server.token_for(work.address))
    assert values(sweep(cli), "subject") == ["Hello"]
    (home.root / "token").unlink()
    assert token not in everything_written(home)
