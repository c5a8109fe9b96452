"""Our own parsers, each with a sample to start from and the errors that it may raise."""

import contextlib
import sqlite3
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import zstandard
from transcript_databases import (
    CURSOR_ROWS,
    EVENT,
    OPENCLAW_ROWS,
    database_of,
    opencode_rows,
    read_store,
)

from total_recall.agents.editor import Editor, Trace
from total_recall.agents.hosts import HOSTS, cursor, detect, openclaw, opencode
from total_recall.agents.transcript import Transcript
from total_recall.ambient.sensors.calendars import feed_window
from total_recall.ambient.sensors.fitbit import read_health_day
from total_recall.codebase.walking import IgnoreFile
from total_recall.codebase.wiki_tables import parse as parse_page
from total_recall.core.clock import parse_expiry, parse_time, parse_when, stamp
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.text import block, front_matter
from total_recall.core.text.dates import find_periods
from total_recall.core.text.display import one_line, without_context
from total_recall.core.text.encoding import decode, to_text
from total_recall.core.text.redact import redact, without_private
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import to_jsonl
from total_recall.extensions.plugins.bundle import BadPlugin, read_manifest
from total_recall.llm.prompts import parse_reply
from total_recall.llm.tasks import UnusableReply
from total_recall.store.commands import script
from total_recall.store.events.bus import Bus
from total_recall.store.events.insights import parse_insights
from total_recall.store.intake import messages_of
from total_recall.store.notes import notebook
from total_recall.store.vault.node_file import InvalidNode, parse_node

NOW = datetime(2031, 4, 8, 9, 15, tzinfo=UTC)
ZONE = ZoneInfo("Europe/Berlin")
TRANSCRIPTS = Path(__file__).parents[1] / "fixtures/hosts"


class Parser(NamedTuple):
    group: str
    read: object
    sample: bytes
    errors: tuple

    def __call__(self, data, workspace):
        with contextlib.suppress(*self.errors):
            self.read(data, workspace)


PARSERS = {}


def parser(group, sample, *errors, name=""):
    def register(read):
        data = sample.encode() if isinstance(sample, str) else sample
        PARSERS[name or read.__name__] = Parser(group, read, data, errors)
        return read

    return register


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@parser(
    "notes",
    "# Log\n\n---\n\nDate: 2031-04-08\n- 🔴 09:12 Never skip tests. <!-- dc:type=rule "
    "dc:importance=7.0 dc:date=2031-04-09 dc:project=a%20b dc:sources=m-1,m-2 -->\n  - child\n"
    "## OBS-1\n**Original date**: 2031/4/7\n<!-- dc:type=goal -->\n* Kiln [ref: archive/a.md]\n",
)
def notes(data, workspace):
    text = decode(data)[0]
    entries = notebook.read_entries(text)
    for entry in entries:
        _ = entry.is_managed, entry.note.line(), entry.note.is_protected(NOW.date())
    notebook.replace_entries(text, {entry.start: (entry, []) for entry in entries[::2]})
    notebook.add_lines(text, [(NOW.date(), "- new")], title="Log")


NODE = (
    "---\nslug: kiln\ntitle: 'Kiln: a note'\nstatus: active # why\nimportance: 4\nconfidence: 80%\n"
    "created: 2031-04-08\ntags: [a, b]\nrelated:\n  - [[other]]\ndecay: &d {half_life_days: 9}\n"
    "source: {type: web}\nx_project: ~/shop\nx_mine: *d\nx_text: |\n  two\n  lines\n---\n# Cone 6\n"
)


@parser("nodes", NODE, InvalidNode)
def node(data, workspace):
    stamp(parse_node(to_text(data), workspace.paths.vault, "kiln.md", NOW).created)
    document = front_matter.split(decode(data)[0])
    edited = "".join(front_matter.with_values(document, {"status": "draft"}))
    assert parse_node(edited, workspace.paths.vault, "kiln.md", NOW).status == "draft"


@parser("nodes", f"{NODE}Text [[a|b]] [c](d.md) `e` <b>\n\nTwo\n===\n> - *f*\n```\ng\n```\n")
def page(data, workspace):
    parse_page(to_text(data))


