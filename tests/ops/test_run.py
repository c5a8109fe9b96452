import json
import os
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest
from cron import Cron

from total_recall.core.workspace.home import open_workspace
from total_recall.ops.schedule.runner import Timetable
from total_recall.ops.schedule.table import jobs_for

STAGES = [job.stage for job in jobs_for() if not job.trigger]
URGENT = {"importance": 0.95, "expires_at": "2031-04-08T11:00:00Z", "title": "TLS expires soon"}


@pytest.fixture
def webhook(home, serve):
    server = serve()
    home.configure(notifications={"webhook": {"enabled": True, "url": server.url}})
    return server


def add_connector(home, script):
    path = home.write("connector", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    home.configure(connectors={"commands": {"mine": [str(path)]}})


def due(timetable, time):
    return [job.name for job in timetable.take_due(datetime.fromisoformat(f"2031-04-{time}Z"))]


def test_once_runs_every_stage_in_order_and_goes_on_after_a_failure(cli, home, webhook):
    home.configure(hosts={"chat_folders": [str(home.say("We chose Postgres for billing."))]})
    add_connector(home, 'echo "scheduled=$TOTAL_RECALL_SCHEDULED" >&2; exit 3')
    cli.ok("emit", input=json.dumps(URGENT))
    (home.folder / "click.py").write_text("raise SystemExit('the current folder was imported')")
    result = cli("run", "--once", "--json")
    (answer,) = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert [(each["stage"], each["ok"]) for each in answer["data"]["stages"]] == [
        (stage, stage != "sensor-sweep") for stage in STAGES
    ]
    assert "scheduled=1" in answer["error"]["message"]
    assert "Postgres" in home.observations.read_text()
    assert ["TLS" in request.json["text"] for request in webhook.requests] == [True]


def test_once_passes_a_dry_run_on(cli, home, webhook):
    home.configure(hosts={"chat_folders": [str(home.say("We chose Postgres for billing."))]})
    cli.ok("emit", input=json.dumps(URGENT))
    before = home.snapshot()
    assert "Postgres" in cli.ok("run", "--once", "--dry-run")
    assert home.snapshot() == before
    assert not webhook.requests


def test_after_sleep_each_missed_job_is_due_once_in_pipeline_order(home):
    timetable = Timetable(open_workspace())
    assert due(timetable, "08T09:15:00") == list(STAGES)
    assert due(timetable, "08T09:15:40") == []
    assert due(timetable, "08T09:16:00") == ["rumination"]
    woken = due(timetable, "11T08:30:10")
    assert [name for name in woken if name in STAGES] == list(STAGES)
    assert [name for name in woken if name not in STAGES] == ["rumination-scheduled_morning"]
    assert due(timetable, "11T08:30:50") == []


@pytest.mark.parametrize(("last_run", "is_made_up"), [("06:58", True), ("07:01", False)])
def test_a_start_makes_up_the_morning_only_if_it_was_missed(cli, home, last_run, is_made_up):
    home.set_clock(f"2031-04-08T{last_run}:00Z")
    cli.ok("rumination")
    home.set_clock("2031-04-08T08:00:00Z")
    names = due(Timetable(open_workspace()), "08T08:00:00")
    assert ("rumination-scheduled_morning" in names) == is_made_up


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "JST-9"])
def test_the_evening_is_the_users_evening(home, zone):
    os.environ["TZ"] = zone
    time.tzset()
    try:
        timetable = Timetable(open_workspace())
        assert "rumination-scheduled_evening" not in due(timetable, "08T09:59:00")
        assert "rumination-scheduled_evening" in due(timetable, "08T10:00:00")
    finally:
        os.environ["TZ"] = "UTC"
        time.tzset()


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    status = Path(f"/proc/{pid}/stat")  # in a container, nobody may bury an orphan
    return not (status.exists() and ") Z " in status.read_text())


@pytest.mark.parametrize(
    ("arguments", "number", "exit_code"),
    [((), signal.SIGINT, 0), ((), signal.SIGTERM, 0), (("--once",), signal.SIGTERM, 1)],
)
def test_a_signal_ends_the_stage_and_what_it_started(cli, home, arguments, number, exit_code):
    started = home.folder / "started"
    os.mkfifo(started)
    # More than a pipe holds, so the connector reports only once the sweep is attending to it.
    fill_pipe = "head -c 200000 /dev/zero >&2"
    add_connector(home, f'{fill_pipe}; echo $$ $PPID > "{started}"; exec sleep 600')
    with cli.start("run", *arguments) as runner:
        pids = [int(pid) for pid in started.read_text().split()]
        runner.send_signal(number)
        _, complaints = runner.communicate(timeout=60)
    assert runner.returncode == exit_code
    assert "Traceback" not in complaints
    for _ in range(1000):
        time.sleep(0.01 * any(map(is_alive, pids)))
    assert not any(map(is_alive, pids))


def test_the_runner_catches_up_at_its_start_and_is_alone(cli, home, webhook, tmp_path):
    Cron(tmp_path / "cron")
    cli.ok("emit", input=json.dumps(URGENT))
    with cli.start("run") as runner:
        try:
            ran = [runner.stderr.readline().split()[1] for _ in range(3)]
            next(line for line in runner.stderr if "buffer-inject" in line)
            assert "already at work" in cli("run").stderr
            assert "`total-recall run` is at work" in cli.ok("doctor")
        finally:
            runner.terminate()
    assert ran[1:] == ["observer", "reflector"]
    assert len(webhook.requests) == 1
