"""Every command, given the mistakes that people make, answers with one envelope and no traceback.

The calls are made from the commands' own parameters. `make test` gives each parameter one of the
wrong values, and TOTAL_RECALL_TEST_PROFILE=long all of them.
"""

import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import click
import pytest
from cron import Cron

from total_recall.interfaces.cli.main import root

IS_LONG = os.environ.get("TOTAL_RECALL_TEST_PROFILE") == "long"
# These run until they are stopped, or own stdout. They are tried only where they cannot start.
LASTING = ("demo", "hook", "mcp", "run", "serve", "watch")
TEXTS = [
    *("", " ", "missing", "folder", "binary.jsonl", "loop", "a.md/b", "~nobody-here/a", '"(*'),
    *("locked.md", "locked"),
    *("caf\udce9", "x" * 5000, "-1", "9" * 30, "2031-02-30", "9999-12-31", "in 99999999999 days"),
]
NUMBERS = ["", "-1", "0", "9" * 30, "9" * 400, "nan", "inf"]
USUAL = {"fallback": "no", "when": "tomorrow", "action": "approve", "hosts": "codex"}
USAGE_CODES = ("usage", "settings", "unconfirmed", "bad_command", "bad_plugin")


def commands(command=root, words=()):
    if command.callback:
        yield words, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*words, name))


def brief_commands():
    return [(words, command) for words, command in commands() if words[0] not in LASTING]


def call(words, command, wrong=None, value=None):
    """With all that the command requires, and `value` for the parameter `wrong`."""
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    before = arguments[: arguments.index(wrong)] if wrong in arguments else []
    typed = list(words)
    for one in command.params:
        if one is wrong or one.required or one in before or one.name == "words":
            typed += [] if one in arguments else one.opts[:1]
            typed.append(value if one is wrong else USUAL.get(one.name, "a.md"))
    return typed


def answer(cli, *typed, input=None):
    result = cli("--json", *typed, input=input)
    assert "Traceback" not in result.stderr, (typed, result.stderr)
    (line,) = result.stdout.splitlines()
    error = json.loads(line).get("error")
    expected = 0 if error is None else 2 if error["code"] in USAGE_CODES else 1
    assert result.exit_code == expected, (typed, line)
    return error["message"] if error else ""


@pytest.fixture
def used(cli, home, tmp_path):
    Cron(tmp_path / "bin")
    home.configure(recall={"mode": "keyword"})
    Path("a.md").write_text("# A page\n")
    Path("a.py").write_text("def a(): pass\n")
    Path("binary.jsonl").write_bytes(bytes(range(256)))
    Path("folder").mkdir()
    Path("locked").mkdir(mode=0)
    Path("locked.md").touch(mode=0)
    Path("loop").symlink_to("loop")
    cli.ok("remember", "The port is 80")
    cli.ok("wiki", "ingest", "a.md")
    cli.ok("code", "index", "a.py")
    return home


def test_wrong_values(cli, used):
    chance = random.Random(1)
    for words, command in brief_commands():
        for one in command.params:
            if getattr(one, "is_flag", False) or one.name == "workspace":
                continue
            values = NUMBERS if one.type.name.startswith(("integer", "float")) else TEXTS
            for value in values if IS_LONG else [chance.choice(values)]:
                answer(cli, *call(words, command, one, value))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (["export", "~nobody-here/a"], ""),
        (["context", "--budget", "9" * 400], ""),
        (["observer", ""], "is empty"),
        (["remember", "Hello", "--workspace", ""], "is empty"),
    ],
)
def test_values_that_once_went_wrong(cli, home, typed, cause):
    message = answer(cli, *typed)
    assert cause in message if cause else not message


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("TOTAL_RECALL_WORKSPACE", "missing", "total-recall init"),
        ("TOTAL_RECALL_WORKSPACE", "a.md", "is a file"),
        ("TOTAL_RECALL_NOW", "soon", "TOTAL_RECALL_NOW"),
        ("TOTAL_RECALL_WORKSPACE", "broken", "aie.yaml"),
    ],
)
def test_every_command_names_what_keeps_it_from_starting(cli, used, variable, value, cause):
    Path("broken/config").mkdir(parents=True)
    Path("broken/config/aie.yaml").write_text("a: [")
    os.environ[variable] = value
    need_none = ("init", "connect", "setup") if value == "missing" else ()
    left_out = ("demo", "doctor", "hook", "mcp", *need_none)
    for words, command in commands():
        if words[0] not in left_out:
            assert cause in answer(cli, *call(words, command)), words


def test_a_deleted_current_folder_is_named(cli, used):
    os.chdir("folder")
    (used.folder / "folder").rmdir()
    for words, command in brief_commands():
        if IS_LONG or words[0] in ("recall", "context", "code", "command", "wiki"):
            assert answer(cli, *call(words, command)) != "No such file or directory"
    assert "the current folder was deleted" in answer(cli, "recall", "port")


def in_shell(line):
    script = f'tr() {{ "{sys.executable}" -m total_recall "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("tr interrupt - <&-", 2, "error: TEXT is empty; say what the agent should hear\n"),
        ("tr hook codex <&-", 0, "total-recall hook codex: expected a JSON object on stdin"),
        ("tr token list --json >/dev/full", 1, "error: No space left on device; free some space"),
        ("PYTHONIOENCODING=latin-1 tr token revoke ✓ --json", 2, '{"ok": false'),
    ],
)
def test_closed_full_and_narrow_streams(home, line, status, shown):
    if "/dev/full" in line and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    done = in_shell(line)
    (output,) = (done.stdout + done.stderr).splitlines(keepends=True)
    assert (done.returncode, output[: len(shown)]) == (status, shown)


def test_a_failure_reaches_stderr_if_the_pipe_is_closed(cli, home):
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start("token", "revoke", "laptop", "--json", stdout=writer)
    os.close(writer)
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, line[:6]) == (2, "error:")


def test_ctrl_c_while_it_loads(cli, home):
    """A module of this name in the current folder is loaded in click's place."""
    Path("click.py").write_text(f"import signal\nsignal.raise_signal({signal.SIGINT.value})\n")
    process = cli.start("status")
    assert (process.communicate()[1], process.returncode) == ("error: interrupted\n", 1)
