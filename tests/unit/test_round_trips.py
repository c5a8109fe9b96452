"""What we write, we read back the same. What we add to another's file comes out without a trace."""

import io
import json
import tomllib
from dataclasses import replace
from datetime import UTC, date
from pathlib import Path

import json5
import tomlkit
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from properties import examples, json_values, lines, moments, names, origins, texts, tuples_of

from total_recall.agents.editor import Editor, Trace
from total_recall.core.settings.reader import Reader, render_sample
from total_recall.core.settings.schema import Secret, Section
from total_recall.core.settings.sections import Settings
from total_recall.core.text import block, front_matter
from total_recall.core.text.encoding import Saved, decode, to_text
from total_recall.core.text.front_matter import load_yaml
from total_recall.core.text.merge import merge_lines
from total_recall.core.workspace.records import RecordReader, parse_record, to_jsonl
from total_recall.ops.schedule.command import Site
from total_recall.ops.schedule.cron import parse_line, render_block, with_block
from total_recall.store.commands import script
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import THREADS, Insight, parse_insight
from total_recall.store.messages import Message
from total_recall.store.notes.note import TYPES, Note
from total_recall.store.notes.notebook import add_lines, read_notes
from total_recall.store.vault.node import CATEGORIES, PRIORITIES, STATUSES, UNDATED, Node
from total_recall.store.vault.node_file import front_matter_of, parse_node

days = st.dates(date(2031, 4, 1), date(2031, 4, 5))
shares = st.floats(0, 1)
notes = st.builds(
    Note,
    id=names,
    day=days,
    time=st.sampled_from(["", "09:15"]),
    text=lines.map("Ana: ".__add__),
    type=st.sampled_from(TYPES),
    importance=st.integers(0, 100).map(lambda tenths: tenths / 10),
    about=days,
    origin=origins,
    project=texts,
    sources=tuples_of(names),
    tags=st.just({}),
)
nodes = st.builds(
    Node,
    id=st.just("kiln"),
    path=st.just(Path("kiln.md")),
    body=texts.map(lambda text: text.strip("\n").rstrip()),
    title=lines,
    origin=origins,
    category=st.sampled_from(CATEGORIES),
    status=st.sampled_from(STATUSES),
    priority=st.sampled_from(PRIORITIES),
    verified=st.booleans(),
    immutable=st.booleans(),
    importance=st.integers(1, 5),
    confidence=shares,
    team=st.just("") | lines,
    tags=tuples_of(lines.filter(lambda tag: tag[0] != "#")),
    sources=tuples_of(names),
    related=tuples_of(names),
    created=moments,
    updated=moments,
)


def through_jsonl(record):
    (line,) = to_jsonl([record]).splitlines()
    return parse_record(line.encode())


@examples(40)
@given(st.lists(st.lists(notes, max_size=2), max_size=3))
def test_notes_are_read_back_under_their_day_in_the_order_of_writing(batches):
    text = ""
    for batch in batches:
        text = add_lines(text, [(note.day, note.line()) for note in batch], title="Log")
    written = sorted((note for batch in batches for note in batch), key=lambda note: note.day)
    assert [replace(note, tags={}) for note in read_notes(text)] == written


@examples(25)
@given(nodes)
def test_node(node):
    text = front_matter.render(front_matter_of(node), f"{node.body}\n")
    assert parse_node(text, Path(), "kiln.md", UNDATED) == node


@examples(30)
@given(
    st.dictionaries(names, texts | st.lists(texts, max_size=2), min_size=1, max_size=3),
    st.dictionaries(names, texts, max_size=2),
    st.sampled_from([False, None, True]),
    texts,
)
def test_front_matter_edit_changes_only_its_keys(old, changes, in_braces, body):
    written = yaml.safe_dump(old, default_flow_style=in_braces)
    assume(written[0] != "{" or in_braces)
    document = front_matter.split(f"---\n{written}# mine\n---\n{body}")
    edited = front_matter.split("".join(front_matter.with_values(document, changes)))
    assert (edited.values(), edited.body) == (old | changes, body)
    assert in_braces or "# mine\n" in edited.yaml


@examples(25)
@given(
    st.builds(
        Message, names, names, texts, texts, moments, st.sampled_from(["user", "assistant"]),
        texts, origins, texts, texts,
    )
)  # fmt: skip
def test_message(message):
    assert Message.from_record(through_jsonl(message.to_record())) == message


