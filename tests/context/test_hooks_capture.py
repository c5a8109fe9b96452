"""Capture at the end of a turn, and hooks in the face of bad input and a broken store."""

import json
import os
import subprocess
import time

import pytest
from hook_client import HOOK, Agent, run_hook, settle, wait_for_helper_to_leave

from total_recall.agents.hooks import PROTOCOLS
from total_recall.core.workspace.disk import locked

DECISION = "We decided to use Postgres for billing."


def archived(home):
    return [record["text"] for record in home.records("memory/sessions/*.jsonl")]


def helpers(home):
    listed = subprocess.run(["ps", "-Aww", "-o", "args"], capture_output=True, text=True).stdout
    return [line for line in listed.splitlines() if line.endswith(f"helper {home.root}")]


def test_what_one_agent_was_told_the_next_knows_without_cron(home):
    claude = Agent(home)
    claude.write(DECISION)
    claude.write("Could you look at the heron logo?")
    assert claude.send("Stop") == ""
    assert "Postgres" in home.observations.read_text()
    told = Agent(home, "codex", "two").start()
    assert told.count("Postgres") == 2  # as a note, and as what the last session asked
    assert told.count("heron logo") == 1
    assert Agent(home, "codex", "three", folder="blog").begin() == ""
    home.set_clock("2031-04-08T11:00:00Z")
    assert "Just said" not in Agent(home, "codex", "four").start()


