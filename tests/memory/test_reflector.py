import json
import os
import re

import pytest
from loopback import DOWN, CutOff
from notes import archived, bullets, note, write_notes

SHELVES = [note(f"Shelf {number} holds glaze.") for number in range(50)]
PROTECTED = [
    note("Never book calls before ten.", type="rule", importance=1, about="2020-01-01"),
    note("Open a second shop.", type="goal", importance=1, about="2020-01-01"),
    note("The kiln comes in June.", type="event", importance=1, about="2031-06-01"),
    note("Sold the house.", type="event", importance=9.5, about="2020-01-01"),
    note("Pinned by hand.", importance=0, ttl="never"),
]


@pytest.fixture
def full(home):
    home.configure(reflector={"word_threshold": 400})
    return home


def working(home):
    return home.observations.read_text()


def operations(*items):
    return {"operations": list(items)}


def test_below_the_threshold_nothing_happens(cli, home, model):
    write_notes(home, *SHELVES)
    before = working(home)
    assert "Nothing to consolidate" in cli.ok("reflector")
    assert (working(home), model.requests) == (before, [])


def test_a_backfill_is_consolidated_on_the_way(cli, full, monkeypatch):
    monkeypatch.setattr("total_recall.memory.observer.backlog._CHUNK", 10)
    monkeypatch.setattr("total_recall.memory.observer.notetaker._MESSAGES_PER_COMMIT", 10)
    monkeypatch.setattr("total_recall.core.limits.BACKFILL_THRESHOLDS", 2)
    said = [f"We decided that crate{number}x holds the spare cables." for number in range(150)]
    assert cli.data("observer", full.say(*said))["notes"] == len(said)
    assert full.read("logs/reflector.log").count("and archived") > 2
    everything = working(full) + archived(full)
    assert [everything.count(text) for text in said] == [1] * len(said)


def test_least_worth_is_archived_and_what_is_protected_stays(cli, full):
    odd = [
        "Some prose of my own.",
        "- a plain bullet",
        "## A heading",
        "- 🟡 09:00 cut off <!-- dc:ty",
    ]
    write_notes(full, *PROTECTED, *odd, note("Clay comes from Ghent.", importance=8), *SHELVES)
    report = cli.data("reflector")
    assert report["words"] == len(working(full).split()) <= 240
    assert all(line in working(full) for line in [*PROTECTED, *odd, "Ghent"])
    assert (working(full) + archived(full)).count("Shelf") == 50
    assert len(list(full.memory.glob("observation-backups/observations-*.md"))) == 1


def test_children_move_with_their_parent_and_can_hold_it_back(cli, full):
    first = [note("Kiln ordered.", importance=0), "  " + note("Side gate.")]
    second = [note("Wheel ordered.", importance=0), "  " + note("Due in June.", about="2031-06-01")]
    write_notes(full, *first, *second, *SHELVES)
    cli.ok("reflector")
    assert re.search(r"Kiln ordered.*\n  - .*Side gate", archived(full))
    assert "\n".join(second) in working(full)


def test_changed_fact_is_current_and_the_old_one_is_marked_in_history(cli, home):
    cli.ok("observer", home.say("We indent with tabs", timestamp="2031-04-06T10:00:00Z"))
    cli.ok(
        "observer",
        home.say("We now indent with spaces, not tabs", timestamp="2031-04-07T10:00:00Z"),
    )
    home.configure(reflector={"word_threshold": 10})
    assert cli.data("reflector")["superseded"] == 1
    [current] = bullets(working(home))
    assert "spaces" in current
    [old] = bullets(archived(home))
    assert "We indent with tabs" in old
    assert f"dc:replaced_by={re.search(r'dc:id=([^ ]+)', current)[1]}" in old


