"""Writes a Claude Code session a record at a time, as the program does."""

import json
import uuid
from datetime import UTC, datetime, timedelta


class Session:
    def __init__(self, home, start="2031-04-08T07:00", branch="main", folder="shop"):
        self.id, self.folder = str(uuid.uuid4()), home.folder / folder
        self.path = home.folder / f".claude/projects/{folder}/{self.id}.jsonl"
        self.last = None
        self._time, self._branch = datetime.fromisoformat(start).replace(tzinfo=UTC), branch
        for each in (self.folder, self.path.parent):
            each.mkdir(parents=True, exist_ok=True)

    def add(self, type, content=None, **fields):
        self._time += timedelta(seconds=10)
        record = {
            "type": type,
            "uuid": str(uuid.uuid4()),
            "parentUuid": self.last,
            "sessionId": self.id,
            "cwd": str(self.folder),
            "gitBranch": self._branch,
            "timestamp": self._time.isoformat(),
        }
        record |= {"message": {"role": type, "content": content}} if content else {}
        with self.path.open("a") as file:
            file.write(json.dumps(record | fields) + "\n")
        self.last = record["uuid"]
        return self

    def ask(self, text, **fields):
        return self.add("user", text, **fields)

    def say(self, text):
        return self.add("assistant", [{"type": "text", "text": text}])

    def call(self, tool, **given):
        self._call = f"toolu_{uuid.uuid4().hex}"
        part = {"type": "tool_use", "id": self._call, "name": tool, "input": given}
        return self.add("assistant", [part])

    def result(self, output="", *, failed=False, details=None):
        part = {"type": "tool_result", "tool_use_id": self._call, "content": output}
        return self.add("user", [part | {"is_error": failed}], toolUseResult=details)

    def run(self, command, output="", status=0, **given):
        output = f"Exit code {status}\n{output}" if status else output
        return self.call("Bash", command=command, **given).result(output, failed=bool(status))

    def edit(self, path, text="x = 1"):
        return self.call("Write", file_path=str(self.folder / path), content=text).result()

    def queue(self, operation, text=None):
        with self.path.open("a") as file:
            record = {"type": "queue-operation", "operation": operation, "content": text}
            file.write(json.dumps(record | {"timestamp": self._time.isoformat()}) + "\n")
        return self


def stored(home, type=None):
    """The texts in the archive that have this type. Dialogue has none."""
    return [
        one["text"] for one in home.records("memory/sessions/*.jsonl") if one.get("type") == type
    ]


def typed(home):
    records = home.records("memory/sessions/*.jsonl")
    return [one["text"] for one in records if (one["role"], one["origin"]) == ("user", "user")]
