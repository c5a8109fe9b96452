"""Lines that anybody may have appended to the bus."""

import json

import pytest
from ambient_home import add_webhook, alerts, at, contents
from sensor_helpers import BUS

LEAK = json.dumps({"title": "Gas leak", "importance": 0.9, "urgent": True})


@pytest.mark.parametrize(
    "text",
    [
        '{"title": "deep", "a": ' + "[" * 600 + "]" * 600 + "}\n" + LEAK + "\n",
        '{"title": "torn' + LEAK + "\n",
    ],
    ids=["nested deeply", "torn"],
)
def test_odd_line_hides_no_urgent_event(cli, home, text):
    home.write(BUS, text)
    assert "Gas leak" in cli.ok("rumination")


def test_a_bus_that_is_all_read_is_read_again_once_it_changes(cli, home):
    home.write(BUS, '{"title": "Tea"}\n{"title": "Ja')
    cli.ok("rumination")
    cursor = home.read("memory/state/cursors/bus-rumination.jsonl")
    assert "read_version" in cursor
    assert cli.ok("rumination") == "Nothing new.\n"
    assert home.read("memory/state/cursors/bus-rumination.jsonl") == cursor
    for last in ("Jam", "Ham"):
        home.write(BUS, f'{{"title": "Tea"}}\n{{"title": "{last}"}}\n')
        cli.ok("rumination", "scheduled_morning")
    assert contents(home) == ["Tea", "Jam", "Ham"]


@pytest.mark.parametrize("id", [{"id": "gas"}, {}], ids=["with an id", "without"])
def test_the_same_line_alerts_again_once_its_first_alert_is_over(cli, home, serve, id):
    webhook = add_webhook(home, serve)
    for days in (0, 3):
        home.set_clock(at(days=days))
        cli.ok("sensor-sweep")
        home.write(BUS, home.read(BUS) + json.dumps(json.loads(LEAK) | id) + "\n")
        cli.ok("rumination")
        cli.ok("emergency-surface")
    assert alerts(webhook) == ["Gas leak", "Gas leak"]


def test_an_id_that_is_used_again_alerts_only_with_other_words(cli, home, serve):
    webhook = add_webhook(home, serve, max_alerts_per_day=9)
    for minutes, title in enumerate(["Door open", "Door open", "Window open"]):
        home.set_clock(at(minutes=minutes))
        line = {"id": "house", "title": title, "importance": 0.9, "expires_at": at(1 + minutes)}
        home.write(BUS, home.read(BUS) + json.dumps(line) + "\n")
        cli.ok("rumination")
        cli.ok("emergency-surface")
    assert alerts(webhook) == ["Door open", "Window open"]
