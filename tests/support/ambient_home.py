"""What the tests of the ambient stages share."""

import json
import os
import re
from datetime import datetime, timedelta

from conftest import NOW
from sensor_helpers import BUS

BUFFER = "memory/preconscious-buffer.md"
REMINDERS = "memory/rumination/reminders.jsonl"
QUIET = {"rumination_notes": []}


def at(hours=0, **span):
    """A stamp, counted from the tests' Tuesday 09:15 UTC."""
    moment = datetime.fromisoformat(NOW) + timedelta(hours=hours, **span)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def append(home, name, *records):
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    home.write(name, home.read(name) + lines)


def emit(home, *events):
    now = {"timestamp": os.environ["TOTAL_RECALL_NOW"]}
    append(home, BUS, *(now | event for event in events))


def event(title, importance=0.6, **fields):
    return {"id": title, "source": "monitor", "title": title, "importance": importance} | fields


def urgent(title, importance=0.9, hours=2):
    return event(title, importance, expires_at=at(hours))


def note(content, importance=0.6, **fields):
    """An insight, as a model proposes it or a record holds it."""
    return {"thread": "observation", "content": content, "importance": importance} | fields


def reply(*notes):
    return {"rumination_notes": list(notes), "monologue_fragment": "Hm."}


def think(home, *notes, time=NOW):
    append(home, f"memory/rumination/{time[:10]}.jsonl", reply(*notes) | {"timestamp": time})


def records(home):
    return home.records("memory/rumination/????-??-??.jsonl")


def insights(home):
    return [one for record in records(home) for one in record["rumination_notes"]]


def contents(home):
    return [one["content"] for one in insights(home)]


def buffer(home):
    return home.read(BUFFER)


def entries(home):
    """The text of each entry in the buffer file."""
    return re.findall(r"(?m)^\S+ \*\*\[.*?\]\*\* (.*) <!-- id=", buffer(home))


def add_webhook(home, serve, **thresholds):
    server = serve()
    home.configure(
        notifications={"webhook": {"enabled": True, "url": f"{server.url}/hook"}},
        thresholds={"emergency": thresholds},
    )
    return server


def alerts(webhook):
    return [request.json["summary"] for request in webhook.requests]


def add_openclaw(home, status=0):
    """A program named openclaw. Returns a function that lists its calls."""
    program, log = home.folder / ".local/bin/openclaw", home.folder / "openclaw-calls.jsonl"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(
        "#!/bin/sh\n"
        f'printf "%s\\0" "$OPENCLAW_GATEWAY_TOKEN" "$@" >> {log}; printf "\\1" >> {log}\n'
        f"exit {status}\n"
    )
    program.chmod(0o755)

    def calls():
        text = log.read_text() if log.exists() else ""
        return [call.split("\0")[:-1] for call in text.split("\1")[:-1]]

    return calls
