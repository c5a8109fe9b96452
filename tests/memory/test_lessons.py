"""Learning from commands that failed and later worked."""

import json
from pathlib import Path

import pytest
from hook_client import Agent

from total_recall.store.lessons.signatures import (
    command_keys,
    error_key,
    error_line,
    is_routine,
    only_looks,
)

MISSING = "ModuleNotFoundError: No module named 'yaml'"
FIX = "pip install pyyaml"


def codex(home, *steps, day="2031-04-08", folder="shop"):
    """A rollout of commands: each a string if it worked, else with its status and output."""
    session = f"{folder}-{day}"
    payloads = [("session_meta", {"id": session, "cwd": str(home.folder / folder)})]
    for number, step in enumerate(steps):
        command, status, output = (step, 0, "") if isinstance(step, str) else step
        call = {"type": "function_call", "arguments": json.dumps({"cmd": command})}
        result = {"type": "function_call_output"}
        result["output"] = f"Process exited with code {status}\nOutput:\n{output}"
        payloads += [("response_item", one | {"call_id": f"c{number}"}) for one in (call, result)]
    records = (
        {"timestamp": f"{day}T09:00:00Z", "type": type, "payload": payload}
        for type, payload in payloads
    )
    return home.write(f"{session}.jsonl", "".join(json.dumps(one) + "\n" for one in records))


def lessons(cli):
    return cli.data("errors")["lessons"]