@parser(
    "settings",
    "profile: {timezone: Europe/Berlin}\nmodels:\n  default: [a, {name: b, api_key: c}]\n"
    "  budget: {weekly_usd: 2.5}\n  agents: {mine: run 'a b'}\nrecall: {mode: deep}\n"
    "paths: &p {workspace: ., env_file: ~/.env, vault: '{memory_dir}/${HOME}'}\n"
    "connectors:\n  <<: *p\n  fitbit: yes\n  feeds: {urls: {a: b, c_command: d}}\n",
    BadSetting,
    OSError,
)
def settings(data, workspace):
    Workspace(saved(workspace.root / "yaml/config/aie.yaml", data).parents[1])


@parser(
    "settings",
    "# keys\nexport A=\"b\\n${C:-d}\" # why\nMAX_ACTIONS='3'\nMEMORY_DIR=~/m\nB = ${A}\n",
    BadSetting,
    OSError,
)
def dotenv(data, workspace):
    Workspace(saved(workspace.root / "env/.env", data).parent)


@parser(
    "settings",
    "name: shop\nversion: 1.0\naccess: {env: [A]}\nnodes: [a.md]\nskills: b/\n"
    "commands:\n  go: {script: ./go.sh, help: Go, risk: none}\n"
    "connectors:\n  see: {script: see.py, arguments: a 'b', timeout_seconds: 3}\n",
    BadPlugin,
)
def manifest(data, workspace):
    read_manifest(data)


def transcript_of(host):
    def read(data, workspace):
        path = saved(workspace.root / "transcript.jsonl", data)
        with Transcript(workspace, str(path), {}) as transcript:
            detect(transcript)
            messages = messages_of(transcript, host, Projects(workspace), [])
            to_jsonl([*(message.to_record() for message in messages), transcript.state])

    return read


OTHER_TRANSCRIPTS = {
    "aider": "# aider chat started at 2031-04-08 09:00:00\n\n#### /ask Why?  \n> ok\n```\na\n```\n",
    "antigravity": '{"step_index": 0, "source": "USER_EXPLICIT", "type": "USER_INPUT", '
    '"created_at": "2031-04-08T09:00:00Z", "content": "<USER_REQUEST>Why?</USER_REQUEST>"}\n',
    "vscode": '{"kind": 0, "v": {"sessionId": "s", "requests": []}}\n{"kind": 2, "k": ["requests"],'
    ' "i": 0, "v": [{"requestId": "r", "message": {"text": "Why?"}, "response": [{"value": "So"}]}]'
    '}\n{"kind": 1, "k": ["requests", 0, "result"], "v": {"metadata": {"toolCallRounds": []}}}\n',
}
for host in (host for host in HOSTS if host is not opencode):
    sample = OTHER_TRANSCRIPTS.get(host.NAME) or (TRANSCRIPTS / f"{host.NAME}.jsonl").read_text()
    parser("transcripts", sample, ValueError, Failure, name=host.NAME)(transcript_of(host))


@parser("stores", OPENCLAW_ROWS, ValueError)
def openclaw_rows(data, workspace):
    return read_store(saved(workspace.root / "store", database_of(data)), openclaw, workspace)


@parser("stores", "".join(map(opencode_rows, (1, 2))), ValueError, Failure)
def opencode_store(data, workspace):
    return read_store(saved(workspace.root / "store", database_of(data)), opencode, workspace)


@parser("stores", CURSOR_ROWS, ValueError)
def cursor_rows(data, workspace):
    return read_store(saved(workspace.root / "store", database_of(data)), cursor, workspace)


@parser("stores", database_of(OPENCLAW_ROWS.encode()), ValueError, sqlite3.Error, name="sqlite")
@parser("stores", zstandard.compress(f"{EVENT}\n".encode()) * 2, ValueError, name="zstd")
def damaged_store(data, workspace):
    return read_store(saved(workspace.root / "store", data), openclaw, workspace)


@parser(
    "records",
    '{"id": "a", "source": "ci", "type": "failed", "timestamp": "2031-04-08T09:00:00Z", '
    '"importance": 0.9, "expires_at": 1933400000, "payload": {"title": "b", "tags": ["urgent"]}}\n'
    '{"type": "to{"type": "c", "consumed": true}\n',
)
def bus(data, workspace):
    saved(workspace.paths.bus, data)
    for event in Bus(workspace).unread().events.values():
        to_jsonl([event.to_record(), {event.title: event.marked_urgent}])


@parser(
    "records",
    'So <think>a</think>```json\n{"timestamp": "2031-04-08", "rumination_notes": [{"content": "b", '
    '"importance": 0.5, "expires": "2031-04-09", "tags": ["c"], "sources": ["e1"]}]}\n```',
    UnusableReply,
)
def reply(data, workspace):
    record = parse_reply(to_text(data), "stop", "rumination_notes")
    to_jsonl(insight.to_note() for insight in parse_insights(record, NOW, ZONE))


