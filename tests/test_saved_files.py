"""Files as people save them: the result of the clean file, or a message that names the cause."""

import codecs
import contextlib
import json
import re
from typing import NamedTuple

import pytest
from machines import Machine

DAY, YES = "2031-04-07", "true"


class Listener(Machine):
    """Keeps what its commands wrote to stderr."""

    def __init__(self, folder):
        self.heard = ""
        super().__init__(folder)
        self.write("config/aie.yaml", "")  # quicker to read than the sample

    def __call__(self, *args):
        result = self.run(*args)
        self.heard += result.stderr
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
    "UTF-16 LE without a mark": Way(encoding="utf-16-le"),
    "UTF-16 BE without a mark": Way(encoding="utf-16-be"),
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