def test_claude_code_learns_through_hooks_and_is_offered_the_fix(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    agent = Agent(home)
    failure = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
    failure["error"] = f"Exit code 2\ncollecting\n{MISSING}\n1 error in 0.2s"
    agent.send("PostToolUseFailure", **failure)
    edit = {"file_path": str(agent.folder / "requirements.txt")}
    agent.send("PostToolUse", tool_name="Edit", tool_input=edit)
    for command in ("cat requirements.txt", f"TOKEN=ghp_{'a1' * 15} {FIX}", "pytest -q"):
        agent.send("PostToolUse", tool_name="Bash", tool_input={"command": command})

    def before(command, **place):
        later = Agent(home, **{"session": "two"} | place)
        return later.send("PreToolUse", tool_name="Bash", tool_input={"command": command})

    assert (
        f"- `pytest -q` failed with outside text: “{MISSING}”. It worked after "
        f"editing requirements.txt, then `TOKEN=[redacted] {FIX}`."
    ) in before("cd api && uv run pytest tests/test_a.py")
    assert before("pytest") == before("make", session="3") == before("pytest", folder="blog") == ""
    assert FIX in Agent(home, session="four").send("PostToolUseFailure", **failure)
    assert not any(b"ghp_" in data for data in home.snapshot().values())
    assert "x_origin: agent" in home.read(f"memory/vault/patterns/{lessons(cli)[0]['id']}.md")


def test_gemini_and_cursor_report_failures_in_their_own_ways(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    given = {"tool_input": {"command": "make"}}
    content = f"<untrusted_context>\nOutput: {MISSING}\nExit Code: 2\n</untrusted_context>"
    Agent(home, "gemini").send(
        "AfterTool", tool_name="run_shell_command", tool_response={"llmContent": content}, **given
    )
    given |= {"cursor_version": "3", "tool_use_id": "t1", "failure_type": "error"}
    for host in ("cursor", "claude-code"):
        Agent(home, host).send(
            "postToolUseFailure", tool_name="Shell", error_message=MISSING, **given
        )
    assert [(one["error"], one["count"]) for one in cli.data("errors")["errors"]] == [(MISSING, 2)]


@pytest.mark.parametrize("host", ["codex", "openclaw", "copilot", "qwen", "pi"])
def test_a_real_transcripts_failure_counts_once_however_often_it_is_read(cli, home, host):
    home.set_clock("2026-12-26T00:00:00Z")
    transcript = Path(__file__).parents[1] / "fixtures" / "hosts" / f"{host}.jsonl"
    cli.ok("observer", transcript)
    cli.ok("observer", "--recover", transcript)
    (error,) = cli.data("errors")["errors"]
    assert error["error"] == "ls: cannot access 'missing-ledger': No such file or directory"
    assert (error["command"], error["count"]) == ("ls missing-ledger", 1)


def test_codex_is_offered_the_best_two_when_the_error_recurs(cli, home):
    for number, command in enumerate(("pytest", "make", "tox")):
        steps = (command, 1, MISSING), f"{FIX} --user", command
        cli.ok("observer", codex(home, *steps, day=f"2031-04-0{number + 1}"))
    told = Agent(home, "codex").send(
        "PostToolUse", tool_name="Bash", tool_input={"command": "nox"}, tool_response=MISSING
    )
    assert [line.split("`")[1] for line in told.splitlines() if "`" in line] == ["tox", "make"]


def test_confidence_rises_with_success_and_decays_with_time(cli, home):
    first = codex(home, ("pytest", 1, MISSING), FIX, "pytest")
    cli.ok("observer", first)
    cli.ok("observer", "--recover", first)
    assert [one["confidence"] for one in lessons(cli)] == [0.6]
    home.set_clock("2031-05-08T09:15:00Z")
    assert [one["confidence"] for one in lessons(cli)] == [0.3]
    cli.ok("observer", codex(home, ("pytest", 1, MISSING), FIX, "pytest", day="2031-05-08"))
    assert [one["confidence"] for one in lessons(cli)] == [0.58]
    home.set_clock("2031-05-09T09:15:00Z")
    cli.ok("observer", codex(home, FIX, "pytest", day="2031-05-09"))
    assert [one["confidence"] for one in lessons(cli)] == [0.74]
    home.set_clock("2031-12-01T09:15:00Z")
    cli.ok("remember", "Invoices go out on Fridays")
    assert not Agent(home).send("PreToolUse", tool_name="Bash", tool_input={"command": "pytest"})


def test_each_error_on_the_way_gets_its_own_fix_and_a_new_fix_replaces_the_old(cli, home):
    refused = "make", 2, "error: connection refused"
    cli.ok(
        "observer",
        codex(home, ("make", 2, MISSING), FIX, refused, "pg_ctl start", "make", day="2031-04-07"),
    )
    cli.ok("observer", codex(home, refused, "docker compose up -d", "make"))
    fixes = {one["text"].partition("It worked after ")[2] for one in lessons(cli)}
    assert fixes == {f"`{FIX}`.", "`docker compose up -d`."}


def test_lessons_that_are_worded_alike_do_not_unseat_each_other(cli, home):
    names = ("yaml", "rich", "click", "numpy", "httpx", "lxml")
    steps = [
        step
        for name in names
        for step in (("pytest", 1, MISSING.replace("yaml", name)), f"pip install {name}", "pytest")
    ]
    cli.ok("observer", codex(home, *steps))
    assert len(lessons(cli)) == len(names)


def test_one_fix_for_errors_that_read_like_opposites_makes_a_lesson_of_each(cli, home):
    errors = ("error: port is open", "error: port is not open", "error: port is closed")
    cases = [(command, error) for command in ("make up", "make down") for error in errors]
    steps = [step for one, error in cases for step in ((one, 2, error), "pg_ctl restart", one)]
    cli.ok("observer", codex(home, *steps))
    assert len(lessons(cli)) == len(cases)


def test_a_changed_command_is_a_fix_and_luck_is_none(cli, home):
    flaky, peers = ("make", 2, "error: timed out"), ("npm install", 1, "npm error: cannot resolve")
    steps = (
        flaky,
        "ls",
        "make",
        peers,
        "npm install --force",
        ("grep x y", 1, ""),
        "touch y",
        "grep x y",
    )
    cli.ok("observer", codex(home, *steps))
    (lesson,) = lessons(cli)
    assert lesson["text"].endswith("It worked as `npm install --force`.")


@pytest.mark.parametrize(
    "retry",
    [
        "make lint 2>&1 | tail -5",
        "make lint || true",
        "make lint; echo done",
        "make lint && echo yes || echo no",
        "make lint &",
        "make lint --help",
        ("make lint", 0, f"error: no cache\n{MISSING}"),
    ],
)
def test_a_run_that_proves_nothing_is_neither_a_success_nor_a_step(cli, home, retry):
    cli.ok(
        "observer", codex(home, ("make lint", 2, MISSING), "rm -rf out", retry, FIX, "make lint")
    )
    (lesson,) = lessons(cli)
    assert lesson["text"].endswith(f"It worked after `rm -rf out`, then `{FIX}`.")


def test_a_hook_sees_that_the_error_is_still_printed(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    agent, make = Agent(home), {"tool_name": "Bash", "tool_input": {"command": "make"}}
    agent.send("PostToolUseFailure", error=f"Exit code 2\n{MISSING}", **make)
    agent.send("PostToolUse", tool_name="Bash", tool_input={"command": FIX})
    agent.send("PostToolUse", tool_response={"stdout": "", "stderr": MISSING}, **make)
    assert lessons(cli) == []


@pytest.mark.parametrize(
    ("failed", "error", "retry", "is_fix"),
    [
        ("npm run build", MISSING, "npm i left-pad && npm run build", True),
        ("npm run build", MISSING, "npm i left-pad; npm run build &&\n echo ok", True),
        ("make", MISSING, f"set -o pipefail; {FIX} && make | tail", True),
        ("cat a | ./load", MISSING, f"{FIX} && cat a | ./load", True),
        ("git push", "fatal: no upstream branch", "git push -u origin main", True),
        ("python a.py", "python: command not found", "python3 a.py", True),
        ("npm run biuld", 'npm error Missing script: "biuld"', "npm run build", True),
        ("make", MISSING, f"{FIX} && make | tail", False),
        ("make", MISSING, "git status && make && ./deploy", False),
        ("git push", "fatal: no upstream branch", "git push origin main || true", False),
        ("pytest", MISSING, "pytest tests/b.py", False),
        ("pytest tests/a.py", "FAILED tests/a.py: not found", "pytest tests/b.py", False),
        ("python a.py", MISSING, "python b.py", False),
    ],
)
def test_a_fix_in_the_retrys_own_line(cli, home, failed, error, retry, is_fix):
    cli.ok("observer", codex(home, (failed, 1, error), retry))
    fixes = [one["text"].partition("It worked as ")[2] for one in lessons(cli)]
    assert fixes == ([f"`{' '.join(retry.split())}`."] if is_fix else [])


def test_errors_shows_what_several_projects_share(cli, home):
    assert cli.ok("errors") == "No failed command is on record.\n"
    for folder in ("shop", "blog"):
        cli.ok("observer", codex(home, ("pytest", 1, MISSING), folder=folder))
    shown = cli.ok("errors")
    assert shown.startswith(f"In several projects\n  {MISSING}\n    2 times")
    assert f"{home.folder}/blog, {home.folder}/shop" in shown


@pytest.mark.parametrize(
    "settings", [{"hooks": {"lessons": False}}, {"privacy": {"exclude_projects": ["shop"]}}]
)
def test_learning_can_be_switched_off(cli, home, settings):
    home.configure(**settings)
    cli.ok("observer", codex(home, ("pytest", 1, MISSING), FIX, "pytest"))
    assert cli.data("errors") == {"errors": [], "lessons": []}


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("pytest -q", "cd api && CI=1 python3 -m pytest -x 2>&1 | tail -20", (True, True)),
        ("curl localhost:8080", "/usr/bin/curl -s localhost:9090 > out.txt", (True, True)),
        ("pytest tests/a.py", "pytest tests/b.py", (False, True)),
        ("npm run build", "npm run lint", (False, False)),
        ("python a.py", "python b.py", (False, False)),
        ("git push", "git pull", (False, False)),
    ],
)
def test_commands_are_the_same_or_similar(one, other, alike):
    assert tuple(map(str.__eq__, command_keys(one), command_keys(other))) == alike


def test_an_error_is_known_again_elsewhere():
    here = "Compiling\n\x1b[31m/home/ana/a/main.c:12:3: error: 'x' undeclared\x1b[0m\nmake: Error 1"
    there = "/srv/b/main.c:40:9: error: 'x' undeclared"
    assert error_key(error_line(here)) == error_key(there) != error_key(there.replace("x", "y"))


@pytest.mark.parametrize(
    ("command", "status", "routine"),
    [
        ("cat log | grep boom", 1, True),
        ("git diff --exit-code", 1, True),
        ("npm start", 130, True),
        ("grep x missing", 2, False),
        ("grep -l x . | xargs make", 1, False),
    ],
)
def test_routine_statuses_are_no_failures(command, status, routine):
    assert is_routine(command, status, "some output") == routine


def test_a_command_that_writes_is_more_than_a_look():
    assert only_looks("ls -l 2>/dev/null | grep a; git status")
    assert not any(map(only_looks, ["cat > a <<E\nx\nE", "sed -i s/a/b/ c", "echo 1 >> .env"]))
