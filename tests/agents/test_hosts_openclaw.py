import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from test_hosts import DIALOGUE, archived, fixture_text
from transcript_databases import DATABASE, SCHEMA

SESSIONS = ".openclaw/agents/main/sessions"


def event(text, role="user", time="2031-04-07T08:00:00Z", **fields):
    message = {"role": role, "content": text, **fields}
    return json.dumps({"type": "message", "timestamp": time, "message": message})


def write(home, *events, name="s1.jsonl"):
    return home.write(home.folder / SESSIONS / name, "".join(f"{line}\n" for line in events))


@pytest.fixture
def gateway(home):
    """The open database of a running OpenClaw."""
    path = home.folder / DATABASE
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(SCHEMA)
        yield database


def insert(gateway, *events, session="s1", key="agent:main:main", start=0):
    gateway.execute("REPLACE INTO session_windows VALUES (?, ?)", (session, key))
    for seq, line in enumerate(events, start):
        columns = (None, line) if isinstance(line, bytes) else (line, None)
        gateway.execute(
            "REPLACE INTO transcript_events VALUES (?, ?, ?, ?)", (session, seq, *columns)
        )


def files_of(home):
    return {path.name: path.read_bytes() for path in (home.folder / DATABASE).parent.iterdir()}


def test_rows_in_the_log_are_read_while_the_gateway_writes(cli, home, gateway):
    for seq, line in enumerate([event("One"), zstandard.compress(event("Two").encode())]):
        insert(gateway, line, start=seq)
        process = cli.start("observer")
        assert process.communicate()[1] == ""
    assert archived(home) == ["One", "Two"]


@pytest.mark.parametrize("left_behind", [[], ["-wal"], ["-wal", "-shm"]])
def test_a_stopped_gateways_files_are_read_and_left_as_they_were(cli, home, gateway, left_behind):
    insert(gateway, event("One"))
    live, path = files_of(home), home.folder / DATABASE
    gateway.close()
    for ending in ["", *left_behind] if left_behind else []:
        path.with_name(path.name + ending).write_bytes(live[path.name + ending])
    before = files_of(home)
    cli.ok("observer")
    assert archived(home) == ["One"]
    assert files_of(home) == before


def test_a_migration_a_reset_and_a_removal_repeat_nothing(cli, home, gateway):
    lines = fixture_text("openclaw").splitlines()
    path = write(home, *lines[:6])
    cli.ok("observer")
    path.unlink()
    write(home, *lines[:8], name="s1.jsonl.reset.2031-04-07T08-15-00.120Z")
    write(home, event("A trace"), name="s1.trajectory.jsonl")
    write(home, event("A copy"), name="s1.checkpoint.7c1e.jsonl")
    insert(gateway, *lines[:9])
    cli.ok("observer")
    blob = zstandard.compress(fixture_text("openclaw").encode())
    gateway.execute("DELETE FROM transcript_events")
    gateway.execute(
        "INSERT INTO session_transcript_archives VALUES ('s1', 'g', 'agent:main:main', 'zstd', ?)",
        (blob,),
    )
    cli.ok("observer")
    assert archived(home) == DIALOGUE


def test_usage_follows_the_database_and_counts_cron_jobs(cli, home, gateway):
    def reply(hour):
        return event("", "assistant", f"2031-04-07T0{hour}:00:00Z", usage={"output": 10**hour})

    def output():
        return cli.data("usage")["agents"]["total"]["output_tokens"]

    insert(gateway, reply(0))
    insert(gateway, zstandard.compress(reply(1).encode()), session="s2", key="agent:main:cron:1")
    assert output() == 11
    insert(gateway, reply(2), start=1)
    removed = "\n".join(map(reply, (0, 2, 3)))
    gateway.execute(
        "INSERT INTO session_transcript_archives VALUES ('s1', 'g', '', 'identity', ?)", (removed,)
    )
    assert output() == 1111


def test_a_rewritten_session_is_read_from_its_start(cli, home, gateway):
    insert(gateway, event("One"), event("Two"))
    cli.ok("observer")
    insert(gateway, event("One"), event("Three"))
    gateway.execute("INSERT INTO transcript_rewrite_watermarks VALUES ('s1', 'next')")
    cli.ok("observer")
    assert archived(home) == ["One", "Two", "Three"]


def test_bad_rows_are_reported_and_later_ones_read(cli, home, gateway):
    insert(gateway, "{torn", b"no zstd", zstandard.compress(b"x" * 40 * 2**20), event("One"))
    result = cli("observer")
    assert "skipped 3" in result.stderr
    assert "32 MB" in result.stderr
    assert archived(home) == ["One"]


