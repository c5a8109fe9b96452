"""The keyword index follows the files, whatever happens to them or to it."""

import os
import sqlite3
import sys
from contextlib import closing

import pytest
from recall_helpers import SMALL_TALK, archive, recall, said, texts

from total_recall.core.text import contradictions
from total_recall.core.workspace.home import open_workspace
from total_recall.memory.observer import notetaker
from total_recall.store.database import index_database
from total_recall.store.kinds.notes import Notes
from total_recall.store.search import indexing
from total_recall.store.search.index import documents
from total_recall.store.search.upkeep import purge

INDEX = "memory/derived/index.sqlite"
DAY = "memory/sessions/2031-04-08.jsonl"


def indexed(home):
    with closing(sqlite3.connect(home.root / INDEX)) as db:
        return dict(db.execute("SELECT text, number FROM texts"))


def test_what_a_command_wrote_is_indexed_when_it_returns(cli, home):
    cli.ok("observer")
    assert not (home.root / INDEX).exists()
    archive(cli, home, "The kiln fires at dawn.")
    before = indexed(home)
    cli.ok("remember", "The glaze is celadon.")
    archive(cli, home, "The wheel wobbles.")
    assert {"The kiln fires at dawn.", "The glaze is celadon.", "The wheel wobbles."} < {
        *indexed(home)
    }
    assert before.items() < indexed(home).items()


def test_hand_edits_and_deletions_show(cli, home):
    archive(cli, home, *SMALL_TALK[:2], "The code word is walrus.", *SMALL_TALK[2:])
    home.write(DAY, home.read(DAY).replace("walrus", "puffin"))
    assert (said(cli, "walrus"), said(cli, "puffin")) == ([], ["The code word is puffin."])
    home.write(DAY, home.read(DAY).replace("puffin", "marmot"))
    archive(cli, home, "And then the file grew.")
    assert (said(cli, "puffin"), said(cli, "marmot")) == ([], ["The code word is marmot."])
    (home.root / DAY).unlink()
    home.observations.unlink()
    assert (recall(cli, "marmot"), indexed(home)) == ([], {})


def test_an_unfinished_line_waits_for_its_end(cli, home):
    archive(cli, home, "The kiln fires at dawn.", "The kiln cools by dusk.")
    whole = home.read(DAY)
    home.write(DAY, whole[:-20])
    assert len(said(cli, "kiln")) == 1
    home.write(DAY, whole)
    assert len(said(cli, "kiln")) == 2


def test_the_users_files_are_indexed_without_secrets(cli, home):
    note = (
        "# 2031-04-07\r\n## Garden\r\n- Planted leeks #veg\r\n- Token: ghp_"
        + "a1" * 18
        + "\r\n\r\n"
        "<private>My diagnosis\r\n\r\nis gout</private>\r\n"
    )
    (home.memory / "2031-04-07.md").write_bytes(note.encode("utf-16"))
    home.write("memory/favorites.md", "Earl Grey tea")
    home.write("memory/observations.md", "- Likes kites <private>and gout</private>\n")
    (hit,) = recall(cli, "leek", "--tag", "veg")
    assert (hit["kind"], hit["text"]) == ("daily-note", "Garden: Planted leeks #veg")
    assert (hit["timestamp"], texts(cli, "tea")) == ("2031-04-07T00:00:00Z", ["Earl Grey tea"])
    stored = (home.root / INDEX).read_bytes()
    assert [word for word in (b"gout", b"diagnos", b"a1a1", b"kites") if word in stored] == [
        b"kites"
    ]


def damage_the_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:12288] + b"\xff" * (len(data) - 12288))


