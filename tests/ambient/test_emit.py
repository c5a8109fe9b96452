import json

import pytest
from sensor_helpers import BUS


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_id_and_timestamp_are_optional(cli, home):
    cli.ok("emit", input=lines({"type": "backup_failed", "payload": {"title": "Backup failed"}}))
    [event] = home.records(BUS)
    assert event["id"]
    assert (event["source"], event["timestamp"]) == ("manual", "2031-04-08T09:15:00Z")


def test_an_id_is_added_once(cli, home):
    event = {"id": "a", "type": "ping"}
    assert cli.data("emit", input=lines(event, event))["added"] == 1
    assert cli.data("emit", input=lines(event)) == {"added": 0, "repeats": 1, "ids": []}
    assert len(home.records(BUS)) == 1


def test_two_sources_that_use_one_id_both_get_through(cli, home):
    events = lines(*({"id": "1", "source": source, "type": "ping"} for source in ("ci", "door")))
    cli.ok("emit", input=events)
    cli.ok("emit", input=events)
    assert [event["id"] for event in home.records(BUS)] == ["1", "door-1"]


def test_bad_lines_are_named_and_good_ones_kept(cli, home):
    text = '{"type":"a"}\nnonsense\n{"type":"b","importance":7}\n\n{"type":"c"}\n{"type":'
    result = cli("emit", input=text)
    assert result.exit_code == 1
    assert "line 2 was skipped: it is not a JSON object" in result.stderr
    assert "line 3 was skipped: its importance is 7" in result.stderr
    assert "line 6" in result.stderr
    assert [event["type"] for event in home.records(BUS)] == ["a", "c"]


def test_a_huge_line_is_refused(cli, home):
    result = cli("emit", input=lines({"type": "x" * 2**25}, {"type": "small"}))
    assert "line 1 was skipped: it is over the limit of 32 MB" in result.stderr
    assert len(home.records(BUS)) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_input_as_windows_writes_it(cli, home, encoding):
    cli.ok("emit", input='{"title": "Café"}\r\n'.encode(encoding))
    assert home.records(BUS)[0]["payload"] == {"title": "Café"}


def test_secrets_do_not_reach_the_bus(cli, home):
    cli.ok("emit", input=lines({"title": "Use postgres://app:hunter2hunter2@db/app"}))
    assert "hunter2" not in home.read(BUS)


def test_dry_run_lists_the_events(cli, home):
    before = home.snapshot()
    assert "manual/event  Hello" in cli.ok("emit", "--dry-run", input=lines({"title": "Hello"}))
    assert home.snapshot() == before
