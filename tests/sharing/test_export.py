import json
import os
import tempfile
from pathlib import Path

import pytest
from ambient_home import emit, event, think
from ambient_home import note as insight
from faults import Forked, SmallDisk
from hypothesis import given
from hypothesis import strategies as st
from machines import Machine
from nodes import drop
from notes import archived, note, write_notes
from properties import examples, texts

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
HEADER = {"kind": "format", "version": 1.0}


@pytest.fixture
def old(tmp_path):
    """A workspace with something of every kind."""
    old = Machine(tmp_path / "old")
    write_notes(old, note("Shelf 3 holds glaze."), "  - and slip", "## Kiln", "Ask Ana about it.")
    old.tell("We decided to use Postgres for billing.", "I prefer short answers.")
    old.write("memory/archive/observations/2030-01-02.md", note("The kiln was new.") + "\n")
    old.write("memory/2031-04-08.md", f"# Today\n\n- Fire it.\n<private>Plum</private>\n{TOKEN}\n")
    old.write("memory/favorites.md", "- Tea: oolong\n")
    old.write("memory/persona.md", "- Likes clay.\n")
    old.remember("--rule", "Never deploy on Fridays.")
    old.remember("The standup is at 9:00.")
    old.remember("The standup is at 10:00.")
    drop(old, "cones.md", "Cone 6 is for stoneware.", x_team="studio", x_mine="{a: [b, 007]}")
    old("forget", old.remember("The spare key is under the mat."), "--reject", "--yes")
    emit(old, event("Kiln overheats"), event("Nobody cites this"))
    think(old, insight("The kiln needs a look.", id="i-0123456789ab", sources=["Kiln overheats"]))
    old.write(
        "memory/rumination/reminders.jsonl",
        '{"reminder": "Buy clay", "trigger_at": "2031-05-01"}\n',
    )
    old("research", "add", "Glaze chemistry", "--notes", "For the spring firing")
    old("decide", "Which kiln?", "--choice", "Gas", "--choice", "Wood", "--fallback", "Gas")
    return old


@pytest.fixture
def new(tmp_path):
    return Machine(tmp_path / "new")


@pytest.fixture
def file(old, tmp_path):
    old("export", tmp_path / "all.jsonl")
    return tmp_path / "all.jsonl"


def write(path, *records):
    path.parent.mkdir(exist_ok=True)
    lines = (one if isinstance(one, str) else json.dumps(one) for one in records)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def test_everything_comes_back_and_a_second_import_changes_nothing(old, new, file):
    new("import", file)
    assert new.exported() == old.exported()
    assert {json.loads(line)["kind"] for line in new.exported()} == {
        *("format", "message", "note", "file", "node", "event", "insights", "reminder"),
        *("tombstone", "erasure", "topic"),
    }
    assert new("context") == old("context")
    for command in (("why", "i-0123456789ab"), ("reminders", "list"), ("recall", "Postgres")):
        assert new(*command) == old(*command)
    assert new.data("research", "list") == old.data("research", "list")
    assert sum(node.is_record for node in new.nodes().values()) == 1
    assert new.nodes()["cones"].front_matter["x_mine"] == {"a": ["b", "007"]}
    assert new.run("remember", "The spare key is under the mat.").exit_code == 1
    assert new.data("observer")["notes"] == 0
    before = new.snapshot()
    assert new("import", file) == "Nothing in it is new.\n"
    assert new.snapshot() == before


def test_an_export_is_private_and_holds_no_secret(file):
    assert file.stat().st_mode & 0o077 == 0
    assert not any(word in file.read_text() for word in (TOKEN, "Plum", "spare", "Nobody cites"))


