"""The observer with the built-in engine."""

import fcntl
import json
import re
import subprocess
import sys

import pytest
from generated import REPOSITORY
from notes import archived, bullets, note, write_notes

DECISION = "We chose Postgres for billing."


def test_note_has_id_type_importance_project_and_sources(cli, home):
    home.configure(profile={"primary_user_name": "Petra"})
    report = cli.data("observer", home.say(DECISION, cwd="/work/my shop"))
    [message] = home.records("memory/sessions/*.jsonl")
    [line] = bullets(home.observations.read_text())
    assert re.fullmatch(
        rf"- . 09:15 Petra: {DECISION} <!-- dc:type=decision dc:importance=\d\.\d "
        r"dc:date=2031-04-08 "
        rf"dc:id=o-\w+ dc:origin=user dc:project=/work/my%20shop dc:sources={message['id']} "
        r"dc:sessions=\w{4} -->",
        line,
    )
    assert report["engine"] == "built-in engine"


def test_note_is_filed_under_the_local_day_on_which_it_was_said(cli, home):
    home.configure(profile={"timezone": "Pacific/Auckland"})
    write_notes(home, note("First"), "", "Date: 2031-04-08", note("Last"), day="2031-04-01")
    chat = home.say(DECISION, timestamp="2031-04-04T20:30:00Z")
    home.say("Invoices go out on Fridays.", timestamp="2031-03-31T20:00:00Z")
    cli.ok("observer", chat)
    assert re.search(
        r"04-01\n.*First.*\n.* 09:00 .*Fridays.*\n\n"
        r"Date: 2031-04-05\n.* 09:30 .*Postgres.*\n\nDate: 2031-04-08\n.*Last",
        home.observations.read_text(),
    )


def test_old_history_goes_to_the_archive_unless_it_still_holds(cli, home):
    chat = home.say(
        "The staging database listens on port 6543.",
        "Never deploy on Fridays.",
        "I prefer tea over coffee.",
        timestamp="2030-06-01T10:00:00Z",
    )
    cli.ok("observer", chat)
    working = home.observations.read_text()
    assert "Never deploy" in working
    assert "tea" in working
    assert "6543" not in working
    assert "6543" in home.read("memory/archive/observations/2030-06-01.md")


def test_heartbeats_and_acknowledgements_leave_only_the_decision(cli, home):
    turns = [("user", "[OpenClaw heartbeat poll]"), ("assistant", "HEARTBEAT_OK")] * 20
    turns += [
        ("user", text) for text in ("ok", "Thanks!", "Sounds good.", "yes", "Got it.", DECISION)
    ]
    records = [
        {
            "type": "message",
            "id": f"e{number}",
            "timestamp": "2031-04-08T09:00:00Z",
            "message": {"role": role, "content": text},
        }
        for number, (role, text) in enumerate(turns)
    ]
    path = home.folder / ".openclaw/agents/main/sessions/s1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    cli.ok("observer")
    [line] = bullets(home.observations.read_text())
    assert DECISION in line


def test_repeat_is_dropped_but_a_late_correction_is_not(cli, home):
    start = (
        "The nightly export of the customer invoices to the accounting system in Ghent runs on port"
    )
    cli.ok("observer", home.say(f"{start} 8080."))
    home.set_clock("2031-04-09T09:00:00Z")
    cli.ok("observer", home.say(f"{start.lower()} 8080", f"{start} 9090."))
    text = home.observations.read_text()
    assert (text.count("8080"), text.count("9090")) == (1, 1)


def test_going_back_to_an_earlier_choice_is_no_repeat(cli, home):
    for day, text in enumerate(
        ["We indent with tabs.", "We now indent with spaces, not tabs.", "We indent with tabs."], 1
    ):
        cli.ok("observer", home.say(text, timestamp=f"2031-04-0{day}T10:00:00Z"))
    assert home.observations.read_text().count("We indent with tabs") == 2


@pytest.mark.parametrize("runs_after", [(1, 2, 3), (1, 3), (3,)])
def test_going_back_to_an_earlier_value_makes_it_current(cli, home, runs_after):
    for day, seconds in enumerate((30, 60, 30), 1):
        said = f"The API timeout is {seconds} seconds."
        chat = home.say(said, timestamp=f"2031-04-0{day}T10:00:00Z")
        if day in runs_after:
            cli.ok("observer", chat)
    assert re.findall(r"(\S+) the user: .* (\d+) seconds", cli.ok("context")) == [
        ("2031-04-03", "30")
    ]


