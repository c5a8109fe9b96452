"""Files as people save them: the result of the clean file, or a message that names the cause."""

import codecs
import contextlib
import json
import re
import subprocess
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import Machine, git

from total_recall.core.text.encoding import decode

DAY, YES = "2031-04-07", "true"


class Listener(Machine):
    """Keeps what its commands wrote to stderr."""

    def __init__(self, folder):
        self.heard = ""
        super().__init__(folder)
        self.write("config/aie.yaml", "")  # quicker to read than the sample

    def __call__(self, *args):
        result = self.run(*args)
        self.heard += result.output if result.exit_code else result.stderr
        assert result.exit_code == 0, result.output
        return result.stdout

    def data(self, *args):
        return json.loads(self(*args, "--json"))["data"]


class Kind(NamedTuple):
    path: str
    # NAMES IN «» may change their case. {day} and {yes} may be spelt otherwise.
    text: str
    read: object
    expected: object


def events(machine, *keys):
    found = machine.data("sensor-sweep")["events"]
    return [event["payload"][key] for event in found for key in keys if key in event["payload"]]


def read_settings(machine):
    machine.write("health/data/2031-04-08.json", '{"activity": {"steps": 50}}')
    machine.tell("We chose Postgres for billing.")
    return events(machine, "milestone"), re.findall(r"\d (\w+): We", machine.read(NOTES))


def read_dotenv(machine):
    machine.configure(
        profile={"primary_user_name": "${NAME}"},
        connectors={"fitbit": {"enabled": "${WATCH}", "steps_milestone": 40}},
    )
    return read_settings(machine), re.findall("1,234", machine("reflector"))


def read_notes(machine):
    machine.tell("We chose Postgres for billing.")
    [found] = machine.found("glaze", "observation")
    return (
        found["text"],
        found["origin"],
        str(found["timestamp"])[:10],
        len(machine.found("billing", "observation")),
    )


def read_node(machine):
    assert machine.found("kiln", "node")
    machine("vault", "verify", "kiln")
    node = machine.data("vault", "show", "kiln")
    return [node[key] for key in ("body", "category", "priority", "immutable", "created")]


def read_chat(machine):
    machine("observer", machine.root / "chat.jsonl")
    records = machine.records("memory/sessions/*.jsonl")
    return [(each["role"], each["name"], each["timestamp"][:10], each["text"]) for each in records]


def read_calendar(machine):
    machine.configure(connectors={"calendar": {"enabled": True, "url": "my.ics"}})
    return events(machine, "title", "start")


def read_health(machine):
    machine.configure(connectors={"fitbit": True})
    return events(machine, "sleep_hours", "steps")


NOTES = "memory/observations.md"
KINDS = {
    "settings": Kind(
        "config/aie.yaml",
        "«profile»:\n  «primary_user_name»: Zoë\n«connectors»:\n  «fitbit»:\n"
        "    «enabled»: {yes}\n    «steps_milestone»: 40\n",
        read_settings,
        (["40"], ["Zoë"]),
    ),
    ".env": Kind(
        ".env",
        '«NAME»="Zoë"\nexport «WATCH»={yes}\n«REFLECTOR_WORD_THRESHOLD»=1234\n',
        read_dotenv,
        ((["40"], ["Zoë"]), ["1,234"]),
    ),
    "observations": Kind(
        NOTES,
        "# Mine\n«Date»: {day}\n- 🔴 09:00 Zoë mixes the glaze. "
        "<!-- «dc:type=fact dc:origin=user» -->\n",
        read_notes,
        ("Zoë mixes the glaze.", "user", DAY, 1),
    ),
    "node": Kind(
        "memory/vault/kiln.md",
        "---\n«category: decisions»\n«priority: high»\n# mine\n"
        "«immutable»: {yes}\n«created»: {day}\n"
        "«x_origin: agent»\n---\nZoë fires the kiln.\n",
        read_node,
        ["Zoë fires the kiln.", "decisions", "high", True, f"{DAY}T00:00:00Z"],
    ),
    "chat": Kind(
        "chat.jsonl",
        '{«"role": "user", "name"»: "Zoë", «"timestamp"»: "{day}", «"content"»: "Hello."}\n'
        '{«"role": "assistant", "content"»: "Hi."}\n',
        read_chat,
        [("user", "Zoë", DAY, "Hello."), ("assistant", "", DAY, "Hi.")],
    ),
    "calendar": Kind(
        "my.ics",
        "«BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID»:a\n«SUMMARY»:Zoë\n«DTSTART»:{time}\n"
        "«DURATION»:PT1H\n«END:VEVENT\nEND:VCALENDAR»\n",
        read_calendar,
        ["Zoë", "2031-04-09T15:00:00Z"],
    ),
    "health": Kind(
        "health/data/2031-04-08.json",
        '{\n«"sleep": {"totalMinutesAsleep"»: 330},\n«"activity": {"steps"»: 11200}\n}\n',
        read_health,
        [5.5, 11200],
    ),
}


