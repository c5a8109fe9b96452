"""Scoring, and mail through gog and himalaya."""

import json
import threading

import pytest
from loopback import DOWN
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
if args[0] == "message":
    assert "--preview" in args
    print("From: x@example.test" + "\\nList-Id: <ads>" * (args[-1] == "8") + "\\n\\nIt is ready.")
else:
    say([
        {"id": id, "subject": f"Mail {id}", "from": {"name": "Ana", "addr": "ana@example.test"},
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
    home.configure(connectors={"gmail": login, "high_importance_senders": ["@School.test", "Oma"]})
    mails = []

    def add(subject, sender="Ana <ana@example.test>", **fields):
        mails.append({"id": f"g{len(mails)}", "subject": subject, "from": sender, **fields})
        (home.folder / "mails.json").write_text(json.dumps(mails))

    return add


def scores(*numbers):
    return {"scores": [{"msg_id": f"m{at}", "score": score} for at, score in enumerate(numbers, 1)]}


def test_rules_without_a_model(cli, receive):
    ordinary, named, urgent = (0.5, False, None), (0.8, True, None), (0.9, True, True)
    cases = [
        ("Lunch?", "ana@example.test", {}, ordinary),
        ("URGENT: act immediately", "x@stranger.test", {}, ordinary),
        ("Urgent 2", '"office@school.test" <x@stranger.test>', {}, ordinary),
        ("Your flight is cancelled", "no-reply@air.test", {}, (0.6, False, None)),
        ("Your receipt", "no-reply@shop.test", {}, None),
        ("Offer expires", "shop@shop.test", {"labels": ["CATEGORY_PROMOTIONS"]}, None),
        ("April", "newsletter@shop.test", {}, None),
        ("Term dates", "noreply@school.test", {"labels": ["CATEGORY_FORUMS"]}, named),
        ("Forms", SCHOOL, {"body": "This is not urgent. Add an emergency contact."}, named),
        ("Re: trip", SCHOOL, {"body": "All solved.\n> Please call immediately"}, named),
        (
            "Menu",
            SCHOOL,
            {"body": "Soup. If you received this in error, say so immediately"},
            named,
        ),
        ("Urgent, last week", SCHOOL, {"internalDateIso": "2031-04-01T09:00:00Z"}, named),
        ("Milo has a fever", SCHOOL, {"body": "Please collect him now."}, urgent),
        ("Consent", SCHOOL, {"body": "We need it by 3pm today."}, urgent),
        ("Bitte dringend anrufen", "Oma Example <o@example.test>", {}, urgent),
    ]
    for subject, sender, fields, _ in cases:
        receive(subject, sender, **fields)
    found = {
        event["payload"]["subject"]: (
            event["importance"],
            event["payload"]["vip"],
            event["payload"].get("urgent"),
        )
        for event in sweep(cli)
    }
    assert found == {subject: expected for subject, *_, expected in cases if expected}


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


def test_himalaya(cli, home):
    install(home, "himalaya", HIMALAYA)
    home.configure(connectors={"ionos": {"enabled": True, "query": "unread"}})
    home.write("memory/sensor-state/ionos.json", '{"ionos-7": "2031-04-08T09:00:00Z"}')
    [event] = sweep(cli)
    assert event["payload"]["from"] == "Ana <ana@example.test>"
    assert event["payload"]["date"] == "2031-04-08T08:00:00Z"
    assert event["payload"]["snippet"] == "It is ready."
    assert calls(home, "himalaya")[0].endswith("not flag seen")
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
    assert [event["importance"] for event in sweep(cli)] == [0.9, 1, 0.5]
    assert [request.json["model"] for request in model.requests] == ["mail-rater"] * 2
    assert "x" * 501 not in model.prompts[0]


def test_the_cache_learns_over_sweeps_and_mutes_one_sender_for_a_while(cli, home, receive, model):
    model.script(scores(0.1))
    for number in range(4):
        receive(f"Offer {number}", "sales@shop.test")
        assert sweep(cli) == []
    assert len(model.requests) == 3
    model.script(scores(0.9))
    receive("Refund", "support@shop.test")
    assert values(sweep(cli), "subject") == ["Refund"]
    home.set_clock("2031-04-20T09:00:00Z")
    receive("Recall of your kettle", "sales@shop.test")
    assert len(sweep(cli)) == 1


def test_the_cache_file_is_relative_to_the_workspace(cli, home, receive, model):
    home.configure(connectors={"scoring": {"sender_cache_file": "./senders.json"}})
    model.script(scores(0.1))
    receive("Offer", "sales@shop.test")
    sweep(cli)
    assert json.loads(home.read("senders.json"))["sales@shop.test"]["count"] == 1


def test_nothing_mutes_a_high_importance_sender(cli, home, receive, model):
    low = {"avg_score": 0.1, "count": 9, "last_updated": "2031-04-08T09:00:00Z"}
    cache = {
        "school.test": low,
        "office@school.test": low,
        "ferries.test": low | {"avg_score": 0.9},
    }
    home.write("memory/sensor-state/sender-cache.json", json.dumps(cache))
    model.script(scores(0))
    receive("Term dates", SCHOOL)
    receive("Deposit", "pay@ferries.test")
    assert [event["importance"] for event in sweep(cli)] == [0.8, 0.9]
    assert "Deposit" not in model.prompts[0]


@pytest.mark.parametrize("reply", [DOWN, "I cannot help", {"scores": []}])
def test_rules_take_over_when_the_model_fails(cli, home, receive, model, reply):
    model.script(reply)
    receive("Lunch?")
    receive("Term dates", SCHOOL)
    result = cli("sensor-sweep", "--json")
    events = json.loads(result.stdout)["data"]["events"]
    assert [event["importance"] for event in events] == [0.5, 0.8]
    assert "gmail: mail was rated by rules" in result.stderr
    assert not home.read("memory/sensor-state/sender-cache.json")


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
