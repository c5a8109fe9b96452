"""What a stage costs when it has nothing to do, and what an idle day costs under `tick`."""

import json
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.harness import BARE_PYTHON, Scratch, scratch
from total_recall.interfaces.demo import webhook
from total_recall.ops.schedule.command import SCHEDULED
from total_recall.ops.schedule.table import STAGES, TICK, jobs_for

TRANSCRIPTS = 2000
PROJECTS = 40
EVENTS = 100
RUNS = 15
TARGET = 10


def add_transcripts(site: Scratch) -> None:
    """Claude Code sessions over four weeks. One in twenty holds something worth a note."""
    now = datetime.now(UTC)
    for number in range(TRANSCRIPTS):
        project, session = f"project-{number % PROJECTS}", f"{number:032x}"
        decision = f"We decided to serve report {number} from port {3000 + number}."
        record = {
            "type": "user",
            "uuid": session,
            "sessionId": session,
            "cwd": f"/home/ana/{project}",
            "timestamp": (now - timedelta(minutes=20 * number)).isoformat(),
            "message": {"role": "user", "content": "Thanks!" if number % 20 else decision},
        }
        path = site.home / ".claude" / "projects" / project / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record) + "\n")


def add_events(site: Scratch) -> None:
    """None is urgent."""
    events = (
        {"source": f"source-{n % 5}", "importance": n % 8 / 10, "title": f"Order {n} has shipped"}
        for n in range(EVENTS)
    )
    site.run("emit", input="".join(json.dumps(event) + "\n" for event in events))


def idle_day(site: Scratch, stage_seconds: dict[str, float]) -> None:
    """The CPU of a day of ticks with what they start, over that of crontab.example."""
    start, seconds, starts = datetime.now(UTC), 0.0, 0
    turns = timedelta(days=1) // TICK.period
    for turn in range(-turns // 24, turns):  # the first hour settles
        site.variables["TOTAL_RECALL_NOW"] = (
            start + timedelta(hours=1) + turn * TICK.period
        ).isoformat()
        run = site.run("tick", "--workspace", site.workspace)
        if turn >= 0:
            seconds += run.cpu_seconds
            starts += 1 + sum(line.split(" ")[0] in STAGES for line in run.output.splitlines())
    runs = {job: timedelta(days=1) // job.period for job in jobs_for()}
    by_cron = sum(times * stage_seconds[job.stage] for job, times in runs.items())
    print(
        f"An idle day: {starts:,} starts, not {sum(runs.values()):,}; CPU: {seconds / by_cron:.0%}"
    )


def main() -> None:
    with scratch() as site, webhook() as (url, _):
        site.send_alerts_to(url)
        site.variables[SCHEDULED] = "1"  # as under cron, so that nothing is downloaded
        add_transcripts(site)
        add_events(site)
        for _ in range(2):  # the second pass takes up what the first one wrote
            site.run("run", "--once")
        notes = (site.workspace / "memory" / "observations.md").read_text().count("decided")
        bare = min(site.execute(BARE_PYTHON).seconds for _ in range(RUNS))
        print(f"{TRANSCRIPTS:,} transcripts, {notes} notes, {EVENTS} events")
        print(f"bare Python: {bare * 1000:.0f} ms at best; target: {TARGET} times or less")
        for stage in STAGES:
            seconds, ratio = site.against_bare_python([[stage]] * RUNS)
            verdict = "" if ratio <= TARGET else "  over the target"
            print(f"{stage:22}{seconds * 1000:5.0f} ms{ratio:6.1f} times{verdict}", flush=True)
        cpu = {stage: median(site.run(stage).cpu_seconds for _ in range(RUNS)) for stage in STAGES}
        idle_day(site, cpu)


if __name__ == "__main__":
    main()
