import os
import plistlib
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.triggers.cron import CronTrigger
from cron import Cron, run_bare

from total_recall.ops.schedule.cron import parse_line
from total_recall.ops.schedule.table import JOBS, STAGES

OWN_LINES = b"MAILTO=ana@example.com\r\n\n# caf\xe9  \n0 3 * * *\tbackup --all 100\\%\n\n"


@pytest.fixture(autouse=True)
def cron(tmp_path, scratch_environment):
    return Cron(tmp_path / "cron")


def next_turn(job, after):
    trigger = CronTrigger.from_crontab(job.cron_times(), UTC)
    return trigger.get_next_fire_time(None, after + timedelta(seconds=1))


def alert_time(start):
    for stage in ("rumination", "preconscious-select", "emergency-surface"):
        start = next_turn(STAGES[stage], start)
    return start


def test_an_urgent_event_is_an_alert_within_minutes():
    for minute in range(60):
        emitted = datetime(2031, 4, 8, 9, minute, tzinfo=UTC)
        swept = next_turn(STAGES["sensor-sweep"], emitted)
        assert alert_time(emitted) - emitted <= timedelta(minutes=5)
        assert alert_time(swept) - swept <= timedelta(minutes=3)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_cron_fields_give_the_period_and_never_meet_the_same_stage(job):
    turn = next_turn(job, datetime(2031, 4, 8, tzinfo=UTC))
    for _ in range(30):
        following = next_turn(job, turn)
        assert following - turn == job.period
        if job.trigger:
            assert next_turn(STAGES[job.stage], turn - timedelta(minutes=1)) != turn
        assert job.turn_at(following - timedelta(seconds=1)) == turn.replace(tzinfo=None)
        turn = following


def test_printing_gives_what_install_writes_and_changes_nothing(cli, home, cron):
    before = home.snapshot()
    printed = cli.ok("schedule")
    assert home.snapshot() == before
    assert not cron.table.exists()
    cli.ok("schedule", "install")
    assert cron.table.read_text() == printed


def test_install_twice_then_remove_keeps_the_users_bytes(cli, home, cron):
    cron.table.write_bytes(OWN_LINES)
    assert cli.data("schedule", "install")["changed"]
    installed = cron.table.read_bytes() + b"@reboot true\n"
    assert installed.startswith(OWN_LINES)
    cron.table.write_bytes(installed)
    assert not cli.data("schedule", "install")["changed"]
    assert cron.table.read_bytes() == installed
    cli.ok("schedule", "remove")
    assert cron.table.read_bytes() == OWN_LINES + b"@reboot true\n"
    assert "No schedule" in cli.ok("schedule", "remove")


def test_a_last_line_without_a_newline_stays_a_line(cli, home, cron):
    cron.table.write_text("@daily backup")
    cli.ok("schedule", "install")
    assert cron.table.read_text().startswith("@daily backup\n")


def test_edited_lines_are_replaced_and_a_line_among_ours_is_kept(cli, home, cron):
    cli.ok("schedule", "install")
    installed = cron.table.read_text()
    _, first = installed.splitlines(keepends=True)
    rest = [first.replace(" tick ", " observer ")]  # as an earlier release wrote it
    cron.table.write_text("".join(["@hourly " + first.split(None, 5)[5], "@daily mine\n", *rest]))
    cli.ok("schedule", "install")
    assert cron.table.read_text() == installed + "@daily mine\n"


def test_each_workspace_has_its_own_lines(cli, home, cron):
    other, link = f"{home.root}-work", home.folder / "link"
    link.symlink_to(home.root)
    cli.ok("init", "--workspace", other)
    cli.ok("schedule", "install", "--workspace", other)
    theirs = cron.table.read_text()
    cli.ok("schedule", "install")
    cli.ok("schedule", "install", "--workspace", link)
    assert len(cron.table.read_text().splitlines()) == 2 * len(theirs.splitlines())
    cli.ok("schedule", "remove")
    assert cron.table.read_text() == theirs