class Way(NamedTuple):
    case: object = str
    day: str = DAY
    time: str = "20310409T150000Z"
    yes: str = YES
    newline: str = "\n"
    encoding: str = "utf-8"
    mark: bytes = b""

    def text(self, kind):
        text = re.sub("(?s)«(.*?)»", lambda names: self.case(names[1]), kind.text)
        for name in ("day", "time", "yes"):
            text = text.replace(f"{{{name}}}", getattr(self, name))
        return text

    def data(self, kind):
        return self.mark + self.text(kind).replace("\n", self.newline).encode(self.encoding)

    def save(self, kind, machine):
        path = machine.write(kind.path, "")
        path.write_bytes(self.data(kind))
        return path


WAYS = {
    "clean": Way(),
    "byte-order mark": Way(mark=codecs.BOM_UTF8),
    "CRLF": Way(newline="\r\n"),
    "UTF-16 LE": Way(encoding="utf-16-le", mark=codecs.BOM_UTF16_LE, newline="\r\n"),
    "UTF-16 BE": Way(encoding="utf-16-be", mark=codecs.BOM_UTF16_BE),
    "upper case": Way(case=str.upper, yes="TRUE"),
    "lower case": Way(case=str.lower),
    "title case": Way(case=str.title, yes="True"),
    "blank lines": Way(mark=b"\n", newline="\n\n"),
    "slashes and yes": Way(day="2031/4/7", yes="yes", time="2031-04-09T15:00:00Z"),
    "month first and on": Way(day="April 7, 2031", yes="On"),
    "day first and 1": Way(day="Mon 7 Apr 2031", yes="1"),
    "unclear": Way(day="07/04/2031", yes="ja"),
}


# Names of variables are exact, as in a shell, and a calendar has one way to write a time.
REFUSED = {
    (".env", "lower case"): "uses ${NAME}, which is not set; spell it name",
    (".env", "title case"): "uses ${NAME}, which is not set; spell it Name",
    ("calendar", "slashes and yes"): "its DTSTART cannot be read",
    ("settings", "unclear"): "fitbit.enabled is 'ja'; use true or false",
    (".env", "unclear"): "fitbit.enabled is '${WATCH}'; use true or false",
    ("observations", "unclear"): "line 2: 'Date: 07/04/2031' does not name one day",
    ("node", "unclear"): "created is '07/04/2031'; use a date like",
    ("chat", "unclear"): "a timestamp does not name one time",
}
CASES = [
    (name, way)
    for name, kind in KINDS.items()
    for way, saving in WAYS.items()
    if way == "clean" or saving.data(kind) != Way().data(kind)
]


@pytest.mark.parametrize(("name", "way"), REFUSED)
def test_a_message_names_the_cause(tmp_path, name, way):
    kind, machine = KINDS[name], Listener(tmp_path)
    WAYS[way].save(kind, machine)
    with contextlib.suppress(AssertionError):
        kind.read(machine)
    assert REFUSED[name, way] in machine.heard


@pytest.mark.parametrize(("name", "way"), [case for case in CASES if case not in REFUSED])
def test_the_result_is_that_of_the_clean_file(tmp_path, name, way):
    kind, saving, machine = KINDS[name], WAYS[way], Listener(tmp_path)
    path = saving.save(kind, machine)
    assert kind.read(machine) == kind.expected
    assert machine.heard == ""
    written = path.read_bytes()
    assert written.startswith(saving.mark)
    text = written.removeprefix(saving.mark).decode(saving.encoding)
    assert set(saving.text(kind).splitlines()) - {""} <= set(text.splitlines())
    assert text.count("\r\n") == (text.count("\n") if saving.newline == "\r\n" else 0)


NOT_TEXT = {
    "Windows-1252": Way(encoding="cp1252", newline="\r\n"),
    "UTF-16 LE without a mark": Way(encoding="utf-16-le"),
    "UTF-16 BE without a mark": Way(encoding="utf-16-be"),
    "UTF-32": Way(encoding="utf-32"),
    "CR alone": Way(newline="\r"),
}


def names(output, file, line=r"\d+"):
    return re.search(rf"{re.escape(file)}: .*line {line} .*; save it as UTF-8", output)


def save(home, name, text, encoding="cp1252"):
    path = home.write(name, "")
    path.write_bytes(text.encode(encoding))
    return path


def repair(path):
    path.write_bytes(path.read_bytes().decode("cp1252").encode())


def said(home):
    return sorted(each["text"] for each in home.records("memory/sessions/*.jsonl"))


