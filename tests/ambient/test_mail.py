"""How mail is rated, and mail through gog and himalaya."""

import json
import threading

import pytest
from ambient_home import add_webhook, alerts
from loopback import DOWN
from recall_helpers import use_real_models
from sensor_helpers import calls, failed_sweep, install, source, sweep, values

from total_recall.ambient.sensors.mailbox import read_mail, search_mail

GOG = """
assert (os.environ["GOG_ACCOUNT"], os.environ["GOG_KEYRING_PASSWORD"]) == ("me@example.test", "k")
mails = json.load(open(os.path.expanduser("~/mails.json")))[::-1]
if args[1] == "get":
    sys.exit(print(next(mail["body"] for mail in mails if mail["id"] == args[2])))
start = int(args[args.index("--page") + 1]) if "--page" in args else 0
end = start + int(args[args.index("--max") + 1])
say({"messages": mails[start:end], "nextPageToken": str(end) if mails[end:] else ""})
"""
HIMALAYA = """
is_old = VERSION == 1
if args == ["--version"]:
    sys.exit(print(f"himalaya v{VERSION}.1.0 +imap"))
assert ("--folder" in args, "--mailbox" in args) == (is_old, not is_old)
sender = {"name": "Ana", "addr" if is_old else "email": "ana@example.test"}
if args[0] == "message":
    assert ("--preview" if is_old else "--raw") in args
    print("From: x@example.test" + "\\nList-Id: <ads>" * (args[-1] == "8") + "\\n\\nIt is ready.")
else:
    assert args[1:3] == (["list", "--output"] if is_old else ["search", "--json"])
    say([
        {"id": id, "subject": f"Mail {id}", "from": sender if is_old else [sender],
         "date": date, "flags": []}
        for id, date in [("9", "2031-04-08 10:00+02:00"), ("8", "2031-04-08 07:00+00:00"),
                         ("7", "2031-04-08 06:00+00:00"), ("6", "2030-01-01 06:00+00:00")]
    ])
"""
SCHOOL = "Hill School <office@school.test>"


@pytest.fixture
def receive(home):
    install(home, "gog", GOG)
    login = {"enabled": True, "account": "me@example.test", "keyring_password": "k"}
    home.configure(
        connectors={"gmail": login, "high_importance_senders": ["@School.test", "oma@x.test"]}
    )
    mails = []

    def add(subject, sender="Ana <ana@example.test>", **fields):
        mails.append({"id": f"g{len(mails)}", "subject": subject, "from": sender, **fields})
        (home.folder / "mails.json").write_text(json.dumps(mails))

    return add


def scores(*numbers):
    return {"scores": [{"msg_id": f"m{at}", "score": score} for at, score in enumerate(numbers, 1)]}


FEVER = "Ida has a high temperature and has been sick twice. Please come and collect her now."
FIRE = "There is smoke coming out of your kitchen window. I have called the fire brigade."
FLIGHT = "Your flight today at 18:40 has been cancelled. Choose another flight by 15:00."


def test_without_a_model_anybody_can_be_urgent_and_only_a_named_sender_an_emergency(cli, receive):
    bulk = {"labels": ["CATEGORY_PROMOTIONS"]}
    cases = [
        ("Slides", "ana@example.test", {"body": "Could you look at them this week?"}, 0.6),
        ("Flight cancelled", "no-reply@air.test", {"body": FLIGHT}, 0.9),
        ("Your receipt", "no-reply@shop.test", {"labels": ["CATEGORY_UPDATES"]}, None),
        ("Last chance: sale ends tonight!", "shop@shop.test", bulk, None),
        ("Term dates", "noreply@school.test", bulk, 0.8),
        ("Trip", SCHOOL, {"body": f"All is well again, thank you.\n> {FEVER}"}, 0.8),
        ("Last week", SCHOOL, {"body": FEVER, "internalDateIso": "2031-04-01T09:00:00Z"}, 0.8),
        ("Your flat", "Oma <OMA@x.test>", {"body": FIRE}, 0.95),
        ("Your flat!", "notoma@x.test", {"body": FIRE}, 0.9),
        ("Your flat.", '"oma@x.test" <x@stranger.test>', {"body": FIRE}, 0.9),
        ("Your house", "office@school.test.example", {"body": FIRE}, 0.9),
        ("Your home", "office@myschool.test", {"body": FIRE}, 0.9),
        ("Your place", "x@stranger.test", {"body": FIRE, "labels": ["SPAM"]}, None),
    ]
    for subject, sender, fields, _ in cases:
        receive(subject, sender, **fields)
    found = {event["payload"]["subject"]: event["importance"] for event in sweep(cli)}
    assert found == {subject: expected for subject, *_, expected in cases if expected}


def test_the_embedding_model_takes_part(cli, home, receive):
    use_real_models(home)
    receive("Flight cancelled", "no-reply@air.test", body=FLIGHT)
    receive("Your receipt", "no-reply@shop.test", body="Thank you.", labels=["CATEGORY_UPDATES"])
    assert values(sweep(cli), "urgent") == [True]


def test_an_alert_says_what_happened_and_by_when_and_passes_on_no_link(cli, home, receive, serve):
    webhook = add_webhook(home, serve)
    body = (
        "Your flight to Oslo has been cancelled because of a strike at the airport. "
        "We are sorry, and have booked nothing else for you, so see https://air.test/x to rebook. "
        "Our lounges are open. Choose another flight by 15:00 today. We value your custom."
    )
    receive("Flight cancelled", "Air <no-reply@air.test>", body=body)
    for stage in ("sensor-sweep", "rumination", "emergency-surface"):
        cli.ok(stage)
    assert alerts(webhook) == [
        "From Air <no-reply@air.test>: Flight cancelled — Your flight to Oslo has been cancelled "
        "because of a strike at the airport. We are sorry, and have booked nothing else for you, "
        "so see [link] to rebook. Choose another flight by 15:00 today."
    ]


