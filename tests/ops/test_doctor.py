import json
import os
import shutil
import sys

import pytest
from cron import Cron
from hook_client import Agent, wait_for_helper_to_leave
from loopback import Answer

from total_recall.core import limits


@pytest.fixture(autouse=True)
def cron(tmp_path, scratch_environment):
    return Cron(tmp_path / "cron")


@pytest.fixture
def doctor(cli):
    """Gives the findings of one level, each as its text with its fix."""

    def run(*arguments, level="fault"):
        result = cli("doctor", "--json", *arguments)
        findings = json.loads(result.stdout)["data"]["findings"]
        faults = [finding for finding in findings if finding["level"] == "fault"]
        assert result.exit_code == bool(faults)
        assert all(finding["fix"] for finding in faults)
        return [f"{each['text']} => {each['fix']}" for each in findings if each["level"] == level]

    return run


def test_a_new_workspace_gets_advice_but_is_not_broken(home, doctor):
    before = home.snapshot()
    assert doctor() == []
    transcripts, alerts, schedule = doctor(level="advice")
    assert "none found" in transcripts
    assert "no channel" in alerts
    assert "total-recall schedule install" in schedule
    assert home.snapshot() == before


def test_a_missing_workspace(doctor):
    (found,) = doctor()
    assert found.endswith("=> create it with `total-recall init`")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("a: b: c", "not valid YAML"),
        ("observer: {batch_tokens: lots}", "batch_tokens is 'lots' => use a whole number"),
        ("observr: {}", "observr is not a setting; did you mean observer?"),
        ("hosts: {chat_folders: [nowhere]}", "nowhere does not exist"),
        ("notifications: {webhook: {enabled: true, url: '${HOOK}'}}", "${HOOK}, which is not set"),
        ("notifications: {webhook: {enabled: true, url_command: 'false'}}", "exited with status 1"),
        ("notifications: {webhook: {enabled: true, url: example.com}}", "url is no web address"),
        ("notifications: {telegram: {enabled: true, bot_token: t0k3n}}", "chat_id is empty"),
        ("models: {base_url: 'http://127.0.0.1:9'}", "no model is named"),
        ("models: {base_url: '127.0.0.1:9', default: m}", "no web address"),
        ("models: {default: antropic/claude-haiku-4-5}", "no provider is known"),
        ("models: {default: anthropic/claude-haiku-4-5}", "no key => add ANTHROPIC_API_KEY to"),
    ],
)
def test_a_wrong_setting_is_one_fault(home, doctor, settings, expected):
    home.write("config/aie.yaml", settings)
    (found,) = doctor()
    assert expected in found


def test_models_that_could_work_are_no_fault_and_are_not_called(home, doctor, serve):
    server = serve()
    home.set_variables(ANTHROPIC_API_KEY="made-up")
    home.configure(
        models={
            "default": ["anthropic/claude-haiku-4-5", "ollama_chat/qwen3"],
            "observer": {"name": "mine", "base_url": server.url},
        }
    )
    assert doctor() == []
    assert not server.requests


def test_a_model_with_nowhere_to_go(home, doctor):
    home.set_variables(LLM_MODEL="qwen3")
    assert "set LLM_BASE_URL too" in doctor()[0]


def test_a_channel_that_is_off_is_only_advice(home, doctor):
    home.configure(notifications={"discord": {"webhook_url": "${UNSET}"}})
    assert doctor() == []
    assert any("discord is filled in but switched off" in text for text in doctor(level="advice"))


def test_a_test_alert(home, doctor, serve):
    assert "no channel" in doctor("--test-alert")[0]
    server = serve()
    home.configure(notifications={"webhook": {"enabled": True, "url": server.url}})
    assert doctor() == doctor("--test-alert", "--dry-run") == server.requests == []
    assert doctor("--test-alert") == []
    assert len(server.requests) == 1
    server.script(Answer(status=404))
    assert "404" in doctor("--test-alert")[0]


def test_memory_that_others_can_read(home, doctor):
    home.root.chmod(0o755)
    assert doctor() == []
    home.memory.chmod(0o755)
    assert f"chmod 700 {home.root}" in doctor()[0]


def test_a_pending_journal_is_reported_and_left(cli, home, doctor):
    journal = home.write("memory/state/journal.jsonl", '{"label": ""}')
    assert "cut short" in doctor()[0]
    assert journal.exists()
    journal.write_text("{")
    assert "damaged" in doctor()[0]


def test_a_failing_connector_is_one_fault_until_it_works(cli, home, doctor):
    home.configure(connectors={"commands": {"mine": "cat events.jsonl"}})
    cli("sensor-sweep")
    (found,) = doctor()
    assert "sensor-sweep --only commands.mine" in found
    assert "Failing connectors\n  commands.mine" in cli.ok("status")
    home.configure(connectors={"commands": {"mine": "true"}})
    cli.ok("sensor-sweep")
    assert doctor() == []