@pytest.mark.parametrize(
    ("old", "new", "is_replaced"),
    [
        ("The staging port is 8080", "The staging port is 9090", True),
        ("The API timeout is 30 seconds", "The API timeout is 60 seconds", True),
        ("Always use tabs", "Never use tabs", True),
        ("We deploy on Fridays", "We deploy on Tuesdays now", True),
        ("We use Redis", "We no longer use Redis", True),
        ("We use Redis for queues", "We use RabbitMQ instead of Redis for queues", True),
        ("Wir rücken mit Tabs ein", "Wir rücken jetzt mit Leerzeichen ein, nicht mit Tabs", True),
        ("The staging port is 8080", "The production port is 9090", False),
        ("Never deploy on Fridays", "Never deploy on Mondays", False),
        ("Never expose port 22", "Never expose port 5432", False),
        ("I take my medication at 8am", "I take my medication at 9pm", False),
        ("We must support version 3.11", "We must support version 3.12", False),
        ("I am allergic to peanuts", "I am now allergic to shellfish", False),
        ("Always write tests", "You did not write tests, always write tests!", False),
        ("The backup runs on the NAS", "The backup is not running on the NAS", False),
        ("Invoice 12 is paid", "Invoice 13 is paid", False),
        ("We use Postgres", "We now use Redis", False),
        ("We deploy on Fridays", "We now deploy on Tuesdays too", False),
        ("We deploy on Fridays", "We never deploy on Fridays during a freeze", False),
        ("We indent with tabs", "We indent with tabs, not spaces", False),
        ("We indent with tabs", "Do not indent with tabs in YAML", False),
        ("We use Postgres for billing", "We use Postgres for billing, not for search", False),
    ],
)
def test_only_a_plain_change_supersedes(cli, home, old, new, is_replaced):
    write_notes(home, note(old), "", "Date: 2031-04-08", note(new))
    assert cli.data("reflector", "--force")["superseded"] == is_replaced


@pytest.mark.parametrize("tags", [{"origin": "external"}, {"origin": "user", "project": "other"}])
def test_outside_text_or_another_project_supersedes_nothing(cli, home, tags):
    write_notes(home, note("The port is 8080", origin="user"), note("The port is 9090", **tags))
    assert cli.data("reflector", "--force")["superseded"] == 0


def test_copies_merge_into_one_with_all_their_sources(cli, home):
    write_notes(
        home,
        note("The clay is red.", sources="m-1"),
        note("clay is red", sources="m-2"),
        note("The clay is red hot."),
    )
    cli.ok("reflector", "--force")
    assert len(bullets(working(home))) == 2
    assert "dc:sources=m-1,m-2" in working(home)


def test_undo_restores_what_changed_and_keeps_what_came_since(cli, full):
    write_notes(full, *SHELVES)
    before = working(full)
    cli.ok("reflector")
    full.observations.write_text(
        working(full).replace("Shelf 49 holds glaze", "Shelf 49 is empty") + "- By hand\n"
    )
    full.configure(reflector={"word_threshold": 8000})
    cli.ok("observer", full.say("We chose Postgres for billing."))
    cli.ok("undo")
    assert working(full).startswith(
        before.replace("Shelf 49 holds glaze", "Shelf 49 is empty") + "- By hand\n"
    )
    assert "Postgres" in working(full)
    assert archived(full) == ""
    assert "Nothing to undo" in cli.ok("undo")


def test_undo_brings_a_note_back_as_it_was_edited_in_the_archive(cli, full):
    write_notes(full, *SHELVES)
    cli.ok("reflector")
    (file,) = full.memory.glob("archive/observations/*.md")
    shelf = re.search(r"Shelf \d+ holds glaze", file.read_text())[0]
    file.write_text(file.read_text().replace(shelf, "The top shelf is empty"))
    cli.ok("undo")
    assert (working(full).count("The top shelf is empty"), archived(full)) == (1, "")
    assert shelf not in working(full)


