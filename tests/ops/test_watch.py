import contextlib
import queue
import sqlite3
import threading

import pytest

from total_recall.core.workspace.home import open_workspace
from total_recall.ops.schedule.watcher import Pace, Transcripts


@pytest.fixture
def watch(cli, home):
    """Starts `watch`, and gives a function that waits for a line that holds some text."""
    processes = []

    def start(*paths):
        processes.append(cli.start("watch", *paths))
        lines = queue.Queue()
        threading.Thread(target=lambda: [*map(lines.put, processes[0].stderr)], daemon=True).start()

        def wait_for(text):
            while text not in lines.get(
                timeout=25
            ):  # less than the rescan, which would hide a miss
                pass

        wait_for("Watching")
        return wait_for

    yield start
    for process in processes:
        process.terminate()
        assert process.wait(30) == 0


def runs(pace, writes, seconds):
    """When the observer starts, given how many lines are written in which second."""
    started = []
    for now in range(seconds):
        if now in writes:
            pace.wrote(writes[now], now)
        if pace.is_due(now):
            pace.started(now)
            started.append(now)
    return started


def test_a_folder_that_appears_later_is_followed_and_a_second_watch_is_refused(cli, home, watch):
    home.configure(hosts={"chat_folders": ["~/agent/chats"]})
    wait_for = watch()
    wait_for("Nothing new")
    assert "already at work" in cli("watch").stderr
    home.say("We chose Postgres for billing.", file="agent/chats/a.jsonl")
    wait_for("wrote 1 note")
    home.say("Never deploy on Fridays.", file="agent/chats/new/b.jsonl")
    wait_for("wrote 1 note")
    assert "Postgres" in home.observations.read_text()
    assert "Fridays" in home.observations.read_text()


def test_a_given_file_is_followed_after_it_is_replaced(home, watch):
    path = home.say("We chose Postgres for billing.")
    wait_for = watch(path)
    wait_for("wrote 1 note")
    home.say("Never deploy on Fridays.", file="next.jsonl").replace(path)
    wait_for("wrote 1 note")
    home.say("Always store prices in cents.")
    wait_for("wrote 1 note")
    assert "cents" in home.observations.read_text()


def test_a_write_to_the_wal_is_news_and_our_own_work_is_not(cli, home):
    path = home.folder / "agent.sqlite"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x)")
        assert f"{path}-wal" in Transcripts(open_workspace(), [path]).places()
        transcripts = Transcripts(open_workspace(), [home.root / "memory", path, home.say("Hi")])
        database.execute("INSERT INTO t VALUES (1)")
        assert transcripts.new_lines() == 1
        chat = home.say("One", "Two", "We chose Postgres for billing.")
        assert transcripts.new_lines() == 3
        cli("observer", path, chat)
        assert transcripts.new_lines() == 0


def test_the_built_in_engine_follows_within_seconds_also_without_a_pause():
    assert runs(Pace.for_built_in_engine(), {10: 1}, 100) == [0, 11]
    assert runs(Pace.for_built_in_engine(), dict.fromkeys(range(10, 18), 1), 100) == [0, 13, 17]


@pytest.mark.parametrize(
    ("writes", "expected"),
    [
        ({400: 40}, [400]),
        ({10: 500}, [300]),
        ({400: 1}, [460]),
        ({400: 40, 401: 1}, [400, 700]),
        (dict.fromkeys(range(400, 720, 40), 1), [700]),
    ],
    ids=["threshold", "cooldown", "pause", "last words", "trickle"],
)
def test_a_model_is_paced_and_nothing_is_left_waiting(writes, expected):
    assert runs(Pace.for_model(cooldown=300, lines=40), writes, 2000) == [0, *expected]


def test_a_failed_run_is_tried_again_without_a_new_message():
    pace = Pace.for_built_in_engine()
    pace.started(0)
    pace.failed(5)
    assert runs(pace, {}, 1000) == [305]