@pytest.mark.parametrize("way", NOT_TEXT)
@pytest.mark.parametrize("name", KINDS)
def test_a_refused_file_is_named_and_left_alone(tmp_path, name, way):
    kind, machine = KINDS[name], Listener(tmp_path)
    text = kind.text.replace("🔴 ", "")
    kind = kind._replace(text=text.replace('"activity": {', '"by": "Zoë", "activity": {'))
    path = NOT_TEXT[way].save(kind, machine)
    with contextlib.suppress(AssertionError):
        kind.read(machine)
    assert names(machine.heard, path.name)
    assert path.read_bytes().startswith(NOT_TEXT[way].data(kind))
    assert not [file for file, data in machine.snapshot().items() if "\ufffd".encode() in data]


@pytest.mark.parametrize(
    "name",
    [
        "observations.md",
        "favorites.md",
        "persona.md",
        "2031-04-08.md",
        "preconscious-buffer.md",
        "rumination/drafts/mine.md",
        "vault/invariants/cafe.md",
    ],
)
def test_context_and_hooks_name_a_refused_file_and_give_the_rest(cli, home, name):
    cli.ok("remember", "--rule", "Never deploy on Fridays.")
    save(home, f"memory/{name}", "# Mine\n- 会議は東京で\n", "shift_jis")
    result = cli("context")
    assert (result.exit_code, "Fridays" in result.stdout) == (0, True)
    assert names(result.stderr, name, 2)
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(home.folder)}
    hook = cli.start("hook", "claude-code", stdin=subprocess.PIPE)
    assert "Fridays" in hook.communicate(json.dumps(event))[0]
    assert hook.returncode == 0


def test_recall_and_forget_go_on_past_a_refused_file(cli, home):
    path = save(home, "memory/2031-04-07.md", "- Zoë stays.\n- The glaze is secret.\n")
    home.write("memory/2031-04-08.md", "- The glaze is blue.\n")
    result = cli("recall", "glaze", "--mode=keyword")
    assert "blue" in result.stdout
    assert names(result.stderr, path.name, 1)
    cli.ok("forget", "--query", "glaze", "--yes")
    assert b"glaze" not in path.read_bytes()
    assert b"Zo\xeb stays." in path.read_bytes()


def test_messages_wait_for_refused_notes(cli, home):
    path = save(home, NOTES, "Date: 2031-04-07\n- Zoë mixes the glaze.\n")
    before, chat = path.read_bytes(), home.say("We chose Postgres for billing.")
    for command in (["observer", chat], ["reflector", "--force"], ["dream"], ["export"]):
        result = cli(*command)
        assert (result.exit_code, bool(names(result.stderr, path.name, 2))) == (1, True)
    assert path.read_bytes() == before
    repair(path)
    cli.ok("observer")
    assert re.search("(?s)Zoë.*Postgres", home.read(NOTES))


@pytest.mark.parametrize("place", [0, 20, 40])
@pytest.mark.parametrize("repaired", ["Zoë", "Zoe"])
def test_a_refused_line_of_a_chat_is_read_once_it_is_repaired(cli, home, place, repaired):
    texts = [f"Message {number}." for number in range(40)]
    texts.insert(place, "Zoë")
    chat = "\n".join(f'{{"role": "user", "content": "{text}"}}' for text in texts)
    path = save(home, "chat.jsonl", chat)
    assert names(cli("observer", path).stderr, path.name, place + 1)
    assert len(said(home)) == 40
    save(home, "chat.jsonl", chat.replace("Zoë", repaired), "utf-8")
    assert cli("observer", path).stderr == ""
    assert said(home) == sorted(text.replace("Zoë", repaired) for text in texts)


def test_a_transcript_that_is_read_whole_is_refused_whole(cli, home):
    path = save(home, "chat.txt", "user:\nAsk Zoë.\n")
    assert names(cli("observer", path).stderr, path.name, 2)
    repair(path)
    cli.ok("observer", path)
    assert said(home) == ["Ask Zoë."]


def test_a_refused_event_is_read_once_it_is_repaired(cli, home):
    event = '{"source": "s", "type": "t", "title": "%s", "importance": 0.9}\n'
    bus = save(home, "memory/events/bus.jsonl", event % "Zoë called" + event % "Ana wrote")
    result = cli("emit", input=(event % "Noël came" + event % "Bo left").encode("cp1252"))
    assert "line 1 was skipped: it is not UTF-8; save it as UTF-8" in result.stderr
    assert "bus.jsonl, line 1 was skipped" in cli("rumination").stderr
    told = str(home.records("memory/rumination/2*.jsonl"))
    assert re.findall("called|came", told) == []
    assert ("Ana wrote" in told, "Bo left" in told) == (True, True)
    repair(bus)
    home.set_clock("2031-04-08T12:00:00Z")
    cli.ok("rumination")
    assert "Zoë called" in str(home.records("memory/rumination/2*.jsonl"))