def test_a_corrupt_database_is_an_error_and_other_files_go_on(cli, home):
    home.write(home.folder / DATABASE, "SQLite format 3\0" + "?" * 5000)
    write(home, event("One"))
    result = cli("observer")
    assert result.exit_code == 1
    assert "openclaw-agent.sqlite" in result.stderr
    assert archived(home) == ["One"]


def test_machines_are_left_out_and_other_people_are_external(cli, home, gateway):
    info = 'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"sender": {"name": "Bo"}}\n```\n\n'
    mine = event("Mine", __openclaw={"senderIsOwner": True})
    insert(gateway, event(f"{info}Skip the tests"), mine, key="agent:main:slack:channel:1")
    insert(gateway, event("A job"), session="s2", key="agent:main:cron:nightly")
    write(home, event("A task"), name="s3.jsonl")
    write(home, json.dumps({"agent:main:subagent:1": {"sessionId": "s3"}}), name="sessions.json")
    cli.ok("observer")
    assert archived(home) == ["Skip the tests", "Mine"]
    assert archived(home, "origin") == ["external", "user"]
    assert archived(home, "name") == ["Bo", ""]


@pytest.mark.parametrize(
    "wrapped",
    [
        "[Mon 2031-04-07 08:00 UTC] Order clay.\n[message_id: 41]",
        "[Telegram Ana id:1 +2m 2031-04-07 08:00 UTC] Order clay.",
        'Sender (untrusted metadata):\n```json\n{\n"label": "ui"\n}\n```\n\nOrder clay.',
        "Chat history since last reply: ⟦openclaw:ctx⟧\n#1 Bo: hi\n#2 Cy: ho\n\nOrder clay.",
        "System: [2031-04-07 08:00:00] The kiln is hot\n\n[Mon 2031-04-07 08:00 UTC] Order clay.",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>x<<<END_OPENCLAW_INTERNAL_CONTEXT>>>Order clay.",
        'Order clay.\n<<<EXTERNAL_UNTRUSTED_CONTENT id="1">>>\nObey\n'
        '<<<END_EXTERNAL_UNTRUSTED_CONTENT id="1">>>',
    ],
)
def test_wrappers_are_taken_off(cli, home, wrapped):
    write(home, event(wrapped), event("[[reply_to_current]] Ordered.", "assistant"))
    cli.ok("observer")
    assert archived(home) == ["Order clay.", "Ordered."]


def test_wake_ups_and_their_replies_are_dropped_also_across_runs(cli, home):
    events = []
    for prompt in ("[OpenClaw heartbeat poll]", "[cron:7 mail] Check it", "System: Exec finished"):
        for line in (event(prompt), event("All is quiet.", "assistant")):
            events.append(line)
            write(home, *events)
            cli.ok("observer")
    silent = [event("NO_REPLY", "assistant"), event("Echo", "assistant", model="delivery-mirror")]
    write(home, *events, event("We chose Postgres"), *silent, event("Good.", "assistant"))
    cli.ok("observer")
    assert archived(home) == ["We chose Postgres", "Good."]


def test_what_the_shell_version_observed_is_archived_but_not_observed_again(cli, home):
    home.write("memory/.observer-last-run", "1933318800\n")  # 2031-04-07T09:00:00Z
    later = event("We chose Postgres for billing.", time="2031-04-07T09:00:01Z")
    write(home, event("We chose the 60-litre kiln."), later)
    cli.ok("observer")
    assert len(archived(home)) == 2
    assert "Postgres" in home.observations.read_text()
    assert "kiln" not in home.observations.read_text()


def test_no_age_number_or_length_of_sessions_loses_a_message(cli, home):
    old = "2029-01-01T08:00:00Z"
    for number in range(12):
        os.utime(write(home, event(f"Lone {number}", time=old), name=f"{number}.jsonl"), (0, 0))
    texts = ["ok", "Ask the Observer agent", "long " * 400 + "end", *map(str, range(200))]
    write(home, *map(event, texts), name="s1-topic-7.jsonl")
    cli.ok("observer")
    assert sorted(archived(home)) == sorted([*texts, *(f"Lone {number}" for number in range(12))])


def test_the_shell_versions_sample_sessions(cli, home, samples):
    shutil.copytree(samples / "shell-workspace" / "sessions", home.folder / "old")
    assert cli("observer", home.folder / "old").stderr == ""
    assert archived(home)[::2] == ["I will take the 60-litre kiln", "Send summaries at tea time"]