def test_silence_under_cron_is_advice_at_first_and_then_a_fault(cli, home, doctor):
    cli.ok("schedule", "install")
    assert any("installed with cron" in text for text in doctor(level="ok"))
    home.set_clock("2031-04-08T10:15:00Z")
    assert doctor() == []
    assert "cron has not run observer, sync, index, compile" in doctor(level="advice")[-1]
    home.set_clock("2031-04-10T10:15:00Z")
    assert "start cron's service" in doctor()[0]


def test_a_moved_installation_leaves_a_trace_and_sends_no_mail(cli, home, cron, doctor):
    cli.ok("schedule", "install")
    cron.table.write_text(cron.table.read_text().replace(sys.executable, "/moved/python"))
    fired = cron.fire()
    assert fired.stdout + fired.stderr == ""
    schedule, stage = doctor()
    assert "/moved/python: it is gone => run `total-recall schedule install`" in schedule
    assert stage.startswith("observer failed")
    assert cli.data("status")["stages"]["observer"]["failing"]
    cli.ok("schedule", "install")
    cron.fire()
    assert doctor() == []


def test_lines_for_a_workspace_that_is_gone(cli, home, doctor):
    cli.ok("init", "--workspace", "old")
    cli.ok("schedule", "install", "--workspace", "old")
    shutil.rmtree("old")
    assert "schedule remove --workspace" in doctor()[0]


def test_a_model_that_only_the_shell_knows_of(cli, home, doctor):
    os.environ.update(LLM_BASE_URL="http://127.0.0.1:9/v1", LLM_MODEL="mine")
    assert doctor() == []
    cli.ok("schedule", "install")
    assert "cron runs without LLM_BASE_URL, LLM_MODEL" in doctor()[0]


def test_the_trial_of_hooks_leaves_nothing_that_a_session_would_notice(cli, home, doctor):
    hosts = ["claude-code", "codex", "cursor", "gemini", "openclaw"]
    cli.ok("connect", *hosts)
    cli.ok("remember", "The kiln fires at dawn.")
    cli.ok("interrupt", "The tests are failing")
    before = home.snapshot()
    assert not [text for text in doctor("--dry-run", level="ok") if "s hook" in text]
    assert home.snapshot() == before
    assert [
        text.partition("'s hook")[0] for text in doctor(level="ok") if "s hook" in text
    ] == hosts
    wait_for_helper_to_leave(home)
    changed = {name for name, _ in home.snapshot().items() ^ before.items()}
    assert {name for name in changed if "derived/" not in name and "lock" not in name} == set()
    assert json.loads(home.read("memory/derived/hooks.json"))["keys"] == []
    told = Agent(home).begin()
    assert ("at dawn" in told, "tests are failing" in told) == (True, True)


@pytest.mark.parametrize(
    ("process", "harm", "cause"),
    [
        ("claude-code", "del os.posix_spawn", "no attribute 'posix_spawn'"),
        ("claude-code", "sys.modules['total_recall'] = None", "ModuleNotFoundError"),
        ("claude-code", "os._exit(0)", "it gave no answer"),
        ("claude-code", "os._exit(3)", "exited with status 3"),
        ("-m", "sys.modules['sqlite3'] = None", "sqlite3"),
    ],
)
def test_a_hook_that_fails_is_a_fault_with_its_cause(cli, home, doctor, process, harm, cause):
    break_process(cli, home, process, harm)
    (found,) = doctor()
    assert found.startswith("claude-code's hook fails")
    assert cause in found


@pytest.mark.parametrize(
    ("process", "harm", "limit", "cause"),
    [
        ("claude-code", "signal.pause()", "HOOK_TIMEOUT_SECONDS", "did not answer within"),
        ("-m", "os._exit(1)", "HELPER_TRIAL_SECONDS", "its helper has died"),
    ],
)
def test_silence_of_a_hook_is_a_fault(cli, home, doctor, monkeypatch, process, harm, limit, cause):
    monkeypatch.setattr(limits, limit, 0.3)
    break_process(cli, home, process, harm)
    assert cause in doctor()[0]


def test_an_error_that_the_helper_logs_is_a_fault(cli, home, doctor):
    cli.ok("connect", "claude-code")
    (home.memory / "persona.md").mkdir()
    assert "persona.md: Is a directory" in doctor()[0]


def break_process(cli, home, argument, harm):
    """In the hook, whose arguments name its agent, or in the helper, which is run with -m."""
    cli.ok("connect", "claude-code")
    code = f"import os, signal, sys\nif {argument!r} in sys.orig_argv:\n    {harm}\n"
    os.environ["PYTHONPATH"] = str(home.write("site/sitecustomize.py", code).parent)
