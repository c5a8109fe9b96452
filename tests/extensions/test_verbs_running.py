"""What a command is given, what comes back, and how it is confirmed, stopped and detached."""

import fcntl
import json
import os
import pty
import signal
import stat
import subprocess
import sys
import termios

import pytest
from command_scripts import create, error_of, script

SHOW_ARGUMENTS = 'for each in "$@"; do echo "<$each>"; done'


def at_terminal(*args):
    """Start the product with a terminal of its own, and return it with the keyboard's end."""

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "total_recall", *args],
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    os.close(terminal)
    return process, open(keyboard, "r+b", buffering=0)


def test_arguments_pass_untouched(cli, home):
    create(cli, "show", SHOW_ARGUMENTS)
    own = ["$(touch ran); *", "", "-abc", "-h", "--name=a b", "-5", "-", "--js"]
    after = ["--json", "--", "--help", "--yes"]
    for way in (["show"], ["command", "run", "show"]):
        printed = json.loads(cli.ok(*way, *own, "--json", "--", *after))["data"]
        assert printed.splitlines() == [f"<{each}>" for each in (*own, *after)]


def test_an_option_after_the_dashes_is_not_ours(cli, home):
    create(cli, "pay", "true", risk="spending")
    result = cli("pay", "--", "--json", "--yes")
    assert (result.exit_code, result.stdout) == (2, "")


def test_bytes_pass_through_stdin_and_stdout(cli, home):
    create(cli, "copy", "cat; echo aside >&2")
    process = cli.start("copy", stdin=-1, text=False)
    assert process.communicate(b"\xff\0\r\n") == (b"\xff\0\r\n", b"aside\n")


@pytest.mark.parametrize(
    ("body", "data"),
    [
        ("printf '{\\n\"a\": [1]}'", {"a": [1]}),
        ("echo two words", "two words\n"),
        ("echo NaN", "NaN\n"),
        ("true", ""),
        ("echo $TOTAL_RECALL_JSON", 1),
        ("mkfifo held; (cat held >/dev/null; rm held) 2>&- & echo done", "done\n"),
    ],
)
def test_output_is_the_envelopes_data(cli, home, body, data):
    create(cli, "a", body)
    assert cli.data("a") == data
    if "held" in body:
        (home.folder / "held").write_text("")


@pytest.mark.parametrize(
    ("body", "expected", "message"),
    [
        ("exit 1", (1, "failed"), "a exited with status 1"),
        ("exit 2", (2, "usage"), "a exited with status 2"),
        ("exit 77", (1, "failed"), "a exited with status 77"),
        ("kill -9 $$", (1, "failed"), "a was ended by signal 9"),
    ],
)
def test_exit_codes_are_0_1_or_2(cli, home, body, expected, message):
    create(cli, "a", f"echo 5; {body}")
    result = cli("a", "--json")
    assert error_of(result) == expected
    assert json.loads(result.stdout)["error"]["message"] == message
    assert json.loads(result.stdout)["data"] == 5


def test_a_missing_interpreter_is_named(cli, home):
    cli.ok("command", "create", "a", input=script("").replace("/bin/sh", "/no/such"))
    assert "cannot run /no/such" in cli("a").stderr
    run = cli.data("a", "--detach")["id"]
    assert "cannot run /no/such" in cli("command", "report", run, "--wait").stdout


def test_a_change_while_it_runs_changes_nothing_and_the_copy_goes(cli, home):
    own = home.root / "commands/machine/a"
    create(cli, "a", f'echo "echo added" >> {own}\nprintf %s "$0"')
    copy = cli.data("a")
    assert copy.endswith("/a")
    assert not os.path.exists(os.path.dirname(copy))


def test_each_command_gets_only_its_own_variables_in_the_same_workspace(cli, home):
    home.set_variables(ONE="first", TWO="second", THREE="third")
    create(cli, "inner", 'echo "$ONE/$TWO/$THREE"', more="# env: TWO\n")
    create(cli, "outer", 'echo "$ONE/$TWO/$THREE"; total-recall inner', more="# env: ONE, FOUR\n")
    moved = home.root.rename(home.folder / "with space")
    result = cli("outer", "--workspace", moved, "--json")
    assert json.loads(result.stdout)["data"] == "first//\n/second/\n"
    assert "asks for FOUR" in result.stderr


