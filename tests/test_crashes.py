"""A command is killed at each point where it makes something durable, then run again."""

import itertools
import os
import shutil

import pytest
from notes import note, write_notes


class Killed(BaseException):
    pass


@pytest.fixture
def killed_runs(cli, home, tmp_path, monkeypatch):
    """Yields after each killed run, which starts from the workspace as it is at the first."""

    def runs(*args):
        shutil.copytree(home.root, tmp_path / "before")
        for point in itertools.count():
            shutil.rmtree(home.root)
            shutil.copytree(tmp_path / "before", home.root)
            calls = itertools.count()

            def fsync(_, calls=calls, point=point):
                if next(calls) == point:
                    raise Killed

            with monkeypatch.context() as patch:
                patch.setattr(os, "fsync", fsync)
                try:
                    cli(*args)
                except Killed:
                    pass
                else:
                    assert point > 5
                    return
            yield

    return runs


def test_killed_observer_loses_and_doubles_nothing(cli, home, killed_runs):
    write_notes(home, note("An earlier note"))
    chat = home.say("We chose Postgres for billing.", "Invoices go out on Fridays.")
    for _ in killed_runs("observer", chat):
        with home.observations.open("a") as file:
            file.write("- Added by hand after the crash\n")
        cli.ok("observer", chat)
        text = home.observations.read_text()
        counts = [text.count(word) for word in ("Postgres", "Fridays", "earlier", "by hand")]
        assert counts == [1, 1, 1, 1]
        assert len(home.records("memory/sessions/*.jsonl")) == 2


def test_killed_reflector_keeps_every_note_once_and_edits_made_since(cli, home, killed_runs):
    texts = [f"Shelf {number} holds glaze." for number in range(20)]
    write_notes(home, *map(note, texts))
    home.configure(reflector={"word_threshold": 100})
    for _ in killed_runs("reflector"):
        with home.observations.open("a") as file:
            file.write("- Added by hand after the crash\n")
        cli.ok("reflector")
        kept = home.observations.read_text() + home.read(
            "memory/archive/observations/2031-04-07.md"
        )
        assert [kept.count(text) for text in [*texts, "by hand"]] == [1] * 21


def test_torn_append_is_completed(cli, home, killed_runs):
    chat = home.say("We chose Postgres for billing.")
    archive = home.memory / "sessions/2031-04-08.jsonl"
    torn = 0
    for _ in killed_runs("observer", chat):
        journal = home.read("memory/state/journal.json")
        if archive.exists() and archive.name in journal:
            archive.write_bytes(archive.read_bytes()[:40])
            torn += 1
        cli.ok("observer", chat)
        assert [message["text"] for message in home.records("memory/sessions/*.jsonl")] == [
            "We chose Postgres for billing."
        ]
    assert torn