@examples(25)
@given(
    st.builds(
        Event, names, lines, lines, moments, shares, st.none() | moments, st.booleans(),
        st.dictionaries(texts, json_values, max_size=2),
    )
)  # fmt: skip
def test_event(event):
    assert Event.from_record(through_jsonl(event.to_record()), UNDATED, UTC) == event


@examples(25)
@given(
    st.builds(
        Insight, names, moments, st.sampled_from(THREADS), lines, shares, st.none() | moments,
        tuples_of(lines), origins, tuples_of(names), st.booleans(), st.booleans(), tuples_of(names),
    )
)  # fmt: skip
def test_insight(insight):
    assert parse_insight(through_jsonl(insight.to_note()), insight.timestamp) == insight


ways_of_saving = st.sampled_from(
    [
        Saved(encoding, mark, newline)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be")
        for mark in (b"", "\ufeff".encode(encoding))
        for newline in ("\n", "\r\n")
        if mark or encoding == "utf-8"
    ]
)


@examples(40)
@given(st.lists(st.dictionaries(names, texts, max_size=2), max_size=5), ways_of_saving, st.data())
def test_a_cursor_gives_each_record_once_however_the_file_grew(records, saved, data):
    whole = saved.encode(to_jsonl(records))
    cuts = data.draw(st.lists(st.integers(0, len(whole)), max_size=6))
    found, cursor = [], None
    for size in [*sorted(cuts), len(whole)]:
        reader = RecordReader(io.BytesIO(whole[:size]), cursor)
        found += reader
        cursor = reader.cursor()
        assert reader.skipped == []
    assert found == records


@examples(50)
@given(texts.filter(lambda text: "\r" not in text).map("# ".__add__), ways_of_saving)
def test_text_is_the_same_however_it_is_saved(text, saved):
    assert decode(saved.encode(text))[0] == to_text(saved.encode(text)) == text


@examples(100)
@given(
    st.builds(Saved.encode, ways_of_saving, texts.map("# ".__add__))
    | st.binary().map(b"# ".__add__)
)
def test_a_file_is_written_back_byte_for_byte(data):
    text, saved = decode(data)
    assert saved.encode(text) == data


def joined(lines):
    return "".join(f"{line}\n" for line in lines)


@st.composite
def edits(draw, base, author):
    kept = [line for line in base if draw(st.booleans())]
    for number in range(draw(st.integers(0, 3))):
        kept.insert(
            draw(st.integers(0, len(kept))), draw(st.sampled_from([f"{author}{number}", ""]))
        )
    return kept


@examples(60)
@given(st.lists(st.booleans(), max_size=8), st.data())
def test_a_merge_keeps_what_either_added_and_drops_what_either_removed(blanks, data):
    base = ["" if is_blank else f"old{number}" for number, is_blank in enumerate(blanks)]
    ours, theirs = data.draw(edits(base, "ours")), data.draw(edits(base, "theirs"))
    merged = merge_lines(joined(base), joined(ours), joined(theirs))
    removed = set(base) - (set(ours) & set(theirs))
    assert sorted(merged.split()) == sorted({*ours, *theirs} - removed - {""})
    assert sorted(merge_lines(joined(base), joined(ours), merged).split()) == sorted(merged.split())
    assert merge_lines(joined(base), joined(base), joined(theirs)) == joined(theirs)


@examples(80)
@given(texts, st.lists(lines, max_size=2), texts)
def test_the_managed_block_changes_nothing_around_it(text, rules, later):
    items = [f"- {rule}".rstrip() for rule in rules]
    try:
        first = block.with_block(text, block.render("Rules", ["- old"]))
    except block.DamagedBlock:
        assert "```" in text or "~~~" in text
        return
    assert block.without_block(first) == text
    second = block.with_block(f"{first}\n{later}", block.render("Rules", items))
    assert block.split(second).items == items
    assert block.without_block(second) == block.without_block(f"{first}\n{later}")


def added_and_removed(name, text, entry):
    keys, trace = ("servers", "ours"), Trace()
    adding = Editor(Path(name), text, trace)
    adding.add(keys, entry)
    removing = Editor(Path(name), adding.document.text, trace)
    removing.remove(keys)
    return adding.document.text, removing.document.text


