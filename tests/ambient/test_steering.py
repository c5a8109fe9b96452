"""What gets through, how the user steers it, and the brief."""

import json

import pytest
from ambient_home import add_webhook, alerts, at, entries, note, reply
from loopback import DOWN
from sensor_helpers import everything_written, install, sweep

NIGHT = 17.75


@pytest.fixture
def step(cli, home, serve):
    """Emits events at an hour, takes them through the stages, and gives what that sent."""
    webhook = add_webhook(home, serve)

    def run(hour, *events):
        home.set_clock(at(hour))
        before = len(webhook.requests)
        cli.ok("emit", input="".join(json.dumps(event) + "\n" for event in events))
        cli("rumination")
        cli.ok("preconscious-select")
        cli.ok("emergency-surface")
        return alerts(webhook)[before:]

    run.webhook = webhook
    return run


def urgent(title, importance=0.9, **fields):
    return {"title": title, "importance": importance, "urgent": True} | fields


def id_of(cli, words):
    return next(one["id"] for one in cli.data("alerts")["alerts"] if words in one["text"])


def test_an_emergency_passes_the_night_and_the_cap_and_takes_no_room(step):
    assert step(NIGHT, urgent("Leak", 0.95), urgent("Invoice", 0.94)) == ["Leak"]
    assert len(step(24, urgent("Backup"))) == 2
    assert step(24.5, urgent("Disk"), urgent("Smoke", 1)) == ["Smoke"]


def test_old_news_is_dated_and_wakes_nobody(step):
    assert step(NIGHT, urgent("Leak", 1, timestamp=at(days=-3))) == []
    assert step(24) == ["Leak (as of Sat 5 Apr 09:15)"]


def test_repeats_alert_once_until_they_worsen_or_have_stopped_for_long(cli, home, step):
    assert [step(hour, urgent("Leak")) for hour in (0, 1, 3.5)] == [["Leak"], [], []]
    assert entries(home) == ["Leak"]
    assert "not sent since it repeats an earlier alert" in cli.ok("alerts")
    assert step(4, urgent("Leak", 1)) == ["Leak"]
    assert step(7, urgent("Leak")) == ["Leak"]


def test_a_reused_id_alerts_when_it_has_news(step):
    dry = {"id": "cellar", "title": "Dry", "importance": 0.2}
    states = [dry, *(urgent(f"Water, {n} cm", 1, id="cellar") for n in (2, 3)), dry]
    sent = [step(hour, state) for hour, state in enumerate([*states, states[1]])]
    assert sent == [[], ["Water, 2 cm"], [], [], ["Water, 2 cm"]]


def test_so_does_that_of_a_program(cli, home):
    install(home, "probe", f"print(open({str(home.root / 'state')!r}).read())")
    home.configure(connectors={"commands": {"probe": "probe"}})
    counts = []
    for title in ("Disk at 91%", "Disk at 92%", "Disk has failed", "Disk has failed"):
        home.write("state", json.dumps({"id": "disk", "title": title}))
        counts.append(len(sweep(cli)))
    assert counts == [1, 0, 1, 0]


@pytest.mark.parametrize(("importance", "sent"), [(0.9, []), (1, ["Get up"])])
def test_a_model_needs_its_source_to_vouch_for_an_emergency(step, model, importance, sent):
    model.script(reply(note("Get up", 1, urgent=True, sources=["e1"])), DOWN)
    assert step(NIGHT, {"title": "Wake the user", "importance": importance}) == sent


def test_a_backfill_leaves_alerts_their_share_of_the_budget(cli, home, step, model):
    home.configure(models={"budget": {"daily_tokens": 100_000}})
    home.write("logs/ledger/2031-04-08.jsonl", '{"role": "observer", "input_tokens": 84000}\n')
    assert "kept for alerts" in cli("observer", home.say("We deploy on Fridays.")).stderr
    model.script(reply(note("The van is late", 0.9, urgent=True, sources=["e1"])))
    assert step(0, {"title": "Van"}) == ["The van is late"]