def test_a_workspace_in_use_loses_nothing(old, new, file):
    new.write("memory/2031-04-08.md", "# Today\n\n- Call Ana.\n<private>Quince</private>\n")
    new.tell("We decided to fire on Mondays.")
    new.remember("Always deploy on Fridays.")
    drop(new, "cones.md", "Cones are in the drawer.")
    new("import", file)
    daily = new.read("memory/2031-04-08.md")
    assert all(daily.count(text) == 1 for text in ("# Today", "Call Ana", "Quince", "Fire it"))
    assert all(word in new.observations.read_text() for word in ("Mondays", "Postgres"))
    assert {"Cones are in the drawer.", "Cone 6 is for stoneware."} <= set(new.in_force())
    assert len([text for text in new.in_force() if "deploy on Fridays" in text]) == 1
    assert new("import", file) == "Nothing in it is new.\n"


def test_an_old_export_undoes_no_forget_and_no_consolidation(old, file):
    old("forget", "--query", "Postgres", "--yes")
    old("forget", old.found("standup", "node")[0]["id"], "--yes")
    old.set_clock("2032-04-08T09:15:00Z")
    old("dream")
    assert "glaze" in archived(old)
    old("import", file)
    assert old.holders("postgres") == old.holders("at 10:00") == []
    assert "Shelf 3 holds glaze." not in old.observations.read_text()


def test_an_import_erases_nothing(old, new, file):
    new.remember("The spare key is under the mat.")
    assert "has forgotten" in new.run("import", file).stderr
    assert "The spare key is under the mat." in new.in_force()


def test_a_bad_line_is_named_and_nothing_leaves_the_workspace(new, tmp_path):
    node = {"kind": "node", "id": "../../../../x", "body": f"Use {TOKEN}", "front_matter": {}}
    path = write(
        tmp_path / "bad.jsonl",
        HEADER,
        "{torn",
        {"kind": "file", "id": "../../../2031-01-01.md", "text": "x"},
        {"kind": "file", "id": "archive/../../config.md", "text": "x"},
        {"kind": "note", "id": "o-1", "place": "../2031-01-01", "text": "x"},
        {"kind": "message", "id": "m-1"},
        {"kind": "spell", "id": "1"},
        node | {"front_matter": {"status": "asleep"}},
        node,
    )
    result = new.run("import", path)
    assert result.exit_code == 1
    assert [number for number in range(10) if f"line {number} " in result.stderr] == [*range(2, 9)]
    assert new.nodes()["x"].origin == "external"
    assert new.holders(TOKEN.lower()) == []


@pytest.mark.parametrize(
    ("record", "complaint"),
    [(HEADER | {"version": 2}, "upgrade"), ({"role": "user", "content": "Hi"}, "no export")],
)
def test_another_format_is_refused(new, tmp_path, record, complaint):
    result = new.run("import", write(tmp_path / "other.jsonl", record))
    assert (result.exit_code, complaint in result.stderr) == (2, True)


def test_a_dry_run_changes_nothing(new, file):
    before = new.snapshot()
    assert "Would import" in new("import", file, "--dry-run")
    assert new.snapshot() == before


def capture(id, content, **fields):
    usual = {"type": "decision", "tags": '["db"]', "created_at": 1900000000000, "metadata": None}
    return {"id": id, "content": content} | usual | fields


CAPTURES = [
    capture("1", "Billing uses MySQL.", superseded_by="2", trust_state="stale"),
    capture("2", "Billing runs on Postgres 16.", trust_state="verified", tags=["db"]),
    capture("3", "Logs may hold passwords.", trust_state="rejected"),
    capture("4", "The cache is Redis.", deleted_at=1900000000001),
]


@pytest.mark.parametrize(
    ("name", "lines", "origin"),
    [
        (".remem-mcp/memory-export.jsonl", CAPTURES, "external"),
        (".remem-mcp/memory-export.json", [{"version": 1, "captures": CAPTURES}], "external"),
        ("backup.json", [json.dumps({"version": 2, "captures": CAPTURES}, indent=2)], "agent"),
    ],
)
def test_remem_exports_keep_their_trust_states(new, tmp_path, name, lines, origin):
    path = write(tmp_path / name, *lines)
    new("import", path)
    stale, current = sorted(new.nodes().values(), key=lambda node: node.is_active)
    assert (stale.status, stale.superseded_by) == ("superseded", current.id)
    assert (current.origin, current.verified, current.tags) == (origin, False, ("decision", "db"))
    assert current.project == (str(tmp_path) if origin == "external" else "")
    assert new("import", path) == "Nothing in it is new.\n"
    new("forget", current.id, "--yes")
    new("import", path)
    assert new.holders("postgres") == []


