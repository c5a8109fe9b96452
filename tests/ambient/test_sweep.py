import json
import os
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from sensor_helpers import BUS, failed_sweep, sweep, types, values

from total_recall.ambient.sensors.sources import failing_connectors
from total_recall.core.workspace.home import open_workspace


def drop_in(home, name, script, **options):
    home.write(f"{name}.sh", f"#!/bin/sh\n{script}\n").chmod(0o755)
    command = f"./{name}.sh"
    home.configure(
        connectors={"commands": {name: {"command": command, **options} if options else command}}
    )


def say(title, **fields):
    return f"echo '{json.dumps({'title': title, **fields})}'"


def test_a_changed_file_is_announced_once(cli, home):
    home.write("memory/favorites.md", "tea\n")
    assert sweep(cli) == []
    home.write("memory/favorites.md", "tea and cake\n")
    [event] = sweep(cli)
    assert (event["type"], event["importance"]) == ("observations_updated", 0.6)
    assert event["payload"]["size_delta"] == 9
    assert sweep(cli) == []
    assert home.records(BUS) == [event]


def test_watched_files_of_one_name_are_told_apart(cli, home):
    home.configure(connectors={"filewatch": {"watch_files": ["a/todo.md", "b/todo.md"]}})
    for text in ("one", "one, two"):
        home.write("a/todo.md", text)
        home.write("b/todo.md", text)
        events = sweep(cli)
    assert len({event["id"] for event in events}) == 2


def test_filewatch_carries_on_from_the_shell_version(cli, home):
    state = {
        f"fw-{name}.md": {"mtime": "100", "size": "3"} for name in ("favorites", "observations")
    }
    home.write("memory/sensor-state/filewatch.json", json.dumps(state))
    os.utime(home.write("memory/favorites.md", "tea"), (100, 100))
    home.write("memory/observations.md", "changed")
    assert values(sweep(cli), "file") == ["observations.md"]


def test_what_a_program_prints_at_every_sweep_is_announced_once(cli, home):
    drop_in(home, "disk", f"{say('Disk is full')}; {say('Fan broke', id='fan')}")
    events = sweep(cli)
    assert [(event["source"], event["payload"]["title"]) for event in events] == [
        ("disk", "Disk is full"),
        ("disk", "Fan broke"),
    ]
    (home.root / BUS).unlink()
    home.set_clock("2032-01-01T00:00:00Z")
    assert sweep(cli) == []


def test_words_that_return_after_a_silence_are_news_but_an_id_is_not(cli, home):
    script = f"{say('Backup failed')}; {say('Fan broke', id='fan')}"
    for day, printed in ((8, script), (9, "true"), (10, script)):
        home.set_clock(f"2031-04-{day:02}T09:00:00Z")
        drop_in(home, "nas", printed)
        events = sweep(cli)
    assert values(events, "title") == ["Backup failed"]


def test_one_failure_does_not_stop_the_rest(cli, home):
    drop_in(home, "broken", f"{say('Before the end')}; echo 'no route' >&2; exit 3")
    drop_in(home, "chatty", "echo hello")
    drop_in(home, "good", say("Fine"))
    home.configure(connectors={"commands": {"missing": "./missing.sh"}})
    error, events = failed_sweep(cli)
    assert "commands.broken: broken.sh exited with status 3: no route" in error
    assert "commands.chatty: it printed no event" in error
    assert "commands.missing: cannot run" in error
    assert values(events, "title") == ["Before the end", "Fine"]


def test_a_bad_line_among_good_ones_is_a_warning(cli, home):
    drop_in(home, "mixed", f"echo oops; {say('Fine')}")
    result = cli("sensor-sweep")
    assert result.exit_code == 0
    assert "commands.mixed: line 1 was skipped" in result.stderr


def test_connectors_run_side_by_side(cli, home):
    os.mkfifo(home.root / "pipe")  # neither end opens without the other
    drop_in(home, "reader", "cat pipe", timeout_seconds=10)
    drop_in(home, "writer", f"{say('Passed along')} > pipe", timeout_seconds=10)
    assert values(sweep(cli), "title") == ["Passed along"]


def test_a_timeout_ends_the_program_and_its_children(cli, home):
    drop_in(home, "stuck", "sleep 600 & echo $! > child; wait", timeout_seconds=0.5)
    assert "did not finish in 0.5 s" in failed_sweep(cli)[0]
    status = subprocess.run(
        ["cat", f"/proc/{home.read('child').strip()}/stat"], capture_output=True
    )
    assert not status.stdout or b") Z" in status.stdout


def test_only_polls_one_connector(cli, home):
    drop_in(home, "one", say("One"))
    drop_in(home, "two", say("Two"))
    assert values(sweep(cli, "--only", "two"), "title") == ["Two"]
    result = cli("sensor-sweep", "--only", "filewach")
    assert result.exit_code == 2
    assert "did you mean filewatch?" in result.stderr


def test_dry_run_lists_events_and_marks_nothing(cli, home):
    drop_in(home, "door", say("Door is open"))
    before = home.snapshot()
    assert "door/event  Door is open" in cli.ok("sensor-sweep", "--dry-run")
    assert home.snapshot() == before


