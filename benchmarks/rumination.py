"""Rumination over a flood of pending events, and the stages that read its insights afterwards."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchmarks.harness import Scratch, scratch
from total_recall.core.clock import stamp
from total_recall.interfaces.demo import webhook

NOW = datetime(2031, 4, 8, 9, 15, tzinfo=UTC)
SIZES = (10_000, 30_000, 100_000)
LATER_STAGES = ("rumination", "preconscious-select", "emergency-surface", "ambient-actions")


def invented_events(count: int) -> Iterator[dict[str, object]]:
    """Mail, feeds, meetings and tasks in equal parts. The very last event is urgent."""
    chance = random.Random(0)
    for number in range(count - 1):
        start = NOW + timedelta(hours=chance.uniform(1, 2000))
        times = {"start": stamp(start), "end": stamp(start + timedelta(minutes=30))}
        source, type, payload = [
            ("mail", "email_important", {"subject": f"Order {number}", "from": "shop@clay.test"}),
            ("feeds", "feed_item", {"title": f"Post {number}", "link": "https://news.test/post"}),
            ("calendar", "event_new", {"key": f"m{number}", "title": f"Call {number}"} | times),
            ("todoist", "task_overdue", {"key": f"t{number}", "content": f"Task {number}"}),
        ][number % 4]
        yield {
            "id": f"{source}-{number}",
            "source": source,
            "type": type,
            "timestamp": stamp(NOW),
            "importance": round(chance.uniform(0.2, 0.95), 2),
            "payload": payload,
        }
    yield {"title": "Water on the floor", "importance": 0.99, "urgent": True}


def fill(home: Scratch, count: int) -> None:
    home.variables["TOTAL_RECALL_NOW"] = stamp(NOW)
    bus = home.workspace / "memory" / "events" / "bus.jsonl"
    bus.parent.mkdir(parents=True, exist_ok=True)
    with bus.open("w") as file:
        file.writelines(json.dumps(event) + "\n" for event in invented_events(count))


def main() -> None:
    for count in (0, *SIZES):
        with scratch() as home, webhook() as (url, _):
            if count:
                home.send_alerts_to(url)
                fill(home, count)
                run = home.run("rumination", "--json")
                data = json.loads(run.output)["data"]
                found = any(one["content"] == "Water on the floor" for one in data["insights"])
                print(
                    f"{count:>7,} events: {data['events']:,} considered, urgent found: {found}, "
                    f"{run.seconds:.1f} s ({run.seconds / count * 1e6:.0f} µs each), "
                    f"{run.peak_megabytes:.0f} MB"
                )
            for stage in LATER_STAGES if count in (0, SIZES[-1]) else ():
                seconds, ratio = home.against_bare_python([[stage]] * 5)
                print(f"  {stage} after {count:,}: {seconds:.2f} s, {ratio:.1f} x bare Python")


if __name__ == "__main__":
    main()