def test_an_agent_in_the_middle_of_its_turn_is_heard_too(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    Agent(home).write(DECISION)
    assert "Postgres" in Agent(home, "codex", "two").begin()


def test_a_burst_shares_one_helper_which_takes_a_late_turn_and_leaves(home):
    agent = Agent(home)
    agent.write("The first turn is here.")
    for name in ("Stop", "PreCompact", "SessionEnd") * 3:
        run_hook("claude-code", input=agent.event(name))
        assert len(helpers(home)) == 1
    settle(home)
    agent.write("The last turn came late.")
    wait_for_helper_to_leave(home)
    assert archived(home) == ["The first turn is here.", "The last turn came late."]
    deadline = time.monotonic() + 30
    while helpers(home) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert helpers(home) == []


def test_openclaw_is_captured_whenever_it_asks(home):
    said = {"type": "message", "id": "e1", "message": {"role": "user", "content": DECISION}}
    home.write("../.openclaw/agents/main/sessions/s.jsonl", json.dumps(said) + "\n")
    Agent(home, "openclaw").send("SessionStart", transcript_path=None)
    assert archived(home) == [DECISION]


def test_a_models_work_is_left_to_the_schedule(home, model):
    agent = Agent(home)
    agent.write(DECISION)
    agent.send("Stop", transcript_path=None)
    assert archived(home) == [DECISION]
    assert not model.requests
    assert "Postgres" in Agent(home, "codex", "two").start()


@pytest.mark.parametrize(
    "settings", [{"privacy": {"exclude_projects": ["shop"]}}, {"hosts": {"claude_code": False}}]
)
def test_nothing_is_kept_where_capture_is_unwanted(cli, home, settings):
    home.configure(**settings)
    cli.ok("remember", "Invoices go out on Fridays")
    agent = Agent(home)
    agent.write(DECISION)
    failure = {"tool_input": {"command": "psql"}, "error": "Exit code 2\nPostgres is missing"}
    agent.send("PostToolUseFailure", tool_name="Bash", **failure)
    agent.send("Stop")
    assert [name for name, data in home.snapshot().items() if b"Postgres" in data] == []


def test_a_locked_store_holds_up_no_hook_and_loses_nothing(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    agent = Agent(home)
    agent.write(DECISION)
    locks = home.memory / "state" / "locks"
    with locked(locks / "write.lock"), locked(locks / "index-writer.lock"):
        printed = {
            name: run_hook("claude-code", input=agent.event(name)).stdout
            for name in PROTOCOLS["claude-code"].events
        }
        assert b"Fridays" in printed["SessionStart"]
        while "locked" not in home.read("logs/hook.log"):
            assert helpers(home)
    agent.send("Stop")
    assert archived(home) == [DECISION]


@pytest.mark.parametrize(
    ("arguments", "given", "complaint"),
    [
        (["codex"], b"", "expected a JSON object"),
        (["codex"], b'{"prompt": "\xff', "expected a JSON object"),
        (["codex"], b"[" * 100_000, "expected a JSON object"),
        (["codex"], b"{}", "no hook_event_name"),
        (["codex"], b" " * 9 * 2**20, "over the limit of 8 MB"),
        (["kodex"], b"{}", "expected one of"),
        (["codex", "--loud"], b"{}", "--loud"),
        ([], b"{}", "expected one of"),
    ],
    ids=range(8),
)
def test_bad_input_is_logged_and_not_answered(home, arguments, given, complaint):
    assert run_hook(*arguments, input=given).stdout == b""
    assert complaint in home.read("logs/hook.log")


def test_fields_of_the_wrong_type_and_any_encoding_are_borne(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    odd = {"session_id": 7, "cwd": "/\0\ud800", "source": [], "workspace_roots": {}}
    for encoding in ("utf-8-sig", "utf-16"):
        event = json.dumps({"hook_event_name": "SessionStart"} | odd, indent=1).encode(encoding)
        assert b"Fridays" in run_hook("codex", input=event).stdout
    settle(home)
    assert home.read("logs/hook.log") == ""


@pytest.mark.parametrize("sent", [b"", b'{"hook_event_name": "SessionStart"}'])
def test_a_stdin_that_never_closes_is_not_waited_for(cli, home, sent):
    cli.ok("remember", "Invoices go out on Fridays")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*HOOK, "codex"], **pipes) as hook:
        os.write(hook.stdin.fileno(), sent)
        assert hook.wait(60) == 0
        assert (b"Fridays" in hook.stdout.read()) == bool(sent)


def test_a_missing_workspace_is_named_and_not_created(home):
    missing = home.folder / "gone"
    done = run_hook("codex", "--workspace", missing, input=Agent(home).event("Stop"))
    assert (done.stdout, missing.exists()) == (b"", False)
    assert b"there is no workspace" in done.stderr


def test_broken_settings_silence_the_hook_and_are_logged(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    home.write("config/aie.yaml", "hooks: [")
    done = run_hook("codex", input=Agent(home).event("SessionStart"))
    settle(home)
    assert (done.stdout, b"aie.yaml, line" in done.stderr) == (b"", True)
    assert "aie.yaml, line" in home.read("logs/hook.log")


def test_work_that_no_helper_takes_is_logged(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    errands, stop = home.memory / "state/hooks/errands", Agent(home).event("Stop")
    with locked(errands / ".lock"):
        assert run_hook("codex", input=stop).stderr == b""
        os.utime(next(errands.glob("capture-*")), (0, 0))
        run_hook("codex", input=stop)
    assert "work has waited" in home.read("logs/hook.log")


def test_a_broken_index_costs_only_the_recall(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    cli.ok("interrupt", "CI is red")
    home.write("memory/derived/index.sqlite", "not a database" * 100)
    assert "CI is red" in Agent(home).ask("When do invoices go out?")
    assert "index" in home.read("logs/hook.log")
    assert "Fridays" in Agent(home).ask("When do invoices go out?")


def test_the_off_switch_ends_a_hook_at_once(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    before = home.snapshot()
    os.environ["TOTAL_RECALL_NO_HOOKS"] = "1"
    assert Agent(home).start() == Agent(home).send("Stop") == ""
    assert home.snapshot() == before


def test_old_sessions_are_cleaned_up(cli, home):
    cli.ok("remember", "Invoices go out on Fridays")
    Agent(home, session="old").start()
    (old,) = home.memory.glob("state/hooks/sessions/*")
    os.utime(old, (0, 0))
    Agent(home).send("Stop")
    assert not old.exists()


def test_json_wraps_the_answer_and_a_failure_still_exits_0(cli, home):
    def printed(*arguments, event):
        return json.loads(run_hook("codex", "--json", *arguments, input=event).stdout)

    cli.ok("remember", "Invoices go out on Fridays")
    start = {"hook_event_name": "SessionStart"}
    assert "Fridays" in printed(event=start)["data"]["hookSpecificOutput"]["additionalContext"]
    assert printed("--dry-run", event=start) == {"ok": True, "data": None}
    failed = printed(event=b"[]")
    assert (failed["ok"], failed["error"]["code"]) == (False, "usage")
    before = cli.start("--json", "hook", "codex", stdin=subprocess.PIPE)
    assert json.loads(before.communicate("[]")[0]) == failed
    settle(home)


_WITHOUT_SETSID = """
import os
spawn = os.posix_spawn
def as_on_conda(*args, **options):
    if options.get("setsid"):
        raise NotImplementedError("setsid unavailable on this platform")
    return spawn(*args, **options)
os.posix_spawn = as_on_conda
"""


def test_the_helper_starts_on_any_python_and_outlives_the_hooks_group(cli, home, monkeypatch):
    monkeypatch.setenv(
        "PYTHONPATH", str(home.write("site/sitecustomize.py", _WITHOUT_SETSID).parent)
    )
    agent = Agent(home)
    agent.write("The kiln fires at dawn.")
    with cli.start("hook", "claude-code", stdin=subprocess.PIPE, start_new_session=True) as hook:
        assert hook.communicate(json.dumps(agent.event("Stop"))) == ("", "")
    with pytest.raises(ProcessLookupError):  # nothing is left in it
        os.killpg(hook.pid, 0)
    settle(home)
    assert "The kiln fires at dawn." in home.read("memory/sessions/2031-04-08.jsonl")
