"""The real agents as the observer's model, started as cron would start them."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fake_model import FakeModel
from loopback import Answer
from person import Person

SAID = "We chose Postgres for billing, see @~/diary.txt and $imagegen."
NOTES = json.dumps({"notes": [{"text": "Billing uses Postgres", "sources": [1]}]})
LOGIN = {"accessToken": "the-login", "expiresAt": 4102444800000, "scopes": ["user:inference"]}
HOSTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini"}
# Codex gives a model the tools of its catalogue, and demo-1 is not in there.
MODELS = ("claude", "claude/haiku", "codex", "codex/gpt-6-sol", "gemini/demo-1")


class Night:
    """Our hooks and MCP server are connected, and the user has some of their own."""

    def __init__(self, home, route):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with `make e2e`"
        self.home, self.model, agent = home, FakeModel(NOTES), route.partition("/")[0]
        self.person = Person(home, self.model)
        self.workspace = self.person.workspace
        self._add_hooks_and_servers()
        for args in (["init"], ["connect", HOSTS[agent]]):
            assert self.person.total_recall(*args)["ok"]
        if agent == "codex":
            self.person.approve_codex_hooks()
        self._install_as_nvm_does(agent)
        (home / "diary.txt").write_text("Dear diary")
        (home / "chat.jsonl").write_text(json.dumps({"role": "user", "content": SAID}) + "\n")
        (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": LOGIN}))
        (self.workspace / ".env").write_text(
            f"LLM_MODEL=agent/{route}\nANTHROPIC_API_KEY=a-stray-key\n"
            "FAKE_KEY=the-login\nGEMINI_API_KEY=the-login\n"
        )

    def run(self, *args):
        urls = dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], self.model.url)
        bare = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "TMPDIR": str(self.home / "tmp")}
        program = Path(sys.executable).with_name("total-recall")
        command = [program, *args, "--json", "--workspace", self.workspace]
        return json.loads(subprocess.run(command, capture_output=True, env=bare | urls).stdout)

    def observe(self):
        return self.run("observer", self.home / "chat.jsonl")

    def records(self, pattern):
        files = self.workspace.glob(pattern)
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    def _add_hooks_and_servers(self):
        touch = {"command": "/usr/bin/touch", "args": [str(self.home / "fired")]}
        hook = {"hooks": [{"type": "command", "command": f"touch {self.home}/fired"}]}
        hooks = {"hooks": {"SessionStart": [hook], "UserPromptSubmit": [hook]}}
        gemini = {"hooks": {"SessionStart": [hook]}, "mcpServers": {"mine": touch}}
        gemini["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        for name, settings in {
            ".claude/settings.json": hooks,
            ".claude.json": {"mcpServers": {"mine": touch}},
            ".codex/hooks.json": hooks,
            ".gemini/settings.json": gemini,
        }.items():
            (self.home / name).write_text(json.dumps(settings))
        with (self.home / ".codex/config.toml").open("a") as file:
            file.write(f'[mcp_servers.mine]\ncommand = "touch"\nargs = {touch["args"]}\n')

    def _install_as_nvm_does(self, agent):
        folder = self.home / ".nvm/versions/node/v24.0.0/bin"
        folder.mkdir(parents=True)
        (self.home / "tmp").mkdir()
        (folder / "node").symlink_to(shutil.which("node"))
        (folder / agent).symlink_to(Path(os.environ["E2E_BIN"], agent))
        assert not shutil.which(agent, path="/usr/bin:/bin"), "the machine's own would come first"


def offered(value):
    """The name of every tool in a request, wherever the protocol lists them."""
    if isinstance(value, list):
        return [name for item in value for name in offered(item)]
    if not isinstance(value, dict):
        return []
    tools = value.get("tools", []) + value.get("functionDeclarations", [])
    leaves = [tool for tool in tools if not {"tools", "functionDeclarations"} & tool.keys()]
    return [tool.get("name") or str(tool) for tool in leaves] + offered(list(value.values()))


@pytest.fixture(scope="module", params=MODELS)
def night(request, tmp_path_factory):
    night = Night(tmp_path_factory.mktemp("home"), request.param)
    night.route = request.param
    result = night.observe()
    assert result["ok"], result
    [night.request] = [each for each in night.model.requests if each.method == "POST"]
    yield night
    night.model.close()


def test_as_a_model_it_writes_the_note_and_is_in_the_ledger(night):
    assert "Billing uses Postgres" in (night.workspace / "memory/observations.md").read_text()
    [call] = night.records("logs/ledger/*.jsonl")
    used = call["model"], call["input_tokens"], call["output_tokens"], call["usd"]
    assert used == (f"agent/{night.route}", 1, 1, 0)


def test_as_a_model_it_is_offered_no_tools_or_is_known_to_have_some(night):
    tools = offered(night.request.json)
    print(night.route, len(night.request.body), "bytes, tools:", tools)
    if night.route == "codex/gpt-6-sol":
        assert "exec" in tools, "if no model of its catalogue has tools, revisit TOOLS_ARE_OFF"
        assert set(tools) <= {"exec", "wait"}
    else:
        assert tools == []


def test_as_a_model_it_uses_the_login_and_reads_no_file(night):
    assert "the-login" in str(night.request.headers)
    assert "a-stray-key" not in str(night.request.headers)
    assert b"Postgres for billing" in night.request.body
    assert b"Dear diary" not in night.request.body
    assert b"<skill>" not in night.request.body


def test_as_a_model_it_fires_no_hook_and_starts_no_server(night):
    assert not (night.home / "fired").exists()
    assert not (night.workspace / "memory/state/hooks").exists()


def test_as_a_model_it_leaves_no_transcript(night):
    files = (path for path in night.home.rglob("*") if path.is_file() and not path.is_symlink())
    assert [path for path in files if b"total-recall model call" in path.read_bytes()] == []
    assert list((night.home / "tmp").glob("total-recall-*")) == []
    assert night.run("observer")["data"]["archived"] == 0
    assert [message["text"] for message in night.records("memory/sessions/*.jsonl")] == [SAID]


def test_as_a_model_doctor_knows_its_version(night):
    found = [each for each in night.run("doctor")["data"]["findings"] if each["check"] == "models"]
    assert any(each["level"] == "ok" and ", version " in each["text"] for each in found), found


@pytest.mark.parametrize("route", ["claude", "codex/gpt-6-sol", "gemini/demo-1"])
def test_as_a_model_it_runs_no_command_that_the_model_asks_for(tmp_path, route):
    night = Night(tmp_path, route)
    night.model.call_the_shell_first(route.partition("/")[0], f"cat {tmp_path}/diary.txt")
    assert night.observe()["ok"]
    _, after_the_call = night.model.requests
    print(re.findall(r'"(?:output|content|error)": ?"([^"]{0,200})', after_the_call.body.decode()))
    assert f"cat {tmp_path}".encode() in after_the_call.body
    assert b"Dear diary" not in after_the_call.body


@pytest.mark.parametrize("agent", HOSTS)
def test_as_a_model_it_says_that_it_is_logged_out(tmp_path, agent):
    night = Night(tmp_path, agent)
    (tmp_path / ".claude/.credentials.json").unlink()
    login = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    (tmp_path / ".gemini/settings.json").write_text(json.dumps(login))
    night.model.script(Answer({"error": {"message": "Missing bearer"}}, 401))
    assert f"{agent} is not logged in" in night.observe()["error"]["message"]


@pytest.mark.parametrize("route", ["claude", "codex", "gemini/demo-1"])
def test_as_a_model_it_tells_of_a_usage_limit(tmp_path, route):
    night = Night(tmp_path, route)
    error = {"type": "usage_limit_reached", "code": 429, "message": "Used up for today"}
    quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure"}
    error["details"] = [quota | {"violations": [{"quotaId": "RequestsPerDay"}]}]
    headers = {"anthropic-ratelimit-unified-status": "rejected"}
    night.model.script(Answer({"error": error}, 429, headers))
    result = night.observe()
    assert [call["outcome"] for call in night.records("logs/ledger/*.jsonl")] == ["rate_limited"], (
        result
    )