def test_a_command_that_calls_itself_is_stopped(cli, home):
    create(cli, "loop", "printf x; total-recall loop 2>&1")
    os.environ["TOTAL_RECALL_COMMAND_DEPTH"] = "6"  # each level is a Python process
    result = cli("loop", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["data"].startswith(
        "xxerror: loop would be the command at depth 9"
    )


@pytest.mark.parametrize("risk", ["spending", "dns", "production", "credentials"])
def test_a_risky_command_refuses_without_a_terminal(cli, home, risk):
    create(cli, "a", "touch ran", risk=risk)
    for more in ([], ["--detach"]):
        assert error_of(cli("a", "--json", *more, input="y\n")) == (2, "unconfirmed")
    assert not (home.folder / "ran").exists()
    cli.ok("command", "run", "--yes", "a")
    assert (home.folder / "ran").exists()


def test_a_yes_is_not_inherited(cli, home):
    create(cli, "pay", "touch paid", risk="spending")
    create(cli, "outer", 'total-recall pay --json "$@" </dev/null')
    assert (
        json.loads(cli("outer", "--yes", "--json").stdout)["data"]["error"]["code"] == "unconfirmed"
    )
    assert not (home.folder / "paid").exists()


@pytest.mark.parametrize(("answer", "expected"), [(b"y\n", ("paid\n", 0)), (b"\n", ("", 1))])
def test_a_risky_command_asks_at_a_terminal(cli, home, answer, expected):
    create(cli, "pay", "echo paid", risk="spending")
    process, keyboard = at_terminal("pay", "12")
    with process, keyboard:
        assert b"pay spends money (risk: spending). Run pay 12? [y/N]" in keyboard.read(200)
        keyboard.write(answer)
        assert (process.stdout.read(), process.wait()) == expected


WAITING = "trap 'echo caught; exit 3' INT TERM HUP; echo ready; while :; do sleep 0.05; done"


def test_ctrl_c_reaches_it(cli, home):
    create(cli, "wait", WAITING)
    process, keyboard = at_terminal("wait")
    with process, keyboard:
        assert process.stdout.readline() == "ready\n"
        keyboard.write(b"\x03")
        assert (process.stdout.read(), process.wait()) == ("caught\n", 1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_it(cli, home, number):
    create(cli, "wait", WAITING)
    heed = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    with cli.start("wait", start_new_session=True, preexec_fn=heed) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == ("caught\n", 1)


def test_a_detached_run_leaves_a_private_redacted_bounded_report(cli, home):
    home.set_variables(SHOP="plain-looking-words")
    os.mkfifo("gate")
    body = f'cat gate; seq 200000; echo "$SHOP $1" >&2; echo ghp_{"a1" * 15}; exit 7'
    create(cli, "long", body, more="# env: SHOP\n")
    started = cli.data("long", "--detach", "an argument")
    assert cli.data("command", "report", started["id"])["status"] == "running"
    (home.folder / "gate").write_text("go")
    result = cli("command", "report", started["id"], "--wait", "--json")
    report = json.loads(result.stdout)["data"]
    assert (result.exit_code, report["status"], report["exit_status"]) == (1, "failed", 7)
    assert report["output"].startswith("[earlier output was dropped]")
    assert report["output"].endswith("200000\n[redacted] an argument\n[redacted]\n")
    assert len(report["output"]) < 66_000
    assert stat.S_IMODE(os.stat(started["path"]).st_mode) == 0o600


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, "killed"), (signal.SIGTERM, "failed")]
)
def test_a_run_that_was_stopped_does_not_look_alive(cli, home, number, status):
    os.mkfifo("gate")
    create(cli, "long", "cat gate")
    started = cli.data("long", "--detach")
    with open("gate", "w"):  # opens once the script has begun
        os.kill(started["pid"], number)
        assert cli("command", "report", started["id"], "--wait").exit_code == 1
        assert [each["status"] for each in cli.data("command", "report")] == [status]


def test_old_reports_go_and_forget_reaches_the_rest(cli, home):
    for number in range(100):
        home.write(f"logs/commands/20200101-000000-{number:06}.json", "{}")
    create(cli, "say", 'echo "$1"')
    run = cli.data("say", "--detach", "The heron nests at dusk.")["id"]
    assert "heron" in cli.ok("command", "report", run, "--wait")
    assert len(cli.data("command", "report")) == 100
    cli.ok("remember", "The heron nests at dusk.")
    cli.ok("forget", "--query", "heron", "--yes")
    assert "heron" not in cli.ok("command", "report", run, "--wait")
    assert cli("command", "report", "../x").exit_code == 2
