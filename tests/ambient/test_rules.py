"""What rumination connects, with or without a model."""

import pytest
from ambient_home import add_webhook, alerts, at, contents, emit, entries, event, note, reply
from loopback import DOWN

from total_recall.core.workspace.home import open_workspace
from total_recall.store.events.buffer import current_entries

BEN = "Ben Sample <ben@gallery.test>"


def meeting(title, hours, type="event_new", length=1, **payload):
    times = {"start": at(hours), "end": at(hours + length)}
    return {
        "id": f"{title}-{type}-{hours}",
        "source": "calendar",
        "type": type,
        "importance": 0.95 if hours <= 2 else 0.65,
        "expires_at": times["end"],
        "payload": {"key": title, "title": title} | times | payload,
    }


def task(content, type, due, priority=1):
    payload = {"key": content, "content": content, "due": due, "priority": priority}
    return {"id": f"{content}-{type}", "type": type, "importance": 0.85, "payload": payload}


@pytest.fixture
def step(cli, home, serve):
    """Takes events through the stages, and gives the alerts so far."""
    webhook = add_webhook(home, serve, max_alerts_per_day=9)

    def run(*events):
        emit(home, *events)
        cli("rumination")
        cli.ok("preconscious-select")
        cli.ok("emergency-surface")
        return alerts(webhook)

    return run


def test_meetings_and_tasks_of_the_next_hours_fill_the_buffer_and_page_nobody(home, step):
    sent = step(
        meeting("Stand-up", 1, "event_upcoming", location="Studio"),
        meeting("Later", 5),
        meeting("Daily", 2, recurring=True),
        meeting("Declined", 1, declined=True, busy=False),
        meeting("Focus time", 0.5, length=3, focus=True),
        task("Sweep", "task_overdue", "2031-04-01", 4),
        task("VAT", "task_overdue", "2031-04-07", 4),
        task("Water plants", "task_due_today", "2031-04-08"),
        task("Post", "task_due_today", at(2)),
    )
    assert sent == []
    assert entries(home) == [
        "Stand-up, Tue 8 Apr 10:15, Studio",
        "Due Tue 8 Apr 11:15: Post",
        "Overdue since Mon 7 Apr: VAT",
    ]
    home.set_clock(at(2.5))
    step()
    assert "Later, Tue 8 Apr 14:15" in entries(home)


def test_nothing_is_said_twice(home, step):
    step(task("Sweep", "task_overdue", "2031-04-01"), meeting("Stand-up", 1))
    step(meeting("Stand-up", 1, "event_upcoming"))
    home.set_clock(at(days=9))
    step()
    assert len(contents(home)) == 2


@pytest.mark.parametrize("has_model", [False, True])
def test_a_clash_is_found_across_runs_and_pages_once(home, step, request, has_model):
    if has_model:
        request.getfixturevalue("model").script(DOWN)
    step(meeting("Dentist", 3))
    step(meeting("Delivery", 3.5))
    assert step(meeting("Delivery", 3.5, "event_upcoming")) == [
        "Clash: Dentist (Tue 8 Apr 12:15) overlaps Delivery (Tue 8 Apr 12:45)"
    ]


@pytest.mark.parametrize(
    "other",
    [
        meeting("Next", 4),
        meeting("Optional", 3.5, busy=False),
        meeting("Focus time", 3.5, focus=True),
        meeting("Holiday", -9.25, length=24, all_day=True),
        meeting("Dentist", 3, key="a second calendar"),
    ],
)
def test_what_only_looks_like_a_clash(home, step, other):
    assert step(meeting("Dentist", 3), other) == []
    assert "Clash" not in " ".join(contents(home))


@pytest.mark.parametrize(
    ("old", "new", "pages", "noted"),
    [(6, 2, 1, 1), (2, 6, 1, 1), (2, 2.25, 0, 1), (8, 9, 0, 1), (30, 40, 0, 0)],
)
def test_a_move_matters_more_the_less_notice_there_is(home, step, old, new, pages, noted):
    step(meeting("Buyer", old))
    assert len(step(meeting("Buyer", new, "event_changed", previous_start=at(old)))) == pages
    assert [entry.startswith("Moved: Buyer is now") for entry in entries(home)] == [True] * noted


def test_a_late_cancellation_replaces_the_meeting(home, step):
    step(meeting("Physio", 1))
    assert step(meeting("Physio", 1, "event_cancelled")) == ["Cancelled: Physio, Tue 8 Apr 10:15"]
    assert entries(home) == ["Cancelled: Physio, Tue 8 Apr 10:15"]


def test_cancelled_and_done_leave_the_buffer_and_the_outbox(home, step):
    step(meeting("Dentist", 27), meeting("Delivery", 27), task("VAT", "task_due_today", at(7), 4))
    step(meeting("Delivery", 27, "event_cancelled"), task("VAT", "task_done", at(7), 4))
    for hours, shown in ((5, []), (26, ["Dentist, Wed 9 Apr 12:15"]), (28, [])):
        home.set_clock(at(hours))
        assert (step(), entries(home)) == ([], shown)