def test_remove_works_after_the_workspace_is_gone(cli, home, cron):
    cli.ok("schedule", "install")
    shutil.rmtree(home.root)
    cli.ok("schedule", "remove")
    assert cron.table.read_text() == ""


@pytest.mark.parametrize("action", ["install", "remove"])
@pytest.mark.parametrize("reason", ["", "crontab: can't open 'ana': Permission denied"])
def test_a_crontab_that_cannot_be_read_is_never_written(cli, home, cron, action, reason):
    cron.table.write_bytes(OWN_LINES)
    cron.refuse("-l", reason)
    result = cli("schedule", action)
    assert result.exit_code == 1
    assert f"cannot read your crontab ({reason or 'status 1'})" in result.stderr
    assert cron.table.read_bytes() == OWN_LINES


def test_a_refusal_is_passed_on(cli, home, cron):
    cron.refuse("-", "command too long")
    result = cli("schedule", "install")
    assert (result.exit_code, "command too long" in result.stderr) == (1, True)


def test_without_cron_the_runner_is_suggested(cli, home):
    os.environ["PATH"] = str(home.folder)
    result = cli("schedule", "install")
    assert (result.exit_code, "total-recall run" in result.stderr) == (1, True)


def test_dry_runs_show_the_change_and_make_none(cli, home, cron):
    before = home.snapshot()
    assert "\n+ */3 * * * * cd " in cli.ok("schedule", "install", "--dry-run")
    assert not cron.table.exists()
    assert home.snapshot() == before
    cli.ok("schedule", "install")
    installed = cron.table.read_text()
    assert "\n- */3 * * * * cd " in cli.ok("schedule", "remove", "--dry-run")
    assert cron.table.read_text() == installed


def test_places_are_carried_over_and_secrets_are_only_named(cli, home, cron):
    home.configure(
        models={"default": "anthropic/claude-haiku-4-5"},
        notifications={"discord": {"webhook_url": "${HOOK}"}, "webhook": {"url": "${KEPT}"}},
    )
    home.set_variables(KEPT="hush")
    secrets = dict.fromkeys(["ANTHROPIC_API_KEY", "HOOK", "KEPT", "OPENAI_API_KEY"], "hush")
    os.environ.update(secrets, CLAUDE_CONFIG_DIR="my claude", SESSIONS_DIR="/s", LLM_MODEL="m")
    result = cli("schedule", "install")
    assert "only this shell has ANTHROPIC_API_KEY, HOOK, LLM_MODEL, so" in result.stderr
    assert "hush" not in cron.table.read_text() + result.output
    assert parse_line(cron.line()).variables.items() >= {
        ("CLAUDE_CONFIG_DIR", str(home.folder / "my claude")),
        ("SESSIONS_DIR", "/s"),
        ("HOME", str(home.folder)),
    }


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("my-vault", {"notifications": {"discord": {"webhook_url_command": "my-vault show it"}}}),
        ("my-sensor", {"connectors": {"commands": {"door": "my-sensor --json"}}}),
        ("todoist", {"connectors": {"todoist": True}}),
    ],
)
def test_the_folder_of_a_program_in_use_joins_crons_path(cli, home, cron, name, settings):
    program = home.write(f"tools/{name}", "#!/bin/sh\n")
    program.chmod(0o755)
    os.environ["PATH"] += f":{program.parent}:/unrelated"
    home.configure(**settings)
    cli.ok("schedule", "install")
    assert parse_line(cron.line()).variables["PATH"] == f"{program.parent}:/usr/bin:/bin"


def test_lines_of_the_shell_version_are_pointed_out_and_kept(cli, home, cron):
    old = "*/15 * * * * bash /opt/total-recall/scripts/sensor-sweep.sh\n"
    cron.table.write_text(f"{old}# 0 * * * * bash reflector-agent.sh\n")
    result = cli("schedule", "install")
    assert "sensor-sweep.sh" in result.stderr
    assert "reflector-agent.sh" not in result.stderr
    assert cron.table.read_text().startswith(old)


