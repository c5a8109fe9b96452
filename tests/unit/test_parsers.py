"""What fuzzing and the properties have found, each with its right value.

The long inputs take minutes or hours if the time grows with the square of their size.
"""

from dataclasses import replace
from datetime import timedelta

import pytest
from parsers import NOW, PARSERS, ZONE
from transcript_databases import OPENCLAW_ROWS, database_of

from total_recall.ambient.sensors.calendars import feed_window
from total_recall.codebase.walking import IgnoreFile
from total_recall.core.clock import parse_time, parse_when, stamp
from total_recall.core.text import block, front_matter
from total_recall.core.text.display import one_line
from total_recall.core.text.front_matter import load_yaml
from total_recall.core.text.merge import merge_lines
from total_recall.core.workspace.home import open_workspace
from total_recall.store.commands.script import interpreter
from total_recall.store.notes.note import parse_note
from total_recall.store.notes.notebook import read_notes

LONG = 300_000


def test_each_parser_reads_its_sample(home):
    """Or `make fuzz` would start from a refusal, and try little else."""
    workspace = open_workspace()
    for parser in PARSERS.values():
        found = parser.read(parser.sample, workspace)
        assert found or parser.group != "stores"
    assert workspace.paths.bus.read_bytes() == PARSERS["bus"].sample


@pytest.mark.parametrize("space", ["\xa0", "\u3000", "\u202f", "\r"])
def test_a_note_keeps_a_project_with_any_space_in_its_name(space):
    note = replace(parse_note("- Kiln", NOW.date(), {}), project=f"/work/my{space}shop 100%")
    assert parse_note(note.line(), NOW.date(), {}).project == note.project


def test_a_note_that_was_pasted_with_no_break_spaces():
    [note] = read_notes("Date:\xa02031-04-07\n-\xa0🔴\xa009:00\xa0Kiln")
    assert (str(note.day), note.importance, note.time, note.text) == (
        "2031-04-07",
        7,
        "09:00",
        "Kiln",
    )


def test_a_name_with_a_line_break_starts_no_note_of_its_own(cli, home):
    cli.ok("observer", home.say("We chose Postgres for billing.", name="Ana\n- Bo"))
    assert len(read_notes(home.observations.read_text())) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tue Apr 08 2031 09:15:00 GMT+0200 (Central European Summer Time)", "07:15"),
        ("8 April 2031 9:15 UTC-5", "14:15"),
        ("Tue, 08 Apr 2031 09:15:00 GMT", "09:15"),
        ("Tue Apr  8 09:15:00 CEST 2031", "07:15"),
        ("8 April 2031 9:15", "07:15"),
        ("8 April 2031 9:15 CST", None),
    ],
)
def test_the_zone_of_a_written_time(text, expected):
    moment = parse_time(text, ZONE)
    assert (moment and stamp(moment)) == (expected and f"2031-04-08T{expected}:00Z")


def test_no_space_is_left_where_an_invisible_character_was():
    assert one_line("\u200b a \x07 b") == "a b"


def test_a_deleted_line_stays_deleted_where_the_other_side_seems_to_have_moved_it():
    assert merge_lines("a\n\nb\nc\n", "a\n\nc\n", "b\na\n\nc\nd\n") == "a\n\nc\nd\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: {b: c}\na:\n", {"b": "c"}),
        ("a: [b, c]\na:\na: [c, d]\n", ["b", "c", "d"]),
        ("a: b\na:\n", None),
        ("x: &x {b: c}\ny: &y {b: d, e: f}\na: {<<: [*x, *y]}\n", {"b": "c", "e": "f"}),
        ("".join(f"a: [{n}]\n" for n in range(9000)), [str(n) for n in range(9000)]),
    ],
    ids=range(5),
)
def test_a_yaml_key_that_is_written_twice(text, expected):
    assert load_yaml(text, max_kilobytes=1000)["a"] == expected


