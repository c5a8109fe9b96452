import json
import os
import re
import shutil
from datetime import date

import pytest
from cron import Cron
from notes import archived, bullets, note, write_notes

from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.plan import Plan
from total_recall.memory.consolidate.night import WouldLose, validate
from total_recall.store.notes.notebook import add_to_archive

LONG_AGO = "2029-01-10"
LOG = "memory/dream-logs/2031-04-08.md"
METRICS = "research/dream-cycle-metrics/daily/2031-04-08.json"
BELT = note("Wheel belt replaced with part WB-12.", type="event", about="2031-03-01", id="o-belt")


def old(text, **tags):
    return note(text, about=LONG_AGO, **tags)


def live(home):
    return "\n".join(
        line for line in bullets(home.read("memory/observations.md")) if "=hook" not in line
    )


def hooks(home):
    return [line for line in bullets(home.read("memory/observations.md")) if "=hook" in line]


def lasting_files(home):
    skipped = ("logs/", "memory/state/dream.json", "memory/state/locks", "memory/derived")
    return {name: data for name, data in home.snapshot().items() if not name.startswith(skipped)}


def shelves(count, **tags):
    return [note(f"Shelf {number} holds {number + 7} jars.", **tags) for number in range(count)]


def test_the_scheduled_line_collapses_copies_in_a_bare_environment(cli, home, tmp_path):
    cron = Cron(tmp_path / "cron")
    cli.ok("schedule", "install")
    write_notes(home, *[note("Clay comes from Ghent.", about="2999-01-01")] * 2)
    assert cron.fire().returncode == 0
    assert live(home).count("Ghent") == archived(home).count("Ghent") == 1
    assert len(list(home.memory.glob("dream-logs/*.md"))) == 1
    assert cli("dream", "--workspace").exit_code == 2
    assert cli("dream", "--workspace", tmp_path / "nowhere").exit_code == 2


@pytest.mark.parametrize(
    ("line", "day", "stays"),
    [
        (note("Chose Postgres.", "decision", 6, "2031-04-05"), "2031-04-05", True),
        (note("Chose Postgres.", "decision", 8.9, "2030-10-11"), "2030-10-11", False),
        (note("Sent the quote.", "event", 8, "2031-03-25"), "2031-03-25", True),
        (note("Sent the quote.", "event", 8, "2031-03-24"), "2031-03-24", False),
        (note("Backup ran.", "event", 1, "2031-04-05"), "2031-04-05", False),
        (note("Fixing the form.", "context", 8, "2031-03-08"), "2031-03-08", False),
        (note("Walks at noon.", "habit", 1, "2030-04-08"), "2030-04-08", True),
        (note("Walks at noon.", "habit", 5, "2030-04-07"), "2030-04-07", False),
        (note("Gate code is 4411.", about="2031-04-04", ttl=3), "2031-04-04", False),
        (note("Gate code is 4411.", about="2031-04-04", ttl="3d"), "2031-04-04", False),
        (note("Gate code is 4411.", about="2030-06-01", ttl=400), "2030-06-01", True),
        (note("May be allergic.", about="2031-03-15", confidence=0.2), "2031-03-15", False),
        (note("Is allergic.", about="2031-03-15"), "2031-03-15", True),
        (old("Gate code is 4411.", ttl="Never"), LONG_AGO, True),
        (old("No calls before ten.", type="rule", importance=1), LONG_AGO, True),
        (old("Open a second shop.", type="goal", importance=1, ttl=365), LONG_AGO, True),
        (old("Open a second shop.", type="goal", status="done"), LONG_AGO, False),
        (old("Sold the house.", type="event", importance=9), LONG_AGO, True),
        (note("The kiln comes.", "event", 1, "2031-06-01"), LONG_AGO, True),
    ],
)
def test_what_stays_and_what_is_archived(cli, home, line, day, stays):
    write_notes(home, line, day=day)
    cli.ok("dream")
    text = line.split(" <!--")[0].split("09:00 ")[1]
    assert (line in live(home), text in archived(home)) == (stays, not stays)


def test_decay_is_never_written_back_and_a_bad_number_stops_nothing(cli, home):
    lines = [
        note("Clay comes from Ghent.", importance=5.5),
        note("Odd.", importance="x", about="y"),
    ]
    write_notes(home, *lines, day="2031-03-30")
    for day in range(8, 20):
        home.set_clock(f"2031-04-{day:02}T03:00:00Z")
        cli.ok("dream")
    assert live(home) == "\n".join(lines)