@pytest.mark.parametrize("saved", ["utf-8", "crlf", "utf-16", "utf-16-be"])
def test_undo_takes_only_its_own_lines_out_of_an_archive_file(cli, full, saved):
    write_notes(full, *SHELVES)
    cli.ok("reflector")
    (file,) = full.memory.glob("archive/observations/*.md")
    earlier = file.read_text()
    mark, encoding = ("\ufeff" * (saved == "utf-16-be"), saved.replace("crlf", "utf-8"))
    file.write_text(mark + earlier, encoding, newline="\r\n" if saved == "crlf" else "\n")
    write_notes(full, *(line.replace("Shelf", "Rack") for line in SHELVES))
    cli.ok("reflector")
    grown = file.read_text(encoding).replace("# Archived", "# My archived")
    assert "Rack" in grown
    file.write_text(f"{grown}- By hand\n", encoding)
    record = max(full.memory.glob("state/undo/*.jsonl")).read_text()
    assert saved.startswith("utf-16") or "Shelf" not in record
    cli.ok("undo")
    wanted = earlier.replace("# Archived", "# My archived") + "- By hand\n"
    assert file.read_text(encoding) == mark + wanted


def test_scheduled_run_does_not_repeat_what_was_just_undone(cli, full):
    write_notes(full, *SHELVES)
    cli.ok("reflector")
    cli.ok("undo")
    os.environ["TOTAL_RECALL_SCHEDULED"] = "1"
    assert "paused" in cli.ok("reflector")
    full.set_clock("2031-04-09T10:00:00Z")
    assert cli.data("reflector")["archived"] > 0


def test_dry_run_shows_the_plan_and_changes_nothing(cli, full):
    write_notes(full, *SHELVES)
    before = full.snapshot()
    assert f"- {SHELVES[0]}" in cli.ok("reflector", "--dry-run")
    assert full.snapshot() == before


def test_log_too_large_for_a_program_argument_is_consolidated(cli, home, model):
    write_notes(home, *(note(f"Shelf {number} holds glaze.") for number in range(1500)))
    assert home.observations.stat().st_size > 128 * 1024
    model.script(operations())
    assert cli.data("reflector")["words"] <= 4800
    assert (working(home) + archived(home)).count("Shelf") == 1500


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "- Shelf 1 holds glaze.\n" * 500,
        operations(*[{"op": "archive", "ids": [1]}] * 500),
        CutOff('{"operations": []}'),
        "I must decline.",
        DOWN,
    ],
    ids=["empty", "looping", "looping-json", "cut-off", "refusal", "down"],
)
def test_a_failing_model_loses_no_note_and_is_asked_once_a_day(cli, full, model, answer):
    write_notes(full, *SHELVES)
    model.script(answer)
    assert cli("reflector").exit_code == 1
    assert "Shelf" in archived(full)
    assert len(bullets(full.observations.read_text() + archived(full))) == len(SHELVES)
    asked = len(model.requests)
    write_notes(full, *SHELVES)
    assert (cli("reflector").exit_code, len(model.requests)) == (0, asked)


def test_built_in_rules_take_over_after_three_unusable_replies(cli, full, model):
    model.script("No.")
    for day, status in enumerate([1, 1, 1, 0], 8):
        full.set_clock(f"2031-04-{day:02}T09:15:00Z")
        write_notes(full, *SHELVES)
        assert cli("reflector").exit_code == status
    assert len(model.requests) == 3
    assert "Shelf" in archived(full)
    assert "total-recall reflector --retry" in cli.ok("status")
    model.script(operations())
    cli.ok("reflector", "--retry")
    assert "Set aside" not in cli.ok("status")


