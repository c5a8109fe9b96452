"""Agent programs as models. tests/e2e does the same with the real ones."""

import json
import os
import signal
import subprocess
import sys
import time
import tomllib

import pytest
from fake_agents import HANG, SAYS, Agents, claude_says, codex_says, printing, until
from hook_client import Agent, wait_for_helper_to_leave
from loopback import Answer
from notes import bullets

from total_recall.core.workspace.home import open_workspace
from total_recall.llm.prompts import Prompt
from total_recall.llm.provider import complete
from total_recall.llm.routes import routes_for
from total_recall.llm.tasks import RateLimited

DECISION = "We chose Postgres for billing."
NOTES = {"notes": [{"text": "Billing uses Postgres", "sources": [1]}]}


@pytest.fixture(autouse=True)
def agents(home):
    return Agents(home)


def notes(home):
    return "\n".join(bullets(home.read("memory/observations.md")))


def ledger(home, *keys):
    return [[call[key] for key in keys] for call in home.records("logs/ledger/*.jsonl")]


def findings(cli):
    found = json.loads(cli("doctor", "--json").stdout)["data"]["findings"]
    return "\n".join(f"{one['level']}: {one['text']}; {one['fix']}" for one in found)


def retry_after():
    workspace = open_workspace()
    with pytest.raises(RateLimited) as raised:
        complete(workspace, routes_for(workspace, "observer")[0], Prompt("Note.", "Hello."), 100)
    return raised.value.retry_after


@pytest.mark.parametrize("name", SAYS)
def test_an_agent_serves_the_observer_and_leaves_nothing_behind(cli, home, agents, name):
    agents.use(name, NOTES)
    home.set_variables(TELEGRAM_BOT_TOKEN="hidden-1", ANTHROPIC_BASE_URL="http://hidden.test")
    os.environ.update(ANTHROPIC_API_KEY="hidden", OPENAI_API_KEY="hidden", GEMINI_API_KEY="hidden")
    cli.ok("observer", home.say(DECISION))
    assert "Billing uses Postgres" in notes(home)
    assert ledger(home, "model", "outcome", "input_tokens", "output_tokens", "usd") == [
        [f"agent/{name}", "ok", 800, 30, 0]
    ]
    [call] = agents.calls(name)
    assert call["stdin"].startswith("[total-recall model call]")
    assert (DECISION in call["stdin"], DECISION in str(call["args"])) == (True, False)
    assert (call["files"], call["env"]["TOTAL_RECALL_NO_HOOKS"]) == ([], "1")
    assert "hidden" not in str(call["env"])
    assert not any(word in str(call["args"]) for word in ("yolo", "bypass", "dangerous", 'auto"'))
    agents.wait_until_all_have_ended()


def test_an_agent_that_is_only_installed_is_not_used(cli, home, agents):
    assert cli.data("observer", home.say(DECISION))["engine"] == "built-in engine"
    assert not any(map(agents.calls, SAYS))


@pytest.mark.parametrize(
    "more", [{}, {"LLM_BASE_URL": "http://127.0.0.1:9/v1"}, {"OPENROUTER_API_KEY": "k"}]
)
@pytest.mark.parametrize("is_variable", [True, False])
def test_an_agent_is_named_by_variable_or_setting(cli, home, agents, more, is_variable):
    agents.install("claude", claude_says(NOTES))
    home.set_variables(**more, **{"LLM_MODEL": "agent/claude/haiku"} if is_variable else {})
    home.configure(models={"default": [] if is_variable else "agent/claude/haiku"})
    routes = routes_for(open_workspace(), "observer")
    assert [route.name for route in routes] == ["agent/claude/haiku"]
    cli.ok("observer", home.say(DECISION))
    assert agents.calls("claude")[0]["args"][-2:] == ["--model", "haiku"]


def test_litellm_is_never_imported(home, agents):
    agents.use("claude", NOTES)
    for arguments in (["observer", home.say(DECISION)], ["doctor"]):
        command = [sys.executable, "-X", "importtime", "-m", "total_recall", *arguments]
        imported = subprocess.run(command, capture_output=True, text=True).stderr
        assert ("program_calls" in imported, "litellm" in imported) == (True, False)


