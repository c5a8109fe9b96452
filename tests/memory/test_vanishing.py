"""A missing file, a stale editor or a wrong clock is never taken for a wish to delete."""

import json
import shutil
import subprocess
import threading

import pytest
from notes import note, write_notes
from test_forget import found
from test_forget_exactly import pair  # noqa: F401

RULE, FACT = "Never push to main.", "The staging port is 8080."
REMINDERS = "memory/rumination/reminders.jsonl"


@pytest.fixture
def synced(pair):  # noqa: F811
    desk, laptop = pair
    desk.remember("--rule", RULE)
    desk.remember(FACT)
    desk.tell("We chose Postgres for billing.", "Invoices go out on Fridays.")
    settle(*pair)
    return desk, laptop


def settle(desk, laptop):
    for machine in (desk, laptop, desk):
        machine("sync")


def unmount(machine):
    (machine.memory / "vault").rename(machine.folder / "disk")
    (machine.memory / "vault").mkdir()


@pytest.mark.parametrize("gone", ["vault/*", "vault", "observations.md"])
def test_sync_stops_when_much_has_vanished_and_can_fetch_it_again(synced, gone):
    desk, laptop = synced
    before = laptop.exported()
    for path in desk.memory.glob(gone):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    refused = desk.run("sync")
    assert (refused.exit_code, "much has vanished" in refused.stderr) == (1, True)
    laptop("sync")
    desk("sync", "--missing", "restore")
    assert desk.exported() == laptop.exported() == before


def test_a_vault_that_is_mounted_again_syncs_as_if_nothing_had_happened(synced):
    desk, laptop = synced
    unmount(desk)
    desk.run("sync")
    (desk.folder / "disk").rename(desk.memory / "vault")
    settle(desk, laptop)
    assert desk.in_force() == laptop.in_force() == [RULE, FACT]


def test_compile_leaves_the_rules_while_the_vault_is_away(synced):
    desk, _ = synced
    desk("compile")
    unmount(desk)
    assert "not mounted" in desk.run("compile").stderr
    assert RULE in desk.read("INSTRUCTIONS.md")


def test_what_a_sync_deletes_is_in_the_trash_until_it_is_forgotten(synced):
    desk, laptop = synced
    unmount(desk)
    desk("sync", "--missing", "delete")
    laptop("sync")
    assert laptop.in_force() == []
    laptop("forget", "--query", "staging", "--yes")
    assert laptop.holders("8080") == []
    laptop("import", laptop.memory / "trash/2031-04-08.jsonl")
    settle(laptop, desk)
    assert desk.in_force() == laptop.in_force() == [RULE]


def test_notes_that_a_stale_editor_saves_over_go_to_the_archive(cli, home):
    cli.ok("observer", home.say("Always store prices in cents."))
    opened = home.observations.read_text()
    cli.ok("observer", home.say(RULE))
    home.observations.write_text(opened)
    assert "1 note left memory/observations.md" in cli("observer").stderr
    assert cli("observer").stderr == ""
    id = found(cli, "push to main", "observation")
    assert [one["id"] for one in cli.data("drop", "--list")] == [id]
    cli.ok("drop", "--restore", id)
    assert RULE in cli.ok("context")


def test_a_line_typed_by_hand_is_archived_when_deleted_but_not_when_edited(cli, home):
    home.write(
        "memory/observations.md", "Date: 2031-04-07\n- The kiln is red.\n- Bells ring at six.\n"
    )
    cli.ok("observer")
    home.write("memory/observations.md", "Date: 2031-04-07\n- The kiln is dark red.\n")
    cli.ok("observer")
    assert [one["text"] for one in cli.data("drop", "--list")] == ["Bells ring at six."]


def test_consolidation_and_forget_are_no_vanishing(cli, home):
    write_notes(home, note("The kiln was serviced.", "event", about="2029-01-10"), note(FACT))
    for command in (["observer"], ["dream"], ["forget", "--query", "staging", "--yes"], ["undo"]):
        cli.ok(*command)
        assert cli("observer").stderr == ""
    assert cli.data("drop", "--list") == []


@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize("command", [["sensor-sweep"], ["forget", "--query", "ancient", "--yes"]])
def test_a_program_that_holds_the_bus_open_loses_no_event(cli, home, monkeypatch, system, command):
    cli.ok("emit", input='{"title": "Ancient news"}')
    cli.ok("rumination")
    home.set_clock("2031-04-28T09:00:00Z")
    bus, is_over, sent = home.memory / "events/bus.jsonl", threading.Event(), []
    with bus.open("a") as file:
        monitor = subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, stdout=file, text=True, bufsize=1
        )

    def send():
        while not is_over.wait(0.002):
            sent.append(f"n{len(sent)}")
            print(
                json.dumps({"id": sent[-1], "title": "Tick", "importance": 0}), file=monitor.stdin
            )

    (sender := threading.Thread(target=send)).start()
    monkeypatch.setattr(
        "total_recall.core.workspace.disk.sys", type("sys", (), {"platform": system})
    )
    cli.ok(*command)
    is_over.set()
    sender.join()
    monitor.communicate('{"id": "last", "title": "Tock"}\n')
    lines = filter(str.strip, bus.read_text().splitlines())
    assert [json.loads(line)["id"] for line in lines] == [*sent, "last"]