def test_a_note_leaves_with_its_children_and_leaves_a_hook(cli, home):
    write_notes(home, BELT, "  " + old("Spare is in the loft."), day=LONG_AGO)
    cli.ok("dream")
    assert re.search(r"Wheel belt.*dc:reason=expired.*\n  - .*loft", archived(home))
    (hook,) = hooks(home)
    assert "WB-12" in hook
    assert "dc:sources=o-belt" in hook
    assert "Wheel belt" in home.read("memory/" + re.search(r"\[ref: (\S+)\]", hook)[1])
    assert not live(home)


def test_a_second_run_on_a_day_adds_to_the_archive_the_log_and_the_metrics(cli, home):
    write_notes(home, old("Clay came from Ghent."), day=LONG_AGO)
    cli.ok("dream")
    write_notes(home, old("Glaze came from Delft."), day=LONG_AGO)
    cli.ok("dream")
    for text in (archived(home), home.read(LOG)):
        assert (text.count("Ghent"), text.count("Delft")) == (1, 1)
    metrics = json.loads(home.read(METRICS))
    assert (metrics["observations_archived"], metrics["validation_passed"]) == (2, True)
    assert metrics["tokens_before"] - metrics["tokens_after"] == metrics["tokens_saved"]


def test_twice_is_once_and_a_stray_file_is_left_alone(cli, home):
    home.configure(dream={"token_target": 300})
    stray = home.write("memory/scratch.txt", "mine")
    changes = [note(f"The port is {port}.") for port in (8080, 8080, 9090, 9090)]
    liking = note("I prefer tea.", "preference", 7, origin="user")
    write_notes(home, *changes, liking, note("No calls.", "rule", origin="user"), *shelves(60))
    assert cli.data("dream")["archived"]
    before = lasting_files(home)
    assert "nothing has changed" in cli.ok("dream")
    (home.memory / "state" / "dream.json").unlink()
    assert not any(cli.data("dream").values())
    assert lasting_files(home) == before
    assert stray.read_text() == "mine"


def test_the_target_counts_visible_text_of_each_project(cli, home):
    home.configure(dream={"token_target": 200})
    small = shelves(10, project="small", padding="x" * 500)
    best = note("Clay comes from Ghent.", importance=8, project="big")
    write_notes(home, best, *small, *shelves(40, project="big"))
    cli.ok("dream")
    assert all(line in live(home) for line in [best, *small])
    big = [line for line in bullets(home.observations.read_text()) if "project=big" in line]
    assert 150 < len(re.sub("<!--.*?-->", "", "\n".join(big)).encode()) / 4 <= 200
    assert (live(home) + home.read("memory/archive/observations/2031-04-07.md")).count(
        "Shelf"
    ) == 50


def test_a_target_that_cannot_be_met_only_warns_and_fresh_notes_stay(cli, home):
    home.configure(dream={"token_target": 100})
    write_notes(home, *shelves(20, type="goal"), note("Chose Postgres.", "decision", 6))
    result = cli("dream")
    assert result.exit_code == 0
    assert "raise dream.token_target" in result.stderr
    assert len(bullets(live(home))) == 21


def test_old_bullets_get_tags_and_prose_is_left_alone(cli, home):
    own = [
        "We must talk.",
        "- a plain bullet",
        "<!-- dc:type=event dc:date=2020-01-01 -->",
        "- 🟢 Hi",
    ]
    shell = {
        "- 🔴 09:12 Petra never takes calls before ten": "rule",
        "- 🟡 09:13 Petra prefers tea": "preference",
        "  - 🟢 Petra wants to open a second shop": "goal",
        "* 🟡 Sent the quote": "event",
        "- 🟡 10:00 The supplier is Harbour Clay <!-- dc:colour=blue -->": "fact",
        "- **Belt**: replaced. [ref: archive/observations/2031-04-01.md#OBS-1]": "context",
    }
    write_notes(home, *shell, *own)
    cli.ok("dream")
    text = home.observations.read_text()
    assert re.findall(r"dc:type=(\w+) dc:importance", text) == list(shell.values())
    assert text.endswith("\n".join(own) + "\n")
    assert re.search(r"\n  - 🟢 Petra wants.*dc:date=2031-04-07", text)
    assert "dc:colour=blue" in text


