"""Sync leaves out the days on which both sides agree, and must not miss anything for that."""

import json
import random

import pytest
from machines import Machine, git
from notes import archived, note, write_notes
from test_sync import pair, remote, settle  # noqa: F401

DAYS = ("2030-01-01", "2030-01-02", "2030-01-03")
VAN = note("The van was late.", id="o-000000000001")


def notes_of(day):
    return f"memory/archive/observations/{day}.md"


def messages_of(day):
    return f"memory/sessions/{day}.jsonl"


def edit(machine, name, old, new):
    assert old in machine.read(name)
    machine.write(name, machine.read(name).replace(old, new))


@pytest.fixture
def both(pair):  # noqa: F811
    desk = pair[0]
    for day in DAYS:
        desk.tell(f"We decided to load cart {day[-1]} first.", timestamp=f"{day}T09:00:00Z")
    desk.write(notes_of(DAYS[0]), f"{desk.read(notes_of(DAYS[0]))}{VAN}\n")
    settle(*pair)
    return pair


def test_a_day_that_has_not_changed_is_not_read_again(both):
    desk, laptop = both
    desk.write(messages_of(DAYS[0]), f"{desk.read(messages_of(DAYS[0]))}scribble\n")
    assert "line 2 is not a JSON object" in desk.run("sync").stderr
    laptop.tell("We decided to fire on Mondays.")
    laptop("sync")
    result = desk.run("sync")
    assert (result.stdout, result.stderr) == ("Received 1 message, 1 note. Sent nothing.\n", "")


def test_edits_of_old_days_travel(both):
    desk, laptop = both
    edit(desk, notes_of(DAYS[0]), "was late", "was lost")
    edit(laptop, messages_of(DAYS[1]), "cart 2", "cart 7")
    (laptop.root / notes_of(DAYS[2])).unlink()
    settle(*both)
    assert "was lost" in archived(laptop)
    assert "cart 7" in desk.read(messages_of(DAYS[1]))
    assert "cart 3" not in archived(desk)
    assert "cart 3" in desk.read(messages_of(DAYS[2]))


def test_a_copy_of_an_old_note_does_not_take_its_place(both):
    desk, laptop = both
    write_notes(desk, VAN)
    for words in ("Glaze is in the shed.", "Clay is in the cellar."):
        settle(*both)
        assert ("van" in archived(laptop), "van" in laptop.observations.read_text()) == (True, True)
        laptop.remember(words)


def test_a_message_in_the_file_of_another_day_is_not_doubled(both):
    desk = both[0]
    desk.write(messages_of(DAYS[0]), "".join(desk.read(messages_of(day)) for day in DAYS[:2]))
    (desk.root / messages_of(DAYS[1])).unlink()
    settle(*both)
    both[1].tell("Nothing else was loaded.", timestamp=f"{DAYS[1]}T10:00:00Z")
    settle(*reversed(both))
    for machine in both:
        assert len(machine.records("memory/sessions/*.jsonl")) == len(DAYS) + 1


def test_a_message_that_each_machine_dated_itself_comes_to_rest(pair, remote):  # noqa: F811
    for machine, day in zip(pair, DAYS, strict=False):
        machine.tell("Hello there.", id="1", session="s", timestamp=f"{day}T09:00:00Z")
    heads = []
    for machine in pair * 3:
        machine("sync")
        heads.append(git(remote, "rev-parse", "total-recall"))
    assert len(set(heads[1:])) == 1
    here, there = (machine.records("memory/sessions/*.jsonl") for machine in pair)
    assert (len(here), here) == (1, there)


def test_a_message_that_is_dated_anew_stays_one_message(both):
    desk, laptop = both
    edit(desk, messages_of(DAYS[1]), f"{DAYS[1]}T", f"{DAYS[2]}T")
    settle(*both)
    edit(laptop, messages_of(DAYS[2]), "cart 2", "cart 7")
    settle(laptop, desk)
    assert "cart 7" in desk.read(messages_of(DAYS[2]))
    edit(laptop, messages_of(DAYS[2]), f"{DAYS[2]}T", f"{DAYS[0]}T")
    settle(laptop, desk)
    assert len(desk.records(messages_of(DAYS[0]))) == len(desk.records("memory/sessions/*")) == 3


def test_a_message_that_moves_to_another_day_is_still_observed(pair, tmp_path):  # noqa: F811
    desk, laptop = pair
    message = {"kind": "message", "id": "m-1", "role": "user", "observed": False}
    message |= {"timestamp": f"{DAYS[1]}T09:00:00Z", "text": "We decided to sell the van."}
    (tmp_path / "one.jsonl").write_text(json.dumps(message))
    desk("import", tmp_path / "one.jsonl")
    desk("sync")
    laptop("sync")
    edit(laptop, messages_of(DAYS[1]), DAYS[1], DAYS[0])
    laptop("sync")
    desk("sync")
    observed = desk.data("observer")
    assert (observed["notes"], observed["waiting"]) == (1, 0)


def test_an_edit_after_the_remote_was_set_back_leaves_each_version_once(both, remote):  # noqa: F811
    desk, laptop = both
    desk.remember("Glaze is in the shed.")
    settle(*both)
    git(remote, "update-ref", "refs/heads/total-recall", "total-recall~")
    edit(desk, notes_of(DAYS[0]), "was late", "was lost")
    settle(*both)
    assert [archived(laptop).count(words) for words in ("was late", "was lost")] == [1, 1]


def test_a_line_in_the_wrong_file_of_the_remote_is_named_and_deletes_nothing(both, tmp_path):
    git(tmp_path, "clone", "--branch=total-recall", "remote.git", "copy")
    first, second = (tmp_path / f"copy/note-{day}.jsonl" for day in DAYS[:2])
    first.write_text(first.read_text() + second.read_text())
    second.unlink()
    git(tmp_path / "copy", "commit", "--all", "--message=Tidy up")
    git(tmp_path / "copy", "push")
    before = both[0].exported()
    assert "line 3 was skipped: it is not of that day" in both[0].run("sync").stderr
    settle(*both)
    assert both[0].exported() == before


def test_a_new_machine_gets_every_day_after_any_edits(both, remote, tmp_path):  # noqa: F811
    dice, kept, deleted = random.Random(2), {}, []
    for step in range(30):
        machine, day = dice.choice(both), dice.choice(DAYS)
        action, word = dice.choice(["tell", "add", "delete", "sync", "sync"]), f"crate{step}x"
        own = [one for one, line in kept.items() if line in machine.read(notes_of(day))]
        if action == "sync":
            machine("sync")
        elif action == "tell":
            machine.tell(f"We decided to open {word}.", timestamp=f"{day}T10:{step:02}:00Z")
            kept[word] = "no line of a file"
        elif action == "add":
            kept[word] = note(f"The {word} is full.") + "\n"
            machine.write(notes_of(day), machine.read(notes_of(day)) + kept[word])
        elif own:
            edit(machine, notes_of(day), kept.pop(own[0]), "")
            deleted.append(own[0])
    settle(*both)
    third = Machine(tmp_path / "third")
    third("sync", "--remote", remote)
    assert third.exported() == both[0].exported()
    assert deleted
    assert [word for word in (*kept, *deleted) if word in archived(third)] == list(kept)
