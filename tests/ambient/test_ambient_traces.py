"""`forget` removes JSON objects by their ids, so words must never be stored without one."""

import pytest
from ambient_home import add_webhook, at, emit, note, reply, urgent
from loopback import DOWN
from sensor_helpers import install, sweep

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


@pytest.fixture
def swept(cli, home):
    calendar = {"enabled": True, "url": str(home.write("a.ics", ICS))}
    install(home, "todoist", 'say([{"id": "1", "content": "Feed the zebra", "due": "2031-04-08"}])')
    home.configure(connectors={"calendar": calendar, "todoist": True})
    return {event["id"] for event in sweep(cli)}


def holders(home):
    files = (path for path in home.memory.rglob("*") if path.is_file())
    return {path.stem for path in files if b"zebra" in path.read_bytes().lower()}


def test_forgetting_the_events_leaves_none_of_their_words(cli, home, swept, model, serve):
    add_webhook(home, serve).script(DOWN)
    worry = note("Worry: a zebra's surgery", 0.8, thread="planning", tags=["health"], expires=at(3))
    actions = [
        {"insight_index": index, "action": kind, "content": "Zebra?", "trigger_at": at(1)}
        for index, kind in enumerate(["notify", "draft", "remind", "remind"])
    ]
    model.script(
        reply(worry | {"sources": ["e1"]}),
        {"actions": [{"tool": "todoist_query", "query": "search: zebra"}]},
        reply(note("Hungry zebra", sources=["i1", "l1"]), worry | {"sources": ["i1", "l1"]}),
        {"actions": actions},
    )
    cli.ok("rumination")
    emit(home, urgent("Zebra loose", 1) | {"id": "z"})
    cli.ok("rumination")
    cli.ok("ambient-actions")
    assert cli("emergency-surface").exit_code == 1
    stores = {"agenda", "follow-ups", "ambient-actions-log", "outbox", "reminders", "cycle-state"}
    assert holders(home) >= stores | {"cited", "calendar", "todoist"}
    assert list(home.memory.glob("rumination/drafts/*.md"))
    cli.ok("forget", *swept, "z", "--yes")
    assert holders(home) == set()


def test_what_was_forgotten_is_not_announced_again(cli, home, swept):
    cli.ok("forget", *swept, "--yes")
    assert (sweep(cli), holders(home)) == ([], set())
    home.write("a.ics", "BEGIN:VCALENDAR\nEND:VCALENDAR\n")
    install(home, "todoist", "say([])")
    assert [event["type"] for event in sweep(cli)] == ["event_cancelled", "task_done"]
