"""Changes records in a JSONL file that the user may edit too."""

from collections.abc import Callable
from pathlib import Path

from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, parse_record, to_jsonl


def revise_records(plan: Plan, path: Path, revise: Callable[[Record], Record | None]) -> None:
    """`revise` returns a record's new form, or None to drop it. Other lines stay as they are."""

    def revised(line: str) -> str:
        record = parse_record(line)
        if record is None or (new := revise(record)) == record:
            return f"{line}\n"
        return to_jsonl([] if new is None else [new])

    plan.edit(path, lambda text: "".join(revised(line) for line in text.split("\n") if line))
