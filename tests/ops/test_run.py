import json
import os
import signal
import time
from pathlib import Path

import pytest
from cron import Cron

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
