import json
import re

import pytest
from ambient_home import (
    QUIET,
    add_webhook,
    alerts,
    at,
    buffer,
    contents,
    emit,
    entries,
    event,
    insights,
    note,
    records,
    reply,
    urgent,
)
from loopback import DOWN, CutOff
from sensor_helpers import BUS

from total_recall.core.workspace.home import open_workspace
from total_recall.store.events.insights import cited_event_ids

NOTES = "Date: 2031-04-08\n- 🔴 09:00 {} <!-- dc:type=fact dc:id=o-1 dc:origin=user -->\n"


def test_a_notable_event_becomes_an_insight_with_no_model(cli, home):
    emit(home, event("Parcel arrives", 0.7, expires_at=at(9)), event("Steps counted", 0.3))
    cli.ok("rumination")
    [record], [insight] = records(home), insights(home)
    assert (insight["content"], insight["importance"]) == ("Parcel arrives", 0.7)
    assert (insight["expires"], insight["origin"]) == (at(9), "external")
    assert (record["events_processed"], record["model"]) == (2, "built-in engine")
    assert record["time_context"]["period"] == "morning"
    cli.ok("preconscious-select")
    assert entries(home) == ["Parcel arrives"]
    assert cited_event_ids(open_workspace()) == {"Parcel arrives"}


@pytest.mark.parametrize("args", [(), ("staleness",), ("--trigger", "scheduled_morning")])
def test_an_idle_run_writes_no_record(cli, home, args):
    assert cli.ok("rumination", *args) == "Nothing new.\n"
    assert records(home) == []


def test_an_unknown_trigger_lists_the_known_ones(cli, home):
    result = cli("rumination", "lunch")
    assert result.exit_code == 2
    assert "scheduled_evening" in result.stderr


def test_only_urgent_events_and_scheduled_runs_skip_the_cooldown(cli, home):
    emit(home, event("First"))
    cli.ok("rumination")
    emit(home, event("Second"), urgent("Pipe burst"))
    assert "1 waiting for the cooldown" in cli.ok("rumination")
    assert contents(home) == ["First", "Pipe burst"]
    cli.ok("rumination", "scheduled_evening")
    emit(home, event("Third"))
    home.set_clock(at(minutes=30))
    cli.ok("rumination")
    assert contents(home) == ["First", "Pipe burst", "Second", "Third"]


def test_an_event_stamped_before_the_last_run_is_not_stranded(cli, home):
    emit(home, event("First"))
    cli.ok("rumination")
    emit(home, event("Late", timestamp=at(-5)))
    cli.ok("rumination", "scheduled_morning")
    assert contents(home) == ["First", "Late"]


def test_a_malformed_line_is_reported_once_and_hides_nothing(cli, home):
    home.write(BUS, '{"id": "torn\n')
    emit(home, event("After"))
    assert "line 1 was skipped" in cli("rumination").stderr
    assert contents(home) == ["After"]
    assert cli("rumination").stderr == ""


def test_thousands_of_events_leave_the_bus_intact(cli, home):
    emit(home, *(event(f"Item {number}", 0.5) for number in range(5200)), event("Top", 0.8))
    before = home.read(BUS)
    assert cli.data("rumination")["events"] == 5201
    assert home.read(BUS) == before
    assert contents(home)[0] == "Top"
    assert contents(home)[-1].startswith("4,201 more notable events")


def test_an_event_sent_twice_gives_one_insight(cli, home):
    for _ in range(2):
        emit(home, urgent("Pipe burst"), urgent("Pipe burst"))
        cli.ok("rumination")
    assert contents(home) == ["Pipe burst"]


def test_a_dry_run_changes_nothing(cli, home):
    emit(home, urgent("Pipe burst"), event("Parcel"))
    before = home.snapshot()
    assert "2 insights" in cli.ok("rumination", "--dry-run")
    assert home.snapshot() == before


def test_every_event_reaches_the_model_most_important_first(cli, home, model):
    home.configure(models={"context_tokens": 4000})
    model.script(QUIET)
    emit(home, *(event(f"Item {number}", number / 100) for number in range(70)))
    cli.ok("rumination")
    seen = re.findall(r'"title": "Item (\d+)"', "".join(model.prompts))
    assert seen == [str(number) for number in reversed(range(70))]
    assert len(model.requests) > 1
    assert all(len(request.body) < 4000 * 4 for request in model.requests)


def test_what_arrives_during_a_call_stays_queued(cli, home, model):
    def answer(_):
        home.write(BUS, home.read(BUS) + "not json\n")
        emit(home, event("ab"))
        return QUIET

    model.script(answer, QUIET)
    emit(home, event("a"))
    cli.ok("rumination")
    cli.ok("rumination", "scheduled_morning")
    assert '"title": "ab"' in model.prompts[1]
    assert home.read(BUS).count("\n") == 3


def test_citations_become_ids_and_code_assigns_the_origin(cli, home, model):
    home.observations.write_text(NOTES.format("Ana is allergic to nuts"))
    emit(home, event("Cake order confirmed"))
    model.script(
        reply(
            note("Check the cake for nuts", sources=["e1", "[N1]"], origin="user", id="mine"),
            note("Ana avoids nuts", thread="memory", sources="n1"),
            note("Invented", sources=["e1", "e9"]),
            note("Uncited"),
        )
    )
    cli.ok("rumination")
    assert [(one["sources"], one["origin"]) for one in insights(home)] == [
        (["Cake order confirmed", "o-1"], "external"),
        (["o-1"], "agent"),
    ]
    assert records(home)[0]["monologue_fragment"] == "Hm."
    assert records(home)[0]["tokens_used"] > 0