@st.composite
def agent_settings(draw, values):
    tables = st.dictionaries(names, values, max_size=2)
    return draw(st.fixed_dictionaries({}, optional={"a": values, "servers": tables, "z": tables}))


@examples(30)
@given(agent_settings(json_values), texts, st.data())
def test_json_edit(before, command, data):
    gaps = st.sampled_from(["", " ", "\n", "\n\t", " // why\n", "/* , } */"])
    first, *rest = json.dumps(before, indent=0).split("\n")
    text = data.draw(gaps) + first + "".join(data.draw(gaps) + part for part in rest)
    added, removed = added_and_removed("settings.json", text, {"command": command})
    servers = before.get("servers", {}) | {"ours": {"command": command}}
    read = json5.loads(added.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029"))
    assert json.dumps(read) == json.dumps(before | {"servers": servers})
    assert removed == text


@examples(20)
@given(
    agent_settings(texts | st.dictionaries(names, st.integers(0, 9), max_size=2)),
    texts,
    st.sampled_from(["", "\n", "\n\n", "\n# mine", "\n# mine\n"]),
)
def test_toml_edit(before, command, ending):
    text = tomlkit.dumps(before).rstrip() + ending
    assume("\\e" not in text)  # tomlkit's spelling of an escape character, which is not TOML 1.0
    added, removed = added_and_removed("config.toml", text, {"command": command})
    servers = before.get("servers", {}) | {"ours": {"command": command}}
    assert tomllib.loads(added) == before | {"servers": servers}
    assert removed == text


one_liners = texts.filter(lambda text: "\n" not in text and "\r" not in text)


@examples(20)
@given(st.lists(one_liners, max_size=3), one_liners, one_liners)
def test_the_crontab_block_is_known_again_and_comes_out_whole(theirs, folder, value):
    root = Path(f"/home/ana/{folder}")
    ours = render_block(Site(f"{root}/python", root, root / "logs", {"A": value}))
    installed = with_block(theirs, root, ours)
    found = parse_line(installed[-1])
    assert (found.root, found.python, found.variables) == (root, f"{root}/python", {"A": value})
    assert with_block([*installed, "# later"], root, ours) == [*installed, "# later"]
    assert with_block(installed, root, []) == theirs


@examples(40)
@given(
    st.sampled_from(["#!/bin/sh", "#!/usr/bin/env node", "#!/bin/sh\n# help: Old\n# risk: dns"]),
    st.lists(lines, min_size=1, max_size=2).map("\n".join),
    st.sampled_from(list(script.RISKS)),
    tuples_of(names),
    texts,
)
def test_command_header(opening, help, risk, variables, code):
    text = script.with_header(f"{opening}\ngo {code}", help=help, risk=risk, variables=variables)
    assert script.read_header(text)[:3] == (help, risk, variables)
    assert text.startswith(opening.split("\n")[0])
    assert text.endswith(f"\ngo {code}")


def read_settings(text):
    def plain(value):
        if isinstance(value, Section):
            return {key: plain(item) for key, item in vars(value).items()}
        return value.reveal() if isinstance(value, Secret) else value

    reader = Reader(Path("aie.yaml"), {})
    settings = plain(reader.section(Settings, load_yaml(text, max_kilobytes=100) or {}))
    assert reader.unknown == []
    return settings


def test_the_sample_settings_are_the_defaults():
    assert read_settings(render_sample()) == read_settings("") == yaml.safe_load(render_sample())


def values_for(section):
    """Some of a section's plain keys, each with a value of its kind."""
    choices = {}
    for key, (kind, declared) in section.declared().items():
        low, high = declared.within or (0, 10**6)
        if isinstance(kind, type) and issubclass(kind, Section):
            choices[key] = values_for(kind)
        elif kind in (int, float):
            choices[key] = st.integers(int(low) + 1, int(high))
        elif kind in (bool, str):
            choices[key] = st.booleans() if kind is bool else texts.filter(lambda t: "${" not in t)
    return st.fixed_dictionaries({}, optional=choices)


@examples(4)
@given(values_for(Settings))
def test_settings_change_what_they_name_and_nothing_else(changes):
    def over(old, new):
        if not isinstance(old, dict):
            return new
        return old | {key: over(old[key], value) for key, value in new.items()}

    assert read_settings(render_sample() + yaml.safe_dump(changes or {"api": {}})) == over(
        read_settings(""), changes
    )
