"""`tick` starts a stage when it is due and has work, and at no other time."""

import json

import pytest
from test_run import STAGES, add_connector, webhook  # noqa: F401


@pytest.fixture
def tick(cli, home):
    home.configure(recall={"mode": "keyword"}, hosts={"chat_folders": ["~/chats"]})

    def at(time, *options):
        home.set_clock(f"2031-04-{time}:00Z")
        return cli.data("tick", *options)["started"]

    return at


def test_only_the_stages_with_work_are_started(cli, home, tick, webhook):  # noqa: F811
    assert tick("08T12:00") == STAGES
    tick("08T12:15")  # takes up what the first pass wrote
    assert tick("08T12:30") == tick("08T14:30") == []
    assert cli.data("status")["stages"]["observer"]["last_checked"] == "2031-04-08T14:30:00Z"

    cli.ok(
        "emit", input=json.dumps({"title": "Water on the floor", "importance": 1, "urgent": True})
    )
    assert tick("08T14:33") == ["rumination", "preconscious-select", "emergency-surface"]
    assert len(webhook.requests) == 1

    home.say("We chose Postgres for billing.", file="chats/a.jsonl")
    assert "observer" not in tick("08T14:36")
    assert {"observer", "index"} <= set(tick("08T14:45"))
    cli.ok("remember", "--rule", "Never push to main.")
    assert "compile" in tick("08T15:00")
    assert "Never push" in home.read("INSTRUCTIONS.md")


def test_work_that_only_the_clock_brings_is_started(cli, home, tick, webhook):  # noqa: F811
    home.configure(notifications={"brief": {"enabled": True, "hour": 8}})
    tick("08T05:00")
    event = {"title": "The certificate expires", "importance": 0.9, "urgent": True}
    cli.ok("emit", input=json.dumps(event))
    cli.ok("reminders", "add", "Call Ana", "in 1h")
    tick("08T05:03")
    assert tick("08T05:06") == []
    assert "preconscious-select" in tick("08T06:00")
    assert not webhook.requests
    assert "emergency-surface" in tick("08T07:00")  # quiet hours are over
    assert "emergency-surface" not in tick("08T07:57")
    assert "emergency-surface" in tick("08T08:00")
    assert len(webhook.requests) == 2


def test_what_was_slept_through_runs_once_on_waking(home, tick):
    tick("08T22:00")
    woken = tick("11T08:30", "--dry-run")
    assert [name for name in woken if name in STAGES] == STAGES
    assert [name for name in woken if name not in STAGES] == ["rumination-scheduled_morning"]
    assert "rumination-scheduled_morning" not in tick("11T13:00", "--dry-run")
    assert "dream" in tick("11T13:00")
    assert "dream" not in tick("12T02:59", "--dry-run")
    assert "dream" in tick("12T03:00", "--dry-run")


@pytest.mark.parametrize(("last_run", "is_made_up"), [("06:58", True), ("07:01", False)])
def test_a_first_tick_makes_up_the_morning_only_if_it_was_missed(
    cli, home, tick, last_run, is_made_up
):
    home.set_clock(f"2031-04-08T{last_run}:00Z")
    cli.ok("rumination")
    assert ("rumination-scheduled_morning" in tick("08T08:00", "--dry-run")) == is_made_up


def test_the_evening_is_the_users_evening(cli, home, tick):
    home.configure(profile={"timezone": "Asia/Tokyo"})
    cli.ok("rumination")
    assert "rumination-scheduled_evening" not in tick("08T09:59", "--dry-run")
    assert "rumination-scheduled_evening" in tick("08T10:00", "--dry-run")


def test_a_stage_that_failed_is_shown_and_tried_again(cli, home, tick):
    add_connector(home, "exit 3")
    tick("08T12:00")
    failing = [name for name, one in cli.data("status")["stages"].items() if one["failing"]]
    assert failing == ["sensor-sweep"]
    assert "sensor-sweep" in tick("08T12:15", "--dry-run")