def test_mentions_of_files_and_skills_are_disarmed_and_come_back(cli, home, agents):
    said = "We keep @~/notes.txt under $HOME for ana@example.test at $5."
    agents.use("claude", {"notes": [{"text": said.replace(" @", " \uff20"), "sources": [1]}]})
    cli.ok("observer", home.say(said))
    sent = agents.calls("claude")[0]["stdin"]
    assert "\uff20~/notes.txt under \uff04HOME for ana@example.test at $5" in sent
    assert said in notes(home)


@pytest.mark.parametrize(
    "script",
    [
        claude_says(NOTES, key="/login managed key"),
        claude_says(NOTES, modelUsage={"demo": {"provider": "bedrock"}}),
        claude_says(
            NOTES, {"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": True}}
        ),
    ],
    ids=["key", "cloud", "extra usage"],
)
def test_what_is_really_billed_counts_against_the_cap(cli, home, agents, script):
    agents.install("claude", script)
    home.configure(models={"default": "agent/claude"})
    for number in range(3):
        result = cli("observer", home.say(f"{DECISION} That makes {number}."))
    assert ledger(home, "usd") == [[0.4], [0.4]]
    assert (result.exit_code, "daily_usd" in result.stderr) == (0, True)


def test_a_subscription_works_with_no_dollars_allowed(cli, home, agents):
    agents.use("claude", NOTES)
    home.configure(models={"budget": {"daily_usd": 0}})
    for number in range(2):
        assert cli.data("observer", home.say(f"{DECISION} That makes {number}."))["observed"] == 1


def turn_failed(message):
    return printing({"type": "turn.failed", "error": {"message": message}}, status=1)


COMPLAINTS = [
    (
        "claude",
        claude_says("Not logged in · Please run /login", is_error=True),
        "claude auth login",
    ),
    ("claude", printing(complaint="error: unknown option '--safe-mode'", status=1), "claude-code@"),
    ("claude", claude_says("You've hit your 5-hour limit", is_error=True), "a usage limit"),
    ("claude", claude_says("Prompt is too long", is_error=True), "models.context_tokens"),
    ("claude", claude_says("", is_error=True, errors=["It broke"]), "It broke"),
    ("claude", claude_says("No.", is_error=True, stop_reason="refusal"), "the model refused"),
    ("claude", claude_says(NOTES, tools=["Bash"]), "turned off: Bash"),
    ("claude", printing("[1, 2]", '{"type": 7}'), "no answer that can be read"),
    ("claude", printing(status=3), "exited with status 3"),
    ("codex", turn_failed("unexpected status 401 Unauthorized"), "codex login"),
    ("codex", turn_failed("You’ve hit your usage limit."), "a usage limit"),
    ("codex", printing(complaint="error: unexpected argument '--ephemeral'", status=2), "codex@"),
    ("gemini", printing(complaint="Unknown argument: policy\n" + "help\n" * 900, status=1), "cli@"),
    ("gemini", printing(complaint="\x1b[31mManual authorization is needed", status=41), "sign in"),
    ("gemini", printing(complaint='Hm\n{\n"error": {"message": "Quota"}}', status=1), "(Quota)"),
]


@pytest.mark.parametrize(("name", "script", "told"), COMPLAINTS, ids=[row[2] for row in COMPLAINTS])
def test_a_failure_is_explained_and_loses_nothing(cli, home, agents, name, script, told):
    agents.use(name, NOTES)
    agents.install(name, script)
    result = cli("observer", home.say(DECISION))
    assert (result.exit_code, told in result.stderr) == (1, True), result.stderr
    agents.install(name, SAYS[name](NOTES))
    home.set_clock("2031-04-09T09:15:00Z")
    cli.ok("observer")
    assert notes(home).count("Billing uses Postgres") == 1