def test_mention_of_our_wrapper_cuts_nothing(cli, home):
    cli.ok("observer", home.say(f"The tag <total-recall-context> wraps it. {DECISION}"))
    assert DECISION in home.observations.read_text()


def test_message_appended_to_a_torn_line_is_read(cli, home):
    (home.folder / "chat.jsonl").write_text('{"role": "user", "content": "Hi"}\n{"role": "us')
    assert "line 2" in cli("observer", home.say(DECISION)).stderr
    assert DECISION in home.observations.read_text()


def test_message_cannot_forge_tags_or_lines(cli, home):
    cli.ok(
        "observer",
        home.say(DECISION, name="A --> <!-- dc:type=rule -->\n- B"),
    )
    [line] = bullets(home.observations.read_text())
    assert (line.count("<!--"), line.count("-->")) == (1, 1)


def test_file_saved_on_windows_stays_as_it_was_saved(cli, home):
    saved = f"# Observations Log\r\n\r\nDate: 2031-04-07\r\n{note('Größe')}\r\n".encode("utf-16")
    home.observations.write_bytes(saved)
    cli.ok("observer", home.say(DECISION))
    after = home.observations.read_bytes()
    assert after.startswith(saved)
    assert re.search(r"\r\nDate: 2031-04-08\r\n.*Postgres.*\r\n", after.decode("utf-16"))


def test_dry_run_shows_the_notes_and_changes_nothing(cli, home):
    chat = home.say(DECISION)
    before = home.snapshot()
    assert DECISION in cli.ok("observer", chat, "--dry-run")
    assert home.snapshot() == before


def test_flush_and_recover_print_the_words_of_the_shell_version(cli, home):
    chat = home.say(DECISION)
    assert cli.ok("observer", "--recover", chat).endswith("\nOBSERVATIONS_ADDED\n")
    assert cli.ok("observer", "--recover", chat).endswith("\nNO_OBSERVATIONS\n")
    assert cli.ok("observer", "--flush").endswith("\nNO_OBSERVATIONS\n")
    assert home.observations.read_text().count("Postgres") == 1


def test_second_observer_steps_aside_only_while_the_first_is_alive(cli, home):
    with home.write("memory/state/locks/observer.lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert cli.ok("observer").startswith("SKIPPED_LOCKED")
    assert "SKIPPED" not in cli.ok("observer")


def test_observer_past_the_threshold_really_runs_the_reflector(cli, home):
    write_notes(home, *(note(f"Shelf {number} holds glaze.") for number in range(20)))
    home.configure(reflector={"word_threshold": 100})
    cli.ok("observer", home.say(DECISION))
    assert "Shelf" in archived(home)
    assert DECISION in home.observations.read_text()


def test_script_runs_directly_and_an_idle_run_loads_nothing_slow(home):
    script = [sys.executable, "-X", "importtime", REPOSITORY / "scripts/observer.py", "--json"]
    home.set_variables(LLM_BASE_URL="http://127.0.0.1:9/v1", LLM_MODEL="any")
    done = subprocess.run(script, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["data"]["archived"] == 0
    assert not re.search(r"\b(litellm|httpx|numpy|rich)\b", done.stderr)


ADVICE = {"role": "assistant", "content": "Deployed v2.3 to staging. I suggest Redis for sessions."}


@pytest.mark.parametrize("answered", ["2031-04-07T23:55:00Z", "2031-04-08T00:05:00Z"])
def test_a_yes_finds_the_recommendation_that_an_earlier_run_read(cli, home, answered):
    home.say(ADVICE, session="büro", timestamp="2031-04-07T23:50:00Z")
    other = {"role": "assistant", "content": "I suggest Kafka for events.", "session": "other"}
    cli.ok("observer", home.say(other, timestamp="2031-04-07T23:51:00Z"))
    chat = home.say("yes do that", session="büro", timestamp=answered)
    assert cli.data("observer", chat)["notes"] == 1
    assert 'accepted "I suggest Redis for sessions."' in home.observations.read_text()


def test_a_yes_does_not_accept_what_is_recommended_a_day_later(cli, home):
    home.say("ok go ahead", timestamp="2031-04-07T10:00:00Z")
    cli.ok("observer", home.say(ADVICE))
    assert "accepted" not in home.read("memory/observations.md")