def test_a_model_cannot_make_a_meeting_page_and_its_insight_goes_with_it(home, step, model):
    model.script(reply(note("Big day!", 1, urgent=True, sources=["e1"])), DOWN)
    assert step(meeting("Stand-up", 30)) == []
    assert "Big day!" in entries(home)
    step(meeting("Stand-up", 30, "event_cancelled"))
    assert entries(home) == []


def test_a_reminder_goes_with_its_meeting(cli, home, step, model):
    remind = {"insight_index": 0, "action": "remind", "content": "Pack", "trigger_at": at(days=9)}
    model.script(reply(), {"actions": [remind]}, DOWN)
    step(meeting("Fair", 240))
    assert "remind: Pack" in cli.ok("ambient-actions")
    step(meeting("Fair", 240, "event_cancelled"))
    home.set_clock(at(days=9))
    assert cli.data("reminders", "list") == []


def test_a_flood_of_mail_does_not_hide_a_clash(step):
    step(meeting("Dentist", 3))
    step(*(event(f"Mail {number}", 0.8, type="email_important") for number in range(600)))
    assert step(meeting("Delivery", 3.5))[0].startswith("Clash: Dentist")


def test_mail_from_someone_met_today(home, step):
    mail = {"type": "email_important", "importance": 0.45}
    step(
        mail | {"id": "1", "payload": {"from": "BEN@gallery.test", "subject": "Bring samples"}},
        mail | {"id": "2", "payload": {"from": f'"{BEN}" <x@else.test>', "subject": "Fake"}},
    )
    assert step(meeting("Visit", 5, attendees=[BEN])) == []
    home.set_clock(at(2))
    step()
    assert entries(home) == [
        "From BEN@gallery.test, who is at Visit (Tue 8 Apr 14:15): Bring samples",
        "Visit, Tue 8 Apr 14:15",
    ]


def test_a_commitment_comes_up_the_day_before_and_goes_when_replaced(home, step):
    line = "- 🔴 09:00 {} <!-- dc:type=goal dc:date={} dc:origin=user {} -->\n"
    notes = "Date: 2031-04-01\n" + line.format("Send Ana the quote", "2031-04-10", "{}")
    notes += "Date: 2031-04-09\n" + line.format("Said that day", "2031-04-09", "")
    home.observations.write_text(notes.format(""))
    step()
    assert contents(home) == []
    for hours in (24, 48):
        home.set_clock(at(hours))
        assert step() == []
    assert contents(home) == ["Coming up on Thu 10 Apr (said Tue 1 Apr): Send Ana the quote"]
    home.observations.write_text(notes.format("dc:replaced_by=o-2"))
    step()
    assert entries(home) == []


def test_a_failing_connector_shows_until_it_recovers(home, step):
    step(event("Mail keeps failing", 0.7, type="connector_failing", key="mail"))
    home.set_clock(at(days=40))
    step(*(event(f"Item {number}", 0.8, tags=[f"t{number}"]) for number in range(6)))
    assert "[fault] outside text: “Mail keeps failing”" in current_entries(open_workspace())
    assert "Mail keeps failing" in entries(home)
    step(event("Mail works again", 0.1, type="connector_recovered", key="mail"))
    assert "Mail" not in " ".join(entries(home))


def test_events_with_few_or_odd_details_still_become_insights(home, step):
    shell = meeting("Vet", 1) | {"id": "cal-abc-111111"}
    del shell["payload"]["key"]
    sent = step(
        shell,
        event("No times", 0.95, type="event_upcoming", expires_at=at(1)),
        event("Odd", type="task_due_today", due={"a": 1}, priority="high", attendees=7),
    )
    assert sent == []
    assert sorted(contents(home)) == ["Due: Odd", "No times", "Vet, Tue 8 Apr 10:15"]


def test_a_clash_that_is_gone_and_back_before_its_alert_still_alerts(home, step):
    step(meeting("Dentist", 8), meeting("Delivery", 8))
    home.set_clock(at(1))
    step(meeting("Delivery", 8, "event_cancelled"))
    home.set_clock(at(5))
    assert step(meeting("Delivery", 8) | {"id": "back"})[0].startswith("Clash: De")


def test_each_move_alerts_although_it_is_to_the_same_hour(home, step):
    step(meeting("Buyer", 4))
    for turn, (old, new) in enumerate([(4, 3), (3, 4), (4, 3)], 1):
        home.set_clock(at(turn / 4))
        moved = meeting("Buyer", new, "event_changed", previous_start=at(old)) | {"id": str(turn)}
        assert len(step(moved)) == turn


def test_a_rule_alerts_before_a_long_meeting_and_not_days_ahead(home, step):
    home.configure(notifications={"rules": [{"subject": "workshop", "alert": "always"}]})
    assert step(meeting("Workshop", 26, length=7)) == []
    home.set_clock(at(23))
    assert step() == ["Workshop, Wed 9 Apr 11:15"]


def test_a_clash_early_tomorrow_is_told_before_the_night(home, step):
    assert step(meeting("Flight", 21.25), meeting("Call", 21.75)) == []
    home.set_clock(at(12.3))
    assert step()[0].startswith("Clash: Flight")