@pytest.mark.parametrize("other", ["snooze", "dismiss", "reword"])
def test_two_edits_of_one_reminder_both_survive(pair, other):  # noqa: F811
    desk, laptop = pair
    id = desk.data("reminders", "add", "Ring Ana", "in 2h")["id"]
    settle(*pair)
    desk.set_clock("2031-04-08T12:00:00Z")
    for machine in pair:
        machine("preconscious-select")
    desk("reminders", "snooze", id, "in 5h")
    if other == "reword":
        laptop.write(REMINDERS, laptop.read(REMINDERS).replace("Ring Ana", "Ring Bob"))
    else:
        laptop("reminders", other, id, *["in 9h"] * (other == "snooze"))
    settle(*pair)
    second = {"snooze": [("Ring Ana", "21")], "dismiss": [], "reword": [("Ring Bob", "11")]}[other]
    for machine in pair:
        waiting = [
            (one["text"], one["trigger_at"][11:13]) for one in machine.data("reminders", "list")
        ]
        assert sorted(waiting) == [("Ring Ana", "17"), *second]


def test_delivery_on_one_machine_doubles_no_reminder(pair):  # noqa: F811
    desk, laptop = pair
    id = desk.data("reminders", "add", "Ring Ana", "in 2h")["id"]
    settle(*pair)
    desk.set_clock("2031-04-08T12:00:00Z")
    desk("reminders", "dismiss", id)
    laptop("preconscious-select")
    settle(*pair)
    assert desk.data("reminders", "list") == laptop.data("reminders", "list") == []


def test_notes_on_one_topic_from_two_machines_are_both_kept(pair):  # noqa: F811
    desk, _ = pair
    desk("research", "add", "Glaze chemistry")
    settle(*pair)
    for machine, notes in zip(pair, ("Ask about tin.", "Mind the lead."), strict=True):
        machine("research", "add", "Glaze chemistry", "--notes", notes)
    settle(*pair)
    assert desk.data("research", "list")[0]["notes"] == "Mind the lead. Ask about tin."


def test_a_clock_that_was_a_year_ahead_leaves_no_harm(cli, home):
    home.configure(recall={"mode": "keyword"})
    cli.ok("observer", home.say("We chose Postgres for billing.", FACT))
    cli.ok("reminders", "add", "Ring Ana", "in 5h")
    home.set_clock("2032-04-08T09:15:00Z")
    cli.ok("observer", home.say("Always indent with tabs."))
    cli.ok("remember", "The van is green.")
    cli.ok("emit", input='{"title": "Kiln is hot", "importance": 0.8}')
    for stage in ("dream", "rumination", "preconscious-select", "index"):
        cli.ok(stage)
    assert "dc:type=decision" not in home.observations.read_text()

    home.set_clock("2031-04-08T10:00:00Z")
    assert "clock was ahead" in cli("observer", home.say("Always indent with spaces.")).stderr
    for stage in ("dream", "preconscious-select"):
        cli.ok(stage)
    context = cli.ok("context")
    assert all(word in context for word in ("We chose Postgres", FACT, "spaces", "van is green"))
    assert not any(word in context for word in ("tabs", "2032", "Ring Ana"))
    assert not any(hit["timestamp"] > "2032" for hit in cli.data("recall", "tabs van kiln"))
    assert "2032" not in cli.ok("status", "--json")
    home.set_clock("2031-04-08T15:00:00Z")
    cli.ok("preconscious-select")
    assert "Ring Ana" in cli.ok("context")


def test_a_long_holiday_or_a_clock_that_is_behind_changes_no_date(cli, home):
    for time in ("2031-07-01T09:00:00Z", "2001-01-01T00:00:00Z", "2031-07-02T09:00:00Z"):
        home.set_clock(time)
        assert cli("observer", home.say(FACT, timestamp="2031-07-01T09:00:00Z")).stderr == ""
    assert {one["timestamp"][:10] for one in home.records("memory/sessions/*")} == {"2031-07-01"}


def test_a_transcript_from_a_wrong_clock_outranks_nothing_later(cli, home):
    cli.ok("observer", home.say("Always indent with tabs.", timestamp="2032-04-08T09:00:00Z"))
    home.set_clock("2031-04-09T09:00:00Z")
    cli.ok("observer", home.say("Always indent with spaces."))
    assert "tabs" not in cli.ok("context")