@parser(
    "records",
    '{"sleep": {"totalMinutesAsleep": 335}, "activity": {"steps": "9"}, "weight": {"weight": 1.5}}',
    Failure,
)
def health(data, workspace):
    saved(workspace.paths.health / "2031-04-08.json", data)
    read_health_day(workspace, NOW.date())


@parser(
    "times",
    "BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:a\nEND:VTIMEZONE\nBEGIN:VEVENT\nUID:b\nSUMMARY:c\n d\n"
    "DTSTART;TZID=Europe/Paris:20310408T150000\nRRULE:FREQ=DAILY;COUNT=2\nATTENDEE:mailto:e\n"
    "BEGIN:VALARM\nEND:VALARM\nEND:VEVENT\nEND:VCALENDAR\n",
    Failure,
)
def calendar(data, workspace):
    feed_window(data, NOW, NOW + timedelta(days=2), ZONE, ["e"])


@parser("times", "Tue, 8 Apr 2031 09:15:00.5 +0200")
def time(data, workspace):
    text = to_text(data)
    for moment in parse_time(text, ZONE), parse_expiry(text, ZONE):
        _ = moment and stamp(moment)


@parser("times", "next friday evening at 3:30 p.m., in 2h and 1.5 days, 2031-04-09 10:00")
def reminder(data, workspace):
    if moment := parse_when(to_text(data), NOW, ZONE):
        stamp(moment)


@parser("times", "Last week, on May 3rd 2030, 8.4.2031, in 3 months, 2 days ago, Q3, 4月8日, 2029")
def periods(data, workspace):
    for prefer in ("past", "future"):
        find_periods(to_text(data), date(2032, 2, 29), prefer)


@parser(
    "privacy",
    'password = "a1b2" https://me:pw@example.com/?token=c3 Authorization: Bearer d4 --api-key e5\n'
    "-----BEGIN " + "PRIVATE KEY-----\nf6\n sk-g7 eyJh.eyJi.j {'secret': 'k8'} curl -u l:m",
)
def secrets(data, workspace):
    redact(to_text(data))


@parser(
    "privacy",
    "a <private x=1>b `<private>` </ private> <!-- c --> \x1b[0m"
    "<total-recall-context>\nd</total-recall-context>",
)
def spans(data, workspace):
    one_line(without_context(without_private(to_text(data)).public))


@parser("files", "# c\n*.py[co]\n!/a/**/b/\n\\#d\\ \n[[:alpha:]]?\n[^e-g]\n")
def gitignore(data, workspace):
    rules = IgnoreFile("/top", to_text(data))
    for path in ("/top/a/x/b", "/top/" + "a" * 40 + ".pyc"):
        rules.verdict(path, True)


@parser(
    "files",
    f"#!/usr/bin/env -S sh -e\n# help: Go\n// risk: none\n# env: A, B\n# pinned: {'0' * 64} a\nb\n",
    script.BadScript,
)
def header(data, workspace):
    text = decode(data)[0]
    script.with_header(text, help="Other")
    script.read_header(text)


@parser("files", f"# Mine\n- ```sh\n  ```\n{block.render('Rules', ['- a'])}\n~~~\n~~~\n", Failure)
def instructions(data, workspace):
    text = block.with_block(decode(data)[0], block.render("Rules", ["- b"]))
    assert block.split(text).items == ["- b"]
    block.without_block(text)


def edit_settings(name, data):
    editor, keys = Editor(Path(name), decode(data)[0], Trace()), ("servers", "ours")
    if "ours" not in editor.read(keys[:1], dict):
        editor.add(keys, {"command": "go"})
        assert Editor(Path(name), editor.document.text, Trace()).read(keys, dict)["command"] == "go"
    editor.remove(keys)
    assert "ours" not in Editor(Path(name), editor.document.text, Trace()).read(keys[:1], dict)


@parser("files", '// a\n{"servers": {b: [1, \'c\',], /* d */ "e": null},\n  "f": +.5\n}\n', Failure)
def jsonc(data, workspace):
    edit_settings("settings.json", data)


@parser("files", 'a = "b" # c\n\n[servers.d]\ne = [1, {f = 2}]\n[[g]]\nh.i = """j"""\n', Failure)
def toml(data, workspace):
    edit_settings("config.toml", data)