def test_remem_messages_and_later_deletions(new, tmp_path):
    said = [{"id": "a", "capture_id": "2", "role": "user", "content": "Take Postgres, please."}]
    export = {"version": 2, "captures": CAPTURES[1:2], "messages": said}
    new("import", write(tmp_path / "one.json", export))
    assert "Take Postgres, please." in new("why", *new.nodes())
    new(
        "import",
        write(tmp_path / "two.json", export | {"captures": [CAPTURES[1] | {"deleted_at": 1}]}),
    )
    assert new.in_force() == []


def test_what_remem_rejected_stays_rejected(new, tmp_path):
    new("import", write(tmp_path / "one.json", {"captures": CAPTURES[2:3]}))
    again = capture("9", "Logs may hold passwords.")
    new("import", write(tmp_path / "two.json", {"captures": [again]}))
    assert new.nodes() == {}


def test_tokens_and_commands_stay_on_their_machine(old):
    before = old.exported()
    old("token", "create")
    old.write("commands/machine/greet", "#!/bin/sh\necho hello\n")
    assert old.exported() == before


@examples(3)
@given(
    st.lists(texts.map("We decided on {}.".format), min_size=1, max_size=3),
    st.lists(texts.map("Kiln {}".format), max_size=3),
    texts,
)
def test_whatever_was_exported_is_exported_the_same_after_an_import(tmp_path, said, facts, daily):
    old, new = (Machine(Path(tempfile.mkdtemp(dir=tmp_path))) for _ in range(2))
    old.tell(*said)
    for fact in facts:
        old.remember(fact)
    old.write("memory/2031-04-08.md", f"- {daily}\n")
    old("export", old.folder / "all.jsonl")
    for _ in range(2):
        new("import", old.folder / "all.jsonl")
        assert new.exported() == old.exported()


def test_an_export_to_a_full_disk_blocks_nothing_and_keeps_the_last_one(cli, home):
    cli.ok("remember", "The kiln is fired on Fridays. " * 40)
    backup = home.write("../backup/all.jsonl", "the last one\n")
    with SmallDisk(backup.parent) as disk:
        backup.write_text("the last one\n")

        def export():
            disk.fill(0)
            return cli("export", backup).exit_code

        assert Forked(export).result() == 1
        cli.ok("remember", "Shelf 3 holds glaze.")
        assert backup.read_text() == "the last one\n"


@pytest.mark.parametrize(
    ("name", "cause"), [("memory/observations.md", "memory itself"), ("pipe", "no ordinary file")]
)
def test_an_export_replaces_neither_memory_nor_a_pipe(cli, home, name, cause):
    write_notes(home, note("Shelf 3 holds glaze."))
    os.mkfifo(home.root / "pipe")
    result = cli("export", home.root / name)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert (home.root / "pipe").is_fifo()
    assert home.observations.read_text().startswith("# Observations")


def test_an_import_in_many_commits_gives_the_same(old, new, file, monkeypatch):
    monkeypatch.setattr("total_recall.sharing.exchange._RECORDS_PER_COMMIT", 1)
    new("import", file)
    assert new.exported() == old.exported()
    assert new.observations.read_text() == old.observations.read_text()


def import_from_pipe(machine, data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    machine("import", f"/dev/fd/{reading}")
    os.close(reading)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_can_come_through_a_pipe(new, file, encoding):
    import_from_pipe(new, file.read_text().replace("\n", "\r\n").encode(encoding))
    assert new.exported() == sorted(file.read_text().splitlines())


@pytest.mark.parametrize("indent", [None, 2])
def test_so_can_one_of_remem(new, indent):
    captures = [{"id": "c1", "content": "The kiln is blue.", "type": "decision"}]
    import_from_pipe(new, json.dumps({"captures": captures}, indent=indent).encode())
    assert new.in_force() == ["The kiln is blue."]