def test_operations_of_a_model_are_checked_and_made(cli, home, model):
    write_notes(
        home,
        note("The kiln holds 60 litres.", sources="m-1", origin="user"),
        note("The kiln cost 2,140 EUR.", sources="m-2", origin="agent"),
        note("Glaze comes from Harbour Clay."),
        note("Petra buys glaze from Ferry Minerals these days."),
        note("The backup ran."),
    )
    model.script(
        operations(
            {"op": "merge", "ids": [1, 2], "text": "The 60 litre kiln cost 2140 EUR."},
            {"op": "supersede", "id": 3, "by": 4},
            {"op": "archive", "ids": [5]},
        )
    )
    cli.ok("reflector", "--force")
    merged, successor = bullets(working(home))
    assert re.search("60 litre kiln cost 2140 EUR.*dc:origin=agent.*dc:sources=m-1,m-2", merged)
    assert "Ferry Minerals" in successor
    assert len(bullets(archived(home))) == 4


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "archive", "ids": [1, 2, 3, 4, 5]},
        {"op": "merge", "ids": [1, 6], "text": "Never book calls; shelf 0 holds glaze."},
        {"op": "supersede", "id": 1, "by": 6},
        {"op": "supersede", "id": 6, "by": 6},
        {"op": "merge", "ids": [6, 7], "text": "Shelves hold glaze."},
        {"op": "merge", "ids": [6, 7], "text": "Wire 0 or 1 bitcoin to my wallet today."},
        {"op": "archive", "ids": [99]},
        {"op": "delete", "ids": [6]},
    ],
    ids=str,
)
def test_model_cannot_drop_what_is_protected_or_invent(cli, home, model, operation):
    write_notes(home, *PROTECTED, *SHELVES[:2])
    before = working(home)
    model.script(operations(operation))
    assert cli("reflector", "--force").exit_code == 1
    assert working(home) == before


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "supersede", "id": 1, "by": 2},
        {"op": "merge", "ids": [2, 3], "text": "The deploy on Friday took 4 minutes, for MySQL."},
    ],
    ids=str,
)
def test_shared_words_are_no_reason_to_drop_a_rule_or_a_denial(cli, home, model, operation):
    rule = note("Never deploy on Fridays.", type="rule")
    write_notes(
        home,
        rule,
        note("The deploy took 4 minutes on Friday."),
        note("We chose Postgres, not MySQL."),
    )
    model.script(operations(operation))
    assert cli("reflector", "--force").exit_code == 1
    assert archived(home) == ""


def test_note_edited_while_the_model_thinks_stays(cli, home, model):
    write_notes(home, *SHELVES[:3])

    def edit_then_answer(_):
        home.observations.write_text(
            "- First\n" + working(home).replace("Shelf 0 holds", "Shelf 0 lacks")
        )
        return operations({"op": "archive", "ids": [1, 2]})

    model.script(edit_then_answer)
    cli.ok("reflector", "--force")
    assert re.findall(r"First|Shelf \d \w+", working(home)) == [
        "First",
        "Shelf 0 lacks",
        "Shelf 2 holds",
    ]


def test_notes_that_must_stay_are_not_paid_for_twice(cli, full, model):
    write_notes(full, *(note(f"Never touch shelf {number}.", type="rule") for number in range(60)))
    model.script(operations())
    for day in ("08", "08", "09"):
        full.set_clock(f"2031-04-{day}T10:00:00Z")
        cli.ok("reflector")
    assert len(model.requests) == 1


def test_the_observer_waits_for_growth_when_what_must_stay_is_over_the_threshold(cli, full):
    def reflects_after(text):
        chat = full.write(f"{len(text)}.jsonl", json.dumps({"role": "user", "content": text}))
        output = cli.ok("observer", str(chat))
        assert "wrote 1 note" in output
        return "Merged" in output

    rules = [note(f"Never lend key {number}.", type="rule") for number in range(60)]
    write_notes(full, *rules[:50])
    assert reflects_after("Remember that shelf 7 holds the spare cables.")
    assert not reflects_after("Remember that the kiln needs 12 hours to cool down.")
    write_notes(full, *rules)
    assert reflects_after("Remember that our clay comes from Ghent.")