@pytest.mark.parametrize("command", ["remember", "interrupt"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-32"])
def test_stdin_is_refused(cli, home, command, encoding):
    result = cli(command, "-", input="Ask Zoë.\n".encode(encoding))
    assert (result.exit_code, bool(names(result.stderr, "stdin", 1))) == (1, True)
    assert not any(b"Ask Zo" in data for data in home.snapshot().values())


def test_an_argument_is_refused(cli, home):
    assert names(cli("remember", "Ask Zo\udceb.").stderr, "TEXT", 1)


def test_a_new_node_does_not_take_the_place_of_a_refused_one(cli, home):
    id = cli.data("remember", "The kiln is hot.")["id"]
    path = save(home, f"memory/vault/facts/{id}.md", "Zoë says that the kiln is hot.\n")
    cli.ok("remember", "The kiln is hot.")
    assert path.read_text("cp1252") == "Zoë says that the kiln is hot.\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (NOTES, "Date: 2031-04-07\n- Zoë mixes the glaze.\n"),
        ("memory/favorites.md", "- Zoë\n"),
        ("memory/vault/facts/kiln.md", "Zoë fires the kiln.\n"),
        ("memory/rumination/reminders.jsonl", '{"id": "r-1", "reminder": "Call Zoë"}\n'),
    ],
)
def test_sync_does_not_take_a_refused_file_for_a_deleted_one(tmp_path, name, text):
    git(tmp_path, "init", "--bare", "remote.git")
    here, there = Machine(tmp_path / "here"), Machine(tmp_path / "there")
    here.write(name, text)
    for machine in (here, there):
        machine("sync", "--remote", tmp_path / "remote.git")
    path = save(here, name, text)
    assert names(here.run("sync").stderr, path.name)
    there("sync")
    assert "Zoë" in there.read(name)
    assert path.read_text("cp1252") == text


def test_an_export_is_refused_whole(tmp_path):
    here, there = Machine(tmp_path / "here"), Machine(tmp_path / "there")
    here.remember("Zoë fires the kiln.")
    path = save(there, "export.jsonl", here("export"))
    assert names(there.run("import", path).stderr, path.name, 2)
    assert there.in_force() == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_compile_leaves_a_refused_instruction_file_alone(cli, home, encoding):
    cli.ok("remember", "--rule", "Never call Noël.")
    path = save(home, "shop/CLAUDE.md", "Ask Zoë.\n", encoding)
    result = cli("compile", "--project", path.parent)
    assert (result.exit_code, bool(names(result.stderr, path.name, 1))) == (1, True)
    assert path.read_text(encoding) == "Ask Zoë.\n"


def test_a_refused_wiki_page_is_named_and_the_rest_is_read(cli, home):
    path = save(home, "wiki/glaze.md", "# Glaze\nZoë mixes it.\n")
    home.write("wiki/kiln.md", "# Kiln\nIt is hot.\n")
    result = cli("wiki", "ingest", path.parent)
    assert "Indexed 1 file" in result.stdout
    assert names(result.stderr, path.name, 2)
    repair(path)
    cli.ok("wiki", "ingest", path.parent)
    assert "Zoë" in cli.ok("wiki", "search", "mixes", "--all-projects")


def test_a_refused_manifest_is_named(cli, home):
    path = save(home, "shop/plugin.yaml", "name: shop\ndescription: By Zoë\n")
    assert names(cli("plugin", "plan", path.parent).stderr, path.name, 2)


@given(st.sampled_from([b"", codecs.BOM_UTF8, b"\xff\xfe", b"\xfe\xff"]), st.binary())
def test_any_bytes_survive_an_edit(mark, data):
    text, saved = decode(mark + data)
    assert saved.encode(text) == mark + data


@pytest.mark.parametrize("way", NOT_TEXT.values(), ids=NOT_TEXT)
def test_the_bus_names_the_cause_of_a_refused_line(cli, home, way):
    text = f'{{"title": "Zoë"}}{way.newline}{{"title": "Noël"}}'
    save(home, "memory/events/bus.jsonl", text, way.encoding)
    assert re.search("line 1 was skipped: .*; save it as UTF-8", cli("rumination").stderr)


def test_compile_and_export_stop_at_a_refused_node(cli, home):
    text, rules = "Never call Zoë.\n", home.write("shop/CLAUDE.md", "Mine\n")
    home.write("memory/vault/invariants/call.md", text)
    cli.ok("compile", "--project", rules.parent, "--personal")
    path = save(home, "memory/vault/invariants/call.md", text)
    for command in (["compile", "--project", rules.parent], ["export"]):
        result = cli(*command)
        assert (result.exit_code, bool(names(result.stderr, path.name, 1))) == (1, True)
    assert "Zoë" in rules.read_text()
