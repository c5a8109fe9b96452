from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from ambient_home import add_openclaw, append, at, entries
from conftest import NOW

from total_recall.core.clock import parse_when

BERLIN = ZoneInfo("Europe/Berlin")  # where it is Tuesday, 11:15


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "04-08 11:15"),
        ("in 2h", "04-08 13:15"),
        ("1h30m", "04-08 12:45"),
        ("In an hour and 5 minutes", "04-08 12:20"),
        ("in 1.5 hours", "04-08 12:45"),
        ("2 days from now", "04-10 11:15"),
        ("tomorrow", "04-09 09:00"),
        ("Tomorrow at 7:30", "04-09 07:30"),
        ("3 p.m. tomorrow", "04-09 15:00"),
        ("tomorrow evening", "04-09 19:00"),
        ("tonight at 8:30", "04-08 20:30"),
        ("in 2 days at 14:00", "04-10 14:00"),
        ("noon", "04-08 12:00"),
        ("9:00", "04-09 09:00"),
        ("12am", "04-09 00:00"),
        ("friday 3pm", "04-11 15:00"),
        ("tuesday 9:00", "04-15 09:00"),
        ("next monday", "04-14 09:00"),
        ("tomorrow at 9", "04-09 09:00"),
        ("friday at 3", "04-11 15:00"),
        ("tomorrow morning at 6", "04-09 06:00"),
        ("tonight at 8", "04-08 20:00"),
        ("next week", "04-14 09:00"),
        ("next month", "05-01 09:00"),
        ("last week", None),
        ("tomorrow at 31", None),
        ("3 May, 10:00", "05-03 10:00"),
        ("2031-12-01", "12-01 09:00"),
        ("2031-12-01 8:00", "12-01 08:00"),
        ("2031-12-01T08:00:00Z", "12-01 09:00"),
        ("05/06/2031", None),
        ("tomorrow 25:00", None),
        ("tomorrow 9", None),
        ("friday or monday", None),
        ("in 99999999999 weeks", None),
        ("soon", None),
        ("", None),
    ],
)
def test_times_are_read_in_the_users_zone_or_not_at_all(text, expected):
    moment = parse_when(text, datetime.fromisoformat(NOW), BERLIN)
    assert (moment and f"{moment.astimezone(BERLIN):%m-%d %H:%M}") == expected


def test_a_reminder_from_adding_to_dismissal(cli, home):
    calls = add_openclaw(home)
    home.configure(profile={"timezone": "Europe/Berlin"})
    for _ in range(2):
        id = cli.data("reminders", "add", "Call Ana", "tomorrow", "9:00")["id"]
    assert cli.ok("reminders", "list") == f"{id}  Wed 9 Apr 09:00   Call Ana\n"
    assert entries(home) == []
    for hours in (24, 25):
        home.set_clock(at(hours))
        cli.ok("preconscious-select")
        cli.ok("buffer-inject")
        assert entries(home) == ["Call Ana"]
        cli.ok("reminders", "snooze", id[2:6])
        assert entries(home) == []
    assert [f"[reminder {id}] Call Ana" in call[4] for call in calls()] == [True, True]
    cli.ok("reminders", "dismiss", id)
    assert cli.data("reminders", "list") == []


def test_a_question_in_a_buffer_of_the_shell_version_can_be_dismissed(cli, home):
    home.write(
        "memory/preconscious-buffer.md",
        "_Updated: 2031-04-08 09:00 UTC_\n"
        "🧠 **[question]** Who is home?\n  _score: 0.8 | 0h ago_\n",
    )
    cli.ok("sensor-sweep")  # any command that may write converts it
    [question] = cli.data("reminders", "list")
    cli.ok("reminders", "dismiss", question["id"])
    assert (question["kind"], entries(home)) == ("question", [])


def test_an_unreadable_time_shows_the_reminder_and_says_so(cli, home):
    append(home, "memory/rumination/reminders.jsonl", {"reminder": "Pay", "trigger_at": "soon"})
    assert "has the time 'soon'" in cli("preconscious-select").stderr
    assert entries(home) == ["Pay"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["add", "Call", "soon"], 'try "in 2h"'),
        (["add", "Call", "yesterday"], "has passed"),
        (["add", " ", "in 2h"], "no text"),
        (["dismiss", "r-nope"], "reminders list"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(cli, home, args, message):
    before = home.snapshot()
    result = cli("reminders", *args)
    assert (result.exit_code, home.snapshot()) == (2, before)
    assert message in result.stderr