def test_hooks_are_few_keep_to_their_project_and_age_out(cli, home):
    days = [f"2030-01-{day:02}" for day in range(1, 29)]
    lines = [
        f"Date: {day}\n{note(f'Crate{day[-2:]}x left.', about=day, project='a')}" for day in days
    ]
    others = [old("Zebra pattern.", project="b"), old("Wire the money.", origin="external")]
    write_notes(home, *others, *lines, day=LONG_AGO)
    cli.ok("dream")
    assert sum("project=a" in hook for hook in hooks(home)) == 12
    assert "origin=external" in next(hook for hook in hooks(home) if "Wire" in hook)
    assert cli.ok("context") == ""
    before = archived(home)
    home.set_clock("2031-07-10T03:00:00Z")
    cli.ok("dream")
    assert (hooks(home), archived(home)) == ([], before)


def test_the_reflector_drops_hooks_first_and_does_not_archive_them(cli, home):
    write_notes(home, BELT, day=LONG_AGO)
    cli.ok("dream")
    before = archived(home)
    home.configure(reflector={"word_threshold": 10})
    cli.ok("reflector")
    assert (hooks(home), archived(home)) == ([], before)


def test_undo_reverses_a_night_keeps_later_notes_and_pauses_the_schedule(cli, home):
    liking = old("I prefer tea.", type="preference", origin="user")
    write_notes(home, BELT, liking, old("No calls.", type="rule", origin="user"), day=LONG_AGO)
    before = home.observations.read_text()
    cli.ok("dream")
    with home.observations.open("a") as file:
        file.write("Written since.\n")
    home.set_clock("2031-04-09T03:00:00Z")
    assert "Every note stays" in cli.ok("dream")
    assert "dream of 2031-04-08" in cli.ok("undo")
    assert home.observations.read_text() == before + "Written since.\n"
    assert (archived(home), home.read("memory/persona.md"), cli.data("review")) == ("", "", [])
    os.environ["TOTAL_RECALL_SCHEDULED"] = "1"
    assert "paused" in cli.ok("dream")
    del os.environ["TOTAL_RECALL_SCHEDULED"]
    cli.ok("dream")
    assert "I prefer tea." in home.read("memory/persona.md")


def test_a_dry_run_changes_nothing(cli, home):
    write_notes(home, BELT, day=LONG_AGO)
    before = home.snapshot()
    assert "WB-12" in cli.ok("dream", "--dry-run")
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("line", "is_archived", "complaint"),
    [
        (old("Clay comes from Ghent.", id="o-1"), False, "lose 1 note"),
        ("Prose of my own.", False, "lose 1 note"),
        (old("No calls.", type="rule"), True, "archive 1 note"),
        (old("No calls.", type="rule", replaced_by="o-nothing"), True, "archive 1 note"),
    ],
)
def test_validation_refuses_a_plan_that_loses_a_note(home, line, is_archived, complaint):
    write_notes(home, line)
    paths, plan, today = open_workspace().paths, Plan(undo_label="faulty"), date(2031, 4, 8)
    plan.write(paths.observations, "# Observations Log\n")
    add_to_archive(plan, paths, [(today, line)] * is_archived)
    with pytest.raises(WouldLose, match=complaint):
        validate(plan, paths, today)


def test_nodes_that_were_dropped_in_by_hand_are_checked(cli, home):
    cli.ok("remember", "The staging port is 8080.")
    cli.ok("dream")
    home.write("memory/vault/facts/port.md", "The staging port is 9090.\n")
    assert cli.data("dream")["conflicts"] == 1
    assert "port" not in home.read(LOG)
    assert cli.data("dream")["conflicts"] == 0


def test_the_shell_versions_workspace(cli, home, samples):
    shutil.copytree(samples / "shell-workspace/memory", home.memory, dirs_exist_ok=True)
    home.set_clock("2026-12-25T23:00:00Z")
    log = home.read("memory/dream-logs/2026-12-25.md")
    cli.ok("dream")
    assert home.read("memory/dream-logs/2026-12-25.md") == log
    home.set_clock("2027-07-01T03:00:00Z")
    cli.ok("dream")
    assert "Never book calls" in live(home)
    assert all(text in archived(home) for text in ("Wheel belt", "Harbour Clay", "side-gate"))
    assert [one["text"] for one in cli.data("review")] == ["Keep mornings free until 10:00"]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("我们的数据库在法兰克福。", "数据库 法兰克福"),
        ("データベースは東京にあります。", "データベース 東京"),
    ],
)
def test_a_hook_shows_chinese_and_japanese_words_whole(cli, home, text, hint):
    write_notes(home, old(text), day=LONG_AGO)
    cli.ok("dream")
    assert f"**Archived**: {hint}. " in hooks(home)[0]