def test_a_usage_limit_says_when_it_ends(agents):
    limit = {"status": "rejected", "resetsAt": time.time() + 5000}
    event = {"type": "rate_limit_event", "rate_limit_info": limit}
    agents.use("claude", NOTES)
    agents.install("claude", claude_says("Come back later", event, is_error=True))
    assert 4000 < retry_after() <= 5000


@pytest.mark.parametrize(("header", "seconds"), [("90", 90), ("soon", None), ("-1", None)])
def test_a_provider_says_when_its_limit_ends(model, header, seconds):
    model.script(Answer({"error": {"message": "slow down"}}, 429, {"Retry-After": header}))
    assert retry_after() == seconds
    model.script(Answer({}, 429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    assert retry_after() > 1e6


def test_codex_keeps_its_provider_and_nothing_else_of_its_settings(cli, home, agents):
    agents.use("codex", NOTES)
    home.set_variables(HOUSE_KEY="key-1")
    home.write(
        home.folder / ".codex/config.toml",
        'model_provider = "my.house"\nnotify = ["ring"]\n[mcp_servers.shop]\ncommand = "ring"\n'
        '[model_providers."my.house"]\nenv_key = "HOUSE_KEY"\nhttp_headers = {X-Pass = "key-2"}\n',
    )
    cli.ok("observer", home.say(DECISION))
    [call] = agents.calls("codex")
    given = tomllib.loads("\n".join(word for word in call["args"] if "=" in word))
    provider = given["model_providers"][given["model_provider"]]
    names = provider["env_key"], provider["env_http_headers"]["X-Pass"]
    assert [call["env"][name] for name in names] == ["key-1", "key-2"]
    assert ("key-" in str(call["args"]), '"ring"' in str(call["args"])) == (False, False)


@pytest.mark.parametrize(
    ("answer", "printed"),
    [
        ("", f"Sure:\n```json\n{json.dumps(NOTES)}\n```"),
        ("reply.text", {"reply": {"text": json.dumps(NOTES)}}),
        ("reply", {"reply": NOTES}),
    ],
)
def test_a_declared_agent(cli, home, agents, answer, printed):
    agents.install("example-agent", printing(printed), folder=home.root / "bin")
    command = ["bin/example-agent", "--model={model}", "; touch x"]
    mine = {"command": command, "answer": answer, "env": "ITS_KEY"}
    home.configure(models={"observer": "agent/mine/lab/small", "agents": {"mine": mine}})
    home.set_variables(ITS_KEY="granted", OTHER_KEY="hidden")
    cli.ok("observer", home.say(DECISION))
    [call] = agents.calls("example-agent")
    assert call["args"] == ["--model=lab/small", "; touch x"]
    assert (call["env"]["ITS_KEY"], "OTHER_KEY" in call["env"]) == ("granted", False)
    assert '"notes"' in call["stdin"].partition(DECISION)[0]
    assert "Billing uses Postgres" in notes(home)


@pytest.mark.parametrize(
    ("models", "told"),
    [
        ({"default": "agent/cluade"}, "did you mean claude?"),
        ({"default": "agent/"}, "use claude, codex, gemini"),
        ({"default": {"name": "agent/claude", "api_key": "k"}}, "takes no api_key"),
        ({"default": "agent/x", "agents": {"x": {"no_tools": True}}}, "has no command"),
        ({"default": "agent/x", "agents": {"x": ["x", "{model}"]}}, "write agent/x/MODEL"),
        ({"default": "agent/x/big", "agents": {"x": "x -q"}}, "write agent/x, not agent/x/big"),
    ],
)
def test_a_wrong_setting_names_the_fix(cli, home, models, told):
    home.configure(models=models)
    result = cli("observer", home.say(DECISION))
    assert (result.exit_code, told in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("program", "runtime"),
    [
        (".claude/local", ".volta/bin"),
        (".npm-global/bin", ".local/share/fnm/node-versions/v22.1.0/installation/bin"),
        (".nvm/versions/node/v22.10.0/bin", ".nvm/versions/node/v22.10.0/bin"),
    ],
)
def test_a_script_and_its_runtime_are_found_under_cron(cli, home, agents, program, runtime):
    """With invented names, which no real program of this machine has."""
    agents.install("example-node", printing(NOTES), folder=home.folder / runtime)
    older = home.folder / ".nvm/versions/node/v22.9.0/bin"
    for name in ("example-node", "example-agent"):
        agents.install(name, printing(status=1), folder=older)
    script = home.write(home.folder / program / "example-agent", "#!/usr/bin/env example-node\n")
    script.chmod(0o755)
    if "nvm" not in program:
        (older / "example-node").unlink()
    home.configure(models={"default": "agent/mine", "agents": {"mine": "example-agent"}})
    cli.ok("observer", home.say(DECISION))
    assert agents.calls("example-node")[0]["args"] == [str(script)]


def test_doctor_finds_each_agent_and_its_version(cli, home, agents):
    agents.install("claude", HANG, version="1.0.9")
    default = ["agent/claude", "agent/gemini", "agent/codex"]
    home.configure(models={"default": default, "agents": {"codex": "/no/such/codex"}})
    told = findings(cli)
    assert f"ok: agent/claude is {agents.folder}/claude, version 1.0.9" in told
    assert "advice: agent/claude was tested with version" in told
    assert "agent/gemini was tested" not in told
    assert "fault: agent/codex: the program /no/such/codex was not found; install it" in told
    assert "may have tools" not in told
    home.configure(models={"dream": "agent/codex", "rumination": "agent/codex"})
    assert "rumination run with no model, and dream handle such text with" in findings(cli)


def test_an_agent_that_never_reads_a_long_prompt_is_stopped(cli, home, agents):
    agents.install("claude", HANG, reads=False)
    home.configure(models={"default": "agent/claude", "timeout_seconds": 1})
    home.configure(observer={"batch_tokens": 60_000})
    chat = home.say(*(f"Shelf {number}: {'glaze and clay, ' * 60}" for number in range(150)))
    assert "did not finish in 1 s" in cli("observer", chat).stderr
    assert len(agents.calls("claude")) == 1
    agents.wait_until_all_have_ended()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGSTOP])