def test_nothing_is_marked_seen_that_did_not_reach_the_bus(cli, home):
    drop_in(home, "door", say("Door is open"))
    (home.root / BUS).mkdir()
    assert cli("sensor-sweep").exit_code == 1
    (home.root / BUS).rmdir()
    assert values(sweep(cli), "title") == ["Door is open"]


def test_sweeps_at_once_double_nothing(cli, home):
    drop_in(home, "door", f"sleep 0.2; {say('Door is open')}")
    sweeps = [cli.start("sensor-sweep") for _ in range(3)]
    assert [process.communicate()[1] for process in sweeps] == [""] * 3
    assert len(home.records(BUS)) == 1


def test_three_failures_are_announced_once_and_so_is_the_recovery(cli, home):
    drop_in(home, "door", "echo 'battery is flat' >&2; exit 1")
    rounds = [failed_sweep(cli)[1] for _ in range(4)]
    assert [types(events) for events in rounds] == [[], [], ["connector_failing"], []]
    [failing] = failing_connectors(open_workspace())
    assert (failing.name, failing.failures) == ("commands.door", 4)
    assert "battery is flat" in failing.error
    drop_in(home, "door", "true")
    recovered = sweep(cli)
    assert types(recovered) == ["connector_recovered"]
    assert values(recovered, "key") == values(rounds[2], "key")
    assert failing_connectors(open_workspace()) == []


def test_switching_a_failing_connector_off_withdraws_its_warning(cli, home):
    drop_in(home, "door", "exit 1")
    for _ in range(3):
        failed_sweep(cli)
    drop_in(home, "door", "exit 1", enabled=False)
    assert types(sweep(cli)) == ["connector_recovered"]


def test_the_bus_is_pruned_behind_its_reader(cli, home):
    cli.ok("emit", input='{"id": "read", "type": "a"}')
    cli.ok("rumination")
    workspace = open_workspace()
    cli.ok("emit", input='{"id": "unread", "type": "b"}')
    assert cli.data("sensor-sweep")["pruned"] == 0
    home.set_clock((workspace.now() + timedelta(hours=49)).isoformat())
    with workspace.lock("rumination"):
        assert cli.data("sensor-sweep")["pruned"] == 0
    assert cli.data("sensor-sweep")["pruned"] == 1
    assert [event["id"] for event in home.records(BUS)] == ["unread"]


def test_a_pruned_event_that_an_insight_cites_is_kept(cli, home):
    cli.ok("emit", input='{"id": "cited", "title": "Boiler leaks", "importance": 0.9}')
    cli.ok("rumination")
    home.set_clock("2031-04-11T09:15:00Z")
    assert cli.data("sensor-sweep")["pruned"] == 1
    assert [event["id"] for event in home.records("memory/events/cited.jsonl")] == ["cited"]


@pytest.mark.parametrize(
    "before",
    ['{"title": "torn', '{"id": "cited", "title": "Boiler", "importance": "high"}\n'],
    ids=["on a torn line", "after a bad line with its id"],
)
def test_pruning_keeps_a_cited_event_beside_a_damaged_one(cli, home, before):
    home.write(BUS, before + '{"id": "cited", "title": "Boiler leaks"}\n')
    cli.ok("rumination")
    home.set_clock("2031-04-11T09:15:00Z")
    sweep(cli)
    assert home.read(BUS) == ""
    assert values(home.records("memory/events/cited.jsonl"), "title") == ["Boiler leaks"]


def test_what_the_shell_version_consumed_is_pruned_by_its_own_time(cli, home):
    times = {"old": "2031-04-01T09:00:00Z", "recent": "2031-04-08T09:00:00Z"}
    for id, time in times.items():
        line = json.dumps({"id": id, "type": "a", "timestamp": time, "consumed": True})
        home.write(BUS, f"{home.read(BUS)}{line}\n")
    sweep(cli)
    assert [event["id"] for event in home.records(BUS)] == ["recent"]


def test_every_key_of_the_shell_version_is_accepted(cli, home):
    gog = {"enabled": False, "provider": "gog", "account": "", "keyring_password": ""}
    home.configure(
        connectors={
            "high_importance_senders": ["school"],
            "scoring": {"model": "v/m", "batch_size": 9, "sender_cache_file": "./cache.json"},
            "calendar": {**gog, "calendar_id": "primary", "lookahead_days": 2, "max_events": 50},
            "gmail": {**gog, "query": "newer_than:3h", "unread_query": "x", "max_messages": 20},
            "ionos": {"account": "ionos", "query": "recent", "unread_limit": 10},
            "linkedin": {"enabled": True, "node_name": "desk", "wait_seconds": 25},
        }
    )
    result = cli("sensor-sweep")
    assert (result.exit_code, result.stderr) == (0, "")


def test_the_example_connector(cli, home):
    repository = Path(__file__).parents[2]
    example = repository / "examples" / "disk-space.sh"
    assert example.read_text() in (repository / "docs/extending.md").read_text()
    home.configure(connectors={"commands": {"roomy": [str(example), "101"]}})
    assert sweep(cli) == []
    home.configure(connectors={"commands": {"disk": [str(example), "0"]}})
    assert types(sweep(cli)) == ["disk_full"]