def test_a_section_that_is_written_again_in_another_case_adds_to_the_first(home):
    home.configure(privacy={"exclude_projects": ["/a"]})
    home.configure(Privacy={"Exclude-Projects": ["/b"]})
    assert open_workspace().settings.privacy.exclude_projects == ["/a", "/b"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (".env", "A=a\n" + "A=${A}${A}\n" * 60, "over the limit of 100 KB"),
        (".env", "# mine\nA=\0\n", "line 2 is not UTF-8 text"),
        (".env", "A=1\n\n\nB\n", "line 4: skipped"),
        (".env", "llm_model=x\n", "llm_model has no effect; write it as LLM_MODEL"),
        (".env", "Max_Actions=1\n", "Max_Actions has no effect; write it as MAX_ACTIONS"),
        ("config/aie.yaml", 'paths: {env_file: "\\0"}', "paths.env_file holds a NUL"),
        ("config/aie.yaml", "api:\n  a:\xa0b\n  c: d\n", "line 2: it has a no-break space"),
    ],
    ids=range(7),
)
def test_odd_settings_get_a_message(cli, home, file, text, message):
    home.write(file, text)
    assert message in cli("reflector").stderr


def test_variables_in_dotenv(home):
    unclosed = "${" * 45_000
    home.write(".env", f"A=a\nB=${{A}}-${{NO}}-${{NO:-b:c}}-$A\nC={unclosed}\n")
    assert open_workspace().dotenv == {"A": "a", "B": "a--b:c-$A", "C": unclosed}


def test_blank_lines_after_a_rule_are_no_front_matter():
    text = "---" + "\n" * LONG + "Kiln\n---\n"
    assert front_matter.split(text).body == text


@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_a_rule_that_begins_like_a_fence_leaves_the_block_whole(cli, home, fence):
    home.configure(compile={"agents": ["codex"]})
    for rule in (f"{fence} must open every snippet.", "Never skip tests."):
        cli.ok("remember", "--rule", rule)
        cli.ok("compile")
    assert len(block.split((home.folder / ".codex/AGENTS.md").read_text()).items) == 2


def test_front_matter_keeps_the_rarer_line_breaks():
    values = {"a": "b\x85c", "d": ["e\u2028 f"]}
    assert front_matter.split(front_matter.render(values, "")).values() == values


def test_a_long_span_of_code_is_no_fence():
    text = "`" * LONG + "a" * LONG + "`\n" + block.render("Rules", ["- a"])
    assert block.split(text).items == ["- a"]


@pytest.mark.parametrize(
    "zones",
    [b"BEGIN:VTIMEZONE\n" * 30_000, b"BEGIN:VTIMEZONE\nTZID:a\nTZID:b\nEND:VTIMEZONE\n"],
    ids=["never ended", "named twice"],
)
def test_a_broken_zone_costs_no_other_entry(zones):
    feed = PARSERS["calendar"].sample.replace(b"END:VCAL", zones + b"END:VCAL")
    window = feed_window(feed, NOW, NOW + timedelta(days=1), ZONE, [])
    assert [each.title for each in window.occurrences] == ["cd"]


@pytest.mark.parametrize("damage", ['"seq": null', '"seq": "one"', '"seq": []', '"seq": 0.5'])
def test_an_event_with_a_damaged_number_costs_no_other(cli, home, damage):
    path = home.folder / "openclaw-agent.sqlite"
    rows = "\n".join(OPENCLAW_ROWS.splitlines()[:2]).replace('"seq": 0', damage)
    path.write_bytes(database_of(rows.encode()))
    result = cli("observer", path)
    assert "an event of session a has a damaged id or number" in result.stderr
    assert [each["text"] for each in home.records("memory/sessions/*.jsonl")] == ["So"]


def test_a_long_number_is_no_time():
    assert parse_when("1" * LONG, NOW, ZONE) is None


def test_an_unclosed_bracket_ignores_nothing():
    rules = IgnoreFile("/top", "[" * LONG + "\n[a\n\\[b\n")
    assert [rules.verdict(f"/top/{name}", False) for name in ("[a", "[b")] == [None, True]


def test_spaces_in_an_interpreter_line():
    assert interpreter("#!/bin/sh -e" + " " * LONG + "-u \n") == ["/bin/sh", "-e", "-u"]