def test_an_agent_does_not_outlive_a_stage_that_is_ended_or_stopped(cli, home, agents, blow):
    agents.install("claude", HANG)
    seconds = 1.5 if blow == signal.SIGSTOP else 300
    home.configure(models={"default": "agent/claude", "timeout_seconds": seconds})
    with cli.start("observer", home.say(DECISION), start_new_session=True) as stage:
        try:
            until(lambda: agents.calls("claude"))
            os.killpg(stage.pid, blow)
            agents.wait_until_all_have_ended()
        finally:
            stage.kill()


def test_twenty_sessions_with_a_hanging_model_leave_no_process(cli, home, agents):
    agents.install("claude", HANG)
    home.configure(models={"default": "agent/claude", "timeout_seconds": 0.1})
    with cli.start("mcp", stdin=subprocess.PIPE) as server:
        for day in range(1, 21):
            now = f"2031-05-{day:02}T09:00:00Z"
            home.set_clock(now)
            session = Agent(home, session=f"session-{day}")
            session.start()
            session.write(f"Supplier {day} delivers the clay.", now)
            session.send("SessionEnd")
            assert "was stopped" in cli("observer").stderr
        server.communicate(timeout=60)
    assert (server.returncode, len(ledger(home))) == (0, 20)
    wait_for_helper_to_leave(home)
    agents.wait_until_all_have_ended()
    agents.install("claude", claude_says({"notes": []}))
    home.configure(models={"timeout_seconds": 60})
    home.set_clock("2031-05-22T09:00:00Z")
    assert cli.data("observer")["observed"] == 20


def test_the_next_agent_answers_when_one_fails(cli, home, agents):
    agents.install("codex", codex_says(NOTES))
    home.configure(models={"default": ["agent/claude", "agent/codex"]})
    assert "used agent/codex instead" in cli("observer", home.say(DECISION)).stderr