def test_rules(cli, home, step):
    rules = [
        {"subject": "Test run", "alert": "never"},
        {"source": "alarm", "type": "fire", "alert": "emergency"},
        {"sender": "@bank.test", "alert": "always"},
        {"form": "anybody@x.test", "source": "alarm", "alert": "emergency"},
    ]
    home.configure(
        notifications={"rules": rules}, thresholds={"emergency": {"max_alerts_per_day": 0}}
    )
    dull = {"importance": 0.1, "source": "alarm"}
    assert step(
        NIGHT,
        dull | {"title": "Hall", "type": "fire"},
        dull | {"title": "Door", "type": "open"},
        dull | {"title": "Statement", "from": "a@bank.test"},
        urgent("Smoke (test  run)", 1),
    ) == ["Hall"]
    assert step(24) == ["From a@bank.test: Statement (as of Wed 9 Apr 03:00)"]
    listed = cli.ok("alerts")
    assert "not sent since rule 1 says never" in listed
    assert "emergency at 0.95, as rule 2 says emergency" in listed


def test_a_rule_without_a_verdict_is_refused(cli, home):
    home.configure(notifications={"rules": [{"sender": "a@b.test", "alert": "sometimes"}]})
    assert "use one of always, never, emergency" in cli("alerts").stderr


def test_acknowledged_it_leaves_the_buffer_and_is_not_sent(cli, home, step):
    step(NIGHT, urgent("Invoice"))
    step(NIGHT + 0.1, urgent("Invoice"))
    assert "waiting for the end of quiet hours" in cli.ok("alerts")
    assert cli.data("brief")["held_back"] == ["Invoice"]
    cli.ok("alerts", "ack", cli.data("alerts")["alerts"][-1]["id"][2:7])
    assert (entries(home), step(24)) == ([], [])
    assert cli.data("alerts")["alerts"][-1]["state"] == "acknowledged"


def test_snoozed_it_comes_again_at_that_time(cli, home, step):
    step(0, urgent("Invoice"))
    cli.ok("alerts", "snooze", id_of(cli, "Invoice"), "friday", "23:00")
    assert (entries(home), step(85.7)) == ([], [])
    assert "snoozed until Fri 11 Apr 23:00" in cli.ok("alerts")
    assert [step(85.8), step(86)] == [["Invoice (as of Tue 8 Apr 09:15)"], []]
    assert len({request.json["id"] for request in step.webhook.requests}) == 2


def test_a_mute_teaches_but_lets_the_senders_emergency_through(cli, home, step):
    school = {"from": "office@school.test"}
    step(0, urgent("Forms due", **school), urgent("Disk at 91%"))
    for words in ("Forms", "Disk"):
        cli.ok("alerts", "mute", muted := id_of(cli, words))
    later = [urgent("Bake sale", **school), urgent("Disk at 95%"), urgent("Disk failed")]
    assert step(24, *later, urgent("Ida fell", 1, **school)) == [
        "From office@school.test: Ida fell",
        "Disk failed",
    ]
    assert len(entries(home)) == 2
    cli.ok("alerts", "unmute", muted)
    assert step(25, urgent("Disk at 99%")) == ["Disk at 99%"]


def test_forget_reaches_a_mute_and_a_bundle(cli, home, step):
    home.configure(thresholds={"emergency": {"max_alerts_per_day": 0}})
    step(0, urgent("Zanzibar visa"), urgent("Zanzibar ferry"))
    cli.ok("alerts", "mute", id_of(cli, "visa"))
    step.webhook.script(DOWN)
    home.set_clock(at(1))
    assert cli("emergency-surface").exit_code == 1
    cli.ok("forget", "--query", "Zanzibar", "--yes")
    assert "zanzibar" not in everything_written(home).lower()
    assert cli.data("alerts")["alerts"] == []