def outdate(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DELETE FROM texts; PRAGMA user_version = 7")


def drop_a_table(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE terms")


@pytest.mark.parametrize(
    "harm",
    [
        os.unlink,
        lambda path: path.write_text("not a database" * 100),
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, 5000),
        damage_the_middle,
        outdate,
        drop_a_table,
    ],
)
def test_a_bad_index_rebuilds_itself(cli, home, harm):
    archive(cli, home, "The kiln fires at dawn.")
    harm(home.root / INDEX)
    assert said(cli, "kiln") == ["The kiln fires at dawn."]
    assert "The kiln fires at dawn." in indexed(home)
    harm(home.root / INDEX)
    archive(cli, home, "The wheel wobbles.")
    assert {"The kiln fires at dawn.", "The wheel wobbles."} <= indexed(home).keys()


@pytest.mark.parametrize("harm", [damage_the_middle, drop_a_table])
def test_damage_is_told(cli, home, harm):
    archive(cli, home, "The kiln fires at dawn.")
    harm(home.root / INDEX)
    assert "index.sqlite is damaged" in cli("recall", "kiln").stderr
    assert "damaged" not in cli("recall", "kiln").stderr


def test_an_error_that_is_no_damage_is_told_and_leaves_the_index(cli, home):
    archive(cli, home, "The kiln fires at dawn.")
    before = indexed(home)
    with closing(sqlite3.connect(home.root / INDEX)) as db:
        db.execute("CREATE TRIGGER slip AFTER INSERT ON texts BEGIN SELECT no_such(); END")
    assert "no such function" in cli("remember", "The glaze is celadon.").stderr
    found = cli("recall", "glaze")
    assert ("celadon" in found.stdout, "no such function" in found.stderr) == (True, True)
    assert indexed(home) == before


def test_recall_does_not_wait_for_a_writer(cli, home):
    archive(cli, home, "The kiln fires at dawn.")
    home.write("memory/favorites.md", "A kiln of my own")
    with closing(sqlite3.connect(home.root / INDEX)) as db:
        db.execute("BEGIN IMMEDIATE")
        beside_a_stranger = cli("recall", "kiln")
    with index_database(open_workspace()).lock():
        beside_us = cli("recall", "kiln")
    for result in (beside_a_stranger, beside_us):
        assert ("at dawn" in result.stdout, "my own" in result.stdout) == (True, False)
        assert "the index is being written" in result.stderr
    assert "my own" in cli.ok("recall", "kiln")


def test_a_dry_run_writes_nothing(cli, home):
    archive(cli, home, "The kiln fires at dawn.")
    home.write("memory/favorites.md", "A kiln of my own")
    before = home.snapshot()
    assert "Would download Xenova" in cli.ok("index", "--dry-run")
    assert "my own" in cli.ok("recall", "kiln", "--dry-run")
    assert home.snapshot() == before


def test_an_index_that_cannot_be_written_stops_nothing(cli, home):
    home.write("memory/derived", "a file in the folder's place")
    result = cli("observer", home.say("The kiln fires at dawn."))
    assert (result.exit_code, "the index was not updated" in result.stderr) == (0, True)
    assert said(cli, "kiln") == ["The kiln fires at dawn."]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_workspace_can_be_searched(cli, home):
    archive(cli, home, "The kiln fires at dawn.")
    home.write("memory/favorites.md", "A kiln of my own")
    modes = {path: path.stat().st_mode for path in (home.root, *home.root.rglob("*"))}
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        assert {"The kiln fires at dawn.", "A kiln of my own"} <= set(texts(cli, "kiln"))
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def test_writers_at_the_same_time_and_one_killed(cli, home):
    writers = [cli.start("remember", f"Locker {word} holds {word}s.") for word in "abcdef"]
    writers[0].kill()
    for writer in writers:
        assert "warning" not in writer.communicate()[1]
    assert [writer.returncode for writer in writers[1:]] == [0] * 5
    assert {f"Locker {word} holds {word}s." for word in "bcdef"} <= indexed(home).keys()
    found = texts(cli, "locker")
    assert len(found) == len(set(found)) >= 5


def test_purge_leaves_no_trace(cli, home):
    for text in ("The code word is zanzibar.", *SMALL_TALK):
        archive(cli, home, text)
    with closing(sqlite3.connect(home.root / INDEX)) as idle_reader:
        idle_reader.execute("SELECT count(*) FROM files").fetchall()  # keeps the log in being
        for name in (DAY, "memory/observations.md"):
            lines = home.read(name).splitlines(keepends=True)
            home.write(name, "".join(line for line in lines if "zanzibar" not in line))
        purge(open_workspace())
        derived = (home.memory / "derived").glob("index.sqlite*")
        assert [path for path in derived if b"anzibar" in path.read_bytes()] == []
    assert said(cli, "telescope") == [SMALL_TALK[-1]]


def test_documents_by_id_session_project_and_citation(cli, home):
    archive(cli, home, "Never push to main.", "Thanks!", session="s", cwd="/srv/shop")
    archive(cli, home, "Hello")
    workspace = open_workspace()
    first, second = documents(workspace, session="s")
    assert (first.text, second.text) == ("Never push to main.", "Thanks!")
    assert documents(workspace, ids=[first.id, "m-none"]) == [first]
    (note,) = documents(workspace, citing=[first.id])
    assert documents(workspace, project="/srv/shop", kinds=["observation"]) == [note]
    assert documents(workspace, ids=[]) == []


def test_without_onnxruntime_nothing_is_downloaded_and_recall_goes_by_keyword(
    cli, home, monkeypatch
):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    cli.ok("remember", "The kiln is fired on Fridays.")
    assert "onnxruntime is not installed" in cli.ok("index")
    result = cli("recall", "kiln")
    assert "Fridays" in result.stdout
    assert "onnxruntime is not installed" in result.stderr


def test_a_new_note_is_weighed_against_the_others_but_they_are_not_again(cli, home, monkeypatch):
    cli.ok("observer", home.say("We indent with tabs.", "We now indent with spaces, not tabs."))
    judged, judge = [], contradictions.contradiction
    monkeypatch.setattr(
        contradictions, "contradiction", lambda *pair: judged.append(pair) or judge(*pair)
    )
    cli.ok("observer", home.say("Invoices go out on Fridays.", "Invoices now go out on Mondays."))
    assert judged
    assert "indent" not in str(judged)
    assert "indent with tabs" not in cli.ok("context")


def test_a_backfill_indexes_working_memory_only_at_its_end(cli, home, monkeypatch):
    monkeypatch.setattr(notetaker, "_MESSAGES_PER_COMMIT", 1)
    read, index = [], Notes.index
    monkeypatch.setattr(Notes, "index", lambda *args: read.append(args[2]) or index(*args))
    said = [
        {"content": f"Always lock gate {day}.", "timestamp": f"2031-04-0{day}T09:00:00Z"}
        for day in range(1, 5)
    ]
    cli.ok("observer", home.say(*said))
    assert read == [home.observations]
    assert sum("the user: Always lock gate" in text for text in indexed(home)) == 4


def test_a_bulk_load_leaves_no_empty_pages(cli, home, monkeypatch):
    monkeypatch.setattr(indexing, "_BULK_DOCUMENTS", 100)
    monkeypatch.setattr(indexing, "_BYTES_PER_COMMIT", 1)
    said = [
        {"content": f"kiln{n} glaze{n}?", "timestamp": f"2031-04-0{1 + n % 7}T09:00:00Z"}
        for n in range(2000)
    ]
    cli.ok("observer", home.say(*said))
    with closing(sqlite3.connect(home.root / INDEX)) as db:
        assert db.execute("PRAGMA freelist_count").fetchone() == (0,)
    assert "glaze7?" in cli.ok("recall", "kiln7")
