"""`forget` removes JSON objects by their ids, so words must never be stored without one."""

import json

import pytest
from ambient_home import add_webhook, at, insights, note, reply
from loopback import DOWN
from sensing import install, sweep

ICS = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Zebra surgery
LOCATION:Zebra clinic
DTSTART:20310408T110000Z
DTEND:20310408T120000Z
END:VEVENT
END:VCALENDAR
"""


def without(value, ids):
    """What is left of JSON once the objects that name one of the ids are gone."""
    if isinstance(value, list):
        return [rest for item in value if (rest := without(item, ids)) is not None]
    if not isinstance(value, dict):
        return value
    if not ids.isdisjoint(
        map(str, [value.get("id"), value.get("insight"), *value.get("sources", [])])
    ):
        return None
    return {key: rest for key, item in value.items() if (rest := without(item, ids)) is not None}


@pytest.fixture
def swept(cli, home):
    calendar = {"enabled": True, "url": str(home.write("a.ics", ICS))}
    install(home, "todoist", 'say([{"id": "1", "content": "Feed the zebra", "due": "2031-04-08"}])')
    home.configure(connectors={"calendar": calendar, "todoist": True})
    return {event["id"] for event in sweep(cli)}


def test_no_file_holds_words_without_an_id(cli, home, swept, model, serve):
    add_webhook(home, serve).script(DOWN)
    worry = note("Zebra surgery", 0.9, thread="planning", tags=["health"], expires=at(3))
    kinds = ["ask", "ask", "draft", "remind", "notify"]
    actions = [
        {"insight_index": 0, "action": kind, "content": "Zebra?", "trigger_at": at(1)}
        for kind in kinds
    ]
    model.script(
        reply(worry | {"sources": ["e1"]}),
        {"actions": [{"tool": "todoist_query", "query": "search: zebra"}]},
        reply(note("Feed the zebra first", sources=["l1"])),
        {"actions": actions},
    )
    cli.ok(
        "emit",
        input=json.dumps({"id": "z", "title": "Zebra loose", "importance": 1, "urgent": True}),
    )
    cli.ok("rumination")
    cli.ok("ambient-actions")
    ids = swept | {"z"} | {insight["id"] for insight in insights(home)}
    holders = set()
    for path in home.memory.rglob("*.json*"):
        if "zebra" in path.read_text().lower():
            holders.add(path.stem)
            rest = without([json.loads(line) for line in path.read_text().splitlines()], ids)
            assert "zebra" not in str(rest).lower(), path
    assert holders >= {
        "agenda",
        "follow-ups",
        "ambient-actions-log",
        "outbox",
        "reminders",
        "cited",
    }
    [draft] = home.memory.glob("rumination/drafts/*.md")
    assert f"_Insight: {insights(home)[0]['id']}_" in draft.read_text()


def test_what_a_sensor_has_lost_the_words_of_is_not_announced_again(cli, home, swept):
    states = [home.memory / f"sensor-state/{name}.json" for name in ("calendar", "todoist")]
    for path in states:
        path.write_text(json.dumps(without(json.loads(path.read_text()), swept)))
    home.write("memory/events/bus.jsonl", "")
    assert sweep(cli) == []
    assert not any("zebra" in path.read_text().lower() for path in states)
    home.write("a.ics", "BEGIN:VCALENDAR\nEND:VCALENDAR\n")
    install(home, "todoist", "say([])")
    assert [event["type"] for event in sweep(cli)] == ["event_cancelled", "task_done"]
