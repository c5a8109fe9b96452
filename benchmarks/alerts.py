"""A week of mail, meetings and tasks with no language model: what alerts, and what sessions see.

python -m benchmarks.alerts [--list] [INBOX]

The inbox is `mail/inbox.jsonl` in TOTAL_RECALL_DATA, with `from`, `subject`, `body`, `headers` and
`urgent` on each line. `--list` prints every alert and buffer entry, for labelling.
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path
from typing import Any

from benchmarks.datasets import data_files
from benchmarks.harness import Scratch, scratch
from benchmarks.models import use_models

MONDAY = datetime(2031, 4, 7, tzinfo=UTC)
HOURS = 7 * 24
GUESTS = "ORGANIZER:mailto:ben@work.example\nATTENDEE;PARTSTAT={}:mailto:ana@work.example"
WEEKDAYS, WITH_OTHERS = "RRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR", GUESTS.format("ACCEPTED")
# The title, the day of the week, the hour, the length in minutes, and more lines.
MEETINGS = (
    ("Stand-up", 0, 9.5, 15, f"{WEEKDAYS}\n{WITH_OTHERS}"),
    ("Lunch", 0, 12, 60, WEEKDAYS),
    ("Focus time", 0, 14, 150, WEEKDAYS),
    ("One-to-one with Ben", 1, 11, 30, f"RRULE:FREQ=WEEKLY\n{WITH_OTHERS}"),
    ("Gym", 1, 18, 60, "RRULE:FREQ=WEEKLY;BYDAY=TU,TH"),
    ("Sales kick-off", 2, 10, 120, GUESTS.format("DECLINED")),
    ("Design review: billing export", 0, 15, 60, WITH_OTHERS),
    ("Dentist", 2, 15.5, 45, "LOCATION:4 Elm Street"),
    ("Interview: backend candidate", 2, 16, 60, WITH_OTHERS),
    ("Customer demo", 3, 13, 45, WITH_OTHERS),
    ("Optional: lunch and learn", 4, 12, 60, f"TRANSP:TRANSPARENT\n{WITH_OTHERS}"),
    ("Parents' evening", 3, 19.5, 60, "LOCATION:Hill School"),
    ("Dinner with Lin", 5, 19, 120, ""),
)
# The title, the day of the week, the time if any, the priority, and whether it recurs.
TASKS = (
    ("Water plants", 1, "", 1, True),
    ("Take out the bins", 2, "T19:00:00", 1, True),
    ("Clean the garage", -40, "", 1, False),
    ("Read the saved articles", -9, "", 2, False),
    ("Buy printer paper", 3, "", 1, False),
    ("Send the quarterly VAT return", 3, "T17:00:00", 4, False),
    ("Review Ben's migration plan", 1, "", 3, False),
    ("Call the insurer", 4, "T11:00:00", 1, False),
)
# Stands in for both programs, and prints the file that is named after what it is asked.
PROGRAM = """#!/bin/sh
for last; do :; done
case $1 in
    --version) echo v2.0.0 ;;
    message) cat "$HOME/$last.eml" ;;
    envelope) [ "$last" = 1 ] && cat "$HOME/envelopes" || echo '[]' ;;
    *) cat "$HOME/tasks" ;;
esac
"""


def main() -> None:
    named = [Path(arg) for arg in sys.argv[1:] if arg != "--list"]
    [inbox] = named or data_files("mail/inbox.jsonl")
    mails = [json.loads(line) for line in inbox.read_text().splitlines()]
    with scratch() as installation:
        set_up(installation)
        alerts, entries = replay(installation, mails)
    alerted = [mail for mail in mails if any(one["subject"] == subject_of(mail) for one in alerts)]
    hits, urgent = (sum(mail["urgent"] for mail in some) for some in (alerted, mails))
    print(f"Urgent mails that alert: {hits} of {urgent}")
    print(f"Other mails that alert: {len(alerted) - hits} of {len(mails) - urgent}")
    print(f"Emergencies, which no stranger may raise: {sum(one['emergency'] for one in alerts)}")
    print(f"Entries in the buffer: {len(entries)}")
    if "--list" in sys.argv:
        print("", *(f"alert: {one['text']}" for one in alerts), sep="\n")
        print("", *(f"buffer, {at:%a %H:%M}: {text}" for text, at in entries.items()), sep="\n")


def subject_of(mail: Any) -> str:
    return " ".join(mail["subject"].split())


def set_up(installation: Scratch) -> None:
    home, lines = installation.home, ["BEGIN:VCALENDAR"]
    use_models(installation)
    installation.run("index")
    (home / "bin").mkdir()
    for name in ("himalaya", "td"):
        (home / "bin" / name).write_text(PROGRAM)
        (home / "bin" / name).chmod(0o755)
    for title, day, hour, minutes, more in MEETINGS:
        start = f"DTSTART:{MONDAY + timedelta(days=day, hours=hour):%Y%m%dT%H%M%SZ}"
        lines += ["BEGIN:VEVENT", f"UID:{title}", f"SUMMARY:{title}", start]
        lines += [f"DURATION:PT{minutes}M", *more.splitlines(), "END:VEVENT"]
    (home / "week.ics").write_text("\n".join([*lines, "END:VCALENDAR"]))
    calendar = {"enabled": True, "url": str(home / "week.ics"), "account": "ana@work.example"}
    settings = {"connectors": {"calendar": calendar, "ionos": True, "todoist": True}}
    (installation.workspace / "config/aie.yaml").write_text(json.dumps(settings))
    installation.variables["PATH"] += f":{home}/bin"


def replay(installation: Scratch, mails: list[Any]) -> tuple[list[Any], dict[str, datetime]]:
    """The alerts, and each text of the buffer with the time at which it first stood there."""
    home, envelopes, entries = installation.home, list[Any](), dict[str, datetime]()
    alerts = {}
    for hour in range(HOURS):
        now = MONDAY + timedelta(hours=hour)
        for number in range(len(envelopes), len(mails) * (hour + 1) // HOURS):
            envelopes.insert(0, deliver(home, number, mails[number], now))
        (home / "envelopes").write_text(json.dumps(envelopes))
        (home / "tasks").write_text(json.dumps(open_tasks(now)))
        installation.variables["TOTAL_RECALL_NOW"] = now.isoformat()
        for stage in ("sensor-sweep", "rumination"):
            installation.run(stage)
        for entry in data(installation, "preconscious-select")["entries"]:
            entries.setdefault(entry["text"], now)
        alerts |= {one["id"]: one for one in data(installation, "alerts")["alerts"]}
    return list(alerts.values()), entries


def data(installation: Scratch, command: str) -> Any:
    return json.loads(installation.run(command, "--json").output)["data"]


def deliver(home: Path, number: int, mail: Any, now: datetime) -> Any:
    message = EmailMessage()
    for name, value in mail["headers"].items():
        message[name] = value
    message.set_content(mail["body"])
    (home / f"{number}.eml").write_bytes(message.as_bytes())
    return {"id": str(number), "from": mail["from"], "subject": mail["subject"], "date": str(now)}


def open_tasks(now: datetime) -> list[Any]:
    """One of this week is done by the end of its day."""
    return [
        {
            "id": title,
            "content": title,
            "priority": priority,
            "due": {
                "date": f"{(MONDAY + timedelta(days=day)).date()}{time}",
                "isRecurring": recurs,
            },
        }
        for title, day, time, priority, recurs in TASKS
        if day < 0 or now < MONDAY + timedelta(days=day + 1)
    ]


if __name__ == "__main__":
    main()