def test_a_rule_brings_dull_mail_onto_the_bus(cli, home, receive, serve):
    webhook = add_webhook(home, serve)
    home.configure(notifications={"rules": [{"sender": "shop.test", "alert": "always"}]})
    receive("Sale", "news@mail.shop.test", labels=["CATEGORY_PROMOTIONS"])
    for stage in ("sensor-sweep", "rumination", "emergency-surface"):
        cli.ok(stage)
    assert alerts(webhook) == ["From news@mail.shop.test: Sale"]


def test_gog_mail_is_announced_once_and_none_is_lost_to_a_window(cli, home, receive):
    home.configure(connectors={"gmail": {"query": "is:unread newer_than:3h", "max_messages": 2}})
    receive("First")
    assert [event["id"] for event in sweep(cli)] == ["gmail-g0"]
    (home.memory / "events" / "bus.jsonl").unlink()
    home.set_clock("2031-04-09T09:15:00Z")
    for number in range(5):
        receive(f"Overnight {number}")
    assert values(sweep(cli), "subject") == [f"Overnight {number}" for number in range(5)]
    assert "search is:unread after:1933402500 " in calls(home, "gog")[-1]
    assert sweep(cli) == []


def test_what_the_shell_version_announced_is_not_repeated(cli, home, receive):
    home.write("memory/sensor-state/gmail.json", '{"gmail-g0": "2031-04-08T09:00:00Z"}')
    cli.ok("emit", input='{"id": "gmail-g1", "source": "gmail", "type": "email_important"}')
    for subject in ("In its state", "On its bus", "New"):
        receive(subject)
    assert values(sweep(cli), "subject") == ["New"]


def test_an_expired_gog_login_names_the_fix(cli, home, receive):
    install(home, "gog", "print('token expired', file=sys.stderr); sys.exit(4)")
    assert "token expired; log in again with `gog auth add`" in failed_sweep(cli)[0]


def test_neither_password_nor_program(cli, home):
    home.configure(connectors={"ionos": True})
    assert "set connectors.ionos.password to read it over IMAP" in failed_sweep(cli)[0]


@pytest.mark.parametrize("version", [1, 2])
def test_himalaya(cli, home, version):
    install(home, "himalaya", f"VERSION = {version}\n{HIMALAYA}")
    home.configure(connectors={"ionos": {"enabled": True, "query": "unread"}})
    home.write("memory/sensor-state/ionos.json", '{"ionos-7": "2031-04-08T09:00:00Z"}')
    [event] = sweep(cli)
    assert event["payload"]["from"] == "Ana <ana@example.test>"
    assert event["payload"]["date"] == "2031-04-08T08:00:00Z"
    assert event["payload"]["snippet"] == "It is ready."
    assert calls(home, "himalaya")[1].endswith("not flag seen")
    assert sweep(cli) == []
    assert search_mail(*source("ionos"), "--ferry")[0].id == "9"
    assert calls(home, "himalaya")[-1].endswith("(subject ferry or body ferry)")
    assert read_mail(*source("ionos"), "9") == "It is ready."


def test_search_and_read_through_gog(receive):
    receive("Ferry", body="<p>At nine</p>")
    [found] = search_mail(*source("gmail"), "ferry")
    assert read_mail(*source("gmail"), found.id) == "At nine"


def test_a_model_rates_in_batches_and_rules_fill_its_gaps(cli, home, receive, model):
    home.configure(connectors={"scoring": {"batch_size": 2, "model": "mail-rater"}})
    home.set_variables(LLM_MODEL="")
    for subject in ("High", "Low", "Too high", "Forgotten"):
        receive(subject, body="x" * 900)
    model.script(scores(0.9, 0.1), scores(7, "unsure"))
    assert [event["importance"] for event in sweep(cli)] == [0.9, 0.9, 0.5]
    assert [request.json["model"] for request in model.requests] == ["mail-rater"] * 2
    assert "x" * 501 not in model.prompts[0]


def test_a_dull_history_hides_no_mail_and_a_model_no_known_emergency(cli, receive, model):
    model.script(scores(0.1))
    for number in range(4):
        receive(f"Menu {number}", "office@nursery.test")
        assert sweep(cli) == []
    model.script(scores(1, 0))
    receive("Ida", "office@nursery.test", body=FEVER)
    receive("Your flat", "oma@x.test", body=FIRE)
    assert [event["importance"] for event in sweep(cli)] == [0.9, 0.95]


@pytest.mark.parametrize("reply", [DOWN, "I cannot help", {"scores": []}])
def test_rules_take_over_when_the_model_fails(cli, home, receive, model, reply):
    model.script(reply)
    receive("Lunch?")
    receive("Term dates", SCHOOL)
    result = cli("sensor-sweep", "--json")
    events = json.loads(result.stdout)["data"]["events"]
    assert [event["importance"] for event in events] == [0.6, 0.8]
    assert "gmail: mail was rated by rules" in result.stderr


def test_a_model_that_hangs_holds_no_mail_back(cli, home, receive, model):
    released = threading.Event()
    model.script(lambda _: released.wait(60) and DOWN)
    home.configure(connectors={"timeout_seconds": 3})
    receive("Lunch?")
    output, complaints = cli.start("sensor-sweep").communicate()
    released.set()
    assert "Lunch?" in output
    assert "did not answer in time" in complaints


def test_builtin_keeps_mail_from_the_model(cli, home, receive, model):
    home.configure(connectors={"scoring": {"model": "builtin"}})
    receive("Lunch?")
    assert len(sweep(cli)) == 1
    assert model.requests == []
