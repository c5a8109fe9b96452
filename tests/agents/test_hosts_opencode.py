"""OpenCode's store, in both of its schemas."""

import json
import sqlite3
from contextlib import closing

import pytest
from test_hosts import archived
from transcript_databases import database_of, opencode_rows

SAID = ["Invoices go out on Fridays.", "Noted.", "Please list the missing-ledger folder.", "Noted."]
STORE = ".local/share/opencode/opencode.db"
both = pytest.mark.parametrize("version", [1, 2])


@pytest.fixture(autouse=True)
def on_that_day(home):
    home.set_clock("2027-01-04T06:00:00Z")


def install(home, rows):
    home.write(home.folder / STORE, "").write_bytes(database_of(rows.encode()))


@both
def test_dialogue_commands_and_edits_are_read_once(cli, home, version):
    install(home, opencode_rows(version))
    cli.ok("observer")
    cli.ok("observer", "--recover", home.folder / STORE)
    assert archived(home) == SAID
    assert set(archived(home, "project")) == {"/home/ana/shop"}
    done = [one for one in home.records("memory/sessions/*.jsonl") if "type" in one]
    assert [one["type"] for one in done] == ["command", "edit"]
    assert "No such file or directory" in done[0]["text"]
    assert done[0]["session"].startswith("ses_d20f")


@both
def test_only_a_prompt_of_opencode_run_is_a_scripts(cli, home, version):
    install(home, opencode_rows(version).replace(f'\\"{SAID[0]}\\"', SAID[0]))
    cli.ok("observer")
    assert archived(home, "origin") == ["user", "agent", "agent", "agent"]


@both
def test_a_reply_is_read_when_it_is_whole_or_another_has_followed(cli, home, version):
    whole = opencode_rows(version)
    growing = whole.replace('"completed":17', '"started":17')
    install(home, growing)
    cli.ok("observer")
    assert archived(home) == SAID[:3]
    install(home, whole)
    cli.ok("observer")
    assert archived(home) == SAID


@both
def test_a_store_that_grows_row_by_row_gives_the_same(cli, home, version):
    def written(row):
        """A reply's row is completed last. That of a prompt is there before its words."""
        row = json.loads(row)
        is_reply = "completed" in row.get("data", {}).get("time", {})
        return row["time_updated" if is_reply else "time_created"]

    rows = sorted(opencode_rows(version).splitlines(), key=written)
    for end in range(1, len(rows) + 1):
        install(home, "\n".join(rows[:end]))
        cli.ok("observer")
    assert archived(home) == SAID


@both
def test_a_subagent_is_left_out(cli, home, version):
    install(home, opencode_rows(version).replace('"parent_id":null', '"parent_id":"ses_1"'))
    cli.ok("observer")
    assert archived(home) == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("CREATE TABLE session_v3 (id)", "the table session_v3"),
        ("ALTER TABLE session_v2 RENAME COLUMN directory TO place", "no such column: directory"),
    ],
)
def test_a_newer_schema_is_named(cli, home, change, named):
    install(home, opencode_rows(2))
    with closing(sqlite3.connect(home.folder / STORE)) as database:
        database.execute(change)
    result = cli("observer")
    assert (result.exit_code, archived(home)) == (1, [])
    assert f"does not know ({named})" in result.stderr


@both
def test_a_reply_that_was_abandoned_is_read_as_it_is(cli, home, version):
    home.set_clock("2027-01-06T06:00:00Z")
    install(home, opencode_rows(version).replace('"completed":17', '"started":17'))
    cli.ok("observer")
    assert archived(home) == SAID