def test_a_path_with_a_line_break_is_refused(cli, home, cron):
    cli.ok("init", "--workspace", "two\nlines")
    assert cli("schedule", "install", "--workspace", "two\nlines").exit_code == 2
    assert not cron.table.exists()


def test_a_line_works_in_a_bare_environment_whatever_the_path(cli, home, cron):
    root = home.folder / 'Ana\'s "100%" $HOME \\\\ \\% `x` #é'
    cli.ok("init", "--workspace", root)
    (root / "click.py").write_text("raise SystemExit('the current folder was imported')")
    home.say("We chose Postgres for billing.", file=root / "chats" / "a.jsonl")
    (root / "config" / "aie.yaml").write_text("hosts: {chat_folders: chats}")
    cli.ok("schedule", "install", "--workspace", root)
    shutil.rmtree(root / "logs")
    fired = cron.fire()
    assert (fired.returncode, fired.stdout, fired.stderr) == (0, "", "")
    assert "Postgres" in "".join(path.read_text() for path in root.glob("memory/**/*.md"))
    assert not cli.data("schedule", "install", "--workspace", root)["changed"]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_every_job_is_a_command_that_exits_0_when_idle(cli, home, job):
    home.configure(recall={"mode": "keyword"})
    assert cli(*job.arguments).exit_code == 0


ODD_NAME = 'Ana\'s "100%" $HOME \\ `x` #é'
# From launchd.plist(5).
LAUNCHD_KEYS = {"Label": str, "ProgramArguments": list, "StartInterval": int, "RunAtLoad": bool}


def test_launchd_gets_a_job_that_works_and_takes_the_place_of_cron(cli, home, cron):
    root, calls = home.folder / ODD_NAME, home.folder / "calls"
    cli.ok("init", "--workspace", root)
    cli.ok("schedule", "install", "--workspace", root)
    cron.add_program("launchctl", f'echo "$@" >> {calls}')
    assert cli.data("schedule", "install", "--workspace", root)["scheduler"] == "launchd"
    assert cron.table.read_text() == ""
    (path,) = home.folder.glob("Library/LaunchAgents/*")
    job = plistlib.loads(path.read_bytes())
    assert {key: type(value) for key, value in job.items()} == LAUNCHD_KEYS
    assert path.name == f"{job['Label']}.plist"
    assert f"bootstrap gui/{os.getuid()} {path}" in calls.read_text()
    assert run_bare(job["ProgramArguments"]).returncode == 0
    assert (root / "logs/runs/dream.json").exists()
    cli.ok("schedule", "remove", "--workspace", root)
    assert calls.read_text().endswith(f"bootout gui/{os.getuid()}/{job['Label']}\n")
    assert not path.exists()


def test_systemd_gets_units_that_it_accepts(cli, home, cron):
    root, calls = home.folder / ODD_NAME, home.folder / "calls"
    cli.ok("init", "--workspace", root)
    cron.add_program("systemctl", f'echo "$@" >> {calls}')
    cli.ok("schedule", "install", "--with", "systemd", "--workspace", root)
    service, timer = sorted(home.folder.glob(".config/systemd/user/*"))
    assert calls.read_text().endswith(f"--user enable --now {timer.name}\n")
    assert "installed with systemd" in cli("doctor", "--workspace", root).stdout
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    checked = run_bare(["systemd-analyze", "verify", service, timer])
    assert (checked.returncode, "total-recall" in checked.stderr) == (0, False)


def test_a_manager_that_refuses_leaves_no_file(cli, home, cron):
    cron.add_program("systemctl", 'case "$*" in *enable*) echo "No bus" >&2; exit 1;; esac')
    result = cli("schedule", "install", "--with", "systemd")
    assert (result.exit_code, "No bus" in result.stderr) == (1, True)
    assert not list(home.folder.glob(".config/systemd/user/*"))
