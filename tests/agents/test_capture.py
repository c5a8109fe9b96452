"""Cursors, ids and bad input, on chat JSONL."""

import json
import os
import shutil

import pytest
import zstandard
from test_hosts import archived

from total_recall.core.text.display import OWN_CALL
from total_recall.core.workspace.home import open_workspace
from total_recall.memory.observer.observe import capture, unread_files

OVERLONG = b'{"role": "user", "content": "' + b"x" * 33 * 2**20 + b'"}\n'


def test_a_chat_line_becomes_a_message(cli, home):
    home.configure(profile={"timezone": "Europe/Berlin"})
    line = {"ID": 0, "Session": 7, "Role": "USER", "Content": "Hi", "name": "Ana", "cwd": "/srv/a"}
    path = home.write(home.folder / "a.log", json.dumps(line | {"timestamp": "2031-04-07 10:00"}))
    cli.ok("observer", path)
    [message] = home.records("memory/sessions/2031-04-07.jsonl")
    assert len(message.pop("id")) == 16
    assert message == {
        "host": "chat",
        "session": "7",
        "message_id": "0",
        "timestamp": "2031-04-07T08:00:00Z",
        "role": "user",
        "name": "Ana",
        "origin": "user",
        "project": "/srv/a",
        "text": "Hi",
    }


def test_a_missing_time_is_the_previous_one_or_the_files_but_never_in_the_future(cli, home):
    early = "2031-04-01T08:00:00Z"
    path = home.say("One", {"content": "Two", "timestamp": early}, "Three", timestamp=None)
    os.utime(path, (2**32, 2**32))
    cli.ok("observer", path)
    times = dict(zip(archived(home), archived(home, "timestamp"), strict=True))
    assert times == {"One": "2031-04-08T09:15:00Z", "Two": early, "Three": early}


@pytest.mark.parametrize("fields", [{}, {"timestamp": None}, {"timestamp": None, "session": "s"}])
def test_words_said_twice_are_kept_twice_but_a_moved_file_adds_nothing(cli, home, fields):
    cli.ok("observer", home.say("Yes", "No", "Yes", **fields))
    path = home.say("Yes", **fields)
    cli.ok("observer", path)
    cli.ok("observer", path.rename(path.with_name("moved.jsonl")))
    assert archived(home) == ["Yes", "No", "Yes", "Yes"]


@pytest.mark.parametrize("id", [None, "m1"])
def test_files_that_name_no_session_do_not_collide(cli, home, id):
    for name in ("a", "b"):
        home.say(f"I am {name}", "Yes", file=f"chats/{name}.jsonl", timestamp=None, id=id)
    cli.ok("observer", home.folder / "chats")
    assert archived(home) == ["I am a", "Yes", "I am b", "Yes"]


@pytest.mark.parametrize("fields", [{}, {"timestamp": None}])
def test_a_pruned_or_rotated_file_loses_and_repeats_nothing(cli, home, fields):
    path = home.say("One", "Two", "Three", **fields)
    cli.ok("observer", path)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[2:]))
    cli.ok("observer", home.say("Four", **fields))
    path.unlink()
    cli.ok("observer", home.say("Five", "Six", "Seven", **fields))
    cli.ok("observer", path.rename(path.with_name("rotated.jsonl")))
    assert archived(home) == ["One", "Two", "Three", "Four", "Five", "Six", "Seven"]


def test_only_the_opening_of_a_session_marks_it_as_our_own_call(cli, home):
    home.say({"role": "system", "content": OWN_CALL}, "Make notes", session="ours")
    home.say("Hello", f"{OWN_CALL} is in my logs", session="theirs")
    cli.ok("observer", home.folder / "chat.jsonl")
    cli.ok("observer", home.say({"role": "assistant", "content": "[]"}, session="ours"))
    assert archived(home) == ["Hello", f"{OWN_CALL} is in my logs"]


def test_an_idle_capture_writes_nothing_and_cursors_of_lost_files_are_dropped(home):
    home.configure(hosts={"chat_folders": ["~/chats"]})
    path, workspace = home.say("One", file="chats/a.jsonl"), open_workspace()
    assert unread_files(workspace) == 1
    assert capture(workspace).messages == 1
    before = home.snapshot()
    assert (capture(workspace).messages, unread_files(workspace)) == (0, 0)
    assert home.snapshot() == before
    path.unlink()
    capture(workspace)
    assert json.loads(home.read("memory/state/transcripts.json")) == {}