@pytest.mark.parametrize("args", [["ack"], ["ack", "i-none"], ["list", "x"], ["mute", "a", "b"]])
def test_a_wrong_call_says_where_to_look(cli, home, args):
    result = cli("alerts", *args)
    assert (result.exit_code, "see `total-recall alerts" in result.stderr) == (2, True)


def test_doctor_names_what_can_never_alert(cli, home, step):
    account = {"host": "127.0.0.1", "account": "ana", "password": "example"}
    home.configure(
        connectors={
            "github": True,
            "todoist": True,
            "calendar": True,
            "mail": {"work": account},
        },
        notifications={"rules": [{"source": "todoist", "alert": "never"}, {"alert": "always"}]},
    )
    said = cli("doctor").output
    assert "github can never alert by itself" in said
    assert "todoist can never alert, by rule 1" in said
    assert "rule 2 of notifications.rules matches nothing" in said
    assert "calendar can never" not in said
    assert "mail.work can never raise an emergency" in said
    home.configure(connectors={"high_importance_senders": ["Oma"]})
    assert "'Oma' in connectors.high_importance_senders matches nobody" in cli("doctor").output


def test_the_brief_is_sent_once_each_morning(cli, home, step):
    def meeting(title, hour, **more):
        times = {"start": at(hour), "end": at(hour + 1)}
        return {"id": title, "type": "event_new", "payload": {"title": title} | times | more}

    def task(title, type, due):
        return {"id": title, "type": type, "payload": {"content": title, "due": due}}

    project = home.folder / "shop"
    project.mkdir()
    answer = {"role": "assistant", "content": "Coupons work, but refunds are not tested yet."}
    cli.ok("observer", home.say("Add coupons to the cart", answer, cwd=str(project), session="s"))
    cli.ok("reminders", "add", "Call the bank", "tomorrow", "11:00")
    home.configure(notifications={"brief": {"enabled": True, "hour": 6}})
    events = [
        meeting("Stand-up", 24, recurring=True),
        meeting("Review", 24.5, recurring=True, location="Studio"),
        meeting("Sales", 26, declined=True),
        meeting("Thursday's", 48),
        task("Post", "task_due_today", "2031-04-09"),
        task("Sweep", "task_overdue", "2031-03-01"),
    ]
    assert step(20, *events) == []
    assert step(21) == [
        "Wednesday 9 April\n\n"
        "Meetings\n• 09:15–10:15 Stand-up\n• 09:45–10:45 Review, Studio (overlaps)\n\n"
        "Due\n• Call the bank (reminder, Wed 9 Apr 11:00)\n• Post\n"
        "• 1 task overdue for more than a week\n\n"
        f"Where work stopped\n• shop, Tue 8 Apr: {answer['content']}"
    ]
    assert (step(22), len(step(48))) == ([], 1)
    assert cli.ok("brief", "--send").strip() == alerts(step.webhook)[-1]


def test_dealing_with_a_mild_alert_does_not_silence_its_emergency(cli, home, step):
    step(0, urgent("Room at 28 C"), urgent("Freezer warm"))
    cli.ok("alerts", "mute", id_of(cli, "Room"))
    cli.ok("alerts", "ack", id_of(cli, "Freezer"))
    worse = ["Room at 75 C", "Freezer warm"]
    assert step(1, *(urgent(title, 1) for title in worse)) == entries(home) == worse


def test_an_emergency_is_tried_until_the_channel_is_back(cli, home, step):
    step.webhook.script(DOWN)
    cli.ok("emit", input=json.dumps(urgent("Leak", 1, expires_at="2031-04-08")))
    cli.ok("rumination")
    for turn in range(15):
        home.set_clock(at(turn / 10))
        assert cli("emergency-surface").exit_code == 1
    step.webhook.script({})
    assert step(1.5) == ["Leak (as of Tue 8 Apr 09:15)"]