@pytest.mark.parametrize(
    ("answer", "exit_code"),
    [
        (DOWN, 1),
        ("I cannot help.", 1),
        (QUIET, 0),
        (reply(note("The certificate can wait", 0.2, sources=["r1"])), 0),
        (reply(note("Renew the cert now!", 0.99, urgent=True, sources=["r1"])), 0),
        (reply(note("Cert and parcel", 0.99, urgent=True, sources=["r1", "e1"])), 0),
    ],
)
def test_an_urgent_event_alerts_once_whatever_the_model_does(
    cli, home, model, serve, answer, exit_code
):
    webhook = add_webhook(home, serve)
    model.script(answer)
    emit(home, event("Parcel arrives"), urgent("TLS certificate expires in 2 hours"))
    result = cli("rumination", "--json")
    assert result.exit_code == exit_code
    assert json.loads(result.stdout)["data"]["waiting"] == exit_code
    for _ in range(2):
        cli.ok("emergency-surface")
    assert alerts(webhook) == ["TLS certificate expires in 2 hours"]
    assert webhook.requests[0].json["id"] == insights(home)[0]["id"]
    cli.ok("preconscious-select")
    assert "TLS certificate" in buffer(home)


def test_two_thoughts_on_one_event_page_once(cli, home, model, serve):
    webhook = add_webhook(home, serve)
    emit(home, event("Flight cancelled"), event("Hotel booked", 0.5))
    model.script(
        reply(
            note("Rebook the flight", 0.95, urgent=True, sources=["e1"]),
            note("Warn the hotel", 0.9, urgent=True, thread="planning", sources=["e1", "e2"]),
        )
    )
    cli.ok("rumination")
    cli.ok("emergency-surface")
    assert alerts(webhook) == ["Rebook the flight"]
    cli.ok("preconscious-select")
    assert len(entries(home)) == 2


def test_a_reached_cap_is_a_warning(cli, home, model):
    home.configure(models={"budget": {"daily_tokens": 100}})
    emit(home, event("Parcel arrives"), urgent("Pipe burst"))
    result = cli("rumination")
    assert (result.exit_code, model.requests) == (0, [])
    assert "daily_tokens" in result.stderr
    assert "1 waiting" in result.stdout
    assert contents(home) == ["Pipe burst", "Parcel arrives"]


def test_unusable_replies_store_nothing_and_set_the_events_aside(cli, home, model):
    emit(home, event("Parcel arrives"))
    model.script("No.", CutOff('{"rumination_notes": ['), reply(note("Uncited")), "No.")
    assert [cli("rumination").exit_code for _ in range(3)] == [1, 1, 1]
    assert "1 set aside" in cli.ok("rumination")
    assert (len(model.requests), records(home)) == (3, [])
    model.script(reply(note("A parcel comes", sources=["e1"])))
    cli.ok("rumination", "--retry")
    assert contents(home) == ["A parcel comes"]


def test_a_model_is_called_without_events_only_for_something_new(cli, home, model):
    model.script(reply(note("Ana avoids nuts", sources=["n1"])))
    cli.ok("rumination", "scheduled_morning")
    assert model.requests == []
    home.observations.write_text(NOTES.format("Ana is allergic to nuts"))
    for hours in (0, 5, 10):
        home.set_clock(at(hours))
        echo = {"path": str(home.observations), "file": "observations.md"}
        emit(home, {"source": "filewatch", "type": "observations_updated", "payload": echo})
        cli.ok("rumination")
        cli.ok("rumination", "scheduled_evening")
    assert len(model.requests) == 1
    home.observations.write_text(NOTES.format("Ana is allergic to nuts and eggs"))
    cli.ok("rumination", "staleness")
    assert "- Ana avoids nuts" in model.prompts[1]
    cli.ok("preconscious-select")
    assert entries(home) == ["Ana avoids nuts"]


def test_a_follow_up_is_raised_the_morning_after_and_pages_nobody(cli, home, model, serve):
    webhook = add_webhook(home, serve)
    exam = note("Milo's exam is tomorrow. He is tense.", 0.8, thread="planning", sources=["e1"])
    model.script(reply(exam | {"tags": ["family"], "expires": at(29)}), QUIET)
    emit(home, event("Exam timetable"))
    cli.ok("rumination")
    [follow_up] = home.records("memory/rumination/follow-ups.jsonl")
    assert (follow_up["event"], follow_up["status"]) == ("Milo's exam is tomorrow", "pending")
    for hours, expected in ((24, 0), (30, 0), (47, 1), (48, 1), (84, 1)):
        home.set_clock(at(hours))
        cli.ok("rumination")
        cli.ok("emergency-surface")
        assert sum(text.startswith("CHECK IN:") for text in contents(home)) == expected
    assert home.records("memory/rumination/follow-ups.jsonl")[0]["status"] == "delivered"
    assert alerts(webhook) == []