def test_a_dry_run_changes_nothing(cli, home):
    path, before = home.say("We chose Postgres for billing."), home.snapshot()
    assert "Postgres" in cli.ok("observer", "--dry-run", path)
    assert home.snapshot() == before


def test_recover_reads_a_file_from_its_start(cli, home):
    path = home.say("One")
    cli.ok("observer", path)
    shutil.rmtree(home.memory / "sessions")
    cli.ok("observer", "--recover", path)
    assert archived(home) == ["One"]


def test_a_backfill_that_was_cut_short_keeps_its_batches_and_resumes(home):
    home.say(*map(str, range(10_001)))
    path = home.say({"content": "Last", "timestamp": "2031-04-07T08:00:00Z"})
    obstacle = home.memory / "state" / "unobserved" / "2031-04-07.txt"
    obstacle.mkdir(parents=True)
    with pytest.raises(OSError, match="2031-04-07"):
        capture(open_workspace(), [path])
    obstacle.rmdir()
    assert capture(open_workspace(), [path]).messages == 2
    assert len(set(archived(home))) == len(archived(home)) == 10_002


def test_bad_lines_are_counted_and_a_torn_one_waits_for_its_end(cli, home):
    good = '{"role": "user", "content": "%s"}\n'
    lines = ["{oops\n", good % "One", '{"role": "usr", "content": "x"}\n', '{"role": "user"}\n']
    path = home.write(
        home.folder / "a.jsonl", "".join(lines) + good % "Two" + (good % "Three")[:20]
    )
    result = cli("observer", path)
    assert result.exit_code == 0
    assert "a.jsonl: skipped 4: line 1 is not a JSON object; line 3 needs the role" in result.stderr
    with path.open("a") as file:
        file.write((good % "Three")[20:])
    assert cli("observer", path).stderr == ""
    assert archived(home) == ["One", "Two", "Three"]


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_an_overlong_line_is_refused_and_the_next_is_read(cli, home, pack):
    path = home.say("One")
    path.write_bytes(pack(OVERLONG + path.read_bytes()))
    assert "line 1 is over the limit of 32 MB" in cli("observer", path).stderr
    assert archived(home) == ["One"]
    path.write_bytes(pack(OVERLONG))
    assert "over the limit of 32 MB" in cli("observer", path).stderr


def test_cut_off_zstd_is_an_error_and_other_files_go_on(cli, home):
    path = home.say("One", file="chats/b.jsonl")
    path.with_name("a.jsonl.zst").write_bytes(zstandard.compress(path.read_bytes())[:-5])
    result = cli("observer", path.parent)
    assert result.exit_code == 1
    assert "a.jsonl.zst: its zstd data is cut off" in result.stderr
    assert archived(home) == ["One"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
@pytest.mark.parametrize("locked", ["a", "a/chat.jsonl"])
def test_what_cannot_be_read_is_an_error_until_it_can(cli, home, locked):
    home.configure(hosts={"chat_folders": ["~/chats"]})
    home.say("One", file="chats/a/chat.jsonl")
    home.say("Two", file="chats/b/chat.jsonl")
    (home.folder / "chats" / locked).chmod(0)
    result = cli("observer")
    (home.folder / "chats" / locked).chmod(0o700)
    assert result.exit_code == 1
    assert f"{locked}: Permission denied" in result.stderr
    cli.ok("observer")
    assert archived(home) == ["Two", "One"]


def test_an_unknown_format_is_an_error_if_named_and_a_warning_in_a_folder(cli, home):
    folder = home.say("One", file="chats/a.jsonl").parent
    notes = home.write(folder / "notes.csv", "role,content\nuser,Two\n")
    home.write(folder / "sessions.json", "{}")
    home.write(folder / "empty.jsonl", "")
    result = cli("observer", folder)
    assert (result.exit_code, result.stderr) == (
        0,
        f"warning: left out, in no known format: {notes}\n",
    )
    result = cli("observer", notes)
    assert result.exit_code == 1
    assert "notes.csv: unknown format; the known ones are aider, antigravity, chat" in result.stderr
    assert archived(home) == ["One"]


def test_a_missing_path_is_a_usage_error(cli, home):
    result = cli("observer", "nowhere.jsonl")
    assert result.exit_code == 2
    assert "nowhere.jsonl does not exist" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_another_system(cli, home, encoding):
    for texts in (["Grüße", "Two"], ["Three"]):
        saved = home.folder / "saved.jsonl"
        saved.write_text(home.say(*texts).read_text(), encoding=encoding, newline="\r\n")
        assert not cli("observer", saved).stderr
    assert archived(home) == ["Grüße", "Two", "Three"]
